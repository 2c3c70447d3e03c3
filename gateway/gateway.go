// Package gateway is the HTTP edge: what every request passes through, whichever API it is for.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 20 * time.Second
	// keepAlive outlasts a proxy's, so that we never close a connection that it is about to use.
	keepAlive = 2 * time.Minute
)

// Options configure a Gateway.
type Options struct {
	// Prefix is the path of the public URL: empty, or with a leading slash and no trailing one.
	Prefix string
	// Origins may call from a browser. With none, no CORS header is sent.
	Origins []string
	// IdleTimeout is how long a request body or an answer may stand still.
	IdleTimeout time.Duration
	// ShutdownTimeout is how long requests get to finish.
	ShutdownTimeout time.Duration
	// MaxConnections may be open at once. Zero is no limit.
	MaxConnections int64
	// MaxMemory is the memory of the process past which clients that stand still are cut off. Zero is no limit.
	MaxMemory int64
	// Checks are what /readyz asks, by name.
	Checks  map[string]func(context.Context) error
	Metrics prometheus.Registerer
	// Tracer is nil while tracing is off.
	Tracer trace.Tracer
	Log    *slog.Logger
}

// Gateway serves the routes that are mounted on it.
type Gateway struct {
	// Routes is where APIs mount themselves, under the public prefix.
	Routes gin.IRouter

	options Options
	engine  *gin.Engine
	metrics *requestMetrics
	// draining ends when the shutdown begins.
	draining context.Context
	drain    context.CancelFunc
}

// New returns a Gateway that has only its health routes.
func New(options Options) *Gateway {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.HandleMethodNotAllowed = true
	engine.RedirectTrailingSlash = false // gin's redirect would skip CORS and believe X-Forwarded-Prefix
	engine.ForwardedByClientIP = false

	g := &Gateway{options: options, engine: engine, metrics: newRequestMetrics(options.Metrics)}
	g.draining, g.drain = context.WithCancel(context.Background())
	if options.Tracer != nil {
		engine.Use(g.traceRequest)
	}
	engine.Use(g.observe, g.survive, letKernelSend)
	if len(options.Origins) > 0 {
		engine.Use(crossOrigin(options.Origins))
	}
	engine.Use(g.interruptUploads(options.Prefix + "/files"))
	engine.NoRoute(func(c *gin.Context) { problem.Write(c, registry.NotFound("Nothing is served at this path.")) })
	engine.NoMethod(func(c *gin.Context) {
		problem.Write(c, registry.NewProblem(http.StatusMethodNotAllowed, "method_not_allowed",
			"This path takes only the methods in the Allow header."))
	})

	g.Routes = engine.Group(options.Prefix)
	health := &health{checks: options.Checks, log: options.Log}
	health.mount(g.Routes)
	if options.Prefix != "" {
		health.mount(engine)
		engine.GET(options.Prefix, func(c *gin.Context) { c.Redirect(http.StatusPermanentRedirect, options.Prefix+"/") })
	}
	return g
}

// LabelUnmatched adds a header to the 404 and 405 answers under root, which no middleware of that API sees.
func (g *Gateway) LabelUnmatched(root, name, value string) {
	g.engine.Use(func(c *gin.Context) {
		if c.FullPath() == "" && strings.HasPrefix(c.Request.URL.Path, g.options.Prefix+root+"/") {
			c.Header(name, value)
		}
	})
}

// Table lists every route.
func (g *Gateway) Table() gin.RoutesInfo { return g.engine.Routes() }

// ServeHTTP implements http.Handler.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = identify(w, r)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	g.engine.ServeHTTP(watchForStalls(w, r, g.options.IdleTimeout), r)
}

// Serve answers on listener until ctx ends. Then tus uploads are told to save
// and stop, since they can go on at another replica; other requests get time to finish.
func (g *Gateway) Serve(ctx context.Context, listener *net.TCPListener) error {
	server := &http.Server{
		Handler:           g,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       keepAlive,
		ConnState:         followState,
		ErrorLog:          slog.NewLogLogger(g.options.Log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(g.limit(listener)) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	g.drain()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.options.ShutdownTimeout)
	defer cancel()
	err := server.Shutdown(patience)
	if errors.Is(err, context.DeadlineExceeded) {
		g.options.Log.Warn("cutting off requests that outlasted the shutdown timeout")
		return nil
	}
	return err
}
