package registry

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// Delete removes a document with all its versions and its audit trail. The sweep deletes the bytes.
func (r *Registry) Delete(ctx context.Context, caller Caller, id uuid.UUID) error {
	return r.change(ctx, caller, id, []Scope{ScopeDelete}, func(tx pgx.Tx, d *record) error {
		var (
			related bool
			keys    []string
		)
		if err := tx.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM object_relations WHERE document_id = $1),
				ARRAY (SELECT key FROM contents WHERE document_id = $1)`, id).Scan(&related, &keys); err != nil {
			return err
		}
		if related {
			return Invalid(NonField, "pending-relations",
				"The document is still linked to a zaak, besluit or verzoek. Remove those links first.")
		}
		// Deleting is how the creator gives up a first upload.
		if d.Locked() && (len(keys) > 0 || d.creator != caller.Uploader()) {
			return Invalid(NonField, "destroy-locked", "A locked document cannot be deleted. Unlock it first.")
		}

		if err := d.discardUploads(ctx, tx, stage.Deleted); err != nil {
			return err
		}
		if err := stage.Release(ctx, tx, keys...); err != nil {
			return err
		}
		// Subscribers who never heard of the document need not hear of its end.
		if !slices.Contains(d.heldActions, actionCreate) {
			if err := r.notifyDocument(ctx, tx, d, actionDestroy); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `DELETE FROM documents WHERE id = $1`, id)
		return err
	})
}
