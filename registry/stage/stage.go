// Package stage is the one write path: it takes bytes from any door, makes them
// durable in the bucket piece by piece, seals them into one object, and sweeps
// up whatever was not attached. It knows nothing of documents.
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// UnknownSize stands for a size that has not been declared yet.
const UnknownSize = -1

// State is where a stage stands. It only moves down this list, except that a
// segmented stage reopens when the store has lost one of its segments.
type State string

// The states of a stage.
const (
	Open      State = "open"      // takes bytes
	Sealing   State = "sealing"   // has every byte, in pieces
	Sealed    State = "sealed"    // is one verified object
	Attached  State = "attached"  // belongs to a document
	Discarded State = "discarded" // belongs to the sweep
)

// Reason says why a stage was discarded.
type Reason string

// The reasons to discard a stage.
const (
	Expired        Reason = "expired"
	Replaced       Reason = "replaced"
	Revoked        Reason = "revoked"
	Cancelled      Reason = "cancelled"
	Joined         Reason = "joined"
	Lost           Reason = "lost"
	DigestMismatch Reason = "digest-mismatch"
	Deleted        Reason = "deleted"
)

// Stage is a snapshot of a file on its way in.
type Stage struct {
	ID        uuid.UUID
	Uploader  string
	State     State
	Reason    Reason
	Size      int64  // or UnknownSize
	Offset    int64  // durable bytes; leading bytes, unless the stage is segmented
	Expected  []byte // the SHA-256 that the client declared, if any
	SHA256    []byte // known once sealed, unless the bytes came out of order
	CreatedAt time.Time
	ExpiresAt time.Time
	Expired   bool // by the database's clock
	Swept     bool

	organisation string
	maxSize      int64
	partSize     int64
	segmentSize  int64
	hashed       int64
	hashState    []byte
	multipartID  string
	objectKey    string
}

// Object is a finished file in the bucket. Queries scan a record into it by position.
type Object struct {
	Key    string
	Size   int64
	SHA256 []byte // nil if the bytes came out of order
}

// Columns selects a Stage from the table stages, in the order of Stage.Fields.
const Columns = `stages.id, stages.uploader, stages.state, stages.reason, stages.size, stages.received,
	stages.expected_sha256, stages.sha256, stages.created_at, stages.expires_at,
	stages.expires_at <= statement_timestamp(), stages.swept_at IS NOT NULL,
	stages.organisation, stages.max_size, stages.part_size, stages.segment_size,
	stages.hashed, stages.hash_state, stages.multipart_id, stages.object_key`

// Fields returns the scan targets for Columns, for a query that joins stages.
func (st *Stage) Fields() []any {
	return []any{
		&st.ID, &st.Uploader, &st.State, &st.Reason, &st.Size, &st.Offset,
		&st.Expected, &st.SHA256, &st.CreatedAt, &st.ExpiresAt,
		&st.Expired, &st.Swept,
		&st.organisation, &st.maxSize, &st.partSize, &st.segmentSize,
		&st.hashed, &st.hashState, &st.multipartID, &st.objectKey,
	}
}

func scan(row pgx.Row) (Stage, error) {
	var st Stage
	err := row.Scan(st.Fields()...)
	if errors.Is(err, pgx.ErrNoRows) {
		return st, ErrNotFound
	}
	return st, err
}

const selectStage = `SELECT ` + Columns + ` FROM stages WHERE id = $1`

// Get reads a stage.
func Get(ctx context.Context, db DB, id uuid.UUID) (Stage, error) {
	return scan(db.QueryRow(ctx, selectStage, id))
}

// Lock reads a stage and holds its row until tx ends.
func Lock(ctx context.Context, tx DB, id uuid.UUID) (Stage, error) {
	return scan(tx.QueryRow(ctx, selectStage+` FOR NO KEY UPDATE`, id))
}

// Err returns a *GoneError if the stage can no longer become an attached object.
func (st Stage) Err() error {
	switch {
	case st.State == Discarded:
		return &GoneError{st.Reason}
	case st.State == Open && st.Expired:
		return &GoneError{Expired}
	}
	return nil
}

// writable returns why the stage takes no bytes, if it does not.
func (st Stage) writable() error {
	if err := st.Err(); err != nil || st.State == Open {
		return err
	}
	return ErrClosed
}

// Attach hands a sealed stage's object to the caller, whose transaction it joins.
// Any other statements go first, in the same round trip.
func Attach(ctx context.Context, tx DB, sealed Stage, others ...*pgx.QueuedQuery) (Object, error) {
	object := Object{Key: sealed.objectKey, Size: sealed.Size, SHA256: sealed.SHA256}
	// A file that came in one request and went out in one write is recorded only now, and left no litter.
	sole := object.Key == sealed.soleKey()
	batch, attached := pgx.Batch{QueuedQueries: others}, false
	batch.Queue(`
		UPDATE stages SET state = 'attached', object_key = $2, size = $3, received = $3, sha256 = $4,
			charge = NULL, sweep_at = CASE WHEN NOT $5 THEN now() END
		WHERE id = $1 AND (state = 'sealed' AND object_key = $2 OR state = 'open' AND $5)`,
		sealed.ID, object.Key, object.Size, object.SHA256, sole,
	).Exec(changed(&attached))
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil || attached {
		return object, err
	}
	st, err := Get(ctx, tx, sealed.ID)
	if st.State == Attached {
		return object, ErrAttached
	}
	return object, cmp.Or(err, st.Err(), ErrNoObject)
}

// whyNot explains a guarded statement that matched no row: the stage is gone,
// or else the caller's own condition failed.
func whyNot(ctx context.Context, db DB, id uuid.UUID, otherwise error) error {
	st, err := Get(ctx, db, id)
	if err != nil {
		return err
	}
	if err := st.Err(); err != nil {
		return err
	}
	return otherwise
}

// Discard gives up those of the stages that are not attached. Their quota is
// free at once, except that an expired stage counts until it is swept.
func Discard(ctx context.Context, db DB, reason Reason, ids ...uuid.UUID) error {
	return discard(ctx, db, reason, []State{Open, Sealing, Sealed}, ids...)
}

// Release gives up attached objects. The sweep deletes them.
func Release(ctx context.Context, tx DB, keys ...string) error {
	ids := make([]uuid.UUID, len(keys))
	for i, key := range keys {
		var ok bool
		if ids[i], ok = owner(key); !ok {
			return fmt.Errorf("release %q: not the key of a stage", key)
		}
	}
	return discard(ctx, tx, Deleted, []State{Attached}, ids...)
}

func discard(ctx context.Context, db DB, reason Reason, from []State, ids ...uuid.UUID) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := db.Exec(ctx, `
		UPDATE stages SET state = 'discarded', reason = $2, sweep_at = now(), swept_at = NULL,
			charge = CASE WHEN $2 = 'expired' THEN charge END
		WHERE id = ANY($1) AND state = ANY($3)`, ids, reason, from)
	return err
}
