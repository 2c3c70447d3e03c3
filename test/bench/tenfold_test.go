package bench

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// BenchmarkTenTimes reports how much longer a file takes that has ten times the bytes and the parts.
// It sets one such file against ten usual ones, so that the store has as much to find room for on both sides.
func BenchmarkTenTimes(b *testing.B) {
	results := newTable(b, "door", "usual MiB", "usual s", "tenfold s", "ratio", "lowest", "highest", "of the fastest", "of the CPU", "peak RSS MiB")
	for _, c := range []struct {
		name  string
		usual int64
		send  door
	}{
		{"tus in one request", 50 * MiB, viaTus},
		{"tus in chunks of 1 MiB", 20 * MiB, viaChunks(MiB)},
		{"tus in chunks of 64 KiB", 6 * MiB, viaChunks(64 * KiB)},
		{"bestandsdelen", 128 * MiB, viaParts(1)},
	} {
		b.Run(c.name, func(b *testing.B) {
			direct, _ := store(b, 0)
			r, gateway := startGateway(b, rig.Options{Bucket: &direct})
			var peak int64
			// perFile sends files one after another, and returns their mean cost.
			perFile := func(files int, size int64) (mean usage) {
				defer empty(b, direct.Open(b))
				sent := map[string]file{}
				for range files {
					f := newFile(size)
					sent[c.send(b, r, f, func(upload func()) {
						u := gateway.measure(b, upload)
						mean.seconds, mean.cpu = mean.seconds+u.seconds/float64(files), mean.cpu+u.cpu/float64(files)
						peak = max(peak, u.peakRSS)
					})] = f
				}
				for document, f := range sent {
					require.NoError(b, f.check(download(b, r, document)))
				}
				return mean
			}

			perFile(1, 10*c.usual) // to warm up
			var usual, tenfold, ratio, cpu samples
			for range *rounds {
				small, large := perFile(10, c.usual), perFile(1, 10*c.usual)
				usual, tenfold = append(usual, small.seconds), append(tenfold, large.seconds)
				ratio, cpu = append(ratio, large.seconds/small.seconds), append(cpu, large.cpu/small.cpu)
			}
			results.row("%s\t%d\t%.3f\t%.2f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%d", c.name, c.usual/MiB, usual.median(), tenfold.median(),
				ratio.median(), slices.Min(ratio), slices.Max(ratio), slices.Min(tenfold)/slices.Min(usual), cpu.median(), peak/MiB)
		})
	}
}
