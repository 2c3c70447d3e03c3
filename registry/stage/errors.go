package stage

import (
	"errors"
	"fmt"
)

// Refusals of the write path. Any other error is a fault that may pass.
var (
	ErrNotFound  = errors.New("no such stage")
	ErrGone      = errors.New("the stage takes no more bytes")
	ErrClosed    = fmt.Errorf("%w: it is complete", ErrGone)
	ErrAttached  = fmt.Errorf("%w and attached", ErrClosed)
	ErrTooLarge  = errors.New("the file is larger than allowed")
	ErrQuota     = errors.New("the uploader's quota is used up")
	ErrWrongSize = errors.New("the number of bytes differs from the declared size")
	ErrDigest    = errors.New("the bytes do not have the declared SHA-256")
	ErrNoObject  = errors.New("the bytes have not arrived")
	ErrBusy      = errors.New("another request is working on the stage")
	ErrCrowded   = errors.New("too many uploads at once")
)

// ErrStore wraps every failure of the bucket that is worth another try.
var ErrStore = errors.New("the object store failed")

func storeFault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrStore, err)
}

// GoneError is ErrGone with its reason.
type GoneError struct{ Reason Reason }

func (e *GoneError) Error() string { return "the stage is gone: " + string(e.Reason) }

// Is makes a GoneError match ErrGone.
func (e *GoneError) Is(target error) bool { return target == ErrGone }

// IncompleteError lists the segments that a stage still lacks.
type IncompleteError struct{ Missing []Segment }

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("%d segments are missing", len(e.Missing))
}
