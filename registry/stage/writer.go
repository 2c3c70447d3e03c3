package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Writer appends to a stage whose bytes arrive in order. There is one at a time,
// over all replicas.
type Writer struct {
	store *Store
	stage Stage
	lease *lease // nil if nobody else knows the stage
	// wanted ends when the writer should save what it has and let go.
	wanted context.Context
}

// Chunk is the body of one request.
type Chunk struct {
	Body   io.Reader
	Length int64 // or UnknownSize
	// Interrupt makes a blocked Body.Read fail.
	Interrupt func()
	// Verify, if set, is asked after a complete body, and nothing counts unless it agrees.
	Verify func() error
}

// Acquire makes the caller the stage's writer, taking over from an earlier one.
// The caller must Close it.
func (s *Store) Acquire(ctx context.Context, id uuid.UUID) (*Writer, error) {
	wanted, yield := context.WithCancel(context.WithoutCancel(ctx))
	var (
		st     Stage
		unread error // apart, so that the lease is released
	)
	l, err := s.leases.take(ctx, "write "+id.String(), yield, func(batch *pgx.Batch) {
		batch.Queue(selectStage, id).QueryRow(func(row pgx.Row) error {
			st, unread = scan(row)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	if unread != nil {
		l.release(ctx)
		return nil, unread
	}
	return &Writer{store: s, stage: st, lease: l, wanted: wanted}, nil
}

// Close lets the next writer in. It may be called again.
func (w *Writer) Close(ctx context.Context) { w.lease.release(ctx) }

// Stage returns the stage as the writer has left it.
func (w *Writer) Stage() Stage { return w.stage }

// Declare sets a size that was unknown.
func (w *Writer) Declare(ctx context.Context, size int64) error {
	if size > w.stage.maxSize {
		return ErrTooLarge
	}
	if size < w.stage.Offset {
		return ErrWrongSize
	}
	if err := w.store.charge(ctx, w.stage, size); err != nil {
		return err
	}
	return w.record(ctx, progress{}, size)
}

// Append stores a chunk at the stage's offset. Whatever arrived is saved, also
// when it returns an error: Stage tells how far that is.
func (w *Writer) Append(ctx context.Context, chunk Chunk) error {
	if err := w.fitParts(ctx, chunk.Length); err != nil {
		return err
	}
	return w.append(ctx, chunk, false)
}

func (w *Writer) append(ctx context.Context, chunk Chunk, endsFile bool) error {
	st := w.stage
	if err := st.writable(); err != nil {
		return err
	}
	t := &transfer{store: w.store, stage: st, body: chunk.Body, start: st.Offset, limit: st.maxSize, endsFile: endsFile}
	if st.Size != UnknownSize {
		t.limit = st.Size
	}
	t.plannedEnd = t.limit
	if chunk.Length != UnknownSize {
		if chunk.Length > t.limit-t.start {
			return ErrTooLarge
		}
		t.plannedEnd = t.start + chunk.Length
	}
	var err error
	if t.hash, err = resumeHash(st.hashState); err != nil {
		return err
	}
	if chunk.Verify == nil {
		t.checkpoint = func(ctx context.Context, p progress) error { return w.record(ctx, p, st.Size) }
	}

	stored, err := t.runUntil(ctx, w.wanted, chunk.Interrupt)
	if errors.Is(err, errTooLong) {
		err = ErrTooLarge
	}
	if chunk.Verify != nil {
		if err == nil {
			err = chunk.Verify()
		}
		if err != nil {
			w.store.dropUnrecorded(ctx, stored.pieces)
			return err
		}
	}
	if len(stored.pieces) > 0 || t.stage.Size != st.Size {
		if err := w.record(ctx, stored, t.stage.Size); err != nil {
			return err
		}
	}
	return err
}

// runUntil runs a transfer that stops reading when ctx or wanted ends.
func (t *transfer) runUntil(ctx, wanted context.Context, interrupt func()) (progress, error) {
	ctx, t.stop = context.WithCancelCause(ctx)
	defer t.stop(nil)
	defer context.AfterFunc(wanted, func() { t.stop(ErrBusy) })()
	defer interruptAfter(ctx, interrupt)()
	return t.run(ctx)
}

// interruptAfter calls interrupt when ctx ends. Once disarm has returned, the request is not touched.
func interruptAfter(ctx context.Context, interrupt func()) (disarm func()) {
	if interrupt == nil {
		return func() {}
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { interrupt(); close(interrupted) })
	return func() {
		if !stop() {
			<-interrupted
		}
	}
}

// readUntil runs a read of the request outside a transfer, which must give way to a newcomer too.
func readUntil(wanted context.Context, interrupt func(), read func() error) error {
	defer interruptAfter(wanted, interrupt)()
	err := read()
	if err != nil && wanted.Err() != nil {
		return ErrBusy
	}
	return err
}

// dropUnrecorded deletes the fragments of a refused body. No row ever named
// them, and the sweep gets any that are left.
func (s *Store) dropUnrecorded(ctx context.Context, pieces []piece) {
	var keys []string
	for _, p := range pieces {
		if p.isFragment() {
			keys = append(keys, p.Key)
		}
	}
	if len(keys) == 0 {
		return
	}
	ctx, cancel := saving(ctx)
	defer cancel()
	if err := s.bucket.Delete(ctx, keys...); err != nil {
		s.log.DebugContext(ctx, "refused fragments left to the sweep", "error", err)
	}
}

// advanced returns the stage as it is with p added and the given size.
func (st Stage) advanced(p progress, size int64) (Stage, error) {
	st.Size = size
	if len(p.pieces) > 0 {
		st.Offset, st.hashState = p.pieces[len(p.pieces)-1].end(), p.hashState
		st.hashed = st.Offset
	}
	if st.Offset != st.Size {
		return st, nil
	}
	st.State = Sealing
	digest, err := st.streamedDigest()
	// A file that came as one fragment is its own object.
	if len(p.pieces) == 1 && p.pieces[0].isFragment() && p.pieces[0].Size == st.Size && st.accepts(digest) {
		st.State, st.objectKey, st.SHA256 = Sealed, p.pieces[0].Key, digest
	}
	return st, err
}

// record commits stored pieces, which is what acknowledges their bytes.
func (w *Writer) record(ctx context.Context, p progress, size int64) error {
	ctx, cancel := saving(ctx)
	defer cancel()
	s, before := w.store, w.stage
	st, err := before.advanced(p, size)
	if err != nil {
		return err
	}
	if st.objectKey == st.soleKey() {
		w.stage = st // Attach records it
		return nil
	}
	var fence lease
	if w.lease != nil {
		fence.name, fence.epoch = w.lease.name, w.lease.epoch
	}
	pieces := p.pieces
	if st.State == Sealed {
		pieces = nil
	}

	err = s.pool.QueryRow(ctx, `
		WITH stage AS (
			UPDATE stages SET state = $5, size = $6, received = $7, hashed = $7, hash_state = $8,
				object_key = $9, sha256 = $10
			WHERE id = $3 AND received = $4 AND state = 'open' AND expires_at > now() AND ($1 = '' OR `+holdsLease+`)
			RETURNING id, multipart_id
		), inserted AS (`+insertPieces+`$11) AS p)
		SELECT multipart_id FROM stage`,
		fence.name, fence.epoch, st.ID, before.Offset, st.State, st.Size, st.Offset, st.hashState,
		st.objectKey, st.SHA256, pieces).Scan(&st.multipartID)
	if errors.Is(err, pgx.ErrNoRows) {
		return whyNot(ctx, s.pool, st.ID, ErrBusy)
	}
	if err != nil {
		return fmt.Errorf("record offset %d: %w", st.Offset, err)
	}
	w.stage = st
	if st.State == Open {
		s.foldLater(st, pieces)
	}
	return nil
}

// maxRequest bounds how long the stage of a request that died with its replica holds quota.
const maxRequest = 24 * time.Hour

// Receive stores a whole file from one request and seals it, for the caller to
// attach or discard. atMost bounds an unknown size for the quota. On failure
// nothing stays behind, and an error of body is returned as it is.
func (s *Store) Receive(ctx context.Context, intent Intent, body io.Reader, atMost int64) (Stage, error) {
	if intent.Size == UnknownSize && atMost != UnknownSize {
		intent.AtMost = atMost
	}
	if s.config.TTL > maxRequest {
		intent.ExpiresAt = time.Now().Add(maxRequest)
	}
	st, err := s.createAlone(ctx, intent, max(intent.Size, min(intent.AtMost, s.config.MaxBytes)))
	if err != nil {
		return st, err
	}
	sealed, err := s.receive(ctx, st, body)
	if err != nil {
		ctx, cancel := saving(ctx)
		defer cancel()
		if err := Discard(ctx, s.pool, Cancelled, st.ID); err != nil {
			s.log.WarnContext(ctx, "failed upload left to expire", "stage", st.ID, "error", err)
		}
	}
	return sealed, err
}

func (s *Store) receive(ctx context.Context, st Stage, body io.Reader) (Stage, error) {
	w := &Writer{store: s, stage: st, wanted: context.Background()}
	var err error
	if st.State == Open {
		err = w.append(ctx, Chunk{Body: body, Length: UnknownSize, Verify: func() error { return nil }}, true)
	} else if _, err = fill(body, nil, true); err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		err = nil
	}
	switch {
	case errors.Is(err, errTooLong), errors.Is(err, ErrTooLarge) && st.Size != UnknownSize:
		return st, ErrWrongSize
	case err != nil:
		return st, err
	case w.stage.State == Open:
		return st, ErrWrongSize
	case w.stage.State == Sealed:
		return w.stage, nil
	}
	return s.seal(ctx, st.ID)
}
