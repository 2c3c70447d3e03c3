package gateway

import (
	"cmp"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/problem"
)

const requestIDHeader = "X-Request-Id"

// identify gives a request its ID: the client's own if that is a UUID, so that no other text gets into the log.
func identify(w http.ResponseWriter, r *http.Request) *http.Request {
	id := r.Header.Get(requestIDHeader)
	if !isUUID(id) {
		id = uuid.NewString()
		r.Header.Set(requestIDHeader, id) // where tusd looks
	}
	w.Header().Set(requestIDHeader, id)
	return r.WithContext(problem.WithRequest(r.Context(), &problem.Request{ID: id}))
}

// isUUID takes only the form with hyphens, which a lock ID does not have.
func isUUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }

// exchange is what is recorded of a request. Its texts come from small fixed sets, never from the client.
type exchange struct {
	method, route  string
	status         int
	received, sent int64
	took           time.Duration
}

// label names a request by method and route pattern.
func (g *Gateway) label(c *gin.Context) (method, route string) {
	method, route = c.Request.Method, "unmatched"
	if !slices.Contains(methods, method) {
		method = "OTHER"
	}
	if pattern := c.FullPath(); pattern != "" {
		route = cmp.Or(strings.TrimPrefix(pattern, g.options.Prefix), "/")
	}
	return method, route
}

// observe logs and counts each request.
func (g *Gateway) observe(c *gin.Context) {
	ctx, start := c.Request.Context(), time.Now()
	var e exchange
	e.method, e.route = g.label(c)
	body, _ := c.Request.Body.(*watchedBody)
	g.metrics.open.Inc()

	defer func() {
		e.status, e.sent, e.took = c.Writer.Status(), int64(max(c.Writer.Size(), 0)), time.Since(start)
		if body != nil {
			e.received = body.count.Load()
		}
		g.metrics.open.Dec()
		g.metrics.record(e)

		level := slog.LevelInfo
		if isProbe(e.route) {
			level = slog.LevelDebug
		}
		if g.options.Log.Enabled(ctx, level) {
			g.options.Log.LogAttrs(ctx, level, "request", e.attributes(c.Params, problem.RequestOf(ctx))...)
		}
	}()
	c.Next()
}

func (e exchange) attributes(params gin.Params, request *problem.Request) []slog.Attr {
	attrs := append(make([]slog.Attr, 0, 9),
		slog.String("method", e.method), slog.String("route", e.route), slog.Int("status", e.status),
		slog.Float64("ms", float64(e.took.Microseconds())/1000),
		slog.Int64("received", e.received), slog.Int64("sent", e.sent))
	for _, param := range params {
		if id := strings.Trim(param.Value, "/"); isUUID(id) {
			attrs = append(attrs, slog.String("id", id))
			break
		}
	}
	if request.Client != "" {
		attrs = append(attrs, slog.String("client", request.Client))
	}
	if request.Code != "" {
		attrs = append(attrs, slog.String("code", request.Code))
	}
	return attrs
}
