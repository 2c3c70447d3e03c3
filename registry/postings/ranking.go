package postings

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A ranking cuts the rows, in the order of a sort key, into runs. Rows with equal keys are in
// one run, and a run of more than a handful has no others.

// SortKey is one of an Index's SortKeys, with a direction.
type SortKey struct {
	Expression string
	Descending bool
}

// Stretch is so many rows of a list, after skipping others. The last key of its Order is seq.
type Stretch struct {
	Order        []SortKey
	Skip, Length int64
}

func (st Stretch) end() int64 { return st.Skip + st.Length }

// Shortlist returns few enough of the matches for PostgreSQL to sort, and the same stretch among those.
func (s Search) Shortlist(ctx context.Context, matches *roaring.Bitmap, st Stretch) ([]uint32, Stretch, error) {
	list, ranked := shortlist{Search: s}, st
	if len(st.Order) > 1 {
		// Rankings may have these in the wrong place. Each could come before the stretch, or after it.
		list.seqs, matches = roaring.And(matches, s.unposted).ToArray(), roaring.AndNot(matches, s.unposted)
		end := min(st.end(), Count(matches))
		ranked.Skip = min(max(st.Skip-int64(len(list.seqs)), 0), end)
		ranked.Length = end - ranked.Skip
	}
	err := list.add(ctx, matches, ranked)
	st.Skip -= list.skipped
	return list.seqs, st, err
}

// Count returns how many rows there are in a set.
func Count(rows *roaring.Bitmap) int64 { return int64(rows.GetCardinality()) }

type shortlist struct {
	Search
	seqs    []uint32
	skipped int64 // rows before the stretch that it leaves out
}

// add puts a stretch of some rows on the list, and maybe some around it.
func (l *shortlist) add(ctx context.Context, rows *roaring.Bitmap, st Stretch) error {
	if len(st.Order) == 1 || st.Length == 0 {
		return l.addBySeq(rows, st)
	}
	if Count(rows) <= handful {
		l.seqs = append(l.seqs, rows.ToArray()...)
		return nil
	}

	type tie struct {
		rows *roaring.Bitmap
		part Stretch
	}
	var ties []tie
	var passed int64
	err := l.eachRun(ctx, st.Order[0], func(run *roaring.Bitmap) bool {
		from, to := passed, passed+int64(run.AndCardinality(rows))
		passed = to
		switch {
		case to <= st.Skip:
			l.skipped += to - from
		case to-from <= handful:
			l.seqs = append(l.seqs, roaring.And(run, rows).ToArray()...)
		default:
			skip := max(st.Skip-from, 0)
			ties = append(ties, tie{roaring.And(run, rows), Stretch{st.Order[1:], skip, min(st.end(), to) - from - skip}})
		}
		return to < st.end()
	})
	if err != nil {
		return err
	}
	// Only now is the connection free to read the next key's ranking.
	for _, t := range ties {
		if err := l.add(ctx, t.rows, t.part); err != nil {
			return err
		}
	}
	return nil
}

func (l *shortlist) addBySeq(rows *roaring.Bitmap, st Stretch) error {
	l.skipped += st.Skip
	if st.Length == 0 {
		return nil
	}
	if st.Order[0].Descending {
		st.Skip = Count(rows) - st.end()
	}
	first, err := rows.Select(uint32(st.Skip))
	if err != nil {
		return err
	}
	next := rows.Iterator()
	next.AdvanceIfNeeded(first)
	l.seqs = slices.Grow(l.seqs, int(st.Length))
	for range st.Length {
		l.seqs = append(l.seqs, next.Next())
	}
	return nil
}

// eachRun yields the runs of a ranking in the key's direction, for as long as they are wanted.
func (s Search) eachRun(ctx context.Context, key SortKey, yield func(*roaring.Bitmap) bool) error {
	statement := `SELECT members FROM rankings WHERE source = $1 AND key = $2 ORDER BY run`
	if key.Descending {
		statement += ` DESC`
	}
	var (
		encoded pgtype.DriverBytes
		run     roaring.Bitmap
		wanted  = true
	)
	rows, _ := s.Tx.Query(ctx, statement, s.Table, key.Expression)
	_, err := pgx.ForEachRow(rows, []any{&encoded}, func() (err error) {
		if wanted {
			err = run.UnmarshalBinary(encoded)
			wanted = err == nil && yield(&run)
		}
		return err
	})
	return err
}
