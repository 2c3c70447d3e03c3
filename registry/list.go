package registry

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

const documentsName = "enkelvoudiginformatieobjecten"

const (
	amongIDs        = `d.id = ANY ($::uuid[])`
	relatedToObject = `d.id IN (SELECT document_id FROM object_relations WHERE object = $)`
	relatedToType   = `d.id IN (SELECT document_id FROM object_relations WHERE object_type = $)`
)

var documentFilters = []filter{
	{name: "identificatie", read: asText, condition: `d.identification = $`},
	{name: "bronorganisatie", read: asText, condition: `d.organisation = $`, tallied: true},
	{name: "trefwoorden", read: asList, condition: `d.keywords ?& $`, facet: keywordFacet},
	{name: "objectinformatieobjecten_object", read: asURL, condition: relatedToObject},
	{name: "objectinformatieobjecten_objectType", read: asChoice(ObjectTypes...), condition: relatedToType, facet: objectFacet},

	// Open Zaak's additions, on which clients have come to rely.
	{name: "objectinformatieobjecten__object", read: asURL, condition: relatedToObject},
	{name: "objectinformatieobjecten__objectType", read: asChoice(ObjectTypes...), condition: relatedToType, facet: objectFacet},
	{name: "trefwoorden__overlap", read: asList, condition: `d.keywords ?| $`, facet: keywordFacet},
	{name: "titel", read: asSubstring, condition: `d.title ILIKE $`},
	{name: "auteur", read: asSubstring, condition: `d.author ILIKE $`},
	{name: "beschrijving", read: asSubstring, condition: `d.description ILIKE $`},
	{name: "creatiedatum__gte", read: asDate, condition: `d.created_on >= $`},
	{name: "creatiedatum__lte", read: asDate, condition: `d.created_on <= $`},
	{name: "informatieobjecttype", read: asURL, condition: `d.type = $`, tallied: true},
	{name: "vertrouwelijkheidaanduiding", read: asLevels, condition: `d.level = ANY ($)`, tallied: true},
	{name: "locked", read: asFlag, condition: `(d.lock <> '') = $`, tallied: true},
}

// DocumentParams are the query parameters of the list of documents.
var DocumentParams = paramNames(documentFilters, "ordering", "expand", "page", "pageSize")

// ListDocuments returns a PageJSON of the current versions that the query asks for and the caller may read.
func (r *Registry) ListDocuments(ctx context.Context, caller Caller, query url.Values) ([]byte, error) {
	if err := needScope(caller, ScopeRead); err != nil {
		return nil, err
	}
	f := queryForm(query)
	return r.documentPage(ctx, caller, f, r.readFilters(f, documentFilters, caller), "/"+documentsName, query)
}

// SearchDocuments is ListDocuments among the documents that the body names. The body may hold parameters too.
func (r *Registry) SearchDocuments(ctx context.Context, caller Caller, query url.Values, body Input) ([]byte, error) {
	if err := needScope(caller, ScopeRead); err != nil {
		return nil, err
	}
	if len(body) == 0 {
		return nil, Invalid(NonField, "empty_search_body", "Name the documents to search among in uuid__in.")
	}
	f := queryForm(query)
	body = maps.Clone(body)
	delete(body, "page") // or the links to other pages would lead nowhere
	maps.Copy(f.input, body)

	ids := readIDs(f, "uuid__in")
	c := r.readFilters(f, documentFilters, caller)
	c.narrow(filter{condition: amongIDs}, ids)
	return r.documentPage(ctx, caller, f, c, "/"+documentsName+"/_zoek", query)
}

func readIDs(f *form, name string) []string {
	ids := []string{}
	if _, ok := f.value(name, required); !ok {
		return nil
	}
	for _, text := range f.list(name) {
		id, err := uuid.Parse(text)
		if err != nil {
			f.fail(name, "invalid", "This field must be an array of UUIDs.")
			return nil
		}
		ids = append(ids, id.String())
	}
	return ids
}

func (r *Registry) documentPage(ctx context.Context, caller Caller, f *form, c criteria, path string, query url.Values) ([]byte, error) {
	order, expand, p := readOrdering(f), readExpansion(f, documentField), readPage(f)
	if err := f.err(); err != nil {
		return nil, err
	}
	count, documents, err := r.findPage(ctx, c, order, p)
	if err != nil {
		return nil, err
	}
	appendDocument, size, err := r.documentWriter(ctx, caller, expand, documents)
	if err != nil {
		return nil, err
	}
	buf := slices.Grow(p.open(count, r.apiRoot+path, query), size)
	return append(appendArray(buf, documents, appendDocument), '}'), nil
}

// fewMatches is a number of documents that is quicker to collect and sort than to hunt for along an ordered index.
const fewMatches = 2000

// findPage counts the selected documents and returns one page of them, in three statements at most.
func (r *Registry) findPage(ctx context.Context, c criteria, order ordering, p page) (int64, []Document, error) {
	var (
		w   window
		err error
	)
	byBlock := c.tallies != nil && order.byCreation()
	switch {
	case byBlock:
		w, err = r.seekInTallies(ctx, c, p.offset())
	case c.tallies != nil:
		w = window{selection: c.selection, skip: p.offset()}
		w.count, err = r.countTallies(ctx, c)
	default:
		w, err = r.countDocuments(ctx, c.selection, p.offset())
	}
	if err != nil {
		return 0, nil, err
	}
	length, err := p.length(w.count)
	if err != nil || length == 0 {
		return 0, nil, err
	}

	source, walk := `documents d`+w.where(), order
	if atPage := byBlock && c.facet == ""; !atPage && w.count <= fewMatches {
		source = `(SELECT * FROM ` + source + ` OFFSET 0) d`
	}
	if after := w.count - w.skip - length; !byBlock && after < w.skip {
		walk, w.skip = order.reversed(), after
	}
	limit := w.limit(length, w.skip)
	// Only the documents on the page are read whole; those before it are skipped in an index.
	documents, err := pgx.AppendRows(make([]Document, 0, length), r.selectRows(ctx, `
		SELECT `+documentColumns+` FROM documents d
		WHERE d.seq = ANY (ARRAY (SELECT d.seq FROM `+source+walk.clause()+limit+`))`+
		order.clause(), w.selection), scanDocument)
	return w.count, documents, err
}

// window says where a page begins: after skip of the selected documents, out of a list of count.
type window struct {
	selection
	count, skip int64
}

// countDocuments also narrows the selection to the stretch in which its documents lie, so that a
// walk in order of creation does not start years too early.
func (r *Registry) countDocuments(ctx context.Context, s selection, offset int64) (window, error) {
	var count, first, last int64
	_, err := pgx.ForEachRow(
		r.selectRows(ctx, `SELECT count(*), coalesce(min(d.seq), 0), coalesce(max(d.seq), 0) FROM documents d`+s.where(), s),
		[]any{&count, &first, &last}, func() error { return nil })
	if count > fewMatches {
		s = s.and(`d.seq BETWEEN $ AND $`, first, last)
	}
	return window{selection: s, count: count, skip: offset}, err
}
