package registry

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// Create makes a document. With a size but no content it is locked, and its bestandsdelen are offered.
func (r *Registry) Create(ctx context.Context, caller Caller, s Submission) (_ *Document, err error) {
	if err := needScope(caller, ScopeCreate); err != nil {
		return nil, err
	}
	got, err := r.receive(ctx, caller, s, func(before Input) (string, bool, error) {
		_, err := screenGrant(caller, before, Metadata{Level: Levels[0]}, ScopeCreate)
		return peek(before, "bronorganisatie", ""), true, err
	})
	defer r.dropOnError(ctx, got, &err)
	if err != nil {
		return nil, err
	}
	v, err := r.validateNew(ctx, caller, got.input, got.inline)
	if err != nil {
		return nil, err
	}
	if err := r.stageEmpty(ctx, caller, got, v); err != nil {
		return nil, err
	}

	for {
		var d *record
		err := r.inTx(ctx, func(tx pgx.Tx) (err error) {
			d, err = r.createDocument(ctx, tx, caller, v, got.stage)
			return err
		})
		if err == nil {
			return &d.Document, nil
		}
		if !errors.Is(err, errNumberTaken) {
			return nil, err
		}
	}
}

// errNumberTaken means that a client brought along the very identificatie that was being generated.
var errNumberTaken = Unavailable(errors.New("the generated identificatie was taken meanwhile"))

// validateNew checks the members of a new document, and the caller's grant for it.
// size is that of the content, if there is any. It calls the Catalogi API, so
// it comes before the transaction.
func (r *Registry) validateNew(ctx context.Context, caller Caller, input Input, size *int64) (draft, error) {
	documentType, err := screenGrant(caller, input, Metadata{Level: Levels[0]}, ScopeCreate)
	if err != nil {
		return draft{}, err
	}
	f := newForm(input, false)
	v := readDraft(f, Metadata{}, false)
	if documentType != "" {
		found := r.lookUpType(ctx, f, documentType)
		v.meta.Level = cmp.Or(v.meta.Level, Level(found.Level))
	}
	if err := cmp.Or(f.err(), permit(caller, v.meta.Type, v.meta.Level, ScopeCreate), v.meta.checkStatus()); err != nil {
		return v, err
	}
	return v, duplicateFirst(ctx, r.pool, uuid.Nil, v.meta, v.checkSize(size))
}

// createDocument stores a validated document, with the object of a sealed stage as its content unless that is nil.
func (r *Registry) createDocument(ctx context.Context, tx pgx.Tx, caller Caller, v draft, sealed *stage.Stage) (*record, error) {
	var (
		numbering pgx.Batch
		object    stage.Object
		err       error
	)
	generated := v.meta.Identification == ""
	if generated {
		numbering.Queue(`SELECT next_identification($1)`, v.meta.CreatedOn[:4]).
			QueryRow(func(row pgx.Row) error { return row.Scan(&v.meta.Identification) })
	}
	if sealed != nil {
		object, err = stage.Attach(ctx, tx, *sealed, numbering.QueuedQueries...)
	} else if generated {
		err = tx.SendBatch(ctx, &numbering).Close()
	}
	if err != nil {
		return nil, err
	}
	d := &record{Document: Document{ID: uuid.New()}, creator: caller.Uploader()}
	d.setMetadata(v.meta)
	d.register()

	var dependents pgx.Batch
	switch {
	case sealed != nil:
		if err := r.setContent(ctx, tx, &dependents, d, d.Version, object); err != nil {
			return nil, err
		}
	case v.size != nil:
		d.takeLock(caller)
		if err := r.announce(ctx, tx, &dependents, caller, d, *v.size); err != nil {
			return nil, err
		}
	}
	held := d.hold(actionCreate)

	var batch pgx.Batch
	d.queueInsert(&batch)
	batch.QueuedQueries = append(batch.QueuedQueries, dependents.QueuedQueries...)
	r.auditDocument(&batch, caller, actionCreate, nil, d)
	err = orDuplicate(tx.SendBatch(ctx, &batch).Close())
	if generated && errors.Is(err, errDuplicate) {
		err = errNumberTaken
	}
	if err != nil || held {
		return d, err
	}
	return d, r.notifyDocument(ctx, tx, d, actionCreate)
}
