package stage

import (
	"context"
	"io"
	"net"
	"slices"
)

// A store caps the speed of a connection, so a long read takes turns on several.
const (
	stripeSize      = 4 * mebibyte
	stripesAhead    = 4
	readAheadBlocks = stripesAhead * stripeSize / blockSize
)

// stripes reads a range of an object in stripes, some of them ahead of their turn.
// It holds readAheadBlocks of the budget until it is closed.
type stripes struct {
	ctx       context.Context
	cancel    context.CancelFunc
	store     *Store
	key       string
	next, end int64 // what has not been asked for yet

	current io.Reader
	finish  func() // lets go of current
	ahead   []*stripe
}

type stripe struct {
	blocks [][]byte
	err    error
	done   chan struct{}
}

// stripe takes over from stream, which stands at offset and gives the first stripe.
func (s *Store) stripe(ctx context.Context, stream io.ReadCloser, key string, offset, end int64) *stripes {
	r := &stripes{
		store: s, key: key, next: offset + stripeSize, end: end,
		current: io.LimitReader(stream, stripeSize), finish: func() { _ = stream.Close() },
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.fetchAhead()
	return r
}

func (r *stripes) fetchAhead() {
	for len(r.ahead) < stripesAhead && r.next < r.end {
		next, offset, size := &stripe{done: make(chan struct{})}, r.next, min(stripeSize, r.end-r.next)
		r.ahead, r.next = append(r.ahead, next), r.next+size
		go func() {
			defer close(next.done)
			next.err = next.fetch(r, offset, size)
		}()
	}
}

func (s *stripe) fetch(r *stripes, offset, size int64) error {
	body, err := r.store.bucket.Get(r.ctx, r.key, offset, size)
	if err != nil {
		return err
	}
	defer body.Close()
	for ; size > 0 && err == nil; size -= blockSize {
		block := newBlock()[:min(size, blockSize)]
		s.blocks = append(s.blocks, block)
		_, err = io.ReadFull(body, block)
	}
	return err
}

func (r *stripes) Read(p []byte) (int, error) {
	for {
		n, err := r.current.Read(p)
		if err != io.EOF {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		r.finish()
		r.finish = func() {}
		if r.fetchAhead(); len(r.ahead) == 0 {
			return 0, io.EOF
		}
		next := r.ahead[0]
		if <-next.done; next.err != nil {
			return 0, next.err
		}
		unread := net.Buffers(slices.Clone(next.blocks))
		r.current, r.finish, r.ahead = &unread, func() { recycle(next.blocks) }, r.ahead[1:]
	}
}

func (r *stripes) Close() error {
	r.cancel()
	r.finish()
	for _, stripe := range r.ahead {
		<-stripe.done
		recycle(stripe.blocks)
	}
	r.store.budget.endReadAhead(readAheadBlocks)
	return nil
}
