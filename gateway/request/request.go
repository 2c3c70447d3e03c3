// Package request reads what clients send, the same way for every API.
package request

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/inline"
	"github.com/sluis-gateway/sluis/registry"
)

// Params returns the query, unless it has a parameter other than the named ones.
func Params(c *gin.Context, names ...string) (url.Values, error) {
	query, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return nil, registry.Invalid(registry.NonField, "invalid", "The query string is not properly URL-encoded.")
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(query)), func(name string) bool { return slices.Contains(names, name) })
	if len(unknown) > 0 {
		return nil, registry.Invalid(registry.NonField, "unknown-parameters",
			"Unknown query parameters: "+strings.Join(unknown, ", ")+".")
	}
	return query, nil
}

// Input reads a JSON body that has no use for content. An empty one is an empty object.
func Input(c *gin.Context) (registry.Input, error) {
	body, err := JSONBody(c.Request)
	if err != nil {
		return nil, err
	}
	held := heldBody{fit: Room(c.Request.Context())}
	switch size, err := io.CopyBuffer(&held, io.LimitReader(body, inline.MaxMetadata+1), make([]byte, 4<<10)); {
	case err != nil:
		return nil, Unreadable(err)
	case size > inline.MaxMetadata:
		return nil, TooLarge("The body is larger than 1 MiB.")
	}
	return registry.ParseInput(held.text)
}

// JSONBody returns the body unless it is said to be something other than JSON. An empty body may have any type.
func JSONBody(r *http.Request) (io.Reader, error) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType == "" || mediaType == "application/json" || strings.HasSuffix(mediaType, "+json") {
		return Reader(r.Body), nil
	}
	if _, err := bufio.NewReader(r.Body).Peek(1); errors.Is(err, io.EOF) {
		return http.NoBody, nil
	}
	return nil, Unsupported("application/json")
}

// Reader keeps a body that breaks off from passing for an outage of ours.
func Reader(body io.Reader) io.Reader { return clientReader{body} }

type clientReader struct{ io.Reader }

func (r clientReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only the bare value means a clean end.
		err = Unreadable(err)
	}
	return n, err
}

// Unreadable words a failure to read the body.
func Unreadable(err error) error {
	if p, ok := errors.AsType[*registry.Problem](err); ok {
		return p
	}
	return registry.Malformed("The body breaks off, or is not what its headers say.")
}

// TooLarge refuses a body past a limit.
func TooLarge(detail string) error {
	return registry.NewProblem(http.StatusRequestEntityTooLarge, "too-large", detail)
}

// Unsupported refuses a body of another media type than want.
func Unsupported(want string) error {
	return registry.NewProblem(http.StatusUnsupportedMediaType, "unsupported_media_type", "Send this body as "+want+".")
}

// Interrupter returns a function that makes a blocked read of the body fail.
func Interrupter(c *gin.Context) func() {
	control := http.NewResponseController(c.Writer)
	return func() {
		// Past the end of the body, the deadline cancels the connection's context for good.
		// A proxy that kept the connection would see every later request on it fail.
		c.Header("Connection", "close")
		_ = control.SetReadDeadline(time.Now()) // fails only if reads do too
	}
}
