package stage

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"time"
)

// A read moves to several connections once the first has shown itself to be what
// holds it up: after a sample, at a rate that only a distant store has.
const (
	readSample  = 2 * mebibyte
	distantRate = 200 * mebibyte // a second
)

// Reader reads an object. It calls the bucket only when it is first read.
type Reader struct {
	ctx    context.Context
	store  *Store
	object Object
	offset int64
	end    int64 // of what will be read

	body io.ReadCloser
	// While body is one stream: how much it has given since when, and how long we waited for that.
	sampled int64
	since   time.Time
	waited  time.Duration
	brisk   bool // the last sample went by faster than a distant store gives it
}

// Open returns a Reader at the start of an object.
func (s *Store) Open(ctx context.Context, object Object) *Reader {
	return &Reader{ctx: ctx, store: s, object: object, end: object.Size}
}

// Limit makes the Reader end after n more bytes, so that it fetches no others. A Seek lifts it.
func (r *Reader) Limit(n int64) {
	_ = r.Close()
	r.end = r.offset + min(n, r.object.Size-r.offset)
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.offset >= r.end {
		return 0, io.EOF
	}
	if r.body == nil {
		body, err := r.store.bucket.Get(r.ctx, r.object.Key, r.offset, r.end-r.offset)
		if err != nil {
			return 0, storeFault(err)
		}
		r.body, r.sampled, r.since, r.waited = body, 0, time.Now(), 0
	}
	began := time.Now()
	n, err := r.body.Read(p)
	if r.offset += int64(n); r.offset == r.end {
		return n, nil
	}
	if _, striped := r.body.(*stripes); err == nil && !striped {
		r.sample(int64(n), time.Since(began))
	}
	return n, storeFault(err)
}

func (r *Reader) sample(n int64, waited time.Duration) {
	if r.sampled, r.waited = r.sampled+n, r.waited+waited; r.sampled < readSample {
		return
	}
	distant := float64(r.sampled)/r.waited.Seconds() < distantRate && r.waited > time.Since(r.since)/2
	if distant && r.end-r.offset > 2*stripeSize && r.store.budget.tryReadAhead(readAheadBlocks) {
		r.body = r.store.stripe(r.ctx, r.body, r.object.Key, r.offset, r.end)
	}
	r.brisk = float64(r.sampled)/time.Since(r.since).Seconds() >= distantRate
	r.sampled, r.since, r.waited = 0, time.Now(), 0
}

// Seek implements io.Seeker.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.object.Size
	}
	if offset < 0 {
		return r.offset, errors.New("seek before the start of the object")
	}
	_ = r.Close()
	r.offset, r.end = offset, r.object.Size
	return offset, nil
}

// Close lets go of the bucket. A later Read calls it again.
func (r *Reader) Close() error {
	body := r.body
	if r.body = nil; body == nil {
		return nil
	}
	return body.Close()
}

// Digest reads an object back and returns its SHA-256.
func (s *Store) Digest(ctx context.Context, object Object) ([]byte, error) {
	r := s.Open(ctx, object)
	defer r.Close()
	h := sha256.New()
	if _, err := r.WriteTo(h); err != nil {
		return nil, err
	}
	return h.Sum(nil), nil
}
