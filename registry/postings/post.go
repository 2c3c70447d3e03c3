package postings

import (
	"context"
	"fmt"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// Changes are worth posting once there are this many, or in a large table one for every so many rows.
	minChanges    = 1000
	rowsPerChange = 500
	// Even then a block waits if it has under half its share of them, since all of it would be read again.
	minBlockChanges = blockWidth / rowsPerChange / 2
	// maxBlocks keeps a job within its time limit, so that a table of any size gets done.
	maxBlocks = 32
)

// PostIfDue posts the blocks in which enough has changed.
func (x Index) PostIfDue(ctx context.Context, pool *pgxpool.Pool) error {
	var due bool
	err := pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM unposted WHERE source = $1 OFFSET (SELECT greatest($2, max(seq) / $3) FROM `+x.Table+`))`,
		x.Table, minChanges, rowsPerChange).Scan(&due)
	if err != nil || !due {
		return err
	}
	return x.post(ctx, pool, minBlockChanges, maxBlocks)
}

// Post brings postings and rankings up to date with all changes committed so far.
func (x Index) Post(ctx context.Context, pool *pgxpool.Pool) error {
	return x.post(ctx, pool, 1, math.MaxInt32)
}

// post needs no snapshot of the whole, which would hold up vacuum for long: each step sees at least the claimed
// changes, and any other change has a row in unposted that stays. So it can also be cut short anywhere.
func (x Index) post(ctx context.Context, pool *pgxpool.Pool, leastChanges, mostBlocks int) error {
	claim := uuid.New()
	var changed []int64
	err := step(ctx, pool, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			WITH blocks (firsts) AS (
				SELECT ARRAY (
					SELECT seq - seq % $3 FROM unposted WHERE source = $1
					GROUP BY 1 HAVING count(*) >= $4 ORDER BY count(*) DESC LIMIT $5)
			), claimed AS (
				UPDATE unposted SET claim = $2 FROM blocks WHERE source = $1 AND seq - seq % $3 = ANY (firsts)
			)
			SELECT firsts FROM blocks`, x.Table, claim, blockWidth, leastChanges, mostBlocks).Scan(&changed)
	})
	if err != nil {
		return fmt.Errorf("claim the changes to %s: %w", x.Table, err)
	}
	if len(changed) == 0 {
		return nil
	}
	for _, first := range changed {
		if err := step(ctx, pool, func(tx pgx.Tx) error { return x.postBlock(ctx, tx, first) }); err != nil {
			return fmt.Errorf("post %s from %d: %w", x.Table, first, err)
		}
	}
	for _, key := range x.SortKeys {
		if err := step(ctx, pool, func(tx pgx.Tx) error { return x.postRanking(ctx, tx, key) }); err != nil {
			return fmt.Errorf("rank %s by %s: %w", x.Table, key, err)
		}
	}
	return step(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM unposted WHERE source = $1 AND claim = $2`, x.Table, claim)
		return err
	})
}

// step runs fn in a transaction. Steps take turns, so none overwrites what a later one saw.
func step(ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) error) error {
	return inTx(ctx, pool, `ISOLATION LEVEL READ COMMITTED`, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('postings', 0)); SET LOCAL work_mem = '32MB'`)
		if err != nil {
			return err
		}
		return fn(tx)
	})
}

func encode(members *roaring.Bitmap) []byte {
	members.RunOptimize()
	encoded, _ := members.ToBytes() // which only writes to memory
	return encoded
}
