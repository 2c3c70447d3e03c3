//go:build linux

package faults

import (
	"bytes"
	"context"
	crand "crypto/rand"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func sized(size int) func(*rand.Rand) int { return func(*rand.Rand) int { return size } }

// playEachDoor starts one story for each door, and returns the function that waits for their ends.
func playEachDoor(site *Site, first int, plot Plot) (wait func()) {
	var playing sync.WaitGroup
	for i, door := range Doors {
		plot := plot
		plot.Door = door
		playing.Go(func() { site.Play(*seed, first+i, plot) })
	}
	return playing.Wait
}

// upload is a tus upload that a test drives by hand.
type upload struct {
	rig.Client
	document, url string
	data          []byte
}

func newUpload(t testing.TB, r *rig.Rig, size int) upload {
	u := upload{Client: r.Client(rig.Admin), data: make([]byte, size)}
	crand.Read(u.data)
	var lock string
	u.document, lock = u.Announce(t, size)
	u.url = u.Do(t, http.MethodPost, "/files/", nil, "Tus-Resumable", "1.0.0", "Upload-Length", strconv.Itoa(size),
		"Upload-Metadata", tusMetadata([]string{"document", u.document, "lock", lock})).Want(t, http.StatusCreated).Header.Get("Location")
	return u
}

func chunkHeaders(offset int) []string {
	return []string{"Tus-Resumable", "1.0.0", "Content-Type", "application/offset+octet-stream", "Upload-Offset", strconv.Itoa(offset)}
}

func (u upload) patch(t testing.TB, from, to int) rig.Response {
	return u.Do(t, http.MethodPatch, u.url, u.data[from:to], chunkHeaders(from)...)
}

func (u upload) offset(t testing.TB) int {
	offset, err := strconv.Atoi(u.Do(t, http.MethodHead, u.url, nil).Want(t, http.StatusOK).Header.Get("Upload-Offset"))
	require.NoError(t, err)
	return offset
}

func (u upload) finish(t testing.TB) {
	u.patch(t, u.offset(t), len(u.data)).Want(t, http.StatusNoContent)
	require.True(t, bytes.Equal(u.data, u.Do(t, http.MethodGet, u.document+"/download", nil).Want(t, http.StatusOK).Body))
}

func TestAnOutageGetsAnswersThatClientsRetry(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*testing.T, *Site) (end func()){
		"database": func(t *testing.T, site *Site) func() {
			site.Postgres.Stop()
			return func() {
				require.NoError(t, site.Postgres.Resume(t.Context()))
				site.pool.Reset()
			}
		},
		"bucket": func(_ *testing.T, site *Site) func() { return site.S3.Add(services.Drop()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := NewSite(t, Layout{OwnPostgres: name == "database"})
			u := newUpload(t, site.Rig, 3000)
			u.patch(t, 0, 1000).Want(t, http.StatusNoContent)
			stored := u.Create(t, rig.Object{"inhoud": u.data})["url"].(string)

			end := begin(t, site)
			wait := playEachDoor(site, 0, Plot{Plain: true, Size: sized(40 * kibibyte)})
			ready := u.Do(t, http.MethodGet, "/readyz", nil).Want(t, http.StatusServiceUnavailable).JSON(t)
			require.Equal(t, "unavailable", ready["checks"].(rig.Object)[name])
			u.Do(t, http.MethodGet, "/healthz", nil).Want(t, http.StatusOK)
			for _, refusal := range []rig.Response{
				u.patch(t, 1000, 2000),
				u.Do(t, http.MethodGet, stored+"/download", nil),
				u.Do(t, http.MethodPost, rig.Documents, site.NewDocument(rig.Object{"inhoud": u.data})),
			} {
				require.Equal(t, "unavailable", refusal.Want(t, http.StatusServiceUnavailable).Code(t))
				require.NotEmpty(t, refusal.Header.Get("Retry-After"))
			}
			if name == "database" {
				u.Do(t, http.MethodHead, u.url, nil).Want(t, http.StatusLocked)
			}

			end()
			wait()
			u.Do(t, http.MethodGet, "/readyz", nil).Want(t, http.StatusOK)
			require.Equal(t, 1000, u.offset(t))
			u.finish(t)
			requireAllComplete(t, site)
		})
	}
}

