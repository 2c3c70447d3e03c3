package registry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// UploadWish is what a tus POST asks for.
type UploadWish struct {
	Size        int64 // or stage.UnknownSize
	SHA256      []byte
	Fingerprint string
	File        FileLabel
	Metadata    string // and Concat: headers for HEAD to return
	Concat      string
	Partial     bool
	Partials    []uuid.UUID
}

// OpenUpload is the gate of every tus upload. It reports whether the wish was a
// repeat, which leads to the upload that exists.
func (r *Registry) OpenUpload(ctx context.Context, t Ticket, wish UploadWish) (u Upload, resumed bool, err error) {
	if t.Stage != uuid.Nil {
		u, err = r.stagedUpload(ctx, t, wish)
		return u, u.Stage.Offset > 0, err
	}
	if len(wish.Partials) > 0 {
		// The client may not have been there to hear that its long join failed.
		if err := r.refuseFailedJoin(ctx, t, wish.Partials); err != nil {
			return u, false, err
		}
	}
	err = r.change(ctx, t.Caller, t.Document, []Scope{ScopeUpdate}, func(tx pgx.Tx, d *record) error {
		if err := t.authorise(&d.Document); err != nil {
			return err
		}
		// A repeat is recognised also after the unlock.
		if wish.recognisable() {
			latest, err := d.latestUpload(ctx, tx, t)
			if err != nil {
				return err
			}
			if resumed = latest != nil && latest.Err() == nil && latest.answers(wish); resumed {
				u = *latest
				return u.setUnlock(ctx, tx, t.Unlock)
			}
		}
		if err := d.checkTag(t.LockTag); err != nil {
			return err
		}
		u, err = r.openUpload(ctx, tx, t, d, wish)
		return err
	})
	return u, resumed, err
}

// latestUpload returns the uploader's last tus upload under the ticket's lock, or nil.
// While that lock holds, a finished one counts only if no other content has come since.
func (d *record) latestUpload(ctx context.Context, db stage.DB, t Ticket) (*Upload, error) {
	return findUpload(ctx, db, `
		document_id = $1 AND lock_tag = $2 AND door = $3 AND uploader = $4 AND state <> 'discarded'
		AND (state <> 'attached' OR $5 OR object_key = (SELECT key FROM contents WHERE document_id = $1 AND version = $6))
		ORDER BY stages.created_at DESC LIMIT 1`,
		d.ID, t.LockTag, DoorTus, t.Caller.Uploader(), d.checkTag(t.LockTag) != nil, d.content)
}

// setUnlock lets the latest POST decide whether an unfinished upload unlocks its document.
func (u *Upload) setUnlock(ctx context.Context, tx pgx.Tx, unlock bool) error {
	if u.complete() || u.unlock == unlock {
		return nil
	}
	u.unlock = unlock
	_, err := tx.Exec(ctx, `UPDATE uploads SET unlock = $2 WHERE stage_id = $1`, u.Stage.ID, unlock)
	return err
}

// recognisable tells whether the wish says enough about its file to be known for a repeat.
func (wish UploadWish) recognisable() bool {
	return !wish.Partial && (wish.SHA256 != nil || wish.Fingerprint != "" || len(wish.Partials) > 0)
}

// answers tells whether a recognisable wish is for this very upload.
func (u Upload) answers(wish UploadWish) bool {
	if !bytes.Equal(wish.SHA256, u.Stage.Expected) || !slices.Equal(wish.Partials, u.Partials) {
		return false
	}
	sameSize := wish.Size == u.Stage.Size || wish.Size == stage.UnknownSize
	return len(wish.Partials) > 0 || sameSize && wish.Fingerprint == u.fingerprint
}

func (r *Registry) openUpload(ctx context.Context, tx pgx.Tx, t Ticket, d *record, wish UploadWish) (Upload, error) {
	u := Upload{
		Door: DoorTus, Document: d.ID, File: wish.File, Metadata: wish.Metadata, Concat: wish.Concat, Partials: wish.Partials,
		lockTag: t.LockTag, unlock: t.Unlock, fingerprint: wish.Fingerprint,
	}
	intent, err := d.intent(t.Caller, wish.Size, wish.Partial)
	if err != nil {
		return u, err
	}
	if wish.Partial {
		// A digest in a partial's metadata is that of the whole file.
		u.Door = DoorPartial
		intent.Covered, err = d.coversPartial(ctx, tx, wish.Size)
	} else {
		// The bestandsdelen that were offered, or the partials, hold the quota for this file.
		intent.SHA256, intent.Covered = wish.SHA256, d.outstanding || len(wish.Partials) > 0
		err = d.discardUploads(ctx, tx, stage.Replaced, DoorParts, DoorPartial, DoorStaged)
	}
	if err != nil {
		return u, err
	}

	if len(wish.Partials) > 0 {
		u.Stage, err = r.join(ctx, tx, t, intent, wish.Partials)
	} else {
		u.Stage, err = r.stages.Create(ctx, tx, intent)
	}
	if err != nil {
		return u, err
	}
	return u, u.insert(ctx, tx, t.Caller)
}

// intent describes a file, or a piece of one, that is to become the locked document's content.
func (d *record) intent(caller Caller, size int64, piece bool) (stage.Intent, error) {
	intent := stage.Intent{Organisation: d.meta.Organisation, Uploader: caller.Uploader(), Size: size}
	if d.overdue() {
		return intent, &stage.GoneError{Reason: stage.Expired}
	}
	if d.expiresAt != nil {
		intent.ExpiresAt = *d.expiresAt
	}
	if !d.outstanding {
		return intent, nil
	}
	intent.AtMost = *d.Size
	if size == stage.UnknownSize || size == *d.Size || piece && size < *d.Size {
		return intent, nil
	}
	return intent, NewProblem(http.StatusBadRequest, "file-size",
		fmt.Sprintf("The file has %d bytes, but %d were announced.", size, *d.Size))
}

