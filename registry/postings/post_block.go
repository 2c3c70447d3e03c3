package postings

import (
	"context"
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5"
)

// postBlock replaces the postings of the block that begins at first.
func (x Index) postBlock(ctx context.Context, tx pgx.Tx, first int64) error {
	// Temporary, because emptying a lasting table would have to wait for any pg_dump to end.
	_, err := tx.Exec(ctx, `CREATE TEMPORARY TABLE fresh_postings (LIKE postings INCLUDING STORAGE) ON COMMIT DROP`)
	if err != nil {
		return err
	}
	for _, field := range append([]Field{everyRow}, x.Fields...) {
		if err := x.draftField(ctx, tx, first, field); err != nil {
			return fmt.Errorf("field %s: %w", field.Name, err)
		}
	}

	var batch pgx.Batch
	// Most postings are as they were, and writing them again would cost more than all else.
	batch.Queue(`
		WITH changed AS (
			SELECT old.ctid AS outdated, first, field, term, members FROM fresh_postings fresh
			FULL JOIN (SELECT ctid, * FROM postings WHERE source = $1 AND first >= $2 AND first < $3) old USING (first, field, term, members)
			WHERE fresh.source IS NULL OR old.source IS NULL
		), dropped AS (
			DELETE FROM postings WHERE ctid = ANY (ARRAY (SELECT outdated FROM changed WHERE outdated IS NOT NULL))
		)
		INSERT INTO postings (source, first, field, term, members)
		SELECT $1, first, field, term, members FROM changed WHERE outdated IS NULL`, x.Table, first, first+blockWidth)
	// Every search would read all that is pending.
	batch.Queue(`SELECT gin_clean_pending_list('postings_by_trigram')`)
	return tx.SendBatch(ctx, &batch).Close()
}

// draftField adds the postings of one field to fresh_postings.
func (x Index) draftField(ctx context.Context, tx pgx.Tx, first int64, field Field) error {
	value := field.Value
	if field.Text {
		value = `lower(` + value + `)`
	}
	// A cursor, so that the same connection can write between reads.
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		DECLARE field NO SCROLL CURSOR FOR SELECT %[1]s, %[3]s FROM %[4]s WHERE %[1]s >= %[2]d AND %[1]s < %[5]d ORDER BY %[1]s`,
		x.Seq, first, value, x.From, first+blockWidth))
	if err != nil {
		return err
	}
	type row struct {
		Seq   int64
		Value string
	}
	d := newDraft(field, first)
	for {
		rows, _ := tx.Query(ctx, `FETCH 2000 FROM field`, pgx.QueryExecModeExec)
		fetched, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
		if err != nil {
			return err
		}
		if len(fetched) == 0 {
			break
		}
		for _, r := range fetched {
			if next, ends := d.endsBefore(r.Seq); ends {
				if err := x.save(ctx, tx, d); err != nil {
					return err
				}
				d = newDraft(field, next)
			}
			d.add(r.Seq, r.Value)
		}
	}
	if _, err := tx.Exec(ctx, `CLOSE field`); err != nil {
		return err
	}
	return x.save(ctx, tx, d)
}

func (x Index) save(ctx context.Context, tx pgx.Tx, d *draft) error {
	next, stop := iter.Pull(d.postings())
	defer stop()
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"fresh_postings"}, []string{"source", "first", "field", "term", "members"},
		pgx.CopyFromFunc(func() (row []any, _ error) {
			if p, ok := next(); ok {
				row = []any{x.Table, d.first, p.field, p.term, encode(p.members)}
			}
			return row, nil
		}))
	return err
}
