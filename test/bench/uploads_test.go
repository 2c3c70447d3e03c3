package bench

import (
	"cmp"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// A load is files of one size, sent over tus.
type load struct {
	name          string
	files, atOnce int
	size, chunk   int64         // without a chunk size, a file is one PATCH
	latency       time.Duration // of S3; zero for local
	rate          int64         // of each client; zero for no cap
}

func BenchmarkUploads(b *testing.B) {
	compare(b,
		load{name: "U1 400 MB in 50 MB chunks", size: 400 * MB, chunk: 50 * MB, latency: remoteLatency, rate: gigabit},
		load{name: "U2 4 files of 40 MB", files: 4, size: 40 * MB, latency: remoteLatency, rate: gigabit},
		load{name: "U3 30 MiB in 1 MiB chunks", size: 30 * MiB, chunk: MiB, latency: remoteLatency, rate: gigabit},
		load{name: "U4 120 MiB in 6 MiB chunks", size: 120 * MiB, chunk: 6 * MiB, latency: remoteLatency, rate: gigabit},
		load{name: "U5 400 files of 100 KiB", files: 400, atOnce: 16, size: 100 * KiB, latency: remoteLatency},
		load{name: "U6 1 GiB to local S3", size: GiB},
	)
}

func BenchmarkOddUploads(b *testing.B) {
	const near, far = 5 * time.Millisecond, 80 * time.Millisecond
	compare(b,
		load{name: "7.7 MB in 333 kB chunks", size: 7_700_001, chunk: 333_333, latency: remoteLatency, rate: gigabit},
		load{name: "77 MB in 5 MiB chunks", size: 77_777_777, chunk: 5 * MiB, latency: remoteLatency, rate: gigabit},
		load{name: "123 MB in 13.7 MB chunks, 5 ms", size: 123_456_789, chunk: 13_700_003, latency: near, rate: gigabit},
		load{name: "61 MB in 8.9 MB chunks, 80 ms", size: 61_000_007, chunk: 8_900_001, latency: far, rate: gigabit},
		load{name: "10 files of 3.3 MB, 5 ms", files: 10, size: 3_333_333, latency: near, rate: gigabit},
		load{name: "211 MB, 80 ms", size: 211_000_003, latency: far, rate: gigabit},
		load{name: "200 MB in 7 MB chunks, local", size: 200_000_011, chunk: 7_000_003},
		load{name: "100 files of 11 MB at once", files: 100, atOnce: 100, size: 11_111_111, latency: remoteLatency},
	)
}

// run uploads the load once, and then checks what was stored.
func (l load) run(b *testing.B, c contender, timed func(func())) {
	type job struct {
		file     file
		metadata string
		stored   func(string) io.ReadCloser
		location string
	}
	jobs := make([]job, l.files)
	for i := range jobs {
		jobs[i].file = newFile(l.size)
		jobs[i].metadata, jobs[i].stored = c.prepare(l.size)
	}
	timed(func() {
		each(b, l.files, l.atOnce, link{token: c.client.token, rate: l.rate}, func(client *link, i int) (err error) {
			jobs[i].location, err = client.upload(c.endpoint, jobs[i].metadata, jobs[i].file, l.chunk)
			return err
		})
	})
	each(b, l.files, min(l.atOnce, 16), link{}, func(_ *link, i int) error {
		return jobs[i].file.check(jobs[i].stored(jobs[i].location))
	})
}

// compare runs each load on Sluis and on tusd, in turn and on one bucket.
func compare(b *testing.B, loads ...load) {
	tusd := buildTusd(b)
	results := newTable(b, "load", "server", "MB/s", "spread", "Sluis is", "CPU s", "peak RSS MiB", "temp MiB", "S3 calls", "DB trips")
	for _, l := range loads {
		l.files, l.atOnce, l.chunk = cmp.Or(l.files, 1), cmp.Or(l.atOnce, 1), cmp.Or(l.chunk, l.size)
		b.Run(l.name, func(b *testing.B) {
			direct, far := store(b, l.latency)
			lineUp := func(via services.Bucket, database string) []contender {
				return []contender{
					startSluis(b, rig.Options{Bucket: &via, Database: database}),
					startTusd(b, tusd, direct, via, false),
					startTusd(b, tusd, direct, via, true),
				}
			}
			contenders := lineUp(far, services.Database(b))
			speed, cpu, peaks := make([]samples, len(contenders)), make([]samples, len(contenders)), make([]usage, len(contenders))
			for range *rounds {
				for i, c := range contenders {
					l.run(b, c, func(upload func()) {
						u := c.measure(b, upload)
						speed[i], cpu[i] = append(speed[i], float64(l.files)*float64(l.size)/MB/u.seconds), append(cpu[i], u.cpu)
						peaks[i].peakRSS, peaks[i].temporary = max(peaks[i].peakRSS, u.peakRSS), max(peaks[i].temporary, u.temporary)
					})
					empty(b, direct.Open(b))
				}
			}

			// Counting costs time, so it has an untimed run of its own: as far from the store, since the
			// calls depend on that, and on a new database, where the sweep of earlier rounds does not count.
			counter := services.NewS3Proxy(b, far)
			counted, trips := countRoundTrips(b, services.Database(b))
			for i, c := range lineUp(counter.Bucket, counted) {
				var calls, roundTrips float64
				l.run(b, c, func(upload func()) {
					counter.Reset()
					trips.Store(0)
					upload()
					for _, n := range counter.Counts() {
						calls += float64(n)
					}
					if i == 0 {
						roundTrips = float64(trips.Load())
					}
				})
				empty(b, direct.Open(b))
				results.row("%s\t%s\t%.1f\t%.0f%%\t%.2fx\t%.2f\t%d\t%d\t%.1f\t%.1f", l.name, c.name,
					speed[i].median(), speed[i].spread(), speed[0].median()/speed[i].median(), cpu[i].median(),
					peaks[i].peakRSS/MiB, peaks[i].temporary/MiB, calls/float64(l.files), roundTrips/float64(l.files))
			}
			require.Zero(b, peaks[0].temporary, "Sluis wrote temporary files")
		})
	}
}
