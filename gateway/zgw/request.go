package zgw

import (
	"errors"
	"io"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/inline"
	"github.com/sluis-gateway/sluis/gateway/request"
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
		body, err := request.JSONBody(c.Request)
		if err != nil {
			return nil, err
		}
		streamed := false
		ctx := c.Request.Context()
		rest, err := inline.Split(request.Gulp(ctx, body), request.Room(ctx), func(before []byte, r io.Reader) error {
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
		return request.TooLarge("The body is larger than 4 GiB. Send a bestandsomvang without inhoud, and then the bestandsdelen.")
	case errors.Is(err, inline.ErrMetadataTooLarge):
		return request.TooLarge(sentence(err))
	case errors.Is(err, inline.ErrSyntax), errors.Is(err, inline.ErrTruncated),
		errors.Is(err, inline.ErrDuplicate), errors.Is(err, inline.ErrTooDeep):
		return registry.Malformed(sentence(err))
	}
	return err
}
