package registry

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// attachment is a request to make a staged object the content of a new or a locked document.
type attachment struct {
	fileClaim
	caller  Caller
	handle  uuid.UUID
	members Input  // of a new document
	ticket  Ticket // for a locked one
}

// Attach is the authority over staged objects: whatever was allowed when the stage
// was made, all is checked again here. A replay returns the same document.
func (r *Registry) Attach(ctx context.Context, caller Caller, handle uuid.UUID, input Input) (*Document, error) {
	if err := needScope(caller, ScopeCreate, ScopeUpdate); err != nil {
		return nil, err
	}
	f := newForm(input, false)
	a := attachment{fileClaim: readClaim(f), caller: caller, handle: handle}
	switch isNew := f.has(resourceDocument); {
	case isNew == (f.has("document") || f.has("lock")):
		f.fail(NonField, "invalid-target", "Give either enkelvoudiginformatieobject, or document and lock.")
	case isNew:
		a.members, _ = f.object(resourceDocument)
	default:
		a.ticket = r.readTicket(f, caller)
	}
	if err := f.err(); err != nil {
		return nil, err
	}

	d, err := r.attach(ctx, a)
	if errors.Is(err, stage.ErrAttached) {
		d, err = r.attach(ctx, a) // A twin request was first, so this one is a replay.
	}
	switch {
	case errors.Is(err, stage.ErrGone), errors.Is(err, stage.ErrNotFound):
		return nil, pending("The stage does not exist, or has expired. Stage the file and send it again.").Because(err)
	case errors.Is(err, stage.ErrNoObject):
		return nil, pending("The staged file has not arrived. Send it, and attach again.")
	case errors.Is(err, stage.ErrStore), errors.Is(err, stage.ErrBusy):
		r.log.WarnContext(ctx, "staged object not verified", "error", err)
		return nil, pending("The staged file cannot be verified right now. Try again.")
	case errors.Is(err, stage.ErrWrongSize):
		return nil, mismatch("stored size")
	case errors.Is(err, stage.ErrDigest):
		return nil, mismatch("stored SHA-256")
	case err != nil:
		return nil, orUnavailable(err)
	}
	return &d.Document, nil
}

func mismatch(what string) error {
	return unprocessable("object-invalid", "The "+what+" is not the one that was staged.")
}

func (r *Registry) attach(ctx context.Context, a attachment) (d *record, err error) {
	u, err := findUpload(ctx, r.pool, `handle = $1`, a.handle)
	switch {
	case err != nil:
		return nil, err
	case u == nil:
		return nil, stage.ErrNotFound
	case u.Stage.Uploader != a.caller.Uploader():
		return nil, mismatch("uploader")
	case u.holdsHandle() && a.differs(u) != "":
		return nil, mismatch(a.differs(u))
	case u.Stage.State == stage.Attached:
		return r.replay(ctx, a, u)
	}

	// What can be refused without the bucket is refused first.
	var v draft
	if a.members != nil {
		if v, err = r.validateNew(ctx, a.caller, a.members, &a.size); err == nil && v.meta.Organisation != u.organisation {
			err = mismatch("bronorganisatie")
		}
	} else if d, err = readDocument(ctx, r.pool, a.ticket.Document); err == nil {
		err = a.admit(d, u)
	}
	if err != nil {
		return nil, err
	}
	if u.Stage.Expired {
		return nil, stage.ErrGone
	}
	if u.Stage, err = r.stages.Verify(ctx, u.Stage); err != nil {
		return nil, err
	}

	err = r.inTx(ctx, func(tx pgx.Tx) (err error) {
		if a.members != nil {
			d, err = r.createDocument(ctx, tx, a.caller, v, &u.Stage)
		} else {
			d, err = r.attachToLocked(ctx, tx, a, u)
		}
		if err != nil {
			return err
		}
		var expired bool
		err = tx.QueryRow(ctx, `
			UPDATE uploads SET document_id = $2, lock_tag = $3 FROM stages WHERE stage_id = $1 AND stages.id = $1
			RETURNING expires_at <= clock_timestamp()`, u.Stage.ID, d.ID, a.ticket.LockTag).Scan(&expired)
		if expired {
			return stage.ErrGone
		}
		return err
	})
	return d, err
}

func (a attachment) admit(d *record, u *Upload) error {
	if err := a.ticket.admit(d); err != nil {
		return err
	}
	if d.meta.Organisation != u.organisation {
		return mismatch("bronorganisatie")
	}
	_, err := d.intent(a.caller, a.size, false)
	return err
}

func (r *Registry) attachToLocked(ctx context.Context, tx pgx.Tx, a attachment, u *Upload) (*record, error) {
	d, err := takeDocument(ctx, tx, a.ticket.Document)
	if err != nil {
		return nil, err
	}
	object, err := stage.Attach(ctx, tx, u.Stage)
	if err == nil {
		err = a.admit(d, u)
	}
	if err != nil {
		return nil, err
	}
	return d, r.attachObject(ctx, tx, a.caller, d, object, "", "")
}

// replay returns the document that an earlier attach led to.
func (r *Registry) replay(ctx context.Context, a attachment, u *Upload) (*record, error) {
	if a.ticket.LockTag != u.lockTag || a.members == nil && a.ticket.Document != u.Document {
		return nil, unprocessable("object-invalid", "The stage has been attached to another document, or under another lock.")
	}
	d, err := readDocument(ctx, r.pool, u.Document)
	if err != nil {
		return nil, err
	}
	return d, permit(a.caller, d.Type, d.Level, ScopeCreate, ScopeUpdate)
}
