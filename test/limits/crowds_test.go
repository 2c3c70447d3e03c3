//go:build linux && faults

package limits

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/faults"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// memoryPromise is the default buffer budget and what a replica may use beside it.
const memoryPromise = (256 + 200) * mebibyte

// A door begins the request that sends data, and returns the rest of its body and the status of success.
type door func(t *testing.T, r *rig.Rig, c rig.Client, data []byte) (start func() rawRequest, body []string, status int)

var doors = map[string]door{
	"tus": func(t *testing.T, r *rig.Rig, c rig.Client, data []byte) (func() rawRequest, []string, int) {
		_, url := openUpload(t, c, len(data))
		return func() rawRequest { return begin(t, r, c.Token, http.MethodPatch, url, len(data), chunkAt(0)...) }, nil, http.StatusNoContent
	},
	"bestandsdelen": func(t *testing.T, r *rig.Rig, c rig.Client, data []byte) (func() rawRequest, []string, int) {
		_, lock, parts := announceParts(t, c, len(data))
		return func() rawRequest {
			return begin(t, r, c.Token, http.MethodPut, parts[0], len(formHead)+len(data)+len(formTail(lock)), "Content-Type", formType).send(formHead)
		}, []string{formTail(lock)}, http.StatusOK
	},
	"inline": func(t *testing.T, r *rig.Rig, c rig.Client, data []byte) (func() rawRequest, []string, int) {
		fields, err := json.Marshal(r.NewDocument(nil))
		require.NoError(t, err)
		head := strings.TrimSuffix(string(fields), "}") + `,"inhoud":"`
		return func() rawRequest {
			return begin(t, r, c.Token, http.MethodPost, rig.Documents, len(head)+len(data)+2).send(head)
		}, []string{`"}`}, http.StatusCreated
	},
}

// It comes first, so that its minutes pass while the other tests run.
func TestAnIdleConnectionCloses(t *testing.T) {
	idle := dial(t, rig.Start(t, capped())).send("GET /healthz HTTP/1.1\r\nHost: sluis\r\n\r\n")
	idle.answer().Want(t, http.StatusOK)
	began, lasted := time.Now(), make(chan time.Duration, 1)
	go func() {
		idle.answer()
		lasted <- time.Since(began)
	}()
	t.Parallel()
	require.InDelta(t, 2, (<-lasted).Minutes(), 0.5)
}

// TestTwoThousandSlowUploads has them offer three times the buffer budget, while ten fast ones go by.
func TestTwoThousandSlowUploads(t *testing.T) {
	const slow, fast, step, steps = 2000, 10, 16 * kibibyte, 24
	random := make([]byte, 64*mebibyte)
	rand.Read(random)
	small := base64.StdEncoding.AppendEncode(nil, random[:step*steps/4*3])

	for name, open := range doors {
		t.Run(name, func(t *testing.T) {
			r := rig.Start(t, cappedForACrowd())
			admin := r.Client(rig.Admin)
			watched := admin.Create(t, nil)["url"].(string)
			var uploads, begun sync.WaitGroup
			ready := make(chan struct{})
			for i := range slow {
				start, tail, status := open(t, r, r.Client(rig.Admin, fmt.Sprint("user-", i)), small)
				begun.Add(1)
				uploads.Go(func() {
					<-ready
					time.Sleep(time.Duration(i) * 2 * time.Millisecond)
					q := start()
					defer q.Close()
					begun.Done()
					for chunk := range slices.Chunk(small, step) {
						q.send(string(chunk))
						time.Sleep(time.Second)
					}
					answer := q.send(strings.Join(tail, "")).answer()
					// On a busy machine a tus finish may outlast its request. It carries on.
					assert.Contains(t, []int{status, http.StatusLocked}, answer.Status, "%s", answer.Body)
				})
			}
			close(ready)
			begun.Wait()
			took := make([]time.Duration, fast)
			for i := range fast {
				document, url := openUpload(t, admin, len(random))
				uploads.Go(func() {
					time.Sleep(8 * time.Second) // until the slow ones have filled the buffers
					began := time.Now()
					admin.Do(t, http.MethodPatch, url, random, chunkAt(0)...).Want(t, http.StatusNoContent)
					took[i] = time.Since(began).Round(100 * time.Millisecond)
					assert.True(t, bytes.Equal(random, admin.Do(t, http.MethodGet, document+"/download", nil).Body))
				})
			}

			done := make(chan struct{})
			go func() { uploads.Wait(); close(done) }()
			waits := readUntil(t, admin, watched, done)
			t.Logf("%d metadata calls: median %v, slowest %v; the slowest fast upload took %v",
				len(waits), waits[len(waits)/2], waits[len(waits)-1], slices.Max(took))
			if !faults.UnderRace {
				assert.Less(t, slices.Max(waits), 30*time.Second, "by which time a client gives up")
			}

			database := services.Connect(t, r.Database+"&pool_max_conns=1")
			require.Eventually(t, func() bool {
				var whole int
				err := database.QueryRow(t.Context(), `SELECT count(*) FROM stages WHERE received = size AND state <> 'sealing'`).Scan(&whole)
				return err == nil && whole == slow+fast
			}, 3*time.Minute, 200*time.Millisecond)
			var connections int
			require.NoError(t, database.QueryRow(t.Context(), `
				SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`).Scan(&connections))
			require.LessOrEqual(t, connections, 10)
			require.Zero(t, r.Replicas[0].Metric(t, shedConnections))
			requireWithin(t, r, memoryPromise)
		})
	}
}

// readUntil reads a document again and again, and returns how long that took, in order.
func readUntil(t *testing.T, c rig.Client, document string, done <-chan struct{}) (waits []time.Duration) {
	for {
		began := time.Now()
		assert.Equal(t, http.StatusOK, c.Do(t, http.MethodGet, document, nil).Status)
		waits = append(waits, time.Since(began).Round(100*time.Microsecond))
		select {
		case <-done:
			slices.Sort(waits)
			return waits
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func TestHeadersThatNeverEnd(t *testing.T) {
	began := time.Now()
	require.Zero(t, dial(t, defaults(t)).send("GET / HTTP/1.1\r\n").answer().Status)
	require.Less(t, time.Since(began), time.Minute)
}
