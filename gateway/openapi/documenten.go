package openapi

import (
	"net/http"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/registry"
)

const (
	documents = "/enkelvoudiginformatieobjecten"
	document  = documents + "/{uuid}"
)

// The handlers read requests member by member, and splice expansions into their
// answers. These types stand for those bodies.
type (
	expansion struct {
		Expand map[string]any `json:"_expand,omitempty"`
	}
	expandedDocument struct {
		registry.DocumentJSON
		expansion
	}
	newDocument struct {
		registry.Metadata
		Content *[]byte `json:"inhoud"`
		Size    *int64  `json:"bestandsomvang"`
	}
	documentUpdate struct {
		newDocument
		zgw.LockBody
	}
	search struct {
		IDs            []string `json:"uuid__in"`
		Identification string   `json:"identificatie"`
		Organisation   string   `json:"bronorganisatie"`
		Expand         string   `json:"expand"`
	}
	partForm struct {
		Content string `json:"inhoud"`
		zgw.LockBody
	}
	ofDocument struct {
		Document string `json:"informatieobject"`
	}
	relatedAnswer struct {
		registry.RelatedJSON
		expansion
	}
)

var auditNote = []string{"X-Audit-Toelichting"}

func describeDocumenten(publicURL string) (*openapi3.T, error) {
	b := newBuilder(&openapi3.Info{
		Title: "Documenten API", Version: zgw.Version,
		Description: "The ZGW Documenten API as Sluis serves it, with Open Zaak's additional filters. " +
			"A scope counts for the document types and levels of the grant that has it.",
	}, publicURL+registry.APIPath)
	b.headers = []string{"API-version"}
	b.refusals = []answer{{status: http.StatusForbidden, meaning: "The token is missing, wrong or expired, or lacks the grant."}}

	b.addDocuments()
	b.addContent()
	b.addAuditTrail()
	b.addCollection(registry.UsageRights, "gebruiksrechten", "Gebruiksrechten",
		"The first ones make the document's `indicatieGebruiksrecht` true, and deleting the last makes it null.",
		struct {
			ofDocument
			registry.UsageRight
		}{}, struct {
			relatedAnswer
			registry.UsageRight
		}{})
	b.addCollection(registry.ObjectRelations, "objectinformatieobject", "ObjectInformatieObject",
		"The object's own API is asked: it must have the relation on create, and must have dropped it on delete.",
		struct {
			ofDocument
			registry.ObjectRelation
		}{}, struct {
			relatedAnswer
			registry.ObjectRelation
		}{})
	b.addCollection(registry.Dispatches, "verzending", "Verzending",
		"A verzending has exactly one address: a street, a foreign or a postal one, a fax, an e-mail address, MijnOverheid or a telephone.",
		struct {
			ofDocument
			registry.Dispatch
		}{}, struct {
			relatedAnswer
			registry.Dispatch
		}{})
	return b.T, b.err
}

func needs(scope registry.Scope) string { return "Needs `" + string(scope) + "`. " }

func (b *builder) document() *openapi3.SchemaRef { return b.output("Document", expandedDocument{}) }

func (b *builder) addDocuments() {
	const id = "enkelvoudiginformatieobject_"
	page := ok("A page of current versions.", b.page("DocumentPage", b.document()))
	updated := []answer{ok("The new version.", b.document()), overQuota}
	b.add(withHead(operation{
		id: id + "retrieve", route: "GET " + document, summary: "Read a document", details: needs(registry.ScopeRead),
		query: []string{"versie", "registratieOp", "expand"}, headers: []string{"If-None-Match"},
		answers: []answer{ok("The version that was asked for, or else the current one.", b.document(), "ETag"), notModified},
	}, id+"headers")...)
	b.add(operation{
		id: id + "list", route: "GET " + documents, summary: "List documents",
		details: needs(registry.ScopeRead) + "Documents beyond the caller's grants are left out.",
		query:   registry.DocumentParams, answers: []answer{page},
	}, operation{
		id: id + "_zoek", route: "POST " + documents + "/_zoek", summary: "List documents by UUID", details: needs(registry.ScopeRead),
		query: registry.DocumentParams, body: asJSON(b.changes("Search", search{}, "uuid__in")), answers: []answer{page},
	}, operation{
		id: id + "create", route: "POST " + documents, summary: "Create a document",
		details: needs(registry.ScopeCreate) + "With `inhoud` it is complete at once. With only a `bestandsomvang` above 0 " +
			"it is locked and waits for its `bestandsdelen` or a tus upload, and then for unlock.",
		headers: auditNote, body: asJSON(b.input("NewDocument", newDocument{})),
		answers: []answer{created("The document.", b.output("CreatedDocument", zgw.CreatedDocument{}), "Location"), overQuota},
	}, operation{
		id: id + "update", route: "PUT " + document, summary: "Make a new version",
		details: needs(registry.ScopeUpdate) + "Optional members that are left out are cleared, except for the file, " +
			"`identificatie`, the level and the booleans. A `bestandsomvang` without `inhoud` offers `bestandsdelen`; " +
			"if none is used, unlock keeps the earlier file.",
		headers: auditNote, body: asJSON(b.input("DocumentUpdate", documentUpdate{}, "lock")), answers: updated,
	}, operation{
		id: id + "partial_update", route: "PATCH " + document, summary: "Make a new version with some changes",
		details: needs(registry.ScopeUpdate) + "Another `bestandsomvang`, or one beside a null `inhoud`, announces a new file.",
		headers: auditNote, body: asJSON(b.changes("DocumentChanges", documentUpdate{}, "lock")), answers: updated,
	}, operation{
		id: id + "destroy", route: "DELETE " + document, summary: "Delete a document",
		details: needs(registry.ScopeDelete) + "All versions, files and the audit trail go. It must have no objectinformatieobjecten, " +
			"and no lock unless the caller created it and it never had a file.",
		headers: auditNote, answers: []answer{done},
	})
}

