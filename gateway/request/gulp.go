package request

import (
	"bufio"
	"context"
	"io"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	gulpSize = 1 << 20
	// A body is fast if it gives a gulp in this time: about 50 MB/s.
	gulpTime   = 20 * time.Millisecond
	maxGulpers = 8
)

var gulpers = semaphore.NewWeighted(maxGulpers)

// Gulp spares the system calls of reading a body in small steps. Once the body has
// proved fast it gets a large buffer until ctx ends, if one of the process's few is free.
func Gulp(ctx context.Context, body io.Reader) io.Reader {
	return &gulper{ctx: ctx, body: body, since: time.Now()}
}

type gulper struct {
	ctx     context.Context
	body    io.Reader
	gulping bool
	since   time.Time
	read    int // since then
}

func (g *gulper) Read(p []byte) (int, error) {
	n, err := g.body.Read(p)
	if g.read += n; g.gulping || g.read < gulpSize || err != nil {
		return n, err
	}
	if time.Since(g.since) < gulpTime && gulpers.TryAcquire(1) {
		context.AfterFunc(g.ctx, func() { gulpers.Release(1) })
		g.body, g.gulping = bufio.NewReaderSize(g.body, gulpSize), true
	}
	g.since, g.read = time.Now(), 0
	return n, nil
}
