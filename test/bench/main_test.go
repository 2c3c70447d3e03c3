// Package bench times Sluis beside a yardstick in the same run, and checks the
// bytes that it timed. Run it with `make bench`, on Linux and on a quiet machine.
package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
	MB  = 1_000_000

	gigabit       = 125 * MB
	remoteLatency = 20 * time.Millisecond
	connectionCap = 85 * MB
)

var (
	rounds   = flag.Int("rounds", 3, "timed runs of each contender")
	minio    = flag.Bool("minio", false, "use the minio from PATH in place of versitygw")
	warm     = flag.Int("warm", 0, "MiB to touch and free before each timed upload, on a virtual machine that gives free memory back to its host")
	profiles = flag.String("profiles", "", "folder for CPU profiles of the gateway")
)

func TestMain(m *testing.M) { rig.Main(m, services.InMemory, services.Durable) }

// store returns a new bucket, and the way to it that takes latency longer.
func store(b *testing.B, latency time.Duration) (direct, far services.Bucket) {
	if *minio {
		direct = services.MinIO(b, newScratch(b), "http", b.TempDir())
	} else {
		direct = services.S3(b)
	}
	b.Cleanup(func() { empty(b, direct.Open(b)) })
	if latency == 0 {
		return direct, direct
	}
	return direct, services.Remote(b, direct, latency, connectionCap)
}

// empty frees the memory that the store keeps a finished run's objects in.
func empty(b *testing.B, objects bucket.Bucket) {
	for _, prefix := range []string{"orgs/", "tusd/"} {
		var keys []string
		for object, err := range objects.List(background, prefix, "") {
			require.NoError(b, err)
			keys = append(keys, object.Key)
		}
		require.NoError(b, objects.Delete(background, keys...))
	}
}

// warmMemory keeps the host's page faults, which strike at random, out of what is timed next.
func warmMemory(b *testing.B) {
	if *warm == 0 {
		return
	}
	memory, err := syscall.Mmap(-1, 0, *warm*MiB, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(b, err)
	for page := range slices.Chunk(memory, os.Getpagesize()) {
		page[0] = 1
	}
	require.NoError(b, syscall.Munmap(memory))
}

// samples are the outcomes of several rounds.
type samples []float64

func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

// spread is the distance from lowest to highest, in percent of the median.
func (s samples) spread() float64 { return 100 * (slices.Max(s) - slices.Min(s)) / s.median() }

// seconds returns how long fn takes.
func seconds(fn func()) float64 {
	began := time.Now()
	fn()
	return time.Since(began).Seconds()
}

// repeat returns the median of what fn returns, after one round to warm up.
func repeat(fn func() float64) float64 {
	var results samples
	for range *rounds + 1 {
		results = append(results, fn())
	}
	return results[1:].median()
}

// table is printed when its benchmark ends.
type table struct{ *tabwriter.Writer }

func newTable(b *testing.B, columns ...string) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	t.row("\n%s", strings.Join(columns, "\t"))
	b.Cleanup(func() { _ = t.Flush() })
	return t
}

func (t table) row(format string, args ...any) { _, _ = fmt.Fprintf(t, format+"\n", args...) }
