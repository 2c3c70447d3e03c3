package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// BenchmarkDownloads times downloads beside reading the same bytes from the store over one connection.
// Behind nginx it also reads the store through that nginx, which shows the gateway's own share, and what any hop costs.
func BenchmarkDownloads(b *testing.B) {
	results := newTable(b, "setting", "download", "ms", "MB/s", "CPU ms", "direct MB/s", "of direct", "of direct through nginx", "nginx alone")
	for _, s := range settings {
		b.Run(s.name, func(b *testing.B) {
			d, f := s.start(b), newFile(333_333_333)
			document := viaTus(b, d.Rig, f, func(run func()) { run() })
			var key string
			require.NoError(b, services.Connect(b, d.Database).QueryRow(background, `SELECT key FROM contents`).Scan(&key))
			yardsticks := []bucket.Bucket{d.objects}
			if s.nginx {
				yardsticks = append(yardsticks, services.Bucket{Endpoint: d.Nginx.Origin, Name: d.Bucket.Name}.Open(b))
			}

			// A short download is mostly noise, so it gets more rounds.
			for _, want := range []struct {
				offset, size int64
				rounds       int
			}{{0, f.size, 3 * *rounds}, {100_000_007, 23_000_000, 11 * *rounds}, {7, 70_000, 51 * *rounds}} {
				name, headers := "whole, 333 MB", []string(nil)
				if want.size < f.size {
					name = fmt.Sprintf("a range of %d bytes", want.size)
					headers = []string{"Range", fmt.Sprintf("bytes=%d-%d", want.offset, want.offset+want.size-1)}
				}
				read := func(open func() io.ReadCloser) float64 {
					return seconds(func() { require.NoError(b, f.slice(want.offset, want.size).check(open())) })
				}
				var through samples
				direct, cpu := make([]samples, len(yardsticks)), d.gateway.cpuSeconds(b)
				for range want.rounds {
					through = append(through, read(func() io.ReadCloser { return download(b, d.Rig, document, headers...) }))
					for i, objects := range yardsticks {
						direct[i] = append(direct[i], read(func() io.ReadCloser {
							body, err := objects.Get(background, key, want.offset, want.size)
							require.NoError(b, err)
							return body
						}))
					}
				}
				cpu = (d.gateway.cpuSeconds(b) - cpu) / float64(want.rounds)
				shares := make([]string, 3)
				for i := range direct {
					shares[i] = fmt.Sprintf("%.0f%%", 100*direct[i].median()/through.median())
				}
				if s.nginx {
					shares[2] = fmt.Sprintf("%.0f%%", 100*direct[0].median()/direct[1].median())
				}
				results.row("%s\t%s\t%.2f\t%.0f\t%.1f\t%.0f\t%s", s.name, name, 1000*through.median(),
					float64(want.size)/MB/through.median(), 1000*cpu, float64(want.size)/MB/direct[0].median(), strings.Join(shares, "\t"))
			}
		})
	}
}

// BenchmarkHousekeeping times start-up, deleting, and the sweep of what was deleted.
func BenchmarkHousekeeping(b *testing.B) {
	const documents = 10_000
	direct, _ := store(b, 0)
	r, _ := startGateway(b, rig.Options{Bucket: &direct, Env: []string{"SLUIS_SWEEP_INTERVAL=1h"}})
	results := newTable(b, "task", "seconds", "each, ms")
	report := func(name string, n float64, task func()) {
		took := seconds(task)
		results.row("%s\t%.2f\t%.2f", name, took, 1000*took/n)
	}
	body, urls := inlineBody(b, r, newFile(999)), make([]string, documents)
	report("create 10,000 documents, 16 at once", documents, func() {
		each(b, documents, 16, admin, func(l *link, i int) (err error) {
			urls[i], err = l.createInline(r, body)
			return err
		})
	})
	report("delete them, 16 at once", documents, func() {
		each(b, documents, 16, admin, func(l *link, i int) error {
			_, err := l.send(http.MethodDelete, urls[i], nothing)
			return err
		})
	})

	r.Replicas[0].Stop()
	report("start until ready", 1, func() {
		r.Replicas[0].Start(b)
		r.Bearer("").Do(b, http.MethodGet, "/readyz", nil).Want(b, http.StatusOK)
	})
	database := services.Connect(b, r.Database)
	report("sweep their 10,000 stages", documents, func() {
		require.Eventually(b, func() bool {
			var done bool
			err := database.QueryRow(background, `SELECT NOT EXISTS (SELECT FROM stages WHERE swept_at IS NULL)`).Scan(&done)
			return err == nil && done
		}, 5*time.Minute, 100*time.Millisecond)
	})
	for object, err := range direct.Open(b).List(background, "orgs/", "") {
		require.NoError(b, err)
		require.Fail(b, "not swept", object.Key)
	}
}
