package tus

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/hooks"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const chunkType = "application/offset+octet-stream"

// methodsOf lists, in the form of an Allow header, what the endpoint or an upload takes.
func methodsOf(id string) string {
	if id == "" {
		return "OPTIONS, POST"
	}
	return "OPTIONS, HEAD, PATCH, DELETE"
}

// serve answers every request. tusd has no hook for HEAD and PATCH, and takes an
// upload's lock before it looks at the upload, so all checks of who may do what come first.
func (s *server) serve(c *gin.Context) {
	x := newExchange(c)
	defer x.close()
	if x.request.Method == http.MethodOptions {
		s.describe(c)
		return
	}
	if x.note(s.guard(x)) == nil {
		s.tusd.ServeHTTP(&x.response, x.request)
	}
	x.respond(c)
}

func (s *server) guard(x *exchange) (err error) {
	r, id := x.request, x.request.URL.Path
	if x.Ticket, err = s.auth.Ticket(x.ctx, r); err != nil {
		return err
	}
	if !x.Ticket.Caller.HasScope(registry.ScopeUpdate, registry.ScopeCreate) {
		return registry.Forbidden("Uploading needs the scope documenten.bijwerken.")
	}
	if !slices.Contains(strings.Split(methodsOf(id), ", "), r.Method) {
		return registry.NewProblem(http.StatusMethodNotAllowed, "method_not_allowed",
			"The endpoint takes POST, and an upload takes HEAD, PATCH and DELETE.")
	}
	// A HEAD without the header is harmless, and what people type to look at an upload.
	if sent := r.Header.Get("Tus-Resumable"); sent != version && (sent != "" || r.Method != http.MethodHead) {
		return registry.NewProblem(http.StatusPreconditionFailed, "unsupported-version", "Send the header Tus-Resumable: "+version+".")
	}
	if x.body.checksum, err = parseChecksum(r.Header.Get("Upload-Checksum")); err != nil {
		return err
	}
	// tusd takes a length past the limit for malformed if it is declared late, or does not fit 64 bits.
	if size, _ := strconv.ParseUint(r.Header.Get("Upload-Length"), 10, 63); int64(size) > s.stages.Config().MaxBytes {
		return stage.ErrTooLarge
	}
	if r.Method == http.MethodPost {
		return s.guardCreation(x)
	}
	if x.Upload, err = s.find(x.ctx, x.Ticket, id); err != nil {
		return err
	}
	if r.Method == http.MethodPatch {
		return guardPatch(x)
	}
	return nil
}

func (s *server) find(ctx context.Context, ticket registry.Ticket, id string) (registry.Upload, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return registry.Upload{}, stage.ErrNotFound
	}
	return s.registry.Upload(ctx, ticket, parsed)
}

func (s *server) guardCreation(x *exchange) (err error) {
	header := x.request.Header
	if x.Metadata, err = hooks.ParseMetadata(strings.Join(header.Values("Upload-Metadata"), ",")); err != nil {
		return err
	}
	if x.request.ContentLength > 0 {
		// tusd would drop a body of another type, and one that is too long after creating the upload.
		if err := requireChunk(header); err != nil {
			return err
		}
		if size, err := strconv.ParseInt(header.Get("Upload-Length"), 10, 64); err == nil && size >= 0 && x.request.ContentLength > size {
			return stage.ErrTooLarge
		}
	}
	x.Concat = header.Get("Upload-Concat")
	if list, final := strings.CutPrefix(x.Concat, "final;"); final {
		return s.normalisePartials(header, strings.Fields(list))
	}
	return nil
}

// normalisePartials rewrites the partials' URLs, which may be relative, to the
// one form that tusd understands.
func (s *server) normalisePartials(header http.Header, partials []string) error {
	if len(partials) > registry.MaxPartials {
		return registry.Invalid("Upload-Concat", "max_length", fmt.Sprintf("At most %d uploads can be joined.", registry.MaxPartials))
	}
	for i, partial := range partials {
		parsed, err := url.Parse(partial)
		if err != nil || !utf8.ValidString(partial) {
			return registry.Invalid("Upload-Concat", "invalid", "It must list the URLs of partial uploads.")
		}
		partials[i] = s.endpoint + url.PathEscape(path.Base(parsed.Path))
	}
	header.Set("Upload-Concat", "final;"+strings.Join(partials, " "))
	return nil
}

func guardPatch(x *exchange) error {
	header, st := x.request.Header, x.Upload.Stage
	if len(x.Upload.Partials) > 0 {
		return registry.NewProblem(http.StatusForbidden, "modify-final", "An upload that is joined from partials takes no bytes.")
	}
	if err := requireChunk(header); err != nil || st.Size == stage.UnknownSize {
		return err
	}
	// Once an upload is full, tusd says yes to any length and drops any body.
	size := strconv.FormatInt(st.Size, 10)
	if st.Offset == st.Size && header.Get("Upload-Offset") == size && x.request.ContentLength > 0 {
		return stage.ErrTooLarge
	}
	// A client that defers the length repeats it when it retries its last request.
	if length := header.Get("Upload-Length"); length != "" && length != size {
		return registry.NewProblem(http.StatusBadRequest, "invalid-upload-length", "The length is "+size+", and cannot be changed.")
	}
	header.Del("Upload-Length")
	return nil
}

func requireChunk(header http.Header) error {
	if mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";"); !strings.EqualFold(strings.TrimSpace(mediaType), chunkType) {
		return request.Unsupported(chunkType)
	}
	header.Set("Content-Type", chunkType)
	return nil
}
