package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/postings"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// Collection is a kind of resource that belongs to a document. The caller's grants on the
// document's current version decide who may do what with it; it needs no lock.
type Collection struct {
	Name     string // in URLs
	Editable bool

	resource  string // in audit entries and notifications
	announced bool
	// index finds the collection's pages. Only a collection with pages has one.
	index   *postings.Index
	filters []filter

	table   string
	columns []string // hold details.values, for the filters
	blank   func() details

	// confirm, if set, may refuse a create or a delete after asking another API.
	confirm func(r *Registry, ctx context.Context, x *related, details details, action string) error
	// settle, if set, brings the document in line after a change.
	settle func(ctx context.Context, tx pgx.Tx, d *record) error
}

// Collections lists every Collection.
var Collections = []*Collection{UsageRights, ObjectRelations, Dispatches}

// details is what a client says about a related resource, besides which document it belongs to.
type details interface {
	// read lays the form's members over the details.
	read(f *form)
	// check applies the rules about the details as a whole.
	check() error
	values() []any
	// label names the resource in the audit trail, after its document.
	label() string
}

// RelatedJSON holds the members that every related resource has besides its own.
type RelatedJSON struct {
	URL      string `json:"url"`
	Document string `json:"informatieobject"`
}

// related is a stored member of a collection.
type related struct {
	collection   *Collection
	id, document uuid.UUID
	fields       []byte // its details, encoded
}

const relatedColumns = `x.id, x.document_id, x.fields`

func (x *related) targets() []any {
	return []any{(*[16]byte)(&x.id), (*[16]byte)(&x.document), &x.fields}
}

func (x *related) details() (details, error) {
	stored := x.collection.blank()
	return stored, json.Unmarshal(x.fields, stored)
}

func (r *Registry) relatedURL(x *related) string { return r.resourceURL(x.collection.Name, x.id) }

func (r *Registry) appendRelated(buf []byte, x *related) []byte {
	buf = append(append(buf, `{"url":"`...), r.relatedURL(x)...)
	buf = append(append(buf, `","informatieobject":"`...), r.DocumentURL(x.document)...)
	return append(append(buf, `",`...), x.fields[1:]...)
}

var errNoRelated = NotFound("There is no such resource.")

// findRelated returns a resource and its document, if the caller has the scope on that.
func findRelated(ctx context.Context, db stage.DB, caller Caller, scope Scope, c *Collection, id uuid.UUID) (*related, *Document, error) {
	if err := needScope(caller, scope); err != nil {
		return nil, nil, err
	}
	x, d := &related{collection: c}, new(Document)
	err := db.QueryRow(ctx, `
		SELECT `+relatedColumns+`, `+documentColumns+`
		FROM `+c.table+` x JOIN documents d ON d.id = x.document_id WHERE x.id = $1`, id).
		Scan(append(x.targets(), d.targets()...)...)
	if err == nil {
		err = d.authorise(caller, scope)
	}
	if errors.Is(orNoDocument(err), errNoDocument) {
		err = errNoRelated
	}
	return x, d, err
}

const documentField = "informatieobject"

var errUnknownDocument = Invalid(documentField, "object-does-not-exist", "There is no document at this URL.")

// readOwner reads which document a resource is to belong to.
func (r *Registry) readOwner(f *form) (uuid.UUID, bool) {
	var address string
	if !f.url(documentField, &address, required, maxFilterText) {
		return uuid.Nil, false
	}
	id, ok := r.ParseDocumentURL(address)
	if path, ours := r.apiPath(address); !ok && ours && !strings.HasPrefix(path, "/"+documentsName+"/") {
		return uuid.Nil, f.fail(documentField, "incorrect_match", "This is the URL of something other than a document.")
	}
	return id, true
}

// CreateRelated adds a resource to a document, and returns its URL and its JSON.
func (r *Registry) CreateRelated(ctx context.Context, caller Caller, c *Collection, input Input) (string, []byte, error) {
	x, given := &related{collection: c, id: uuid.New()}, c.blank()
	if err := r.validateRelated(ctx, caller, x, given, input); err != nil {
		return "", nil, err
	}
	x.fields = encode(given)
	err := r.change(ctx, caller, x.document, []Scope{ScopeCreate}, func(tx pgx.Tx, d *record) error {
		inserted, err := tx.Exec(ctx, `
			INSERT INTO `+c.table+` (id, document_id, `+c.stored()+`) VALUES ($1, $2, `+c.placeholders(3)+`)
			ON CONFLICT DO NOTHING`, append([]any{x.id, x.document, string(x.fields)}, given.values()...)...)
		if err != nil {
			return err
		}
		if inserted.RowsAffected() == 0 {
			return errRelationExists
		}
		return r.recordChange(ctx, tx, caller, d, actionCreate, given, nil, x)
	})
	if errors.Is(err, errNoDocument) {
		err = errUnknownDocument
	}
	return r.relatedURL(x), r.appendRelated(nil, x), err
}

