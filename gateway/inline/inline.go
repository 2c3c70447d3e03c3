// Package inline takes the base64 content out of a document's JSON while it
// streams past, so that a request of gigabytes needs a few small buffers.
package inline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	// MaxBody is the request size that the Documenten API requires us to accept.
	MaxBody = 4 << 30
	// MaxMetadata bounds everything but the content, which is kept in memory.
	MaxMetadata = 1 << 20
	// MaxDepth bounds the nesting of objects and arrays, the outer object included.
	MaxDepth = 32
	// Marker is the string that stands in for the content in Split's result.
	Marker = "streamed"

	contentKey = "inhoud"
	// A request holds nearly three buffers of this size, outside the upload budget.
	bufferSize = 8 << 10
)

// These errors describe the body, and their texts may be shown to its sender.
var (
	ErrEmpty            = errors.New("the body is empty")
	ErrSyntax           = errors.New("the body is not a valid JSON object")
	ErrTruncated        = errors.New("the body ends before its JSON object does")
	ErrTooLarge         = errors.New("the body is larger than 4 GiB")
	ErrMetadataTooLarge = errors.New("the body has more than 1 MiB outside inhoud")
	ErrTooDeep          = errors.New("the body is nested more than 32 levels deep")
	ErrDuplicate        = errors.New("the body has more than one inhoud")
	ErrPadding          = errors.New("the base64 padding of inhoud is wrong")
	ErrBase64           = errors.New("inhoud is not valid base64")
)

// Split reads one JSON object from body. If its member "inhoud" is a string
// other than "", Split calls content once, with the members that precede it as
// a JSON object and a reader of the decoded bytes. It returns the whole object
// with that string replaced by [Marker].
//
// The reader reports io.EOF only when the body has been read to its end and
// found sound, so content may keep what it stored if it saw no error. What
// content leaves unread is checked and dropped. An error from content is
// returned as it is; one from body is wrapped.
//
// fit is told when the text that Split holds is about to grow, and may refuse.
func Split(body io.Reader, fit func(size int) error, content func(before []byte, r io.Reader) error) (rest []byte, err error) {
	in := bufio.NewReaderSize(&source{r: body, left: MaxBody}, bufferSize)
	object := &scanner{in: in, fit: fit}
	if err := object.open(); err != nil {
		return nil, err
	}
	atContent, err := object.scan()
	if err != nil {
		return nil, err
	}
	if !atContent {
		return object.text, nil
	}

	before, err := object.skipContent()
	if err != nil {
		return nil, err
	}
	decoded := newDecoder(in, func() error {
		_, err := object.scan()
		return err
	})
	if err := content(before, decoded); err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, decoded); err != nil {
		return nil, err
	}
	return object.text, nil
}

// source bounds the body and repeats its first error, which bufio would forget.
type source struct {
	r    io.Reader
	left int64
	err  error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.left -= int64(n)
	switch {
	case s.left < 0:
		n, s.err = 0, ErrTooLarge
	case err == nil, err == io.EOF: // Only the bare value means a clean end.
		s.err = err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		// Not wrapped: callers of io.ReadFull take these for a short last block.
		s.err = ErrTruncated
	default:
		s.err = fmt.Errorf("read body: %w", err)
	}
	return n, s.err
}

// cutShort is the error for a read that failed where the object must go on.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrTruncated
	}
	return err
}

// hasPrefix reports whether the unread input starts with prefix. A failure to
// read shows again at the next read.
func hasPrefix(in *bufio.Reader, prefix string) bool {
	next, _ := in.Peek(len(prefix))
	return bytes.Equal(next, []byte(prefix))
}

func checkSyntax(text []byte) error {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return fmt.Errorf("%w: %w", ErrSyntax, err)
	}
	return nil
}
