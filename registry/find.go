package registry

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/postings"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const (
	// fewMatches is a number of documents that is quicker to collect and sort than to hunt for along an ordered index.
	fewMatches = 2000
	// A page that skips at most shortSkip matches is first looked for in shortWalk entries of such an index.
	shortSkip = 1000
	shortWalk = 4000
)

// listed is one page of a list, and the length of the whole.
type listed struct {
	count     int64
	documents []Document
}

// findPage takes the first of three ways that applies. They all give the same answer.
func (r *Registry) findPage(ctx context.Context, c criteria, order ordering, p page) (listed, error) {
	if c.tallied {
		if found, ok, err := r.findByTallies(ctx, c.selection, order, p); ok || err != nil {
			return found, err
		}
	}
	if !c.selective {
		if found, err := r.findByPostings(ctx, c, order, p); !errors.Is(err, postings.ErrBehind) {
			return found, err
		}
	}
	return r.findByCounting(ctx, c.selection, order, p)
}

// findByTallies finds any page of a short list, and one near the start of a long list.
func (r *Registry) findByTallies(ctx context.Context, s selection, order ordering, p page) (found listed, ok bool, err error) {
	// The condition on type always holds. It lets PostgreSQL use the index once a bulk import has left the table mostly empty pages.
	tallies := `SELECT coalesce(sum(d.count), 0) FROM (SELECT * FROM tallies WHERE type >= '') d` + s.where()
	if found.count, err = r.count(ctx, s, tallies); err != nil {
		return found, false, err
	}
	st, err := p.within(found.count, order)
	from := `documents d` + s.where()
	switch {
	case err != nil:
		return found, false, err
	case found.count <= fewMatches:
		from = collected(s)
	case st.Skip > shortSkip, !order.indexed():
		return found, false, nil
	case !s.everything():
		// The matches may all lie at the far end, so the walk has a limit.
		limit := s.limit(shortWalk, 0)
		from = `(SELECT * FROM documents d` + order.clause() + limit + `) d` + s.where()
	}
	found.documents, err = readStretch(ctx, r.pool, from, s, st)
	return found, int64(len(found.documents)) == st.Length, err
}

func (r *Registry) findByPostings(ctx context.Context, c criteria, order ordering, p page) (found listed, err error) {
	err = documentIndex.Search(ctx, r.pool, func(search postings.Search) error {
		short, err := c.shortlist(ctx, search, order, p)
		if err != nil {
			return err
		}
		found.count = short.count
		found.documents, err = readStretch(ctx, search.Tx, collected(short.selection), short.selection, short.stretch)
		return err
	})
	return found, err
}

func (r *Registry) findByCounting(ctx context.Context, s selection, order ordering, p page) (listed, error) {
	all, err := r.countAll(ctx, `documents d`, s, order, p)
	if err != nil {
		return listed{}, err
	}
	from := `documents d` + s.where()
	if all.count <= fewMatches {
		from = collected(s)
	}
	documents, err := readStretch(ctx, r.pool, from, s, all.stretch)
	return listed{all.count, documents}, err
}

// countAll visits every match, and returns them all as the shortlist.
func (r *Registry) countAll(ctx context.Context, from string, s selection, order ordering, p page) (shortlist, error) {
	count, err := r.count(ctx, s, `SELECT count(*) FROM `+from+s.where())
	if err != nil {
		return shortlist{}, err
	}
	st, err := p.within(count, order)
	return shortlist{s, st, count}, err
}

func (r *Registry) count(ctx context.Context, s selection, statement string) (int64, error) {
	return pgx.CollectOneRow(s.query(ctx, r.pool, statement), pgx.RowTo[int64])
}

// A shortlist is a selection that holds a page of a list, as a stretch, and if possible few rows besides.
type shortlist struct {
	selection
	stretch postings.Stretch
	count   int64 // of the whole list
}

// shortlist finds a page by postings. They only point the way:
// the selection keeps its conditions, so the rows themselves say what a caller may read.
func (c criteria) shortlist(ctx context.Context, search postings.Search, order ordering, p page) (shortlist, error) {
	matches, err := search.Matches(ctx, c.queries, func(seqs []uint32) pgx.Rows {
		s := c.among(search.Seq, seqs)
		return s.query(ctx, search.Tx, `SELECT `+search.Seq+` FROM `+search.From+s.where())
	})
	if err != nil {
		return shortlist{}, err
	}
	count := postings.Count(matches)
	st, err := p.within(count, order)
	if err != nil {
		return shortlist{}, err
	}
	seqs, st, err := search.Shortlist(ctx, matches, st)
	return shortlist{c.among(search.Seq, seqs), st, count}, err
}

// collected makes PostgreSQL gather the selected documents before it thinks of their order.
func collected(s selection) string { return `(SELECT * FROM documents d` + s.where() + ` OFFSET 0) d` }

// readStretch returns a stretch of the documents that from names with the arguments of s. Only those are read whole.
func readStretch(ctx context.Context, db stage.DB, from string, s selection, st postings.Stretch) ([]Document, error) {
	if st.Length == 0 {
		return nil, nil
	}
	order, limit := ordering(st.Order).clause(), s.limit(st.Length, st.Skip)
	return pgx.AppendRows(make([]Document, 0, st.Length), s.query(ctx, db, `
		SELECT `+documentColumns+` FROM documents d
		WHERE d.seq = ANY (ARRAY (SELECT d.seq FROM `+from+order+limit+`))`+order), scanDocument)
}
