package postings

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrBehind means that so many rows have changed that it is quicker to do without postings.
var ErrBehind = errors.New("the postings are far behind")

// Search reads postings in the snapshot of Tx, in which its caller reads the rows.
type Search struct {
	Index
	Tx pgx.Tx

	unposted *roaring.Bitmap
}

// Search calls fn with a new Search, or returns ErrBehind.
func (x Index) Search(ctx context.Context, pool *pgxpool.Pool, fn func(Search) error) error {
	return inTx(ctx, pool, `ISOLATION LEVEL REPEATABLE READ READ ONLY`, func(tx pgx.Tx) error {
		var (
			tolerated int
			unposted  []uint32
		)
		err := tx.QueryRow(ctx, `
			SELECT tolerated, ARRAY (SELECT seq FROM unposted WHERE source = $1 ORDER BY seq LIMIT tolerated + 1)
			FROM (SELECT coalesce(max(seq), 0) / 8 FROM `+x.Table+`) eighth (tolerated)`, x.Table).Scan(&tolerated, &unposted)
		if err != nil {
			return err
		}
		if len(unposted) > tolerated {
			return ErrBehind
		}
		return fn(Search{Index: x, Tx: tx, unposted: roaring.BitmapOf(unposted...)})
	})
}

// Matches returns the seq of each row that meets all queries. Where postings leave doubt
// it asks confirm, which selects the seq of those among some rows that do.
func (s Search) Matches(ctx context.Context, queries []Query, confirm func(seqs []uint32) pgx.Rows) (*roaring.Bitmap, error) {
	found, exact, err := s.candidates(ctx, queries)
	if err != nil {
		return nil, err
	}
	doubtful := s.unposted
	if !exact {
		doubtful = roaring.Or(doubtful, found)
	}
	if doubtful.IsEmpty() {
		return found, nil
	}
	confirmed, err := pgx.CollectRows(confirm(doubtful.ToArray()), pgx.RowTo[uint32])
	found.AndNot(doubtful)
	found.AddMany(confirmed)
	return found, err
}

// manyHits times as many hits as rows that are few enough are not worth turning into rows to see.
const manyHits = 200

// candidates returns the rows that match by their postings. It stops short, with
// more rows than match, once those are quicker to look at than to narrow down.
func (s Search) candidates(ctx context.Context, queries []Query) (found *roaring.Bitmap, exact bool, err error) {
	if len(queries) == 0 {
		queries = []Query{OneOf(everyRow.Name, "*")}
	}
	for _, q := range queries {
		lookups, err := q.lookups(ctx, s.Tx)
		if err != nil {
			return nil, false, err
		}
		var sofar hits // where the terms read so far meet, at the place of the last
		for i, l := range lookups {
			next := hits{}
			take := next.add
			if i > 0 {
				sofar.move(l.place - lookups[i-1].place)
				take = func(first int64, members *roaring.Bitmap) { next.addAmong(sofar, first, members) }
			}
			if err := l.read(ctx, s, take); err != nil {
				return nil, false, err
			}
			sofar = next

			// A lookup costs what a handful of rows do. The words of a long phrase may leave the same rows
			// again and again, so give up when those cost less than both the lookups done and those to come.
			done, left := i+1, len(lookups)-i-1
			few := handful * int64(max(min(done, left), 1))
			if left > 0 && sofar.count() > manyHits*few {
				continue
			}
			rows := sofar.rows()
			if found != nil {
				rows.And(found)
			}
			if found = rows; Count(found) <= few {
				return found, false, nil
			}
		}
	}
	return found, true, nil
}
