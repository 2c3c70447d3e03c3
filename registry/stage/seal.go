package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// BeginSeal closes a segmented stage to new bytes. It is repeatable, and returns
// an *IncompleteError while segments are missing.
func BeginSeal(ctx context.Context, tx DB, id uuid.UUID) error {
	st, err := Lock(ctx, tx, id)
	if err != nil {
		return err
	}
	if err := st.Err(); err != nil || st.State != Open {
		return err
	}
	if err := incomplete(ctx, tx, id); err != nil {
		return err
	}
	if st.Offset != st.Size {
		return ErrNoObject
	}
	_, err = tx.Exec(ctx, `UPDATE stages SET state = 'sealing' WHERE id = $1`, id)
	return err
}

// Seal turns a stage that has all its bytes into one verified object. It may be
// repeated, on any replica. If it takes long it returns ErrBusy and carries on.
func (s *Store) Seal(ctx context.Context, id uuid.UUID) (Stage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, ErrBusy)
	defer cancel()
	return s.seal(ctx, id)
}

func (s *Store) seal(ctx context.Context, id uuid.UUID) (Stage, error) {
	name := "seal " + id.String()
	return share(ctx, s, name, func(ctx context.Context) (Stage, error) {
		l, err := s.leases.try(ctx, name, func() {})
		for errors.Is(err, ErrBusy) {
			if err = pause(ctx, leaseCheck); err == nil {
				l, err = s.leases.try(ctx, name, func() {})
			}
		}
		if err != nil {
			return Stage{}, err
		}
		defer l.release(ctx)

		st, err := Get(ctx, s.pool, id)
		if err == nil && st.State == Sealing {
			st, err = s.sealHeld(ctx, l, st)
		}
		if err == nil {
			err = st.Err()
		}
		if err == nil && st.State == Open {
			if err = incomplete(ctx, s.pool, id); err == nil {
				err = ErrNoObject
			}
		}
		return st, err
	})
}

// sealHeld does the work of Seal under its lease, and returns the stage after it.
func (s *Store) sealHeld(ctx context.Context, l *lease, st Stage) (Stage, error) {
	digest, err := st.streamedDigest()
	if err != nil {
		return st, err
	}
	if digest != nil && !st.accepts(digest) {
		return st, s.fail(ctx, st, DigestMismatch, ErrDigest)
	}

	key, err := s.assemblePatiently(ctx, st)
	if err != nil {
		// What a stale holder misses, its successor may have used up.
		if err := l.check(ctx, s.pool); err != nil {
			return st, err
		}
	}
	var replaced replacedParts
	switch {
	case errors.As(err, &replaced) && st.segmentSize > 0:
		if err := s.reopen(ctx, l, st.ID, replaced); err != nil {
			return st, err
		}
		return Get(ctx, s.pool, st.ID)
	case replaced != nil, errors.Is(err, bucket.ErrInvalidPart), missing(err), errors.Is(err, errCorrupt):
		s.log.ErrorContext(ctx, "the store has lost bytes of an upload", "stage", st.ID, "error", err)
		return st, s.fail(ctx, st, Lost, &GoneError{Lost})
	case err != nil:
		return st, err
	}

	if digest == nil && st.Expected != nil {
		if digest, err = s.Digest(ctx, Object{Key: key, Size: st.Size}); err != nil {
			return st, err
		}
		if !st.accepts(digest) {
			return st, s.fail(ctx, st, DigestMismatch, ErrDigest)
		}
	}
	sealed, err := scan(s.pool.QueryRow(ctx, `
		UPDATE stages SET state = 'sealed', object_key = $4, sha256 = $5
		WHERE id = $3 AND state = 'sealing' AND `+holdsLease+` RETURNING `+Columns,
		l.name, l.epoch, st.ID, key, digest))
	if errors.Is(err, ErrNotFound) {
		err = whyNot(ctx, s.pool, st.ID, ErrBusy)
	}
	return sealed, err
}

// fail discards a stage that cannot be sealed, and returns cause.
func (s *Store) fail(ctx context.Context, st Stage, reason Reason, cause error) error {
	if err := discard(ctx, s.pool, reason, []State{Sealing}, st.ID); err != nil {
		return err
	}
	return cause
}

// streamedDigest returns the file's SHA-256 if all its bytes were hashed on the way in.
func (st Stage) streamedDigest() ([]byte, error) {
	if st.hashed != st.Size {
		return nil, nil
	}
	h, err := resumeHash(st.hashState)
	return h.Sum(nil), err
}

func (st Stage) accepts(digest []byte) bool {
	return st.Expected == nil || bytes.Equal(digest, st.Expected)
}

func missing(err error) bool {
	return errors.Is(err, bucket.ErrNoUpload) || errors.Is(err, bucket.ErrNotFound)
}

// assemblePatiently gives what is missing time to appear. A store may show a new
// object late, and between a dead replica's Complete and its result there is
// neither an upload nor an object.
func (s *Store) assemblePatiently(ctx context.Context, st Stage) (string, error) {
	const slowestComplete = 20 * mebibyte // a second
	var missedAt time.Time                // not the start, since folding may take longer than any patience
	for {
		key, err := s.assemble(ctx, st)
		if missedAt.IsZero() {
			missedAt = time.Now()
		}
		patience := 5 * time.Second
		if key == st.multipartKey() { // while fragments are left, nobody can have called Complete
			patience += time.Duration(st.Size/slowestComplete) * time.Second
		}
		if !missing(err) || time.Since(missedAt) > patience {
			return key, err
		}
		if err := pause(ctx, 500*time.Millisecond); err != nil {
			return "", err
		}
		// No use waiting for what the sweep has taken, or another replica has sealed.
		if now, err := Get(ctx, s.pool, st.ID); err == nil && now.State != Sealing {
			return "", whyNot(ctx, s.pool, st.ID, ErrBusy)
		}
	}
}

// assemble makes one object of a stage's pieces and returns its key.
func (s *Store) assemble(ctx context.Context, st Stage) (string, error) {
	for {
		pieces, err := loadPieces(ctx, s.pool, st.ID, 0, st.Size)
		if err != nil {
			return "", err
		}
		if !covers(pieces, 0, st.Size) {
			return "", whyNot(ctx, s.pool, st.ID, fmt.Errorf("stage %s: its pieces do not add up to %d bytes", st.ID, st.Size))
		}
		switch fragments := slices.ContainsFunc(pieces, piece.isFragment); {
		case len(pieces) == 1 && fragments && !st.borrows(pieces[0]):
			// It may have waited for days, and nothing else would read it.
			stored, err := s.bucket.Stat(ctx, pieces[0].Key)
			if err == nil && stored.Size != st.Size {
				return "", errCorrupt
			}
			return pieces[0].Key, storeFault(err)
		case st.Size == 0, fragments && st.fitsOnePart():
			key := st.freshKey()
			return key, s.stream(ctx, st, pieces, func(body bucket.Body) error { return s.bucket.Put(ctx, key, body) })
		case fragments:
			if err := s.foldAll(ctx, st, pieces); err != nil {
				return "", err
			}
			if err := ctx.Err(); err != nil {
				return "", err
			}
		default:
			return st.multipartKey(), s.complete(ctx, st, pieces)
		}
	}
}
