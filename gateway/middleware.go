package gateway

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/rs/cors"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
)

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions,
}

// exposedHeaders are those that a page on another origin may read.
var exposedHeaders = []string{
	"Location", "Retry-After", "X-Request-Id", "API-version", "ETag",
	"Tus-Resumable", "Tus-Version", "Tus-Extension", "Tus-Max-Size", "Tus-Checksum-Algorithm",
	"Upload-Offset", "Upload-Length", "Upload-Defer-Length", "Upload-Metadata", "Upload-Concat", "Upload-Expires",
	"Repr-Digest", "Content-Disposition", "Content-Range", "Accept-Ranges",
}

// crossOrigin is the only CORS layer. Tokens and not cookies carry authority
// here, so any header may be sent. An OPTIONS that is no preflight passes on.
func crossOrigin(origins []string) gin.HandlerFunc {
	policy := cors.New(cors.Options{
		AllowedOrigins:   origins,
		AllowedMethods:   methods,
		AllowedHeaders:   []string{"*"},
		ExposedHeaders:   exposedHeaders,
		AllowCredentials: origins[0] != "*", // for a load balancer's cookie
		MaxAge:           24 * 60 * 60,
	})
	return func(c *gin.Context) {
		policy.ServeHTTP(c.Writer, c.Request, func(http.ResponseWriter, *http.Request) { c.Next() })
		c.Abort() // ends a preflight; for all else the chain has run
	}
}

var errShutdown = registry.NewProblem(http.StatusServiceUnavailable, "shutting-down",
	"This replica is shutting down. Ask for the offset and resume.")

// interruptUploads makes requests that send bytes under root save and stop when the shutdown begins.
func (g *Gateway) interruptUploads(root string) gin.HandlerFunc {
	return func(c *gin.Context) {
		if c.Request.ContentLength == 0 || !strings.HasPrefix(c.Request.URL.Path, root) {
			return
		}
		ctx, cancel := context.WithCancelCause(c.Request.Context())
		defer cancel(nil)
		stop := context.AfterFunc(g.draining, func() { cancel(errShutdown) })
		defer stop()
		c.Request = c.Request.WithContext(ctx)
		c.Next()
	}
}

// survive turns a panic into a 500. gin's own recovery would log the request's headers.
func (g *Gateway) survive(c *gin.Context) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it the same way
			answered := c.Writer.Written()
			problem.Write(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			if !answered {
				return
			}
		}
		panic(http.ErrAbortHandler) // only a broken connection keeps half an answer from passing for a whole one
	}()
	c.Next()
}