func (b *builder) addContent() {
	const id = "enkelvoudiginformatieobject_"
	b.add(withHead(operation{
		id: id + "download", route: "GET " + document + "/download", summary: "Download a file", details: needs(registry.ScopeRead),
		query: []string{"versie", "registratieOp"}, headers: fileHeaders, answers: fileAnswers,
	}, id+"download_headers")...)
	b.add(operation{
		id: id + "lock", route: "POST " + document + "/lock", summary: "Lock a document",
		details: needs(registry.ScopeLock) + "Changes need the lock's ID.",
		answers: []answer{ok("The lock.", b.output("Lock", zgw.LockBody{}))},
	}, operation{
		id: id + "unlock", route: "POST " + document + "/unlock", summary: "Unlock a document",
		details: needs(registry.ScopeLock) + "This makes uploaded `bestandsdelen` the document's file. Leaving `lock` out needs `" +
			string(registry.ScopeForceUnlock) + "`, and gives up an unfinished upload.",
		headers: auditNote, body: asJSON(b.input("Unlock", zgw.LockBody{})), bodyless: true, answers: []answer{done},
	}, operation{
		id: "bestandsdeel_update", route: "PUT /bestandsdelen/{uuid}", summary: "Upload a part",
		details: needs(registry.ScopeUpdate) + "Parts may come in any order and at the same time. Sending one again replaces it.",
		body:    content("multipart/form-data", b.input("PartForm", partForm{}, "lock")),
		answers: []answer{ok("The part.", b.output("Part", registry.PartJSON{})), gone},
	})
}

func (b *builder) addAuditTrail() {
	entry := b.output("AuditEntry", registry.AuditEntryJSON{})
	b.add(operation{
		id: "audittrail_list", route: "GET " + document + "/audittrail", summary: "List a document's changes",
		details: needs(registry.ScopeAudit), answers: []answer{ok("All entries, oldest first.", arrayOf(entry))},
	}, operation{
		id: "audittrail_retrieve", route: "GET " + document + "/audittrail/{entry}", summary: "Read one change",
		details: needs(registry.ScopeAudit), answers: []answer{ok("The entry.", entry)},
	})
}

// addCollection describes one of the resources that hang on a document.
func (b *builder) addCollection(c *registry.Collection, id, name, rule string, request, response any) {
	all, one := "/"+c.Name, "/"+c.Name+"/{uuid}"
	resource, body := b.output(name, response), asJSON(b.input("New"+name, request))
	list := ok("All that match.", arrayOf(resource))
	if c == registry.Dispatches {
		list = ok("A page of those that match.", b.page(name+"Page", resource))
	}
	b.add(withHead(operation{
		id: id + "_retrieve", route: "GET " + one, summary: "Read " + id, details: needs(registry.ScopeRead),
		query: []string{"expand"}, headers: []string{"If-None-Match"}, answers: []answer{ok("The resource.", resource, "ETag"), notModified},
	}, id+"_headers")...)
	b.add(operation{
		id: id + "_list", route: "GET " + all, summary: "List " + c.Name, details: needs(registry.ScopeRead),
		query: c.Params(), answers: []answer{list},
	}, operation{
		id: id + "_create", route: "POST " + all, summary: "Create " + id, details: needs(registry.ScopeCreate) + rule,
		headers: auditNote, body: body, answers: []answer{created("The resource.", resource, "Location")},
	}, operation{
		id: id + "_destroy", route: "DELETE " + one, summary: "Delete " + id, details: needs(registry.ScopeDelete),
		headers: auditNote, answers: []answer{done},
	})
	if !c.Editable {
		return
	}
	changed := []answer{ok("The resource as it is now.", resource)}
	b.add(operation{
		id: id + "_update", route: "PUT " + one, summary: "Replace " + id, details: needs(registry.ScopeUpdate),
		headers: auditNote, body: body, answers: changed,
	}, operation{
		id: id + "_partial_update", route: "PATCH " + one, summary: "Change " + id, details: needs(registry.ScopeUpdate),
		headers: auditNote, body: asJSON(b.changes(name+"Changes", request)), answers: changed,
	})
}
