// Package browser_test measures Chromium's memory while the upload page sends one large file.
package browser_test

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/browser"
	"github.com/sluis-gateway/sluis/test/rig"
)

var size = flag.Int64("size", 5<<30, "`bytes` to upload; the temporary folder needs three times as much")

// growthLimitMiB is what the tab may take on top of its idle size, whatever the size of the file.
const growthLimitMiB = 200

// sample is one look at the browser, taken by web/test/memory.bench.ts. Memory is resident MiB.
type sample struct {
	Phase         string // idle, reading or sending
	Done, Seconds float64
	Tab, Browser  float64
}

func TestMain(m *testing.M) { rig.Main(m) }

func BenchmarkUploadPage(b *testing.B) {
	r := browser.Start(b, rig.Options{})
	path, digest := writeFile(b, *size)

	var run struct {
		SHA256  string
		Samples []sample
	}
	for b.Loop() {
		playwright := browser.Playwright(b, r, "--project=bench")
		playwright.Env = append(playwright.Env, "SLUIS_BENCH_FILE="+path)
		require.NoError(b, playwright.Run())
	}
	text, err := os.ReadFile(path + ".json")
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(text, &run))
	require.Equal(b, digest, run.SHA256, "the receipt")

	metrics := summarise(run.Samples)
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
	require.Less(b, metrics["tab-peak-MiB"], metrics["tab-idle-MiB"]+growthLimitMiB)
}

// summarise gives the tab's peak in each phase and half of the upload, so that growth would show.
func summarise(samples []sample) map[string]float64 {
	metrics := map[string]float64{}
	peak := func(unit string, value float64) { metrics[unit] = max(metrics[unit], value) }
	for _, s := range samples {
		period := s.Phase
		switch {
		case s.Phase == "sending" && s.Done < 0.5:
			period = "first-half"
		case s.Phase == "sending":
			period = "second-half"
		case s.Phase == "reading":
			peak("reading-s", s.Seconds)
		default:
			peak("browser-idle-MiB", s.Browser)
		}
		peak("tab-"+period+"-MiB", s.Tab)
		peak("tab-peak-MiB", s.Tab)
		peak("browser-peak-MiB", s.Browser)
		peak("total-s", s.Seconds)
	}
	return metrics
}

func writeFile(b *testing.B, size int64) (path, digest string) {
	file, err := os.Create(filepath.Join(b.TempDir(), "recording.bin"))
	require.NoError(b, err)
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, hash), rand.NewChaCha8([32]byte{}), size)
	require.NoError(b, err)
	require.NoError(b, file.Close())
	return file.Name(), hex.EncodeToString(hash.Sum(nil))
}
