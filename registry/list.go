package registry

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/google/uuid"
)

const documentsName = "enkelvoudiginformatieobjecten"

const (
	amongIDs        = `d.id = ANY ($::uuid[])`
	relatedToObject = `d.id IN (SELECT document_id FROM object_relations WHERE object = $)`
	relatedToType   = `d.id IN (SELECT document_id FROM object_relations WHERE object_type = $)`
)

var documentFilters = []filter{
	{name: "identificatie", read: asText, condition: `d.identification = $`},
	{name: "bronorganisatie", read: asText, condition: `d.organisation = $`, queries: equalTo("organisation"), tallied: true},
	{name: "trefwoorden", read: asList, condition: `d.keywords ?& $`, queries: allOf("keyword")},
	{name: "objectinformatieobjecten_object", read: asURL, condition: relatedToObject},
	{name: "objectinformatieobjecten_objectType", read: asChoice(ObjectTypes...), condition: relatedToType, queries: equalTo("object type")},

	// Open Zaak's additions, on which clients have come to rely.
	{name: "objectinformatieobjecten__object", read: asURL, condition: relatedToObject},
	{name: "objectinformatieobjecten__objectType", read: asChoice(ObjectTypes...), condition: relatedToType, queries: equalTo("object type")},
	{name: "trefwoorden__overlap", read: asList, condition: `d.keywords ?| $`, queries: oneOf("keyword")},
	{name: "titel", read: asText, condition: `strpos(lower(d.title), lower($)) > 0`, queries: containing("title")},
	{name: "auteur", read: asText, condition: `strpos(lower(d.author), lower($)) > 0`, queries: containing("author")},
	{name: "beschrijving", read: asText, condition: `strpos(lower(d.description), lower($)) > 0`, queries: containing("description")},
	{name: "creatiedatum__gte", read: asDate, condition: `d.created_on >= $`, queries: fromDate},
	{name: "creatiedatum__lte", read: asDate, condition: `d.created_on <= $`, queries: untilDate},
	{name: "informatieobjecttype", read: asURL, condition: `d.type = $`, queries: equalTo("type"), tallied: true},
	{name: "vertrouwelijkheidaanduiding", read: asLevels, condition: `d.level = ANY ($)`, queries: oneOf("level"), tallied: true},
	{name: "locked", read: asFlag, condition: `(d.lock <> '') = $`, queries: equalTo("locked"), tallied: true},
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
	found, err := r.findPage(ctx, c, order, p)
	if err != nil {
		return nil, err
	}
	appendDocument, size, err := r.documentWriter(ctx, caller, expand, found.documents)
	if err != nil {
		return nil, err
	}
	buf := slices.Grow(p.open(found.count, r.apiRoot+path, query), size)
	return append(appendArray(buf, found.documents, appendDocument), '}'), nil
}
