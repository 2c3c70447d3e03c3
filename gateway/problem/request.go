package problem

import (
	"context"
	"log/slog"
)

// Request ties an answer to its lines in the log.
type Request struct {
	// ID is a UUID, sent as X-Request-Id and as the instance of a problem.
	ID string
	// Code is that of the problem which the request was answered with, if any.
	Code string
	// Client is the authenticated client, if any.
	Client string
}

type requestKey struct{}

// WithRequest returns a context that carries request.
func WithRequest(ctx context.Context, request *Request) context.Context {
	return context.WithValue(ctx, requestKey{}, request)
}

// RequestOf returns the request that ctx belongs to, or nil.
func RequestOf(ctx context.Context) *Request {
	request, _ := ctx.Value(requestKey{}).(*Request)
	return request
}

// RequestID returns the ID of the request that ctx belongs to, or "".
func RequestID(ctx context.Context) string {
	if request := RequestOf(ctx); request != nil {
		return request.ID
	}
	return ""
}

// WithRequestIDs makes a log handler add the ID of the request that a line is logged for.
func WithRequestIDs(next slog.Handler) slog.Handler { return requestIDs{next} }

type requestIDs struct{ slog.Handler }

func (h requestIDs) Handle(ctx context.Context, record slog.Record) error {
	if id := RequestID(ctx); id != "" {
		record = record.Clone()
		record.AddAttrs(slog.String("request", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h requestIDs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestIDs{h.Handler.WithAttrs(attrs)}
}

func (h requestIDs) WithGroup(name string) slog.Handler { return requestIDs{h.Handler.WithGroup(name)} }
