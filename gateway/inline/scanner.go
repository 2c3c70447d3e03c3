package inline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

const (
	byteOrderMark = "\uFEFF"
	whitespace    = " \t\r\n"
)

// scanner copies the object into text, all but its content. It follows only
// strings and nesting, and leaves the rest of the grammar to encoding/json.
type scanner struct {
	in         *bufio.Reader
	text       []byte
	fit        func(size int) error
	depth      int
	memberAt   int  // where in text the current top-level member starts
	sawContent bool // a member had the content's key, whatever its value
}

// open reads up to and including the object's opening brace.
func (s *scanner) open() error {
	if hasPrefix(s.in, byteOrderMark) {
		_, _ = s.in.Discard(len(byteOrderMark))
	}
	switch c, err := s.nextToken(); {
	case errors.Is(err, io.EOF):
		return ErrEmpty
	case err != nil:
		return err
	case c != '{':
		return ErrSyntax
	}
	s.depth, s.memberAt = 1, len(s.text)
	return nil
}

// scan reads until it has passed the content's opening quote, or else to the
// end of the body, where it checks the whole.
func (s *scanner) scan() (atContent bool, err error) {
	contentIsNext := false
	for s.depth > 0 {
		c, err := s.nextToken()
		if err != nil {
			return false, cutShort(err)
		}
		if contentIsNext && c == '"' && !hasPrefix(s.in, `"`) {
			return true, nil
		}
		contentIsNext = false

		switch c {
		case '"':
			err = s.copyString()
		case '{', '[':
			if s.depth++; s.depth > MaxDepth {
				err = ErrTooDeep
			}
		case '}', ']':
			s.depth--
		case ',':
			if s.depth == 1 {
				s.memberAt = len(s.text)
			}
		case ':':
			if s.depth == 1 {
				contentIsNext, err = s.endKey()
			}
		}
		if err != nil {
			return false, cutShort(err)
		}
	}
	return false, s.close()
}

// endKey judges the top-level key whose colon was just read.
func (s *scanner) endKey() (isContent bool, err error) {
	var key string
	if err := json.Unmarshal(s.text[s.memberAt:len(s.text)-1], &key); err != nil {
		return false, ErrSyntax
	}
	if key != contentKey {
		return false, nil
	}
	if s.sawContent {
		return false, ErrDuplicate
	}
	s.sawContent = true
	return true, nil
}

// skipContent puts the marker in the content's place, and returns the members
// before it as an object.
func (s *scanner) skipContent() (before []byte, err error) {
	s.text = append(s.text, Marker+`"`...)
	if err := checkSyntax(slices.Concat(s.text, []byte("}"))); err != nil {
		return nil, err
	}
	return slices.Concat(bytes.TrimSuffix(s.text[:s.memberAt], []byte(",")), []byte("}")), nil
}

// close checks the object, and that only white space follows it.
func (s *scanner) close() error {
	if _, err := s.nextToken(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return checkSyntax(s.text)
}

// copyString reads the rest of a string whose opening quote was just read.
func (s *scanner) copyString() error {
	for escaped := false; ; {
		c, err := s.next()
		if err != nil || c == '"' && !escaped {
			return err
		}
		escaped = c == '\\' && !escaped
	}
}

// nextToken returns the next byte that is not white space.
func (s *scanner) nextToken() (byte, error) {
	for {
		c, err := s.next()
		if err != nil || bytes.IndexByte([]byte(whitespace), c) < 0 {
			return c, err
		}
	}
}

func (s *scanner) next() (byte, error) {
	c, err := s.in.ReadByte()
	if err != nil {
		return 0, err
	}
	if len(s.text) >= MaxMetadata {
		return 0, ErrMetadataTooLarge
	}
	if len(s.text) == cap(s.text) {
		if err := s.fit(len(s.text)); err != nil {
			return 0, err
		}
	}
	s.text = append(s.text, c)
	return c, nil
}
