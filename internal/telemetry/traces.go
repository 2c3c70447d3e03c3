package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const flushTimeout = 3 * time.Second

// tracingWanted reads the standard switches, which Go's SDK leaves to the program.
func tracingWanted() (bool, error) {
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	endpoint := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"))
	protocol := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"))
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && endpoint == "":
		return false, nil
	case exporter != "" && exporter != "otlp":
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER: %q is not otlp or none", exporter)
	case protocol != "" && protocol != "http/protobuf":
		return false, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL: %q is not supported; use http/protobuf, usually on port 4318", protocol)
	}
	return true, nil
}

func (t *Telemetry) startTracing(ctx context.Context, version string) error {
	if wanted, err := tracingWanted(); !wanted {
		return err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { t.log.Warn("tracing", "error", err) }))
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "sluis"), attribute.String("service.version", version)),
		resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return fmt.Errorf("OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
	}
	t.provider = sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	t.Tracer = t.provider.Tracer("sluis")
	return nil
}

// Close sends the spans that are still waiting.
func (t *Telemetry) Close() {
	if t.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// traceCall adds a call that has just ended to its request's trace. Polling in the background belongs to none.
func (t *Telemetry) traceCall(ctx context.Context, name string, took time.Duration, failed bool, attrs ...attribute.KeyValue) {
	if t.Tracer == nil || !trace.SpanContextFromContext(ctx).IsSampled() {
		return
	}
	_, span := t.Tracer.Start(ctx, name,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(time.Now().Add(-took)), trace.WithAttributes(attrs...))
	if failed {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// QueryTracer returns what puts SQL into traces, without its arguments, or nil while tracing is off.
func (t *Telemetry) QueryTracer() pgx.QueryTracer {
	if t.Tracer == nil {
		return nil
	}
	return queryTracer{t}
}

type queryTracer struct{ telemetry *Telemetry }

var _ pgx.BatchTracer = queryTracer{}

// query is a round trip that is under way.
type query struct {
	start      time.Time
	statements []string
}

type queryKey struct{}

func (queryTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	return context.WithValue(ctx, queryKey{}, query{time.Now(), []string{data.SQL}})
}

func (queryTracer) TraceBatchStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	started := query{start: time.Now()}
	for _, queued := range data.Batch.QueuedQueries {
		started.statements = append(started.statements, queued.SQL)
	}
	return context.WithValue(ctx, queryKey{}, started)
}

func (q queryTracer) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	q.end(ctx, data.Err)
}

func (queryTracer) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}

func (q queryTracer) TraceBatchEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchEndData) {
	q.end(ctx, data.Err)
}

func (q queryTracer) end(ctx context.Context, err error) {
	if started, ok := ctx.Value(queryKey{}).(query); ok {
		q.telemetry.traceCall(ctx, "postgresql", time.Since(started.start), err != nil,
			attribute.String("db.system.name", "postgresql"),
			attribute.String("db.query.text", strings.Join(started.statements, ";\n")))
	}
}
