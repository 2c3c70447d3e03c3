package postings

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrBehind means that so many rows have changed that it is quicker to do without postings.
var ErrBehind = errors.New("the postings are far behind")

// Search reads postings in the snapshot of Tx, in which its caller reads the rows.
type Search struct {
	Tx pgx.Tx

	source   string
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
		return fn(Search{Tx: tx, source: x.Table, unposted: roaring.BitmapOf(unposted...)})
	})
}

// Matches returns the seq of each row that meets all queries. Where postings leave doubt
// it asks confirm, which selects the seq of those among some rows that do.
func (s Search) Matches(ctx context.Context, queries []Query, confirm func(seqs []uint32) pgx.Rows) (*roaring.Bitmap, error) {
	found, err := s.candidates(ctx, queries)
	if err != nil {
		return nil, err
	}
	doubtful := s.unposted
	if isHandful(found) {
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

func isHandful(rows *roaring.Bitmap) bool { return rows.GetCardinality() <= handful }

// candidates returns the rows that match by their postings, or else a handful that include those.
func (s Search) candidates(ctx context.Context, queries []Query) (found *roaring.Bitmap, err error) {
	if len(queries) == 0 {
		queries = []Query{OneOf(everyRow, everyRow)}
	}
	for _, q := range queries {
		lookups, err := q.lookups(ctx, s.Tx)
		if err != nil {
			return nil, err
		}
		var starts blocks
		for _, l := range lookups {
			more, err := s.starts(ctx, l)
			if err != nil {
				return nil, err
			}
			if starts != nil {
				more.and(starts)
			}
			starts = more
			rows := starts.rows()
			if found != nil {
				rows.And(found)
			}
			if found = rows; isHandful(found) {
				return found, nil
			}
		}
	}
	return found, nil
}

// starts returns where a Query would have to begin, to have a term of this lookup in its place.
func (s Search) starts(ctx context.Context, l lookup) (blocks, error) {
	var (
		found   = blocks{}
		first   int64
		encoded pgtype.DriverBytes
		members roaring.Bitmap
	)
	// Planned anew for each term, which decides the index to use.
	rows, _ := s.Tx.Query(ctx, fmt.Sprintf(`SELECT first, members FROM postings WHERE source = '%s' AND (%s)`, s.source, l.condition),
		append([]any{pgx.QueryExecModeCacheDescribe}, l.args...)...)
	_, err := pgx.ForEachRow(rows, []any{&first, &encoded}, func() error {
		if err := members.UnmarshalBinary(encoded); err != nil {
			return err
		}
		if found[first] == nil {
			found[first] = roaring.New()
		}
		found[first].Or(&members)
		return nil
	})
	for first, block := range found {
		found[first] = roaring.AddOffset64(block, -int64(l.place)*blockWidth)
	}
	return found, err
}

// blocks holds the members of postings, by the first seq of their block.
type blocks map[int64]*roaring.Bitmap

func (b blocks) and(other blocks) {
	for first, block := range b {
		if other[first] == nil {
			delete(b, first)
			continue
		}
		block.And(other[first])
	}
}

// rows returns the seq of the members, whatever their position.
func (b blocks) rows() *roaring.Bitmap {
	rows := roaring.New()
	for first, block := range b {
		for next := block.NextValue(0); next >= 0; {
			from, atPosition := next-next%blockWidth, roaring.New()
			atPosition.AddRange(uint64(from), uint64(from+blockWidth))
			atPosition.And(block)
			rows.Or(roaring.AddOffset64(atPosition, first-from))
			next = block.NextValue(uint32(from + blockWidth))
		}
	}
	return rows
}
