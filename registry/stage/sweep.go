package stage

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const (
	sweepBatch      = 200
	maxSweepBatches = 100
	parallelSweeps  = 16
	deleteBatch     = 1000
	// sweepBackoff is how long a stage rests after a failed clean-up. It is set
	// before the attempt, which also keeps other replicas off.
	sweepBackoff = 5 * time.Minute
)

// Sweep discards the stages that are past their grace period, and deletes every
// key that a finished stage does not need. It is safe on all replicas at once.
func (s *Store) Sweep(ctx context.Context) error {
	if err := s.Advance(ctx); err != nil {
		return err
	}
	for range maxSweepBatches {
		expired, err := s.expire(ctx)
		if err != nil {
			return err
		}
		due, err := s.cleanDue(ctx)
		if err != nil {
			return err
		}
		if expired < sweepBatch && due < sweepBatch {
			break
		}
	}
	_, err := s.pool.Exec(ctx, `DELETE FROM leases WHERE held_until < now() - interval '1 hour'`)
	return errors.Join(err, s.survey(ctx))
}

func (s *Store) expire(ctx context.Context) (n int, err error) {
	err = InTx(ctx, s.pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT id FROM stages WHERE state IN ('open', 'sealing', 'sealed') AND expires_at < now() - $1::interval
			LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED`, s.config.Grace, sweepBatch)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
		if err != nil {
			return err
		}
		n = len(ids)
		return Discard(ctx, tx, Expired, ids...)
	})
	return n, err
}

// cleanDue claims a batch of finished stages and cleans them.
func (s *Store) cleanDue(ctx context.Context) (int, error) {
	var claim time.Time
	rows, _ := s.pool.Query(ctx, `
		UPDATE stages SET sweep_at = now() + $1 WHERE id IN (
			SELECT id FROM stages
			WHERE sweep_at <= now() AND state IN ('attached', 'discarded')
				AND NOT (reason = 'expired' AND expires_at > now() - $2::interval)
			ORDER BY sweep_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED)
		RETURNING sweep_at, `+Columns, sweepBackoff, s.config.Grace, sweepBatch)
	due, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (st Stage, err error) {
		err = row.Scan(append([]any{&claim}, st.Fields()...)...)
		return st, err
	})
	if err != nil || len(due) == 0 {
		return 0, err
	}

	var (
		mu      sync.Mutex
		cleaned []uuid.UUID
		group   errgroup.Group
	)
	group.SetLimit(parallelSweeps)
	for _, st := range due {
		group.Go(func() error {
			if err := s.clean(ctx, st); err != nil {
				s.sweepFailures.Add(1)
				s.log.WarnContext(ctx, "stage not swept; will try again", "stage", st.ID, "error", err)
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			cleaned = append(cleaned, st.ID)
			return nil
		})
	}
	_ = group.Wait()
	s.swept.Add(int64(len(cleaned)))

	// A discarded stage gets a second visit, for writes that were still under way.
	// A stage whose sweep_at has changed was released or marked again meanwhile.
	_, err = s.pool.Exec(ctx, `
		WITH swept AS (
			UPDATE stages SET swept_at = now(), charge = NULL, hash_state = NULL,
				sweep_at = CASE WHEN state = 'discarded' AND swept_at IS NULL THEN now() + $3 END
			WHERE id = ANY($1) AND sweep_at = $2 RETURNING id
		), no_pieces AS (
			DELETE FROM pieces WHERE stage_id IN (SELECT id FROM swept)
		)
		DELETE FROM segments WHERE stage_id IN (SELECT id FROM swept)`, cleaned, claim, s.config.Grace)
	return len(due), err
}

// keeps tells whether a key of a stage must stay.
func (st Stage) keeps(key string) bool {
	return st.State != Discarded && (st.State != Attached || key == st.objectKey)
}

// clean removes all that a finished stage has in the bucket, except an attached object.
func (s *Store) clean(ctx context.Context, st Stage) error {
	// Going by its size or its multipartID would miss an upload that was begun and never recorded.
	if st.maxSize >= st.partSize {
		uploads, err := s.bucket.ListUploads(ctx, st.multipartKey())
		if err != nil {
			return err
		}
		for _, upload := range uploads {
			if err := s.bucket.Abort(ctx, upload); err != nil {
				return err
			}
		}
	}
	var litter []string
	if st.State == Discarded {
		litter = append(litter, st.soleKey())
	}
	for object, err := range s.bucket.List(ctx, st.prefix(), "") {
		if err != nil {
			return err
		}
		if !st.keeps(object.Key) {
			litter = append(litter, object.Key)
		}
		if len(litter) == deleteBatch {
			if err := s.bucket.Delete(ctx, litter...); err != nil {
				return err
			}
			litter = nil
		}
	}
	if len(litter) == 0 {
		return nil
	}
	return s.bucket.Delete(ctx, litter...)
}
