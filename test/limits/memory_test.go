//go:build linux && !race

package limits

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

var padding = strings.Repeat("a", 300*kibibyte)

// A staller prepares a replica, and returns how one more client comes to hold all that it may and stand still.
type staller func(t *testing.T, r *rig.Rig, admin rig.Client) (arrive func(*testing.T))

func inItsHeaders(_ *testing.T, r *rig.Rig, _ rig.Client) func(*testing.T) {
	head := "GET / HTTP/1.1\r\n" + headerLines(199) + "X-Long: " + padding[:60*kibibyte]
	return func(t *testing.T) { dial(t, r).send(head) }
}

func TestTheCapEndsAReplicaThatIsAllowedMore(t *testing.T) {
	r := rig.Start(t, capped("SLUIS_BUFFER_BYTES=1GiB"))
	t.Cleanup(func() { r.Replicas[0].ForgetLogs(t) })
	admin, data := r.Client(rig.Admin), string(make([]byte, 5*mebibyte-1))
	var requests []rawRequest
	for range 110 {
		_, url := openUpload(t, admin, len(data)+1)
		requests = append(requests, begin(t, r, admin.Token, http.MethodPatch, url, len(data)+1, chunkAt(0)...))
	}
	for _, q := range requests {
		q.send(data)
	}
	require.Eventually(t, func() bool { return strings.Contains(r.Logs(), "fatal error: ") }, time.Minute, 50*time.Millisecond)
	require.Regexp(t, "out of memory|cannot allocate memory", r.Logs())
}

func TestACrowdBesideFullBuffers(t *testing.T) { standStill(t, 4000, inItsHeaders) }

// standStill fills a replica's upload buffers, and then brings a crowd.
func standStill(t *testing.T, clients int, kinds ...staller) {
	r := rig.Start(t, cappedForACrowd())
	admin := r.Client(rig.Admin)
	var arrivals []func(*testing.T)
	for _, prepare := range kinds {
		arrivals = append(arrivals, prepare(t, r, admin))
	}
	finish := fillBuffers(t, r, admin)
	t.Run("crowd", func(t *testing.T) {
		for i := range clients {
			arrivals[i%len(arrivals)](t)
		}
		time.Sleep(3 * time.Second)
	})
	eventually(t, http.StatusOK, func() rig.Response { return begin(t, r, admin.Token, http.MethodGet, "/readyz", 0).answer() })
	t.Logf("%d uploads had to resume; %.0f connections shed", finish(), r.Replicas[0].Metric(t, shedConnections))
	requireWithin(t, r, memoryCap)
}

// fillBuffers starts uploads that each send most of a part at once, and then trickle until finish is called.
func fillBuffers(t *testing.T, r *rig.Rig, admin rig.Client) (finish func() (resumed int)) {
	const uploads, trickle = 51, 32 * kibibyte
	data := make([]byte, 5*mebibyte)
	rand.Read(data)
	var (
		documents, urls [uploads]string
		answers         [uploads]rig.Response
		running         sync.WaitGroup
	)
	slowly, hurry := context.WithCancel(t.Context())
	t.Cleanup(hurry)
	for i := range uploads {
		documents[i], urls[i] = openUpload(t, admin, len(data))
		q := begin(t, r, admin.Token, http.MethodPatch, urls[i], len(data), chunkAt(0)...).send(string(data[:len(data)-trickle]))
		running.Go(func() {
			for few := range slices.Chunk(data[len(data)-trickle:], 16) {
				select {
				case <-slowly.Done():
				case <-time.After(100 * time.Millisecond):
				}
				q.send(string(few))
			}
			answers[i] = q.answer()
		})
	}
	require.Eventually(t, func() bool { return r.Replicas[0].Metric(t, "sluis_buffer_bytes") >= 250*mebibyte }, time.Minute, 10*time.Millisecond)

	return func() (resumed int) {
		hurry()
		running.Wait()
		for i, url := range urls {
			if answers[i].Status != http.StatusNoContent {
				resumed++
				offset, err := strconv.Atoi(admin.Do(t, http.MethodHead, url, nil).Want(t, http.StatusOK).Header.Get("Upload-Offset"))
				require.NoError(t, err)
				admin.Do(t, http.MethodPatch, url, data[offset:], chunkAt(offset)...).Want(t, http.StatusNoContent)
			}
			require.True(t, bytes.Equal(data, admin.Do(t, http.MethodGet, documents[i]+"/download", nil).Body))
		}
		return resumed
	}
}
