package gateway

import (
	"log/slog"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	memoryCheckEvery = 2 * time.Millisecond
	// memorySlack is how far the collector may fall behind its soft limit before that means anything.
	memorySlack = 8 << 20
	// stillEnough spares all clients a burst that passes by itself.
	stillEnough = time.Second
	// releaseTime lets the requests on closed connections end.
	releaseTime = 30 * time.Millisecond
	// Memory that no connection holds must not stop the replica, so relief gives up and rests.
	maxRelief        = 10 * time.Second
	restAfterFailure = time.Minute
)

// memoryGuard keeps the process near its limit whatever it is that clients make it hold: headers,
// forms, answers that nobody reads. Counting each of those would always miss one, so it measures.
type memoryGuard struct {
	limit int64 // zero for none
	// shed closes some of the connections that have stood still for so long, and counts them.
	shed func(still time.Duration) int
	log  *slog.Logger

	due    atomic.Int64                  // the uptime of the next check
	relief atomic.Pointer[chan struct{}] // nil unless memory is short; closed when that is over
	// shedding is set once a collection has shown that the shortage is more than garbage.
	shedding atomic.Bool
}

// check is cheap enough for every read and write. A ticker would fall behind in the very crowd that it is for.
func (g *memoryGuard) check(now time.Duration) {
	due := g.due.Load()
	if g.limit == 0 || int64(now) < due || !g.due.CompareAndSwap(due, int64(now+memoryCheckEvery)) {
		return
	}
	if memoryInUse()-memorySlack <= g.limit {
		return
	}
	if over := make(chan struct{}); g.relief.CompareAndSwap(nil, &over) {
		go func() {
			g.relieve()
			g.relief.Store(nil)
			close(over)
		}()
	}
}

func (g *memoryGuard) short() bool { return g.relief.Load() != nil }

// await returns once memory is not short, or closed is. All who wait are woken
// at once, and the first of them may have made it short again for the rest.
func (g *memoryGuard) await(closed <-chan struct{}) {
	for over := g.relief.Load(); over != nil; over = g.relief.Load() {
		select {
		case <-*over:
			g.check(uptime())
		case <-closed:
			return
		}
	}
}

// relieve sheds connections until the collector has room to work in.
func (g *memoryGuard) relieve() {
	runtime.GC()
	if memoryInUse() <= g.limit {
		return
	}
	g.shedding.Store(true)
	defer g.shedding.Store(false)
	g.log.Warn("memory is short: closing the connections that stand still; GOMEMLIMIT can allow more", "limit", g.limit)
	for began := uptime(); memoryInUse() > g.limit-g.limit/8; runtime.GC() {
		if g.shed(stillEnough) == 0 && uptime()-began > maxRelief {
			g.due.Store(int64(uptime() + restAfterFailure))
			return
		}
		time.Sleep(releaseTime)
	}
}

// memoryInUse is what Go counts against its soft limit, less the pages that are free for new use.
func memoryInUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64()) //nolint:gosec // Far below 2⁶³.
}

var started = time.Now()

// uptime is a monotonic clock whose readings fit in an atomic.
func uptime() time.Duration { return time.Since(started) }