// overdue tells whether the document's announcement has expired, and only the sweep has yet to unlock it.
func (d *record) overdue() bool { return d.expiresAt != nil && time.Until(*d.expiresAt) <= 0 }

// coversPartial tells whether the announcement's quota has room for one more partial.
func (d *record) coversPartial(ctx context.Context, tx pgx.Tx, size int64) (covers bool, err error) {
	if !d.outstanding || size == stage.UnknownSize {
		return false, nil
	}
	err = tx.QueryRow(ctx, `
		SELECT count(*) < $3 AND coalesce(sum(greatest(size, 0)), 0) <= $4::bigint FROM uploads JOIN stages ON stages.id = stage_id
		WHERE document_id = $1 AND door = $2 AND state <> 'discarded'`,
		d.ID, DoorPartial, MaxPartials, *d.Size-size).Scan(&covers)
	return covers, err
}

// MaxPartials is how many partial uploads can be joined.
const MaxPartials = 256

func (r *Registry) join(ctx context.Context, tx pgx.Tx, t Ticket, intent stage.Intent, ids []uuid.UUID) (stage.Stage, error) {
	partials, err := findUploads(ctx, tx, `
		stage_id = ANY($1) AND door = $2 AND document_id = $3 AND lock_tag = $4 AND uploader = $5
		ORDER BY array_position($1, stage_id)`, ids, DoorPartial, t.Document, t.LockTag, t.Caller.Uploader())
	if err != nil {
		return stage.Stage{}, err
	}
	if len(partials) != len(ids) {
		return stage.Stage{}, NewProblem(http.StatusBadRequest, "invalid-concat",
			"Only partial uploads that were made under this document's lock can be joined, and each only once.")
	}
	sources := make([]stage.Stage, len(partials))
	for i, partial := range partials {
		sources[i] = partial.Stage
	}
	return r.stages.Join(ctx, tx, intent, sources)
}

// refuseFailedJoin returns why an earlier join of these partials failed, if one did. It
// gives them up, or a client that resumes would offer the same bytes for ever.
func (r *Registry) refuseFailedJoin(ctx context.Context, t Ticket, partials []uuid.UUID) error {
	failed, err := findUpload(ctx, r.pool, `document_id = $1 AND lock_tag = $2 AND partials = $3 AND reason IN ($4, $5) LIMIT 1`,
		t.Document, t.LockTag, partials, stage.DigestMismatch, stage.Lost)
	if failed == nil {
		return err
	}
	return cmp.Or(stage.Discard(ctx, r.pool, failed.Stage.Reason, partials...), failed.Err())
}

// DeclareSize fixes the size of an upload that deferred it.
func (r *Registry) DeclareSize(ctx context.Context, u Upload, writer *stage.Writer, size int64) error {
	d, err := readDocument(ctx, r.pool, u.Document)
	if err != nil {
		return err
	}
	if _, err := d.intent(u.caller, size, u.Door == DoorPartial); err != nil {
		return err
	}
	return writer.Declare(ctx, size)
}

// finishTimeout bounds the database's share of a finish. Sealing has limits of its own.
const finishTimeout = 45 * time.Second

// Finish completes an upload that has all its bytes: it seals the stage and, for
// a tus upload, attaches the object. It may be repeated by anyone at any time,
// and does not stop when its request does.
func (r *Registry) Finish(ctx context.Context, u Upload) (Upload, error) {
	return r.finish(context.WithoutCancel(ctx), u)
}

func (r *Registry) finish(ctx context.Context, u Upload) (Upload, error) {
	ctx, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	if u.Stage.State == stage.Sealing {
		sealed, err := r.stages.Seal(ctx, u.Stage.ID)
		if errors.Is(err, stage.ErrDigest) {
			err = errors.Join(err, stage.Discard(ctx, r.pool, stage.DigestMismatch, u.Partials...))
		}
		if err != nil {
			return u, err
		}
		u.Stage = sealed
	}
	if u.complete() {
		return u, nil
	}
	if err := r.inTx(ctx, func(tx pgx.Tx) error { return r.attachUpload(ctx, tx, u) }); err != nil {
		return u, err
	}
	u.Stage.State = stage.Attached
	return u, nil
}

func (r *Registry) attachUpload(ctx context.Context, tx pgx.Tx, u Upload) error {
	d := new(record)
	object, err := stage.Attach(ctx, tx, u.Stage, d.take(u.Document).QueuedQueries...)
	if errors.Is(err, stage.ErrAttached) {
		return nil // by another request, or by the sweep
	}
	if err != nil {
		return err
	}
	if d.checkTag(u.lockTag) != nil {
		return &stage.GoneError{Reason: stage.Revoked}
	}
	if err := stage.Discard(ctx, tx, stage.Joined, u.Partials...); err != nil {
		return err
	}
	if err := r.attachObject(ctx, tx, u.caller, d, object, u.File.Name, u.File.Format); err != nil || !u.unlock {
		return err
	}
	return r.releaseLock(ctx, tx, d, stage.Revoked)
}

// CancelUpload drops an upload's bytes. The lock stays, and takes a new upload.
func (r *Registry) CancelUpload(ctx context.Context, u Upload) error {
	if err := stage.Discard(ctx, r.pool, stage.Cancelled, u.Stage.ID); err != nil {
		return err
	}
	st, err := stage.Get(ctx, r.pool, u.Stage.ID)
	if err == nil && st.State == stage.Attached {
		return NewProblem(http.StatusBadRequest, "upload-complete",
			"The upload is a document's content by now. Replace or delete it through the Documenten API.")
	}
	return err
}
