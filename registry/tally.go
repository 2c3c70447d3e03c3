package registry

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Triggers keep count of the documents in each block of seq numbers, for blocks of these two widths. Counting a list
// then reads a few tallies, and so does finding the block in which a deep page begins.
const (
	wideBlock   = 65536
	narrowBlock = 1024
)

// block is the number of selected documents in a run of seq numbers.
type block struct{ first, count int64 }

// blocks returns, in order, the first so many blocks of one width that hold any documents of s.
func (r *Registry) blocks(ctx context.Context, s selection, width, atMost int64) ([]block, error) {
	s = s.and(`d.width = $`, width)
	limit := s.limit(atMost, 0)
	rows := r.selectRows(ctx, `SELECT d.first, sum(d.count) FROM tallies d`+s.where()+` GROUP BY 1 ORDER BY 1`+limit, s)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (b block, err error) {
		err = row.Scan(&b.first, &b.count)
		return b, err
	})
}

func total(blocks []block) (count int64) {
	for _, b := range blocks {
		count += b.count
	}
	return count
}

// seek returns where the block begins that holds the document at offset, and that document's offset from there.
func seek(blocks []block, first, offset int64) (int64, int64) {
	for i, b := range blocks {
		if offset < b.count || i == len(blocks)-1 {
			return b.first, offset
		}
		offset -= b.count
	}
	return first, offset
}

func (r *Registry) countTallies(ctx context.Context, s selection, offset int64) (window, error) {
	wide, err := r.blocks(ctx, s, wideBlock, unlimited)
	return window{selection: s, count: total(wide), skip: offset}, err
}

// seekInTallies is countTallies for a list in order of creation, whose window it moves up to the page.
func (r *Registry) seekInTallies(ctx context.Context, s selection, offset int64) (window, error) {
	wide, err := r.blocks(ctx, s, wideBlock, unlimited)
	if err != nil {
		return window{}, err
	}
	count := total(wide)
	first, skip := seek(wide, 0, offset)
	if near := skip < narrowBlock && s.everything; !near && offset < count {
		narrow, err := r.blocks(ctx, s.and(`d.first >= $ AND d.first < $`, first, first+wideBlock), narrowBlock, skip+1)
		if err != nil {
			return window{}, err
		}
		first, skip = seek(narrow, first, skip)
	}
	return window{selection: s.and(`d.seq >= $`, first), count: count, skip: skip}, nil
}
