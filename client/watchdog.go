package client

import (
	"context"
	"errors"
	"io"
	"time"
)

var errStalled = errors.New("the connection has stalled")

// watchdog ends a request in which nothing moves. A link that disappears sends
// no reset, and no fixed timeout suits a transfer of any size.
type watchdog struct {
	timer  *time.Timer
	limit  time.Duration
	cancel context.CancelCauseFunc
}

func newWatchdog(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &watchdog{time.AfterFunc(limit, func() { cancel(errStalled) }), limit, cancel}
}

func (w *watchdog) feed() { w.timer.Reset(w.limit) }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// watchedResponse feeds its watchdog until it is closed.
type watchedResponse struct {
	body io.ReadCloser
	dog  *watchdog
}

func (r *watchedResponse) Read(p []byte) (int, error) {
	r.dog.feed()
	n, err := r.body.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only the bare value means a clean end.
		err = linkFailure(err)
	}
	return n, err
}

func (r *watchedResponse) Close() error {
	defer r.dog.stop()
	return r.body.Close()
}

// tap tells how many bytes each read gave.
type tap struct {
	r    io.Reader
	read func(n int)
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	t.read(n)
	return n, err
}
