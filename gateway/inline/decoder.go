package inline

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/segmentio/asm/base64"
)

const (
	quantum       = 4 // base64 characters that decode together
	longestEscape = len(`\u0000`)
)

// dataURL is what a browser's FileReader puts in front of the base64.
var dataURL = regexp.MustCompile(`^data:(?:[\w.+;= /-]|\\/|\\u00(?:2[Bb]|3[Dd]))*;base64,`)

// decoder reads the inside of a JSON string as base64, a buffer at a time.
type decoder struct {
	in     *bufio.Reader
	finish func() error // reads what follows the string

	text    []byte // unescaped, not yet decoded
	buffer  []byte
	decoded []byte // the unread end of buffer
	err     error  // follows decoded
}

func newDecoder(in *bufio.Reader, finish func() error) *decoder {
	if hasPrefix(in, "data:") {
		start, _ := in.Peek(256)
		_, _ = in.Discard(len(dataURL.Find(start)))
	}
	return &decoder{in: in, finish: finish}
}

func (d *decoder) Read(p []byte) (int, error) {
	for len(d.decoded) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.err = d.fill()
	}
	n := copy(p, d.decoded)
	d.decoded = d.decoded[n:]
	return n, nil
}

// fill decodes what the input has ready. It returns io.EOF after the last bytes.
func (d *decoder) fill() error {
	closed, err := d.unescape()
	if err != nil {
		return err
	}
	data, padding := d.text, []byte(nil)
	if i := bytes.IndexByte(data, '='); i >= 0 {
		data, padding = data[:i], data[i:]
	}
	ready := len(data)
	if !closed {
		ready -= ready % quantum
	}
	if len(padding) > 2 || closed && !isPadding(padding, len(data)) {
		return paddingError(d.text)
	}

	size := base64.RawStdEncoding.DecodedLen(ready)
	d.buffer = slices.Grow(d.buffer[:0], size)[:size]
	n, err := base64.RawStdEncoding.Decode(d.buffer, data[:ready])
	// The library skips raw line breaks, which a JSON string cannot hold.
	if err != nil || base64.RawStdEncoding.EncodedLen(n) != ready {
		return ErrBase64
	}
	d.decoded = d.buffer
	d.text = append(d.text[:0], d.text[ready:]...)
	if !closed {
		return nil
	}
	if err := d.finish(); err != nil {
		return err
	}
	return io.EOF
}

// isPadding reports whether padding is what must follow n base64 characters.
func isPadding(padding []byte, n int) bool {
	return (n+len(padding))%quantum == 0 && bytes.HasPrefix([]byte("=="), padding)
}

// paddingError blames the padding only if the characters are base64's own.
func paddingError(text []byte) error {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	if len(bytes.TrimLeft(text, alphabet)) > 0 {
		return ErrBase64
	}
	return ErrPadding
}

// unescape moves the buffered part of the string to d.text, without line
// breaks, and reports whether that took it past the closing quote.
func (d *decoder) unescape() (closed bool, err error) {
	_, readErr := d.in.Peek(longestEscape)
	window, _ := d.in.Peek(d.in.Buffered())
	// An escaped quote ends the search too: it is no base64 either way.
	unread, _, closed := bytes.Cut(window, []byte(`"`))
	if !closed && readErr != nil {
		return false, cutShort(readErr)
	}
	size := len(unread)

	for {
		i := bytes.IndexByte(unread, '\\')
		if i < 0 {
			d.text, unread = append(d.text, unread...), nil
			break
		}
		d.text, unread = append(d.text, unread[:i]...), unread[i:]
		if !closed && len(unread) < longestEscape {
			break // The next window has the rest of it.
		}
		c, n := parseEscape(unread)
		if n == 0 {
			return false, ErrBase64
		}
		if c != '\r' && c != '\n' {
			d.text = append(d.text, c)
		}
		unread = unread[n:]
	}
	if closed {
		size++
	}
	_, err = d.in.Discard(size - len(unread))
	return closed, err
}

// parseEscape returns the character and the length of the escape that starts
// s. The length is 0 if it cannot be part of base64.
func parseEscape(s []byte) (c byte, n int) {
	if len(s) < 2 {
		return 0, 0
	}
	switch s[1] {
	case '/':
		return '/', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 'u':
		if len(s) >= longestEscape {
			if code, err := strconv.ParseUint(string(s[2:longestEscape]), 16, 8); err == nil && code < utf8.RuneSelf {
				return byte(code), longestEscape
			}
		}
	}
	return 0, 0
}
