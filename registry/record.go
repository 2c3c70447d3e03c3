package registry

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// record is a document's current version with all that a change needs to know.
type record struct {
	Document
	meta Metadata // set it with setMetadata

	creator     string
	partsStage  *uuid.UUID // of the bestandsdelen, while content is outstanding
	expiresAt   *time.Time // of the lock, once content has been announced under it
	heldActions []string
	joinedTag   string

	hasUsageRights bool
	partsLost      bool // the bestandsdelen take no more bytes, and never will
}

const selectRecord = `
	SELECT ` + documentColumns + `, d.creator, d.parts, d.expires_at, d.held_actions, d.joined_tag,
		EXISTS (SELECT FROM usage_rights WHERE document_id = d.id),
		EXISTS (SELECT FROM stages WHERE stages.id = d.parts AND state = 'discarded')
	FROM documents d WHERE d.id = $1`

func (d *record) scan(row pgx.Row) error {
	err := row.Scan(append(d.targets(),
		&d.creator, &d.partsStage, &d.expiresAt, &d.heldActions, &d.joinedTag, &d.hasUsageRights, &d.partsLost)...)
	if err != nil {
		return orNoDocument(err)
	}
	d.meta, err = d.Metadata()
	return err
}

// readDocument reads a document without holding it, for checks that come before a transaction.
func readDocument(ctx context.Context, db stage.DB, id uuid.UUID) (*record, error) {
	d := new(record)
	return d, d.scan(db.QueryRow(ctx, selectRecord, id))
}

// takeDocument reads a document and holds its row until tx ends. Take it before any stage's row.
func takeDocument(ctx context.Context, tx pgx.Tx, id uuid.UUID) (*record, error) {
	d := new(record)
	return d, tx.SendBatch(ctx, d.take(id)).Close()
}

// take returns the statements of takeDocument. They are two, so that the second sees all that the previous holder committed.
func (d *record) take(id uuid.UUID) *pgx.Batch {
	var batch pgx.Batch
	batch.Queue(`SELECT FROM documents WHERE id = $1 FOR UPDATE`, id)
	batch.Queue(selectRecord, id).QueryRow(d.scan)
	return &batch
}

// change runs fn in a transaction that holds the document, if the caller has one of the scopes on it.
func (r *Registry) change(ctx context.Context, caller Caller, id uuid.UUID, scopes []Scope, fn func(pgx.Tx, *record) error) error {
	if err := needScope(caller, scopes...); err != nil {
		return err
	}
	return r.inTx(ctx, func(tx pgx.Tx) error {
		d, err := takeDocument(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := d.authorise(caller, scopes...); err != nil {
			return err
		}
		return fn(tx, d)
	})
}

func (d *record) setMetadata(m Metadata) {
	d.meta, d.fields = m, m.encode()
	d.Type, d.Level, d.Publishable = m.Type, m.Level, m.Publishable
}

// label names the document in the audit trail.
func (d *record) label() string { return d.meta.Organisation + " - " + d.meta.Identification }

// supersede queues keeping the current version as an earlier one, and makes d the next.
func (d *record) supersede(batch *pgx.Batch) {
	batch.Queue(`
		INSERT INTO earlier_versions (document_id, version, registered_at, fields, content, size)
		VALUES ($1, $2, $3, $4, $5, $6)`, d.ID, d.Version, d.RegisteredAt, string(d.fields), d.content, d.Size)
	d.register()
}

// register makes d the next version. Its time never runs back, whichever replica's clock gave the last.
func (d *record) register() {
	d.Version++
	d.RegisteredAt = d.RegisteredAt.Add(time.Microsecond)
	if now := time.Now().Truncate(time.Microsecond); now.After(d.RegisteredAt) {
		d.RegisteredAt = now
	}
}

const storedColumns = `version, registered_at, fields, content, size,
	lock, lock_holder, parts, expires_at, held_actions, joined_tag, creator`

func (d *record) storedValues() []any {
	return []any{
		d.ID, d.Version, d.RegisteredAt, string(d.fields), d.content, d.Size,
		d.lock, d.lockHolder, d.partsStage, d.expiresAt, d.heldActions, d.joinedTag, d.creator,
	}
}

func (d *record) queueInsert(batch *pgx.Batch) {
	batch.Queue(`INSERT INTO documents (id, `+storedColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`, d.storedValues()...)
}

// save writes d back after the statements in batch, in one round trip.
func (d *record) save(ctx context.Context, tx pgx.Tx, batch *pgx.Batch) error {
	batch.Queue(`UPDATE documents SET (`+storedColumns+`)
		= ($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) WHERE id = $1`, d.storedValues()...)
	return orDuplicate(tx.SendBatch(ctx, batch).Close())
}

var errDuplicate = Invalid("identificatie", "identificatie-niet-uniek",
	"Another document of this bronorganisatie has this identificatie.")

func orDuplicate(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.ConstraintName == "documents_identification" {
		return errDuplicate
	}
	return err
}
