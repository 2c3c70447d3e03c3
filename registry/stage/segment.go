package stage

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Segment is a run of whole parts that one request delivers: a bestandsdeel.
type Segment struct {
	ID      uuid.UUID
	Stage   uuid.UUID
	Number  int // from 1
	Size    int64
	Started bool
	Done    bool
}

const segmentColumns = `id, stage_id, number, size, started, done`

// GetSegment reads a segment.
func GetSegment(ctx context.Context, db DB, id uuid.UUID) (Segment, error) {
	rows, _ := db.Query(ctx, `SELECT `+segmentColumns+` FROM segments WHERE id = $1`, id)
	segment, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Segment])
	if errors.Is(err, pgx.ErrNoRows) {
		return segment, ErrNotFound
	}
	return segment, err
}

// Segments returns a stage's segments in order.
func Segments(ctx context.Context, db DB, stageID uuid.UUID) ([]Segment, error) {
	rows, _ := db.Query(ctx, `SELECT `+segmentColumns+` FROM segments WHERE stage_id = $1 ORDER BY number`, stageID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Segment])
}

// incomplete returns an *IncompleteError if a segment of the stage is missing.
func incomplete(ctx context.Context, db DB, stageID uuid.UUID) error {
	rows, _ := db.Query(ctx, `
		SELECT `+segmentColumns+` FROM segments WHERE stage_id = $1 AND NOT done ORDER BY number`, stageID)
	missing, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Segment])
	if err != nil || len(missing) == 0 {
		return err
	}
	return &IncompleteError{missing}
}

func (st Stage) segmentStart(number int) int64 { return int64(number-1) * st.segmentSize }

// WriteSegment stores body as a segment. Nothing counts unless its size is right
// and accept then agrees. Until that moment the request is not trusted: it
// disturbs no other request and overwrites no accepted byte.
func (s *Store) WriteSegment(ctx context.Context, id uuid.UUID, body io.Reader, interrupt func(), accept func() error) (Segment, error) {
	wanted, yield := context.WithCancel(context.WithoutCancel(ctx))
	defer yield()
	name := "write " + id.String()
	l, err := s.leases.try(ctx, name, yield)
	if err != nil && !errors.Is(err, ErrBusy) {
		return Segment{}, err
	}
	defer func() {
		if l != nil {
			l.release(ctx)
		}
	}()

	segment, st, err := s.attemptSegment(ctx, id)
	if err != nil {
		return segment, err
	}
	start := st.segmentStart(segment.Number)
	t := &transfer{
		store: s, stage: st, body: body, start: start, limit: start + segment.Size, plannedEnd: start + segment.Size,
		fragmentsOnly: l == nil || segment.Done,
	}
	if st.hashed == start {
		if t.hash, err = resumeHash(st.hashState); err != nil {
			return segment, err
		}
	}
	stored, err := t.runUntil(ctx, wanted, interrupt)
	if errors.Is(err, errTooLong) || err == nil && t.next != t.limit {
		err = ErrWrongSize
	}
	if err == nil {
		if err = readUntil(wanted, interrupt, accept); err != nil {
			s.disownAttempt(ctx, id)
		}
	}
	if err == nil && l == nil {
		l, err = s.leases.take(ctx, name, func() {})
	}
	if err != nil {
		s.dropUnrecorded(ctx, stored.pieces)
		return segment, err
	}
	if err := s.recordSegment(ctx, l, segment, stored, st.hashState); err != nil {
		return segment, err
	}

	// Folding now keeps the unlock short. Seal does whatever fails here.
	if !st.fitsOnePart() {
		if err := s.foldAll(ctx, st, stored.pieces); err != nil {
			s.log.DebugContext(ctx, "fold left to the seal", "stage", st.ID, "error", err)
		}
	}
	segment.Started, segment.Done = true, true
	return segment, nil
}

// attemptSegment notes that a segment of an open stage was started.
func (s *Store) attemptSegment(ctx context.Context, id uuid.UUID) (Segment, Stage, error) {
	segment, err := GetSegment(ctx, s.pool, id)
	if err != nil {
		return segment, Stage{}, err
	}
	st, err := Get(ctx, s.pool, segment.Stage)
	if err == nil {
		err = st.writable()
	}
	if err == nil {
		_, err = s.pool.Exec(ctx, `UPDATE segments SET attempts = attempts + 1 WHERE id = $1`, id)
	}
	return segment, st, err
}

// disownAttempt forgets an attempt that turned out not to be the uploader's.
func (s *Store) disownAttempt(ctx context.Context, id uuid.UUID) {
	if _, err := s.pool.Exec(ctx, `UPDATE segments SET attempts = attempts - 1 WHERE id = $1`, id); err != nil {
		s.log.DebugContext(ctx, "refused attempt still counts as a start", "segment", id, "error", err)
	}
}

// recordSegment makes stored the segment's bytes, in place of any earlier ones.
// resumedFrom is the hash state that stored.hashState continues.
func (s *Store) recordSegment(ctx context.Context, l *lease, segment Segment, stored progress, resumedFrom []byte) error {
	ctx, cancel := saving(ctx)
	defer cancel()
	return InTx(ctx, s.pool, func(tx pgx.Tx) error {
		st, err := Lock(ctx, tx, segment.Stage)
		if err != nil {
			return err
		}
		if err := st.writable(); err != nil {
			return err
		}
		if err := l.check(ctx, tx); err != nil {
			return err
		}
		var batch pgx.Batch
		start := st.segmentStart(segment.Number)
		st = st.forget(&batch, segment.Number)
		if stored.hashState != nil && st.hashed == start && bytes.Equal(st.hashState, resumedFrom) {
			st.hashed, st.hashState = start+segment.Size, stored.hashState
		}
		batch.Queue(`WITH stage AS (SELECT $1::uuid AS id) `+insertPieces+`$2) AS p`, st.ID, stored.pieces)
		batch.Queue(`UPDATE segments SET done = true WHERE id = $1`, segment.ID)
		st.tally(&batch)
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// forget queues the removal of a segment's bytes, and returns the stage without
// a hash state that covers them.
func (st Stage) forget(batch *pgx.Batch, number int) Stage {
	start := st.segmentStart(number)
	batch.Queue(`DELETE FROM pieces WHERE stage_id = $1 AND start >= $2 AND start < $3`, st.ID, start, start+st.segmentSize)
	batch.Queue(`UPDATE segments SET done = false WHERE stage_id = $1 AND number = $2`, st.ID, number)
	if st.hashed > start {
		st.hashed, st.hashState = 0, nil
	}
	return st
}

// tally queues the saving of a segmented stage that is open.
func (st Stage) tally(batch *pgx.Batch) {
	batch.Queue(`
		UPDATE stages SET state = 'open', hashed = $2, hash_state = $3,
			received = (SELECT coalesce(sum(size), 0) FROM segments WHERE stage_id = $1 AND done)
		WHERE id = $1`, st.ID, st.hashed, st.hashState)
}

// reopen asks again for the segments that the given pieces belonged to.
func (s *Store) reopen(ctx context.Context, l *lease, id uuid.UUID, lost []piece) error {
	return InTx(ctx, s.pool, func(tx pgx.Tx) error {
		st, err := Lock(ctx, tx, id)
		if err != nil || st.State != Sealing {
			return err
		}
		if err := l.check(ctx, tx); err != nil {
			return err
		}
		var batch pgx.Batch
		for _, p := range lost {
			st = st.forget(&batch, int(p.Start/st.segmentSize)+1)
		}
		st.tally(&batch)
		return tx.SendBatch(ctx, &batch).Close()
	})
}
