package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Four attempts wait under a second in all: our callers have clients waiting, who try again themselves.
const (
	maxAttempts  = 4
	maxStalls    = 2
	firstBackoff = 40 * time.Millisecond
	// slowestCopy, in bytes a second, bounds the silence while a store moves bytes inside itself.
	slowestCopy = 10 << 20
)

var errStalled = errors.New("the store stopped answering")

// An operation is a kind of request to the store.
type operation struct {
	name string
	// copies is how many bytes the store may have to copy before it answers.
	copies int64
	// missing is what NoSuchKey means here: some stores say that of an upload too.
	missing error
}

// An attempt is one request, which is cancelled when nothing has moved for a while.
type attempt struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	patience time.Duration
	// streaming is set by an operation that goes on to read the answer, and ends the attempt itself.
	streaming bool
}

// wait restarts the watchdog, and rest stops it while the delay is not the store's.
func (a *attempt) wait() { a.watchdog.Reset(a.patience) }
func (a *attempt) rest() { a.watchdog.Stop() }

func (a *attempt) end() {
	a.rest()
	a.cancel(nil)
}

// explain names a stall, which the SDK reports as a cancelled request.
func (a *attempt) explain(err error) error {
	if err != nil && errors.Is(context.Cause(a.ctx), errStalled) {
		return errStalled
	}
	return err
}

// call makes attempts at an operation until one succeeds or fails for good.
func call[T any](ctx context.Context, b *S3, op operation, try func(*attempt) (T, error)) (T, error) {
	stalls := 0
	for n, backoff := 1, firstBackoff; ; n, backoff = n+1, backoff*3 {
		a := &attempt{patience: b.config.StallTimeout + time.Duration(op.copies/slowestCopy)*time.Second}
		a.ctx, a.cancel = context.WithCancelCause(ctx)
		a.watchdog = time.AfterFunc(a.patience, func() { a.cancel(errStalled) })
		began := time.Now()
		result, err := try(a)
		err = op.translate(a.explain(err))
		if !a.streaming {
			a.end()
		}
		if b.config.Observe != nil {
			b.config.Observe(ctx, op.name, time.Since(began), err)
		}
		if errors.Is(err, errStalled) {
			stalls++
		}
		if err == nil || n == maxAttempts || stalls == maxStalls || !passing(err) {
			return result, err
		}
		select {
		case <-time.After(backoff/2 + rand.N(backoff)):
		case <-ctx.Done():
			return result, errors.Join(err, ctx.Err())
		}
	}
}

// Error is the failure of an S3 operation. It matches this package's errors where one applies.
type Error struct {
	Operation string // such as "UploadPart"
	Status    int    // zero if the store gave no answer
	Code      string // such as "AccessDenied"
	kind      error
	cause     error
}

func (e *Error) Error() string {
	if answer, ok := errors.AsType[smithy.APIError](e.cause); ok {
		return fmt.Sprintf("S3 %s: %d %s: %s", e.Operation, e.Status, e.Code, answer.ErrorMessage())
	}
	return fmt.Sprintf("S3 %s: %v", e.Operation, e.cause)
}

func (e *Error) Is(target error) bool { return target == e.kind }
func (e *Error) Unwrap() error        { return e.cause }

// translate goes by codes, because the SDK's typed errors depend on the operation and the store.
func (op operation) translate(err error) error {
	if err == nil {
		return nil
	}
	if source, ok := err.(sourceError); ok { //nolint:errorlint // Only this attempt's own body counts.
		return source
	}
	e := &Error{Operation: op.name, cause: err}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		e.Status = response.HTTPStatusCode()
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		e.Code = answer.ErrorCode()
	}
	switch e.Code {
	case "NoSuchKey":
		e.kind = op.missing
	case "NotFound":
		// A 404 without a body. Except to a HEAD, that is some proxy talking and not the store.
		if op.name == "HeadObject" {
			e.kind = ErrNotFound
		}
	case "NoSuchUpload":
		e.kind = ErrNoUpload
	case "InvalidPart":
		e.kind = ErrInvalidPart
	case "BadDigest", "InvalidDigest", "XAmzContentChecksumMismatch":
		e.kind = ErrChecksum
	case "InvalidRange":
		e.kind = io.ErrUnexpectedEOF
	case "NotImplemented":
		e.kind = ErrUnsupported
	}
	return e
}

// passing tells whether another attempt may fare better.
func passing(err error) bool {
	e, ok := err.(*Error) //nolint:errorlint // A wrapped Error is the body's, and was retried there.
	switch {
	case !ok, errors.Is(e.cause, context.Canceled), errors.Is(e.cause, errRange):
		return false
	case e.kind != nil:
		return errors.Is(e.kind, ErrChecksum) // the bytes may have been damaged on the way
	case e.Code == "AccessDenied": // which MinIO also says when a delete removes the folder under a new object
		return e.Operation == "PutObject" || e.Operation == "CompleteMultipartUpload"
	case e.Status == http.StatusConflict: // with another call, such as that delete on versitygw
		return true
	case e.Status < http.StatusMultipleChoices: // no answer, half of one, or an error inside a 200
		return true
	}
	return e.Status >= http.StatusInternalServerError || e.Status == http.StatusTooManyRequests ||
		e.Status == http.StatusRequestTimeout || e.Code == "RequestTimeout" || e.Code == "IncompleteBody"
}

// A sourceError is a failure to read the bytes that were to be written.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// send opens body for one attempt at request.
func send[T any](a *attempt, body Body, request func(io.Reader) (T, error)) (T, error) {
	if body.Size == 0 {
		return request(nil)
	}
	sent := &sentBody{attempt: a, source: body.Open()}
	result, err := request(sent)
	if sourceErr := sent.release(); sourceErr != nil && err != nil {
		return result, sourceError{sourceErr}
	}
	return result, err
}

// sentBody guards a body against net/http, which may still be reading it after
// the store has answered, and tells the watchdog that bytes are moving.
type sentBody struct {
	attempt *attempt

	mu     sync.Mutex
	source io.ReadCloser
	err    error
}

func (b *sentBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.source == nil {
		return 0, io.EOF // not an error, which would close a connection that is in use again
	}
	b.attempt.rest()
	defer b.attempt.wait()
	n, err := b.source.Read(p)
	if err != io.EOF { // a wrapped EOF is a failure
		b.err = err
	}
	return n, err
}

// release closes the source and returns the error that reading it gave.
func (b *sentBody) release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.source.Close()
	b.source = nil
	return b.err
}
