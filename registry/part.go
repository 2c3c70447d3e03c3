package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// PartForm is the body of a PUT of a bestandsdeel: its bytes and the lock ID, in either order.
type PartForm interface {
	// Content reads up to the bytes, of which size are expected. It returns nil if
	// there are none, and the lock ID if that came first.
	Content(size int64) (content io.Reader, lock string, err error)
	// Lock reads the rest of the form and returns the lock ID, or "" if there is none.
	Lock() (string, error)
	// Interrupt makes a blocked read fail.
	Interrupt()
}

func partOf(s stage.Segment) Part {
	return Part{ID: s.ID, Number: s.Number, Size: s.Size, Done: s.Done}
}

// PutPart stores a bestandsdeel, or replaces it. Its bytes count only once their size and the lock are checked.
func (r *Registry) PutPart(ctx context.Context, caller Caller, id uuid.UUID, form PartForm) (PartJSON, error) {
	if err := needScope(caller, ScopeUpdate); err != nil {
		return PartJSON{}, err
	}
	segment, d, err := r.findPart(ctx, caller, id)
	if err != nil {
		return PartJSON{}, err
	}
	content, lock, err := form.Content(segment.Size)
	if err != nil {
		return PartJSON{}, err
	}
	// The stage ends with the lock, so a lock that was right at the start needs no second look.
	checkLock := func() (err error) {
		switch lock, err = form.Lock(); {
		case err != nil:
			return err
		case lock == "":
			return errPartWithoutLock
		}
		return d.checkLock(lock)
	}

	switch {
	case content == nil:
		err = checkLock()
	case lock != "" && d.checkLock(lock) != nil:
		// The bytes are only measured, since a wrong size is reported before a wrong lock.
		size, readErr := io.Copy(io.Discard, io.LimitReader(content, segment.Size+1))
		if err = cmp.Or(readErr, error(errWrongLock)); readErr == nil && size != segment.Size {
			err = stage.ErrWrongSize
		}
	default:
		var written stage.Segment
		if written, err = r.stages.WriteSegment(ctx, id, content, form.Interrupt, checkLock); err == nil {
			segment = written
		}
	}

	if errors.Is(err, stage.ErrWrongSize) {
		if err = checkLock(); !errors.Is(err, errPartWithoutLock) {
			err = Invalid(NonField, "file-size", fmt.Sprintf("This bestandsdeel must have exactly %d bytes.", segment.Size))
		}
	}
	return r.partJSON(partOf(segment), lock), err
}

var errPartWithoutLock = Invalid("lock", "required", "This field is required.")

// findPart returns a bestandsdeel that the caller may send, and its document.
func (r *Registry) findPart(ctx context.Context, caller Caller, id uuid.UUID) (stage.Segment, *record, error) {
	segment := stage.Segment{ID: id}
	var document uuid.UUID
	err := r.pool.QueryRow(ctx, `
		SELECT document_id, stage_id, number, size, done FROM segments JOIN uploads USING (stage_id) WHERE segments.id = $1`,
		id).Scan(&document, &segment.Stage, &segment.Number, &segment.Size, &segment.Done)
	if errors.Is(err, pgx.ErrNoRows) {
		return segment, nil, errNoPart
	}
	if err != nil {
		return segment, nil, err
	}
	d, err := readDocument(ctx, r.pool, document)
	if err == nil {
		err = d.authorise(caller, ScopeUpdate)
	}
	if err == nil && (!d.outstanding || *d.partsStage != segment.Stage) {
		err = errNoPart
	}
	return segment, d, err
}

var errNoPart = NotFound("There is no such bestandsdeel. They end with an unlock, with expiry, and when other content is sent or announced.")
