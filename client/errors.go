package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The codes with which the gateway refuses to stage or attach.
const (
	ObjectPending = "object-pending" // send the bytes, or wait, and try again
	ObjectInvalid = "object-invalid" // the same request will never succeed
)

const maxErrorBody = 64 << 10

// Error is a refusal by the gateway, the object store or a proxy in between.
type Error struct {
	Status int            `json:"-"`
	Code   string         `json:"code"`
	Detail string         `json:"detail"`
	Params []InvalidParam `json:"invalidParams"`
}

// InvalidParam says what is wrong with one field of a request.
type InvalidParam struct {
	Name   string `json:"name"`
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

func (e *Error) Error() string {
	reasons := make([]string, len(e.Params))
	for i, p := range e.Params {
		reasons[i] = strings.TrimPrefix(p.Name+": "+p.Reason, "nonFieldErrors: ")
	}
	text := cmp.Or(strings.Join(reasons, " "), e.Detail, http.StatusText(e.Status))
	return fmt.Sprintf("%s (%s)", text, strings.TrimSpace(fmt.Sprint(e.Status, " ", e.Code)))
}

func readError(response *http.Response) *Error {
	refusal := &Error{Status: response.StatusCode}
	// Proxies and object stores answer in HTML and XML; their status has to do.
	_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBody)).Decode(refusal)
	return refusal
}

// HasStatus reports whether err is a refusal with one of these HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, e.Status)
}

// HasCode reports whether err is a refusal with this code, as a whole or for a field.
func HasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == code || slices.ContainsFunc(e.Params, func(p InvalidParam) bool { return p.Code == code }))
}

// passing marks a failure that says nothing against the request.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// linkFailure is the error for a request that got no whole answer.
func linkFailure(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The URL may be a signed one, which is a secret.
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, ErrFileChanged) {
		return err
	}
	return passing{err}
}

// Temporary reports whether trying again later may succeed.
func Temporary(err error) bool {
	if _, ok := errors.AsType[passing](err); ok {
		return true
	}
	return HasCode(err, ObjectPending) || HasStatus(err,
		http.StatusRequestTimeout, http.StatusLocked, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}