func TestADatabaseThatFallsSilent(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{Env: []string{"SLUIS_DATABASE_TIMEOUT=3s"}})
	u := newUpload(t, site.Rig, 3000)
	u.patch(t, 0, 1000).Want(t, http.StatusNoContent)
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	site.Link.Silence()
	// More requests than connections: some wait for a query, and the rest for the pool.
	var asking sync.WaitGroup
	ask := func(want int, method, url string, body any, headers ...string) {
		for range 4 {
			asking.Go(func() {
				answer, err := u.Try(patience, method, url, body, headers...)
				assert.NoError(t, err)
				assert.Equal(t, want, answer.Status, "%s %s: %s", method, url, answer.Body)
			})
		}
	}
	ask(http.StatusServiceUnavailable, http.MethodGet, u.document, nil)
	ask(http.StatusServiceUnavailable, http.MethodPost, rig.Documents, site.NewDocument(rig.Object{"inhoud": u.data}))
	ask(http.StatusServiceUnavailable, http.MethodPatch, u.url, u.data[1000:], chunkHeaders(1000)...)
	ask(http.StatusLocked, http.MethodHead, u.url, nil)
	ask(http.StatusServiceUnavailable, http.MethodGet, "/readyz", nil)
	asking.Wait()

	// The connections of the sweep and the jobs stay silent, so those have to give up on them as well.
	site.Link.Up()
	require.Eventually(t, func() bool {
		answer, _ := u.Try(patience, http.MethodHead, u.url, nil)
		return answer.Status == http.StatusOK
	}, time.Minute, 100*time.Millisecond)
	u.finish(t)
	playEachDoor(site, 0, Plot{Plain: true, Size: sized(40 * kibibyte)})()
	requireAllComplete(t, site)
}

func requireAllComplete(t *testing.T, site *Site) {
	t.Helper()
	v := site.Check(t, rest)
	v.Uphold(t)
	require.Equal(t, v.Uploads, v.Complete)
}

func TestEveryDoorWorksOnAnAwkwardStore(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{})
	site.S3.Add(services.RefuseChunked())
	site.S3.Add(services.EqualParts())
	site.S3.Add(firstTimeForEachKey(services.LoseAnswer()).On("CompleteMultipartUpload"))
	playEachDoor(site, 0, Plot{Plain: true, Rough: true, Size: sized(11*mebibyte + 1)})()
	requireAllComplete(t, site)
}

func firstTimeForEachKey(fault services.Fault) services.Fault {
	var keys sync.Map
	return fault.When(func(call services.Call) bool {
		_, seen := keys.LoadOrStore(call.Key, true)
		return !seen
	})
}

func TestAStoreThatShowsFragmentsLate(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{})
	site.S3.Add(firstTimeForEachKey(services.Answer(http.StatusNotFound, "NoSuchKey")).On("GetObject"))
	u := newUpload(t, site.Rig, 11*mebibyte)
	u.patch(t, 0, 6*mebibyte).Want(t, http.StatusNoContent)
	require.Equal(t, 6*mebibyte, u.offset(t))
	u.patch(t, 6*mebibyte, len(u.data)).Want(t, http.StatusNoContent)
	site.S3.Reset()
	u.finish(t)
}

func TestFiftyCutsOnASlowStore(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{Replicas: 2})
	site.S3.Add(services.Delay(20 * time.Millisecond))
	u, dice := newUpload(t, site.Rig, 12*mebibyte), rand.New(rand.NewPCG(*seed, 0))
	offset := 0
	for i := range 50 {
		request, err := u.At(site.Replicas[i%2]).Request(t.Context(), http.MethodPatch, u.url, u.data[offset:], chunkHeaders(offset)...)
		require.NoError(t, err)
		request.GetBody, request.Body = nil, &roughBody{
			ReadCloser: request.Body, left: 1 + dice.Int64N(240*kibibyte),
			pause: func() (int64, error) { time.Sleep(30 * time.Millisecond); return 0, errCut },
		}
		require.Zero(t, exchange(site.HTTP, request).Status)
		next := u.offset(t)
		require.GreaterOrEqual(t, next, offset)
		offset = next
	}
	require.Positive(t, offset)
	u.finish(t)
}

