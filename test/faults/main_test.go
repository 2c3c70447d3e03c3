//go:build linux

package faults

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sluis-gateway/sluis/test/rig"
)

var seed = flag.Uint64("seed", 1, "decides the stories and the order of the faults")

func TestMain(m *testing.M) { rig.Main(m) }

// rest is how long the gateways get to finish their work once the faults are over.
const rest = 60 * time.Second

// weather runs a storm, reports its figures and demands that every promise holds.
func weather(t *testing.T, site *Site, storm Storm) Verdict {
	t.Helper()
	storm.Seed = *seed
	t.Logf("replay with: make faults SEED=%d RUN='%s$'", *seed, t.Name())
	began := time.Now()
	site.Endure(t, storm)
	took := time.Since(began)
	v := site.Check(t, rest)
	t.Logf("%.0f s, and %.0f s to come to rest and check: %d uploads, %d complete (%d MiB), %d purged, %d displaced; %d notifications; peak %d MiB",
		took.Seconds(), (time.Since(began) - took).Seconds(), v.Uploads, v.Complete, v.Bytes/mebibyte, v.Purged, v.Displaced, v.Notifications, v.PeakMemory/mebibyte)
	t.Logf("%d faults beside those of clients:%s\nS3 faults by operation:%s", site.ServerFaults(), table(site.Faults()), table(site.struck))
	v.Uphold(t)
	return v
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("\n%6d  %s", counts[name], name)
	}
	return text
}
