// Package problem answers errors as problem+json, in the shape that ZGW clients know.
package problem

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry"
)

// ContentType is the media type of every error.
const ContentType = "application/problem+json"

// Body is an error on the wire.
type Body struct {
	Type     string                  `json:"type"`
	Code     string                  `json:"code"`
	Title    string                  `json:"title"`
	Status   int                     `json:"status"`
	Detail   string                  `json:"detail"`
	Instance string                  `json:"instance"`
	Params   []registry.InvalidParam `json:"invalidParams,omitzero"`
}

// Write answers with what a client may know of err, and ends the handler chain.
func Write(c *gin.Context, err error) {
	c.Abort()
	if c.Writer.Written() {
		// The status is out. A body that ends short of its length tells the client.
		slog.WarnContext(c.Request.Context(), "answer cut short", "error", err)
		return
	}
	WriteHTTP(c.Writer, c.Request, err)
}

// WriteHTTP is Write for handlers outside gin.
func WriteHTTP(w http.ResponseWriter, r *http.Request, err error) {
	ctx, p := r.Context(), registry.AsProblem(err)
	if p.Status >= http.StatusInternalServerError {
		level := slog.LevelError
		if ctx.Err() != nil {
			level = slog.LevelInfo // the client left, which is no fault of ours
		}
		slog.Log(ctx, level, "request failed", "error", err)
	}
	id := uuid.NewString()
	if request := RequestOf(ctx); request != nil {
		id, request.Code = request.ID, p.Code
	}
	answer := Body{
		Type: "about:blank", Code: p.Code, Title: http.StatusText(p.Status), Status: p.Status,
		Detail: p.Detail, Instance: "urn:uuid:" + id, Params: p.Params,
	}
	if answer.Title == "" {
		answer.Title = p.Code // tus has statuses that HTTP does not name
	}
	if p.Status == http.StatusBadRequest && answer.Params == nil {
		answer.Params = []registry.InvalidParam{} // the standard requires the member in every 400
	}
	text, _ := json.Marshal(answer) // strings and numbers cannot fail

	header := w.Header()
	for _, stale := range []string{"Content-Disposition", "Etag", "Last-Modified", "Repr-Digest"} {
		header.Del(stale)
	}
	header.Set("Content-Type", ContentType)
	header.Set("Content-Length", strconv.Itoa(len(text)))
	header.Set("Cache-Control", "no-store")
	switch p.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(p.Status)
	_, _ = w.Write(text) // a client that has left cannot be told
}
