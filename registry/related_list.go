package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/postings"
)

// maxUnpaged bounds the lists for which the standard has no paging.
const maxUnpaged = 10_000

var (
	ofDocument = filter{name: documentField, read: asDocument, condition: `x.document_id = $`}

	errTooMany = Invalid(NonField, "too-many-results",
		fmt.Sprintf("This list has no pages, and over %d results. Narrow it with a filter, such as informatieobject.", maxUnpaged))
)

func (c *Collection) paged() bool { return c.index != nil }

// Params returns the query parameters of the collection's list.
func (c *Collection) Params() []string {
	if c.paged() {
		return paramNames(c.filters, "expand", "page", "pageSize")
	}
	return paramNames(c.filters, "expand")
}

// GetRelated returns the JSON of one resource, with what the query's expand asks for.
func (r *Registry) GetRelated(ctx context.Context, caller Caller, c *Collection, id uuid.UUID, query url.Values) ([]byte, error) {
	x, d, err := findRelated(ctx, r.pool, caller, ScopeRead, c, id)
	if err != nil {
		return nil, err
	}
	f := queryForm(query)
	expand := readExpansion(f, relatedRoot)
	if err := f.err(); err != nil {
		return nil, err
	}
	write, err := r.relatedWriter(ctx, caller, expand, []related{*x}, []Document{*d})
	if err != nil {
		return nil, err
	}
	return write(nil, x), nil
}

// ListRelated returns the resources that the query asks for and the caller may read:
// a PageJSON, newest first, if the collection has pages, else an array, oldest first.
func (r *Registry) ListRelated(ctx context.Context, caller Caller, c *Collection, query url.Values) ([]byte, error) {
	if err := needScope(caller, ScopeRead); err != nil {
		return nil, err
	}
	f := queryForm(query)
	wanted, expand, p := r.readFilters(f, c.filters, caller), readExpansion(f, relatedRoot), readPage(f)
	if err := f.err(); err != nil {
		return nil, err
	}
	order := ordering{{Expression: "x.seq", Descending: c.paged()}}
	if !c.paged() {
		return r.appendSelected(ctx, nil, caller, c, wanted.selection, postings.Stretch{Order: order, Length: maxUnpaged + 1}, expand)
	}

	short, err := r.findRelatedPage(ctx, c, wanted, order, p)
	if err != nil {
		return nil, err
	}
	buf, err := r.appendSelected(ctx, p.open(short.count, r.apiRoot+"/"+c.Name, query), caller, c, short.selection, short.stretch, expand)
	return append(buf, '}'), err
}

func (r *Registry) findRelatedPage(ctx context.Context, c *Collection, wanted criteria, order ordering, p page) (short shortlist, err error) {
	if !wanted.selective {
		err = c.index.Search(ctx, r.pool, func(search postings.Search) (err error) {
			short, err = wanted.shortlist(ctx, search, order, p)
			return err
		})
		if !errors.Is(err, postings.ErrBehind) {
			return short, err
		}
	}
	return r.countAll(ctx, withDocument(c.table), wanted.selection, order, p)
}

// withDocument joins on the left, which lets PostgreSQL drop the join for a caller that may read everything.
func withDocument(table string) string {
	return table + ` x LEFT JOIN documents d ON d.id = x.document_id`
}

func (r *Registry) appendSelected(ctx context.Context, buf []byte, caller Caller, c *Collection, s selection, st postings.Stretch, expand expansion) ([]byte, error) {
	order, limit := ordering(st.Order).clause(), s.limit(st.Length, st.Skip)
	rows := s.query(ctx, r.pool, `
		SELECT `+relatedColumns+` FROM `+c.table+` x
		WHERE x.seq = ANY (ARRAY (SELECT x.seq FROM `+withDocument(c.table)+s.where()+order+limit+`))`+order)
	resources, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (related, error) {
		x := related{collection: c}
		err := row.Scan(x.targets()...)
		return x, err
	})
	if err != nil {
		return nil, err
	}
	if len(resources) > maxUnpaged {
		return nil, errTooMany
	}

	var documents []Document
	if len(expand) > 0 {
		ids := make([]string, len(resources))
		for i, x := range resources {
			ids[i] = x.document.String()
		}
		parents := readableBy(caller).and(amongIDs, ids)
		rows := parents.query(ctx, r.pool, `SELECT `+documentColumns+` FROM documents d`+parents.where())
		if documents, err = pgx.CollectRows(rows, scanDocument); err != nil {
			return nil, err
		}
	}
	write, err := r.relatedWriter(ctx, caller, expand, resources, documents)
	if err != nil {
		return nil, err
	}
	return appendArray(buf, resources, write), nil
}

// relatedWriter returns a function that appends one of the resources, with its document if expand asks for that.
func (r *Registry) relatedWriter(ctx context.Context, caller Caller, expand expansion, resources []related, documents []Document) (
	func([]byte, *related) []byte, error,
) {
	deeper, asked := expand[documentField]
	if !asked {
		return r.appendRelated, nil
	}
	writeDocument, _, err := r.documentWriter(ctx, caller, deeper, documents)
	if err != nil {
		return nil, err
	}
	parents := make(map[uuid.UUID][]byte, len(documents))
	for i := range documents {
		parents[documents[i].ID] = writeDocument(nil, &documents[i])
	}
	size := 0
	for _, x := range resources {
		size += len(parents[x.document])
	}
	if size > maxExpandBytes {
		return nil, errExpandTooLarge
	}
	return func(buf []byte, x *related) []byte {
		return appendExpanded(r.appendRelated(buf, x), documentField, parents[x.document])
	}, nil
}
