package registry

import (
	"cmp"
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

var updateScopes = []Scope{ScopeUpdate, ScopeForceUpdate}

// Update makes a new version of a locked document: a PATCH if partial, else a PUT.
func (r *Registry) Update(ctx context.Context, caller Caller, id uuid.UUID, s Submission, partial bool) (_ *Document, err error) {
	if err := needScope(caller, updateScopes...); err != nil {
		return nil, err
	}
	seen, err := readDocument(ctx, r.pool, id)
	if err != nil {
		return nil, err
	}
	if err := seen.authorise(caller, updateScopes...); err != nil {
		return nil, err
	}
	got, err := r.receive(ctx, caller, s, func(before Input) (string, bool, error) {
		_, err := screenGrant(caller, before, seen.meta, updateScopes...)
		hopeful := seen.checkLock(peek(before, "lock", seen.lock)) == nil
		return peek(before, "bronorganisatie", seen.meta.Organisation), hopeful, err
	})
	defer r.dropOnError(ctx, got, &err)
	if err != nil {
		return nil, err
	}

	// Validate once here, where the Catalogi API may be called, and again on the row as it is when held.
	f := newForm(got.input, partial)
	v, lock := seen.readUpdate(f)
	documentType, err := screenGrant(caller, got.input, seen.meta, updateScopes...)
	if err == nil && documentType != "" {
		r.lookUpType(ctx, f, documentType)
	}
	if err = cmp.Or(err, f.err()); err != nil {
		return nil, err
	}
	if err := seen.checkUpdate(ctx, r.pool, caller, v, got, lock); err != nil {
		return nil, err
	}
	if err := r.stageEmpty(ctx, caller, got, v); err != nil {
		return nil, err
	}

	var updated *Document
	err = r.change(ctx, caller, id, updateScopes, func(tx pgx.Tx, d *record) error {
		f := newForm(got.input, partial)
		v, lock := d.readUpdate(f)
		if err := f.err(); err != nil {
			return err
		}
		if err := d.checkUpdate(ctx, tx, caller, v, got, lock); err != nil {
			return err
		}
		updated = &d.Document
		return r.updateDocument(ctx, tx, caller, d, v, got, partial)
	})
	return updated, err
}

func (d *record) readUpdate(f *form) (v draft, lock string) {
	base, lockPresence := d.meta, optional
	if !f.partial {
		base, lockPresence = d.meta.keptByPut(), required
	}
	v = readDraft(f, base, d.hasUsageRights)
	f.text("lock", &lock, lockPresence, unlimited)
	return v, lock
}

// checkUpdate applies the rules about the document as a whole, in the order that clients expect.
func (d *record) checkUpdate(ctx context.Context, db stage.DB, caller Caller, v draft, got *delivery, lock string) error {
	if err := cmp.Or(permit(caller, v.meta.Type, v.meta.Level, updateScopes...), v.meta.checkStatus()); err != nil {
		return err
	}
	err := cmp.Or(v.checkSize(got.inline), d.checkLock(lock))
	if err == nil && got.inline != nil && got.stage == nil {
		// The content was let go on account of an earlier member named lock.
		err = errWrongLock
	}
	return duplicateFirst(ctx, db, d.ID, v.meta, err)
}

// contentChange is what an update does to a document's file.
type contentChange int

const (
	keepContent contentChange = iota
	replaceContent
	announceContent
	removeContent
)

// contentChange also returns the size to announce.
func (d *record) contentChange(v draft, got *delivery, partial bool) (contentChange, int64) {
	size := v.size
	if partial && !v.sizeSent {
		size = d.Size
	}
	unchanged := size != nil && d.Size != nil && *size == *d.Size
	switch {
	case got.inline != nil:
		return replaceContent, 0
	case size == nil && v.noContent:
		return removeContent, 0
	case d.partsLost && v.size != nil:
		return announceContent, *size
	case size == nil, *size == 0, unchanged && (d.outstanding || partial && !v.noContent):
		return keepContent, 0
	}
	return announceContent, *size
}

func (r *Registry) updateDocument(ctx context.Context, tx pgx.Tx, caller Caller, d *record, v draft, got *delivery, partial bool) error {
	action := actionUpdate
	if partial {
		action = actionPatch
	}
	before := r.snapshot(d)
	change, size := d.contentChange(v, got, partial)
	if change != keepContent {
		if err := d.discardUploads(ctx, tx, stage.Replaced); err != nil {
			return err
		}
		if err := d.withdraw(ctx, tx, restoreDescription); err != nil {
			return err
		}
	}

	var batch pgx.Batch
	d.supersede(&batch)
	d.setMetadata(v.meta)
	switch change {
	case replaceContent:
		object, err := stage.Attach(ctx, tx, *got.stage)
		if err != nil {
			return err
		}
		if err := r.setContent(ctx, tx, &batch, d, d.Version, object); err != nil {
			return err
		}
	case announceContent:
		if err := r.announce(ctx, tx, &batch, caller, d, size); err != nil {
			return err
		}
	case removeContent:
		d.content, d.Size = 0, nil
	case keepContent:
	}

	held := d.hold(action)
	r.auditDocument(&batch, caller, action, before, d)
	if err := d.save(ctx, tx, &batch); err != nil || held {
		return err
	}
	return r.notifyDocument(ctx, tx, d, action)
}
