package postings

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Changes are worth posting once there are this many, or in a large table one for every so many rows.
const (
	minChanges    = 1000
	rowsPerChange = 500
)

// Due tells whether enough has changed to Post.
func (x Index) Due(ctx context.Context, pool *pgxpool.Pool) (due bool, err error) {
	err = pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM unposted WHERE source = $1 OFFSET (SELECT greatest($2, max(seq) / $3) FROM `+x.Table+`))`,
		x.Table, minChanges, rowsPerChange).Scan(&due)
	return due, err
}

// Post brings postings and rankings up to date with the changes committed so far.
//
// It needs no snapshot of the whole, which would hold up vacuum for long: each step sees at least the claimed
// changes, and any later change has a row in unposted that stays. So it can also be cut short anywhere.
func (x Index) Post(ctx context.Context, pool *pgxpool.Pool) error {
	claim := uuid.New()
	var changed []int64
	err := step(ctx, pool, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			WITH claimed AS (UPDATE unposted SET claim = $2 WHERE source = $1 RETURNING seq)
			SELECT ARRAY (SELECT DISTINCT seq - seq % $3 FROM claimed)`, x.Table, claim, blockWidth).Scan(&changed)
	})
	if err != nil {
		return fmt.Errorf("claim the changes to %s: %w", x.Table, err)
	}
	for _, first := range changed {
		if err := step(ctx, pool, func(tx pgx.Tx) error { return x.postBlock(ctx, tx, first) }); err != nil {
			return fmt.Errorf("post %s from %d: %w", x.Table, first, err)
		}
	}
	for _, key := range x.SortKeys {
		if err := step(ctx, pool, func(tx pgx.Tx) error { return x.rank(ctx, tx, key) }); err != nil {
			return fmt.Errorf("rank %s by %s: %w", x.Table, key, err)
		}
	}
	return step(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM unposted WHERE source = $1 AND claim = $2`, x.Table, claim)
		return err
	})
}

// step runs fn in a transaction. The lock on fresh_postings makes steps take turns, so none overwrites what a later one saw.
func step(ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) error) error {
	return inTx(ctx, pool, `ISOLATION LEVEL READ COMMITTED`, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `LOCK fresh_postings IN EXCLUSIVE MODE; SET LOCAL work_mem = '32MB'`); err != nil {
			return err
		}
		return fn(tx)
	})
}

func (x Index) postBlock(ctx context.Context, tx pgx.Tx, first int64) error {
	// A cursor, so that the same connection can write between reads.
	_, err := tx.Exec(ctx, `DECLARE terms NO SCROLL CURSOR FOR `+x.Terms, pgx.QueryExecModeExec, first, first+blockWidth)
	if err != nil {
		return err
	}
	fresh := newDraft(x.Texts)
	for more := true; more; {
		var (
			seq         int64
			field, text string
		)
		rows, _ := tx.Query(ctx, `FETCH 5000 FROM terms`, pgx.QueryExecModeExec)
		fetched, err := pgx.ForEachRow(rows, []any{&seq, &field, &text}, func() error {
			fresh.add(uint32(seq-first), field, text)
			return nil
		})
		if err != nil {
			return err
		}
		if more = fetched.RowsAffected() > 0; !more || fresh.full() {
			if err := x.save(ctx, tx, first, fresh); err != nil {
				return err
			}
			fresh = newDraft(x.Texts)
		}
	}

	var batch pgx.Batch
	// Most postings are as they were, and writing them again would cost more than all else.
	batch.Queue(`
		WITH changed AS (
			SELECT old.ctid AS outdated, field, term, members FROM fresh_postings fresh
			FULL JOIN (SELECT ctid, * FROM postings WHERE source = $1 AND first = $2) old USING (field, term, members)
			WHERE fresh.first IS NULL OR old.first IS NULL
		), dropped AS (
			DELETE FROM postings WHERE ctid = ANY (ARRAY (SELECT outdated FROM changed WHERE outdated IS NOT NULL))
		)
		INSERT INTO postings (source, first, field, term, members)
		SELECT $1, $2, field, term, members FROM changed WHERE outdated IS NULL`, x.Table, first)
	batch.Queue(`TRUNCATE fresh_postings`)
	// Every search would read all that is pending.
	batch.Queue(`SELECT gin_clean_pending_list('postings_by_trigram')`)
	return tx.SendBatch(ctx, &batch).Close()
}

func (x Index) save(ctx context.Context, tx pgx.Tx, first int64, d *draft) error {
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"fresh_postings"}, []string{"source", "first", "field", "term", "members"},
		pgx.CopyFromSlice(len(d.postings), func(i int) ([]any, error) {
			p := d.postings[i]
			return []any{x.Table, first, p.field + p.where, p.term, encode(p.members)}, nil
		}))
	return err
}

func (x Index) rank(ctx context.Context, tx pgx.Tx, key string) error {
	var (
		runs          [][]any
		run, tie      = roaring.New(), roaring.New()
		seq           uint32
		rank, tieRank int64
	)
	endRun := func() {
		if !run.IsEmpty() {
			runs, run = append(runs, []any{x.Table, key, len(runs), encode(run)}), roaring.New()
		}
	}
	endTie := func() {
		if run.GetCardinality()+tie.GetCardinality() > handful {
			endRun()
		}
		run.Or(tie)
		tie.Clear()
	}
	rows, _ := tx.Query(ctx, `SELECT seq, rank() OVER (ORDER BY `+key+`) FROM `+x.Table+` d ORDER BY `+key)
	_, err := pgx.ForEachRow(rows, []any{&seq, &rank}, func() error {
		if rank != tieRank {
			endTie()
		}
		tieRank = rank
		tie.Add(seq)
		return nil
	})
	if err != nil {
		return err
	}
	endTie()
	endRun()

	if _, err := tx.Exec(ctx, `DELETE FROM rankings WHERE source = $1 AND key = $2`, x.Table, key); err != nil {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"rankings"}, []string{"source", "key", "run", "members"}, pgx.CopyFromRows(runs))
	return err
}

func encode(members *roaring.Bitmap) []byte {
	members.RunOptimize()
	encoded, _ := members.ToBytes() // which only writes to memory
	return encoded
}
