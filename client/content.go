package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
)

// ErrFileChanged means that a file no longer has the bytes that were measured.
var ErrFileChanged = errors.New("the file changed while it was being sent")

// Phase is the part of a transfer that a [Progress] call is about.
type Phase string

// The phases of uploads and downloads.
const (
	Hashing   Phase = "hashing"
	Sending   Phase = "sending"
	Receiving Phase = "receiving"
)

// Progress is told how far into the file a phase has come. After a failure the
// offset may go back. It may be nil, and may be called from another goroutine.
type Progress func(phase Phase, offset int64)

// follow reports on r, which starts at offset.
func (p Progress) follow(phase Phase, r io.Reader, offset int64) io.Reader {
	if p == nil {
		return r
	}
	p(phase, offset)
	return &tap{r, func(n int) {
		offset += int64(n)
		p(phase, offset)
	}}
}

// Content is a file whose size and digest are known.
type Content struct {
	Size   int64
	SHA256 string // in hex

	file     io.ReaderAt
	progress Progress
}

// Measure reads file once. Sending the result reads it again.
func Measure(ctx context.Context, file io.ReaderAt, progress Progress) (Content, error) {
	digest := sha256.New()
	r := progress.follow(Hashing, io.NewSectionReader(file, 0, math.MaxInt64), 0)
	for size := int64(0); ctx.Err() == nil; {
		n, err := io.CopyN(digest, r, 16<<20)
		size += n
		if errors.Is(err, io.EOF) {
			return Content{size, hex.EncodeToString(digest.Sum(nil)), file, progress}, nil
		}
		if err != nil {
			return Content{}, err
		}
	}
	return Content{}, context.Cause(ctx)
}

// from reads the content from offset to its end.
func (c Content) from(offset int64) io.Reader {
	return c.progress.follow(Sending, io.NewSectionReader(measured{c.file}, offset, c.Size-offset), offset)
}

// measured is read only within its size, so an early end means that it shrank.
type measured struct{ io.ReaderAt }

func (m measured) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.ReaderAt.ReadAt(p, offset)
	if n < len(p) && errors.Is(err, io.EOF) {
		err = ErrFileChanged
	}
	return n, err
}
