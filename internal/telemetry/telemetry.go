// Package telemetry tells operators how a replica is doing: metrics, profiles and traces.
package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// Telemetry holds a replica's metrics and its tracer.
type Telemetry struct {
	Metrics *prometheus.Registry
	// Tracer is nil while tracing is off.
	Tracer trace.Tracer

	log       *slog.Logger
	provider  *sdktrace.TracerProvider
	s3Calls   *prometheus.CounterVec
	s3Seconds *prometheus.HistogramVec
}

// New starts tracing if the OTEL_* settings ask for it.
func New(ctx context.Context, version string, log *slog.Logger) (*Telemetry, error) {
	t := &Telemetry{Metrics: prometheus.NewRegistry(), log: log}
	t.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(t.Metrics)
	register.NewGauge(prometheus.GaugeOpts{
		Name: "sluis_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	t.s3Calls = register.NewCounterVec(prometheus.CounterOpts{
		Name: "sluis_s3_calls_total", Help: "Attempts at S3 operations.",
	}, []string{"operation", "result"})
	t.s3Seconds = register.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sluis_s3_call_seconds", Help: "Time of an attempt; of a download, up to its first byte.",
		Buckets: prometheus.ExponentialBuckets(0.004, 4, 8),
	}, []string{"operation"})
	return t, t.startTracing(ctx, version)
}

// ObserveS3 records one attempt at an S3 operation.
func (t *Telemetry) ObserveS3(ctx context.Context, operation string, took time.Duration, err error) {
	result := "error"
	switch {
	case err == nil:
		result = "ok"
	case errors.Is(err, bucket.ErrNotFound), errors.Is(err, bucket.ErrNoUpload):
		result = "missing"
	case ctx.Err() != nil:
		result = "cancelled"
	}
	t.s3Calls.WithLabelValues(operation, result).Inc()
	t.s3Seconds.WithLabelValues(operation).Observe(took.Seconds())
	t.traceCall(ctx, "S3 "+operation, took, result == "error")
}

// Serve answers /metrics and /debug/pprof/ on listener, for anyone, until ctx ends.
func (t *Telemetry) Serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(t.Metrics, promhttp.HandlerOpts{}))
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)

	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