func TestAKillLeavesNoTemporaryFiles(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	site := NewSite(t, Layout{Env: []string{"TMPDIR=" + temporary, "SLUIS_BUFFER_BYTES=8MiB"}})
	remove := site.S3.Add(services.Stall().On("UploadPart"))
	wait := playEachDoor(site, 0, Plot{Plain: true, Size: sized(9 * mebibyte)})
	require.Eventually(t, func() bool { return site.S3.Counts()["UploadPart"] > 0 }, time.Minute, 10*time.Millisecond)
	site.Replicas[0].Kill()
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)

	remove()
	site.Replicas[0].Start(t)
	wait()
	requireAllComplete(t, site)
}

func TestAFrozenSealerDoesNotReportWhatItsSuccessorSweptAsLost(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{Replicas: 2})
	stale, successor := site.Replicas[0], site.Replicas[1]
	u := newUpload(t, site.Rig, 2000)
	u.Client = u.At(successor)
	u.patch(t, 0, 1000).Want(t, http.StatusNoContent)

	sealing, swept := make(chan struct{}), make(chan struct{})
	site.S3.Add(services.Hold(func(services.Call) { close(sealing); <-swept }).Times(1).On("GetObject").When(ofAStage))
	answered := make(chan rig.Response, 1)
	go func() {
		answer, _ := u.At(stale).Try(t.Context(), http.MethodPatch, u.url, u.data[1000:], chunkHeaders(1000)...)
		answered <- answer
	}()
	<-sealing
	stale.Signal(t, syscall.SIGSTOP)
	frozen := time.After(6 * time.Second) // longer than a sealer waits for what is missing
	require.Eventually(t, func() bool {
		return len(site.column(t, `SELECT id::text FROM stages WHERE state = 'attached' AND swept_at IS NOT NULL`)) == 1
	}, time.Minute, 50*time.Millisecond)
	<-frozen
	close(swept)
	stale.Signal(t, syscall.SIGCONT)

	require.Contains(t, []int{http.StatusLocked, http.StatusNoContent}, (<-answered).Status)
	u.finish(t)
}

func TestAStoreThatRefusesThePartsItListsFailsTheUploadAloud(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{})
	site.S3.Add(services.Answer(http.StatusBadRequest, "InvalidPart").On("CompleteMultipartUpload"))
	u := newUpload(t, site.Rig, 6*mebibyte)
	u.patch(t, 0, len(u.data)).Want(t, http.StatusGone)
	u.Do(t, http.MethodHead, u.url, nil).Want(t, http.StatusGone)
}

func TestARepeatedPostThatOvertakesItsTwinGetsTheOffset(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{})
	admin, data := site.Client(rig.Admin), make([]byte, 2000)
	document, lock := admin.Announce(t, len(data))
	headers := append(chunkHeaders(0), "Upload-Length", "2000")
	handle := "/gateway/v1/stages/" + uuid.NewString()
	var staged stageAnswer
	admin.Do(t, http.MethodPut, handle, rig.Object{
		"size": len(data), "sha256": fmt.Sprintf("%x", sha256.Sum256(data)), "device": "tablet", "parent": rig.Object{"document": document, "lock": lock},
	}).Want(t, http.StatusOK).Decode(t, &staged)
	device := site.Bearer(staged.Tus.Token)

	// The twin's bytes are still on their way to the store when the repeat arrives.
	storing := make(chan struct{})
	site.S3.Add(services.Hold(func(services.Call) { close(storing); time.Sleep(time.Second) }).Times(1).On("PutObject").When(ofAStage))
	go device.Try(t.Context(), http.MethodPost, staged.Tus.Endpoint, data[:1000], headers...) //nolint:errcheck // Its client never hears of it.
	<-storing
	repeat := device.Do(t, http.MethodPost, staged.Tus.Endpoint, data[:1000], headers...).Want(t, http.StatusCreated)
	require.Equal(t, "1000", repeat.Header.Get("Upload-Offset"))
}

func ofAStage(call services.Call) bool { return strings.HasPrefix(call.Key, "orgs/") }