// validateRelated reads a new resource into x and given. It may call other APIs, so it comes before the transaction.
func (r *Registry) validateRelated(ctx context.Context, caller Caller, x *related, given details, input Input) error {
	if err := needScope(caller, ScopeCreate); err != nil {
		return err
	}
	f := newForm(input, false)
	if id, ok := r.readOwner(f); ok {
		d, err := readDocument(ctx, r.pool, id)
		if err == nil {
			err = d.authorise(caller, ScopeCreate)
		}
		if errors.Is(err, errNoDocument) {
			*f.faults = append(*f.faults, errUnknownDocument.Params...)
		} else if err != nil {
			return err
		}
		x.document = id
	}
	given.read(f)
	if err := f.err(); err != nil {
		return err
	}
	if err := given.check(); err != nil || x.collection.confirm == nil {
		return err
	}
	return x.collection.confirm(r, ctx, x, given, actionCreate)
}

// UpdateRelated changes a resource of an editable collection, as a PATCH if partial, else as a PUT. It returns its JSON.
func (r *Registry) UpdateRelated(ctx context.Context, caller Caller, c *Collection, id uuid.UUID, input Input, partial bool) ([]byte, error) {
	seen, _, err := findRelated(ctx, r.pool, caller, ScopeUpdate, c, id)
	if err != nil {
		return nil, err
	}
	after := *seen
	err = r.changeRelated(ctx, caller, ScopeUpdate, seen, func(tx pgx.Tx, d *record, before *related, given details) error {
		action := actionPatch
		if !partial {
			action, given = actionUpdate, c.blank()
		}
		f := newForm(input, partial)
		if document, ok := r.readOwner(f); ok && document != d.ID {
			f.fail(documentField, "wijzigen-niet-toegelaten", "This resource cannot move to another document.")
		}
		given.read(f)
		if err := cmp.Or(f.err(), given.check()); err != nil {
			return err
		}
		after.fields = encode(given)
		if _, err := tx.Exec(ctx, `UPDATE `+c.table+` SET (`+c.stored()+`) = (`+c.placeholders(2)+`) WHERE id = $1`,
			append([]any{id, string(after.fields)}, given.values()...)...); err != nil {
			return err
		}
		return r.recordChange(ctx, tx, caller, d, action, given, before, &after)
	})
	return r.appendRelated(nil, &after), err
}

// DeleteRelated removes a resource from its document.
func (r *Registry) DeleteRelated(ctx context.Context, caller Caller, c *Collection, id uuid.UUID) error {
	seen, _, err := findRelated(ctx, r.pool, caller, ScopeDelete, c, id)
	if err != nil {
		return err
	}
	if c.confirm != nil {
		stored, err := seen.details()
		if err == nil {
			err = c.confirm(r, ctx, seen, stored, actionDestroy)
		}
		if err != nil {
			return err
		}
	}
	return r.changeRelated(ctx, caller, ScopeDelete, seen, func(tx pgx.Tx, d *record, before *related, stored details) error {
		if _, err := tx.Exec(ctx, `DELETE FROM `+c.table+` WHERE id = $1`, id); err != nil {
			return err
		}
		return r.recordChange(ctx, tx, caller, d, actionDestroy, stored, before, nil)
	})
}

// changeRelated runs fn on a resource as it is once its document is held.
func (r *Registry) changeRelated(ctx context.Context, caller Caller, scope Scope, seen *related,
	fn func(pgx.Tx, *record, *related, details) error,
) error {
	return r.change(ctx, caller, seen.document, []Scope{scope}, func(tx pgx.Tx, d *record) error {
		x, _, err := findRelated(ctx, tx, caller, scope, seen.collection, seen.id)
		if err != nil {
			return err
		}
		stored, err := x.details()
		if err != nil {
			return err
		}
		return fn(tx, d, x, stored)
	})
}

// recordChange settles, audits and announces a change. before or after is nil where the resource does not exist.
func (r *Registry) recordChange(ctx context.Context, tx pgx.Tx, caller Caller, d *record, action string, about details, before, after *related) error {
	x := cmp.Or(after, before)
	c := x.collection
	if c.settle != nil {
		if err := c.settle(ctx, tx, d); err != nil {
			return err
		}
	}
	entry := auditEntry{
		document: d.ID, action: action, resource: c.resource, url: r.relatedURL(x),
		label: "(" + d.label() + ") - " + about.label(),
	}
	if before != nil {
		entry.before = r.appendRelated(nil, before)
	}
	if after != nil {
		entry.after = r.appendRelated(nil, after)
	}
	var batch pgx.Batch
	entry.queue(&batch, caller)

	if event := relatedEvent(action, entry.resource, entry.url); c.announced && !d.hold(event) {
		if err := r.notifyDocument(ctx, tx, d, event); err != nil {
			return err
		}
	}
	return d.save(ctx, tx, &batch)
}

func (c *Collection) stored() string { return "fields, " + strings.Join(c.columns, ", ") }

// placeholders returns one for each stored column, numbered from first.
func (c *Collection) placeholders(first int) string {
	numbers := make([]string, len(c.columns)+1)
	for i := range numbers {
		numbers[i] = "$" + strconv.Itoa(first+i)
	}
	return strings.Join(numbers, ", ")
}
