package gateway

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluis-gateway/sluis/registry"
)

var errStalled = registry.NewProblem(http.StatusRequestTimeout, "request_timeout", "The request body stopped arriving.")

// watchForStalls ends a request whose body or answer stands still for timeout,
// however long it takes in all. It replaces r.Body and returns the writer to use.
func watchForStalls(w http.ResponseWriter, r *http.Request, timeout time.Duration) http.ResponseWriter {
	control := http.NewResponseController(w)
	watched := &watchedWriter{
		ResponseWriter: w,
		read:           deadline{set: control.SetReadDeadline, timeout: timeout},
		// Twice as long, so that an answer can still go out after net/http has waited for a stalled body.
		write: deadline{set: control.SetWriteDeadline, timeout: 2 * timeout},
	}
	if r.Body != http.NoBody {
		watched.read.extend() // net/http reads a body that the handler leaves alone
		r.Body = &watchedBody{ReadCloser: r.Body, deadline: &watched.read}
	}
	return watched
}

// deadline moves ahead with each sign of life, until a handler sets it. From
// then on it is the handler's: a takeover ends a read that way.
type deadline struct {
	set     func(time.Time) error
	timeout time.Duration

	mu    sync.Mutex
	taken bool
}

func (d *deadline) extend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.taken {
		_ = d.set(time.Now().Add(d.timeout)) // fails only on a closed connection, as the read or write then will
	}
}

func (d *deadline) take(at time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.taken = true
	return d.set(at)
}

func (d *deadline) isOurs() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.taken
}

type watchedBody struct {
	io.ReadCloser
	deadline *deadline
	count    atomic.Int64
	ended    bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	// Past the end of the body, a read deadline would cancel the request's context.
	if !b.ended {
		b.deadline.extend()
	}
	n, err := b.ReadCloser.Read(p)
	b.count.Add(int64(n))
	if err != nil {
		b.ended = true
		if errors.Is(err, os.ErrDeadlineExceeded) && b.deadline.isOurs() {
			err = errStalled.Because(err)
		}
	}
	return n, err
}

type watchedWriter struct {
	http.ResponseWriter
	read, write deadline
}

func (w *watchedWriter) WriteHeader(status int) {
	w.write.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.write.extend()
	return w.ResponseWriter.Write(p)
}

// Flush is for gin, which does not unwrap.
func (w *watchedWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *watchedWriter) SetReadDeadline(at time.Time) error  { return w.read.take(at) }
func (w *watchedWriter) SetWriteDeadline(at time.Time) error { return w.write.take(at) }
func (w *watchedWriter) Unwrap() http.ResponseWriter         { return w.ResponseWriter }
