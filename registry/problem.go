package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// NonField is the name of an InvalidParam that is about the request as a whole.
const NonField = "nonFieldErrors"

// Problem is the one kind of error that clients may see. Its cause is for the log alone.
type Problem struct {
	Status int
	Code   string
	Detail string
	Params []InvalidParam

	cause error
}

// InvalidParam says what is wrong with one field or parameter.
type InvalidParam struct {
	Name   string `json:"name"`
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// NewProblem returns a problem with any status.
func NewProblem(status int, code, detail string) *Problem {
	return &Problem{Status: status, Code: code, Detail: detail}
}

// Invalid returns a validation error about one field, or about NonField.
func Invalid(name, code, reason string) *Problem {
	return InvalidParams(InvalidParam{Name: name, Code: code, Reason: reason})
}

// InvalidParams returns a validation error about several fields.
func InvalidParams(params ...InvalidParam) *Problem {
	return &Problem{Status: http.StatusBadRequest, Code: "invalid", Detail: "Invalid input.", Params: params}
}

// Unauthorized refuses a token.
func Unauthorized(code, detail string) *Problem {
	return NewProblem(http.StatusUnauthorized, code, detail)
}

// Forbidden refuses a caller that lacks a grant.
func Forbidden(detail string) *Problem {
	return NewProblem(http.StatusForbidden, "permission_denied", detail)
}

// NotFound says that something does not exist, or not for this caller.
func NotFound(detail string) *Problem {
	return NewProblem(http.StatusNotFound, "not_found", detail)
}

// Unavailable asks the client to try again later.
func Unavailable(cause error) *Problem {
	return NewProblem(http.StatusServiceUnavailable, "unavailable",
		"A service that this request needs does not answer. Try again later.").Because(cause)
}

// Because returns a copy of p that unwraps to cause.
func (p *Problem) Because(cause error) *Problem {
	caused := *p
	caused.cause = cause
	return &caused
}

// Error is for the log. It leaves out details and reasons, which may quote what a user sent.
func (p *Problem) Error() string {
	text := fmt.Sprintf("%d %s", p.Status, p.Code)
	for _, param := range p.Params {
		text += fmt.Sprintf(" (%s: %s)", param.Name, param.Code)
	}
	if p.cause != nil {
		text += ": " + p.cause.Error()
	}
	return text
}

func (p *Problem) Unwrap() error { return p.cause }

// AsProblem returns what a client may know about err, which must not be nil.
func AsProblem(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if p := stageProblem(err); p != nil {
		return p.Because(err)
	}
	if isOutage(err) {
		return Unavailable(err)
	}
	return NewProblem(http.StatusInternalServerError, "error", "Something went wrong on our side.").Because(err)
}

// passingStates are the SQLSTATE prefixes that say nothing against the statement: a lost connection, a deadlock or
// serialisation failure, exhausted resources, a shutdown, a primary that has become a standby, and a
// transaction that was ended for idling.
var passingStates = []string{"08", "40", "53", "57", "25006", "25P03"}

// isOutage reports whether the same request may well succeed later.
func isOutage(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc(passingStates, func(s string) bool { return strings.HasPrefix(refusal.Code, s) })
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}
	return errors.Is(err, remote.ErrUnavailable) || errors.Is(err, context.Canceled) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err)
}
