package registry

import (
	"context"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// Triggers keep count of the documents in each block of seq numbers, for blocks of these two widths. Counting a list
// then reads a few tallies, and so does finding the block in which a deep page begins. Facets, such as having a certain
// keyword, are tallied for wide blocks only.
const (
	wideBlock   = 65536
	narrowBlock = 1024
)

// maxTalliedKeyword is the length up to which a keyword is a facet.
const maxTalliedKeyword = 100

func keywordFacet(operand any) string {
	if words := operand.([]string); len(words) == 1 && utf8.RuneCountInString(words[0]) <= maxTalliedKeyword {
		return "keyword:" + words[0]
	}
	return ""
}

func objectFacet(objectType any) string { return "object:" + objectType.(string) }

// dispatchFacet counts not documents but their verzendingen: those of one role, or of all for "".
func dispatchFacet(role any) string { return "dispatch:" + role.(string) }

// settleFacets brings the tallies in line with a document's relations and verzendingen.
func settleFacets(ctx context.Context, tx pgx.Tx, d *record) error {
	_, err := tx.Exec(ctx, `UPDATE documents SET related = related_facets(id) WHERE id = $1`, d.ID)
	return err
}

// block is the number of selected documents in a run of seq numbers.
type block struct{ first, count int64 }

// blocks returns, in order, the first so many blocks of one width that hold any documents of s with the facet.
func (r *Registry) blocks(ctx context.Context, s selection, facet string, width, atMost int64) ([]block, error) {
	s = s.and(`d.facet = $ AND d.width = $`, facet, width)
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

func (r *Registry) countTallies(ctx context.Context, c criteria) (int64, error) {
	wide, err := r.blocks(ctx, *c.tallies, c.facet, wideBlock, unlimited)
	return total(wide), err
}

// seekInTallies counts a list in order of creation, and moves its window up to the page.
func (r *Registry) seekInTallies(ctx context.Context, c criteria, offset int64) (window, error) {
	wide, err := r.blocks(ctx, *c.tallies, c.facet, wideBlock, unlimited)
	if err != nil {
		return window{}, err
	}
	count := total(wide)
	first, skip := seek(wide, 0, offset)
	if near := skip < narrowBlock && c.everything; !near && c.facet == "" && offset < count {
		within := c.tallies.and(`d.first >= $ AND d.first < $`, first, first+wideBlock)
		narrow, err := r.blocks(ctx, within, "", narrowBlock, skip+1)
		if err != nil {
			return window{}, err
		}
		first, skip = seek(narrow, first, skip)
	}
	return window{selection: c.and(`d.seq >= $`, first), count: count, skip: skip}, nil
}
