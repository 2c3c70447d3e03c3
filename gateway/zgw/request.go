package zgw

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

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/inline"
	"github.com/sluis-gateway/sluis/registry"
)

// pathID returns the UUID in the path. Anything else there is uuid.Nil, which
// names nothing, so that the registry checks the scope before it answers 404.
func pathID(c *gin.Context) uuid.UUID {
	id, err := uuid.Parse(c.Param("uuid"))
	if err != nil {
		return uuid.Nil
	}
	return id
}

// allowParams returns the query, unless it has a parameter other than the named ones.
func allowParams(c *gin.Context, names ...string) (url.Values, error) {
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

// readInput reads a JSON body that has no use for content. An empty one is an empty object.
func readInput(c *gin.Context) (registry.Input, error) {
	body, err := jsonBody(c.Request)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(body, inline.MaxMetadata+1))
	switch {
	case err != nil:
		return nil, unreadable(err)
	case len(text) > inline.MaxMetadata:
		return nil, tooLarge("The body is larger than 1 MiB.")
	}
	return registry.ParseInput(text)
}

// submission prepares reading a document's JSON, whose inhoud may be gigabytes long.
func submission(c *gin.Context) registry.Submission {
	s := registry.Submission{MaxContent: -1}
	if length := c.Request.ContentLength; length > 0 {
		s.MaxContent = length / 4 * 3
	}
	s.Read = func(content func(registry.Input, io.Reader) error) (registry.Input, error) {
		if c.Request.ContentLength > inline.MaxBody {
			return nil, inlineProblem(inline.ErrTooLarge)
		}
		body, err := jsonBody(c.Request)
		if err != nil {
			return nil, err
		}
		streamed := false
		rest, err := inline.Split(body, func(before []byte, r io.Reader) error {
			streamed = true
			members, err := registry.ParseInput(before)
			if err != nil {
				return err
			}
			return content(members, r)
		})
		if err != nil && !errors.Is(err, inline.ErrEmpty) {
			return nil, inlineProblem(err)
		}
		input, err := registry.ParseInput(rest)
		if streamed {
			delete(input, "inhoud")
		}
		return input, err
	}
	return s
}

// inlineProblem words an error that is about the body, and passes on any other.
func inlineProblem(err error) error {
	sentence := func(err error) string { return strings.ToUpper(err.Error()[:1]) + err.Error()[1:] + "." }
	switch {
	case errors.Is(err, inline.ErrPadding):
		return registry.Invalid("inhoud", "incorrect-base64-padding", sentence(err))
	case errors.Is(err, inline.ErrBase64):
		return registry.Invalid("inhoud", "invalid-base64", sentence(err))
	case errors.Is(err, inline.ErrTooLarge):
		return tooLarge("The body is larger than 4 GiB. Send a bestandsomvang without inhoud, and then the bestandsdelen.")
	case errors.Is(err, inline.ErrMetadataTooLarge):
		return tooLarge(sentence(err))
	case errors.Is(err, inline.ErrSyntax), errors.Is(err, inline.ErrTruncated),
		errors.Is(err, inline.ErrDuplicate), errors.Is(err, inline.ErrTooDeep):
		return registry.Malformed(sentence(err))
	}
	return err
}

// jsonBody returns the body unless it is said to be something other than JSON. An empty body may have any type.
func jsonBody(r *http.Request) (io.Reader, error) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType == "" || mediaType == "application/json" || strings.HasSuffix(mediaType, "+json") {
		return clientReader{r.Body}, nil
	}
	if _, err := bufio.NewReader(r.Body).Peek(1); errors.Is(err, io.EOF) {
		return http.NoBody, nil
	}
	return nil, unsupported("application/json")
}

// clientReader keeps a body that breaks off from passing for an outage of ours.
type clientReader struct{ io.Reader }

func (r clientReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only the bare value means a clean end.
		err = unreadable(err)
	}
	return n, err
}

func unreadable(err error) error {
	if p, ok := errors.AsType[*registry.Problem](err); ok {
		return p
	}
	return registry.Malformed("The body breaks off, or is not what its headers say.")
}

func tooLarge(detail string) error {
	return registry.NewProblem(http.StatusRequestEntityTooLarge, "too-large", detail)
}

func unsupported(want string) error {
	return registry.NewProblem(http.StatusUnsupportedMediaType, "unsupported_media_type", "Send this body as "+want+".")
}
