package registry

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// The actions that audit entries and notifications name.
const (
	actionCreate  = "create"
	actionUpdate  = "update"
	actionPatch   = "partial_update"
	actionDestroy = "destroy"
)

const resourceDocument = "enkelvoudiginformatieobject"

var statusOfAction = map[string]int{
	actionCreate: http.StatusCreated, actionUpdate: http.StatusOK,
	actionPatch: http.StatusOK, actionDestroy: http.StatusNoContent,
}

// auditEntry is a change to a document or to a resource that belongs to it.
type auditEntry struct {
	document      uuid.UUID
	action        string
	resource      string
	url           string
	label         string
	before, after []byte // JSON; nil where the resource does not exist
}

// queue adds the entry to the document's trail, in the caller's name.
func (e auditEntry) queue(batch *pgx.Batch, caller Caller) {
	batch.Queue(`
		INSERT INTO audit_entries (document_id, client_id, application, user_id, user_name, note,
			action, status, resource, resource_url, label, before, after)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, nullif($12, '')::json, nullif($13, '')::json)`,
		e.document, clip(caller.ClientID, 100), clip(cmp.Or(caller.Application, caller.ClientID), 200),
		clip(caller.UserID, 255), clip(caller.UserName, 255), clip(caller.AuditNote, unlimited),
		e.action, statusOfAction[e.action], e.resource, e.url, clip(e.label, 200), string(e.before), string(e.after))
}

// snapshot returns the document as the audit trail keeps it: without its lock ID.
func (r *Registry) snapshot(d *record) []byte {
	return r.AppendDocument(make([]byte, 0, 2*len(d.fields)), &d.Document, Caller{})
}

// auditDocument queues the entry for a change that led from the snapshot before to d.
func (r *Registry) auditDocument(batch *pgx.Batch, caller Caller, action string, before []byte, d *record) {
	auditEntry{
		document: d.ID, action: action, resource: resourceDocument, url: r.DocumentURL(d.ID), label: d.label(),
		before: before, after: r.snapshot(d),
	}.queue(batch, caller)
}

// hold keeps a change's notification for the unlock if the change belongs to an
// upload, or if it must not overtake one that does. It reports whether it did.
func (d *record) hold(action string) bool {
	if !d.outstanding && len(d.heldActions) == 0 {
		return false
	}
	d.heldActions = append(d.heldActions, action)
	return true
}

// relatedEvent stands in for an action where the change is not to the document but to a resource that belongs to it.
func relatedEvent(action, resource, url string) string { return action + " " + resource + " " + url }

// notifyDocument announces an action on d, or a relatedEvent.
func (r *Registry) notifyDocument(ctx context.Context, tx pgx.Tx, d *record, event string) error {
	n := Notice{
		Document: d.ID, Action: event, Resource: resourceDocument, ResourceURL: r.DocumentURL(d.ID),
		Organisation: d.meta.Organisation, Type: d.Type, Level: d.Level,
	}
	if words := strings.Fields(event); len(words) == 3 {
		n.Action, n.Resource, n.ResourceURL = words[0], words[1], words[2]
	}
	return r.notify(ctx, tx, n)
}
