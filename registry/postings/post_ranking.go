package postings

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
)

// postRanking replaces the ranking by one key.
func (x Index) postRanking(ctx context.Context, tx pgx.Tx, key string) error {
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
	rows, _ := tx.Query(ctx, `SELECT `+x.Seq+`, rank() OVER (ORDER BY `+key+`) FROM `+x.From+` ORDER BY `+key)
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
