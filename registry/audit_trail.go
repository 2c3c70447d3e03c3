package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// AuditEntryJSON is an entry of an audit trail on the wire.
type AuditEntryJSON struct {
	ID          uuid.UUID   `json:"uuid"`
	Source      string      `json:"bron"`
	ClientID    string      `json:"applicatieId"`
	Application string      `json:"applicatieWeergave"`
	UserID      string      `json:"gebruikersId"`
	UserName    string      `json:"gebruikersWeergave"`
	Action      string      `json:"actie"`
	ActionLabel string      `json:"actieWeergave"`
	Status      int         `json:"resultaat"`
	Document    string      `json:"hoofdObject"`
	Resource    string      `json:"resource"`
	ResourceURL string      `json:"resourceUrl"`
	Label       string      `json:"resourceWeergave"`
	Note        string      `json:"toelichting"`
	CreatedAt   time.Time   `json:"aanmaakdatum"`
	Changes     ChangesJSON `json:"wijzigingen"`
}

// ChangesJSON holds a resource before and after a change: null where it did not exist, or is beyond the caller's grants.
type ChangesJSON struct {
	Before json.RawMessage `json:"oud"`
	After  json.RawMessage `json:"nieuw"`
}

var actionLabels = map[string]string{
	actionCreate: "Object aangemaakt", actionUpdate: "Object bijgewerkt",
	actionPatch: "Object deels bijgewerkt", actionDestroy: "Object verwijderd",
}

// AuditTrail returns the entries of a document's trail, oldest first.
func (r *Registry) AuditTrail(ctx context.Context, caller Caller, document uuid.UUID) ([]AuditEntryJSON, error) {
	return r.auditEntries(ctx, caller, document, nil)
}

// AuditEntry returns one entry of a document's trail.
func (r *Registry) AuditEntry(ctx context.Context, caller Caller, document, id uuid.UUID) (AuditEntryJSON, error) {
	entries, err := r.auditEntries(ctx, caller, document, &id)
	if err != nil {
		return AuditEntryJSON{}, err
	}
	if len(entries) == 0 {
		return AuditEntryJSON{}, NotFound("The audit trail has no such entry.")
	}
	return entries[0], nil
}

func (r *Registry) auditEntries(ctx context.Context, caller Caller, document uuid.UUID, only *uuid.UUID) ([]AuditEntryJSON, error) {
	if err := needScope(caller, ScopeAudit); err != nil {
		return nil, err
	}
	d, _, err := r.findVersion(ctx, document, VersionQuery{})
	if err != nil {
		return nil, err
	}
	if err := d.authorise(caller.auditing(d.Type), ScopeAudit); err != nil {
		return nil, err
	}
	rows, _ := r.pool.Query(ctx, `
		SELECT id, client_id, application, user_id, user_name, action, status, resource, resource_url, label, note,
			created_at, before, after
		FROM audit_entries WHERE document_id = $1 AND id = coalesce($2, id) ORDER BY seq`, document, only)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (AuditEntryJSON, error) {
		e := AuditEntryJSON{Source: "drc", Document: r.DocumentURL(document)}
		err := row.Scan(&e.ID, &e.ClientID, &e.Application, &e.UserID, &e.UserName, &e.Action, &e.Status, &e.Resource,
			&e.ResourceURL, &e.Label, &e.Note, &e.CreatedAt, (*[]byte)(&e.Changes.Before), (*[]byte)(&e.Changes.After))
		e.ActionLabel, e.CreatedAt = actionLabels[e.Action], e.CreatedAt.UTC()
		if e.Resource == resourceDocument {
			e.Changes = ChangesJSON{visibleSnapshot(caller, e.Changes.Before), visibleSnapshot(caller, e.Changes.After)}
		}
		return e, err
	})
}

// auditing returns the caller as a reader of one type's audit trails. A grant for those
// need not name a type or a level, and then holds for any.
func (c Caller) auditing(documentType string) Caller {
	c.Grants = slices.Clone(c.Grants)
	for i, grant := range c.Grants {
		c.Grants[i].Type = cmp.Or(grant.Type, documentType)
		c.Grants[i].MaxLevel = cmp.Or(grant.MaxLevel, Levels[len(Levels)-1])
	}
	return c
}

// visibleSnapshot keeps the trail from showing a version that was more secret than the document is now.
func visibleSnapshot(caller Caller, snapshot json.RawMessage) json.RawMessage {
	if caller.All && !caller.OnlyPublishable {
		return snapshot
	}
	var m Metadata
	if json.Unmarshal(snapshot, &m) != nil || !caller.Sees(m.Publishable) || !caller.auditing(m.Type).May(ScopeAudit, m.Type, m.Level) {
		return nil
	}
	return snapshot
}
