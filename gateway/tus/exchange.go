package tus

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/hooks"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// An exchange is one request on its way through guard, tusd, hooks and store.
//
// tusd gets neither the connection nor its context. It would hide read errors as
// a clean end, let its deadlines cut a slow finish short, and send internal error
// text to the client.
type exchange struct {
	hooks.Request
	ctx      context.Context // of the real request
	request  *http.Request   // the copy for tusd
	response recorder
	body     *body
	writer   *stage.Writer // while the upload's lease is held
	declared *int64        // a length that counts once the body has passed its checksum
	err      error         // the first failure of guard, hook or store
	end      context.CancelFunc
}

type exchangeKey struct{}

const methodOverride = "X-HTTP-Method-Override"

func newExchange(c *gin.Context) *exchange {
	x := &exchange{ctx: c.Request.Context(), response: recorder{header: http.Header{}}}
	x.body = &body{source: readAhead(c.Request), length: c.Request.ContentLength, interrupt: request.Interrupter(c)}
	detached, end := context.WithCancel(context.WithValue(context.WithoutCancel(x.ctx), exchangeKey{}, x))
	x.request, x.end = c.Request.WithContext(detached), end
	x.request.URL = &url.URL{Path: c.Param("id")}
	x.request.Method = cmp.Or(strings.ToUpper(c.GetHeader(methodOverride)), c.Request.Method)
	x.request.Header.Del(methodOverride)
	return x
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (x *exchange) note(err error) error {
	if x.err == nil {
		x.err = err
	}
	return err
}

// ignoreBody makes a POST look as if it brought no bytes.
func (x *exchange) ignoreBody() {
	x.request.ContentLength, x.body = 0, nil
}

func (x *exchange) releaseLease() {
	if x.writer != nil {
		x.writer.Close(x.ctx)
		x.writer = nil
	}
}

func (x *exchange) close() {
	x.releaseLease()
	x.end()
}

// respond sends what tusd answered, completed and corrected.
func (x *exchange) respond(c *gin.Context) {
	header, st := c.Writer.Header(), x.Upload.Stage
	header.Set("Tus-Resumable", version)
	header.Set("Cache-Control", "no-store")
	if !st.ExpiresAt.IsZero() && x.Upload.Err() == nil {
		header.Set("Upload-Expires", st.ExpiresAt.UTC().Format(http.TimeFormat))
	}
	if x.err != nil || x.response.status >= http.StatusBadRequest {
		refusal := x.refusal()
		switch refusal.Status {
		case http.StatusPreconditionFailed:
			header.Set("Tus-Version", version)
		case http.StatusMethodNotAllowed:
			header.Set("Allow", methodsOf(x.request.URL.Path))
		case http.StatusLocked:
			header.Set("Retry-After", "1")
		}
		problem.Write(c, refusal)
		return
	}

	for name, values := range x.response.header {
		header[name] = values
	}
	switch x.request.Method {
	case http.MethodPost:
		header.Set("Upload-Offset", strconv.FormatInt(st.Offset, 10))
	case http.MethodHead:
		header.Del("Content-Length") // tusd gives the upload's size
		// Both as the client sent them. gin leaves out an empty one.
		c.Header("Upload-Metadata", x.Upload.Metadata)
		c.Header("Upload-Concat", x.Upload.Concat)
	}
	c.Status(x.response.status)
}

func (x *exchange) refusal() *registry.Problem {
	if x.err == nil {
		return x.response.problem()
	}
	refusal := *registry.AsProblem(x.err)
	switch {
	case errors.Is(x.err, stage.ErrBusy):
		refusal.Status = http.StatusLocked
	case x.request.Method == http.MethodHead && refusal.Status >= http.StatusInternalServerError:
		// After any other failure of HEAD, tus-js-client starts the file over.
		slog.WarnContext(x.ctx, "HEAD failed; the client is told to try again", "error", x.err)
		refusal.Status = http.StatusLocked
	}
	return &refusal
}

// recorder takes tusd's response.
type recorder struct {
	header http.Header
	status int
	body   strings.Builder
}

func (r *recorder) Header() http.Header              { return r.header }
func (r *recorder) WriteHeader(status int)           { r.status = status }
func (r *recorder) Write(p []byte) (int, error)      { return r.body.Write(p) }
func (r *recorder) SetReadDeadline(time.Time) error  { return nil }
func (r *recorder) SetWriteDeadline(time.Time) error { return nil }

// problem rewords one of tusd's own refusals, which read "ERR_SOME_CODE: message".
func (r *recorder) problem() *registry.Problem {
	if r.status == http.StatusRequestEntityTooLarge {
		return registry.AsProblem(stage.ErrTooLarge)
	}
	code, message, _ := strings.Cut(strings.TrimSpace(r.body.String()), ": ")
	code = strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(code, "ERR_")), "_", "-")
	return registry.NewProblem(r.status, code, message)
}
