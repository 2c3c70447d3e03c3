//go:build linux && faults

package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

// TestCrashPoints lists the commits and S3 calls of one upload, and then repeats
// the upload with kill -9 after each, before the gateway hears the result. It does
// so for a client that carries on, and for one that never comes back.
func TestCrashPoints(t *testing.T) {
	for _, door := range Doors {
		for name, size := range map[string]int{"small": 40 * kibibyte, "two parts": 8*mebibyte + 40*kibibyte} {
			t.Run(string(door)+"/"+name, func(t *testing.T) {
				t.Parallel()
				crashEverywhere(t, Plot{Door: door, Plain: true, Size: sized(size)})
			})
		}
	}
}

func crashEverywhere(t *testing.T, plot Plot) {
	var wire tripwire
	// Only a start sweeps, so that the steps are the upload's own.
	site := NewSite(t, Layout{
		Env:   []string{"SLUIS_SWEEP_INTERVAL=1h"},
		Route: func(direct string) string { return WatchCommits(t, direct, wire.step) },
	})
	site.S3.Add(services.After(func(call services.Call) { wire.step(call.Operation) }).When(func(call services.Call) bool {
		return strings.HasPrefix(call.Key, "orgs/") && !strings.HasPrefix(call.URL.RawQuery, "uploads&") &&
			call.Operation != "AbortMultipartUpload"
	}))
	replica, stories := site.Replicas[0], 0

	// play tells the same story each time, and returns the steps up to the crash.
	play := func(crashAfter string) []string {
		killed, ended := make(chan struct{}), make(chan struct{})
		wire.arm(crashAfter, func() { replica.Kill(); close(killed) })
		stories++
		go func() {
			defer close(ended)
			site.Retell(*seed, stories, plot)
			// Its notification and its digest come later, and must not pass for steps of the next story.
			const pending = `SELECT 'notification' FROM notifications UNION ALL SELECT 'digest' FROM contents WHERE sha256 IS NULL`
			for i := 0; i < 100 && len(site.column(t, pending)) > 0; i++ {
				time.Sleep(20 * time.Millisecond)
			}
			time.Sleep(50 * time.Millisecond)
		}()
		select {
		case <-killed:
		case <-ended:
		}
		steps := wire.disarm()
		if slices.Contains(steps, crashAfter) {
			<-killed
			// The dead replica's claims run out, as they would in a few seconds.
			site.exec(t, `UPDATE leases SET held_until = now()`, `UPDATE notifications SET due_at = now()`,
				`UPDATE river_job SET state = 'available' WHERE state = 'running' AND kind = 'digest'`)
			replica.Start(t)
		}
		<-ended
		return steps
	}

	play("") // while the first sweep runs
	points := play("")
	require.Greater(t, len(points), 3)
	for _, point := range points {
		for _, plot.Deserter = range []bool{false, true} {
			// Which steps an upload takes depends a little on timing.
			for attempt := 1; !slices.Contains(play(point), point); attempt++ {
				require.Less(t, attempt, 10, "never came to %s", point)
			}
		}
	}

	replica.Stop()
	site.Env = append(site.Env, "SLUIS_SWEEP_INTERVAL=500ms")
	replica.Start(t)
	site.Check(t, rest).Uphold(t)
	t.Logf("%d crash points:\n%s", len(points), strings.Join(points, "\n"))
}

// tripwire numbers the steps of an upload, and goes off at one of them.
type tripwire struct {
	mu     sync.Mutex
	steps  []string
	counts map[string]int // nil unless armed
	at     string
	trip   func()
}

func (w *tripwire) arm(at string, trip func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps, w.counts, w.at, w.trip = nil, map[string]int{}, at, trip
}

func (w *tripwire) disarm() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts = nil
	return w.steps
}

func (w *tripwire) step(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.counts == nil {
		return
	}
	w.counts[name]++
	name = fmt.Sprintf("%s #%d", name, w.counts[name])
	if w.steps = append(w.steps, name); name == w.at {
		w.counts = nil
		w.trip()
	}
}
