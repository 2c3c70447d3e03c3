package stage

import (
	"context"
	"io"
)

// openAhead fragments are requested before their turn, to hide the store's latency.
const openAhead = 6

// concatenation reads fragments one after the other.
type concatenation struct {
	open    func(piece) (io.ReadCloser, error)
	cancel  context.CancelFunc
	waiting []piece
	opening []chan opened
	current io.ReadCloser
	err     error
}

type opened struct {
	body io.ReadCloser
	err  error
}

func (s *Store) concatenate(ctx context.Context, fragments []piece) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	return &concatenation{waiting: fragments, cancel: cancel, open: func(p piece) (io.ReadCloser, error) {
		return s.bucket.Get(ctx, p.Key, p.KeyOffset, p.Size)
	}}
}

func (c *concatenation) Read(p []byte) (n int, err error) {
	for n == 0 && c.err == nil && len(p) > 0 {
		if c.current == nil {
			c.current, c.err = c.next()
			continue
		}
		n, err = c.current.Read(p)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
			err, c.current = c.current.Close(), nil
		}
		c.err = storeFault(err)
	}
	return n, c.err
}

func (c *concatenation) next() (io.ReadCloser, error) {
	for len(c.waiting) > 0 && len(c.opening) < openAhead {
		fragment, result := c.waiting[0], make(chan opened, 1)
		c.waiting, c.opening = c.waiting[1:], append(c.opening, result)
		go func() {
			body, err := c.open(fragment)
			result <- opened{body, err}
		}()
	}
	if len(c.opening) == 0 {
		return nil, io.EOF
	}
	first := <-c.opening[0]
	c.opening = c.opening[1:]
	if first.err != nil {
		return nil, storeFault(first.err)
	}
	return first.body, nil
}

func (c *concatenation) Close() error {
	c.cancel()
	for _, result := range c.opening {
		if o := <-result; o.err == nil {
			_ = o.body.Close()
		}
	}
	if c.current != nil {
		_ = c.current.Close()
	}
	c.opening, c.current, c.err = nil, nil, io.ErrClosedPipe
	return nil
}
