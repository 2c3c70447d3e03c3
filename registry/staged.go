package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// fileClaim is what a device says about a file, both when it stages and when it attaches it.
type fileClaim struct {
	size   int64
	sha256 []byte
	device string
}

func readClaim(f *form) (c fileClaim) {
	var size *int64
	if _, ok := f.value("size", required); ok && f.nullableCount("size", &size, 0, math.MaxInt64) {
		c.size = *size
	}
	f.parsed("sha256", new(string), required, unlimited, "invalid", badSHA256, func(s string) (string, bool) {
		c.sha256, _ = ParseSHA256("sha256", s)
		return s, c.sha256 != nil
	})
	f.text("device", &c.device, required, 200)
	return c
}

// differs names the first thing in which a claim is not about the upload, or returns "".
func (c fileClaim) differs(u *Upload) string {
	switch {
	case c.device != u.device:
		return "device"
	case c.size != u.Stage.Size:
		return "size"
	case !bytes.Equal(c.sha256, u.Stage.Expected):
		return "sha256"
	}
	return ""
}

// object reads a member that must be a JSON object.
func (f *form) object(name string) (Input, bool) {
	raw, ok := f.value(name, required)
	if !ok {
		return nil, false
	}
	var members Input
	if json.Unmarshal(raw, &members) != nil {
		return nil, f.fail(name, "invalid", "This field must be an object.")
	}
	return members, true
}

func pending(detail string) *Problem {
	return NewProblem(http.StatusConflict, "object-pending", detail)
}

// orUnavailable turns a refusal that is due to an outage into a 503, since a device takes a 400 as final.
func orUnavailable(err error) error {
	if isOutage(err) {
		return Unavailable(err)
	}
	return err
}

func unprocessable(code, detail string) *Problem {
	return NewProblem(http.StatusUnprocessableEntity, code, detail)
}

// parent is what a stage is authorised against: a type and organisation, or a locked document.
type parent struct {
	documentType, organisation string
	ticket                     Ticket
}

func (r *Registry) readParent(outer *form, caller Caller) (p parent, f *form) {
	members, ok := outer.object("parent")
	if !ok {
		return p, nil
	}
	f = &form{input: members, prefix: "parent.", faults: outer.faults}
	switch byType := f.has("informatieobjecttype") || f.has("bronorganisatie"); {
	case byType == (f.has("document") || f.has("lock")):
		outer.fail("parent", "invalid-parent", "Give either informatieobjecttype and bronorganisatie, or document and lock.")
	case byType:
		readType(f, &p.documentType)
		if f.text("bronorganisatie", &p.organisation, required, rsinLength) {
			checkRSIN(f, "bronorganisatie", p.organisation)
		}
	default:
		p.ticket = r.readTicket(f, caller)
	}
	return p, f
}

// Stage records the intent to upload a file under a handle of the client's
// choosing. It creates no document. Repeating it changes nothing.
func (r *Registry) Stage(ctx context.Context, caller Caller, handle uuid.UUID, input Input) (u Upload, err error) {
	if err := needScope(caller, ScopeCreate, ScopeUpdate); err != nil {
		return u, err
	}
	f := newForm(input, false)
	c := readClaim(f)
	p, parentForm := r.readParent(f, caller)
	if err := f.err(); err != nil {
		return u, err
	}
	if p.documentType != "" {
		if err := permit(caller, p.documentType, Levels[0], ScopeCreate); err != nil {
			return u, err
		}
		r.lookUpType(ctx, parentForm, p.documentType)
		if err := parentForm.err(); err != nil {
			return u, orUnavailable(err)
		}
	}
	err = r.inTx(ctx, func(tx pgx.Tx) (err error) {
		u, err = r.stage(ctx, tx, caller, handle, c, p)
		return err
	})
	return u, err
}

func (r *Registry) stage(ctx context.Context, tx pgx.Tx, caller Caller, handle uuid.UUID, c fileClaim, p parent) (Upload, error) {
	u := Upload{
		Door: DoorStaged, Document: p.ticket.Document, lockTag: p.ticket.LockTag,
		handle: &handle, device: c.device, organisation: p.organisation, parentType: p.documentType,
	}
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('handle ' || $1, 0))`, handle.String()); err != nil {
		return u, err
	}
	existing, err := findUpload(ctx, tx, `handle = $1`, handle)
	if err != nil {
		return u, err
	}
	repeat := existing != nil && existing.holdsHandle()
	if repeat {
		if err := existing.refuseRepeat(caller, c, p); err != nil {
			return u, err
		}
	}

	intent := stage.Intent{Organisation: p.organisation, Uploader: caller.Uploader(), Size: c.size}
	if p.documentType == "" {
		d, err := takeDocument(ctx, tx, p.ticket.Document)
		if err == nil {
			err = p.ticket.admit(d)
		}
		if err == nil {
			intent, err = d.intent(caller, c.size, false)
		}
		if err != nil {
			return u, err
		}
		u.organisation = d.meta.Organisation
	}
	if repeat {
		return *existing, nil
	}

	if existing != nil {
		if _, err := tx.Exec(ctx, `UPDATE uploads SET handle = NULL WHERE handle = $1`, handle); err != nil {
			return u, err
		}
	}
	intent.SHA256 = c.sha256
	if u.Stage, err = r.stages.Create(ctx, tx, intent); err != nil {
		return u, err
	}
	return u, u.insert(ctx, tx, caller)
}

// holdsHandle is false once a stage has failed, or has expired and been swept.
func (u Upload) holdsHandle() bool {
	return u.Stage.State != stage.Discarded || u.Stage.Reason == stage.Expired && !u.Stage.Swept
}

// refuseRepeat returns why staging a handle again does not lead to its stage.
func (u *Upload) refuseRepeat(caller Caller, c fileClaim, p parent) error {
	changed := c.differs(u)
	if p.documentType != u.parentType || p.ticket.Document != u.Document || p.ticket.LockTag != u.lockTag ||
		p.organisation != "" && p.organisation != u.organisation {
		changed = cmp.Or(changed, "parent")
	}
	switch {
	case u.Stage.Uploader != caller.Uploader():
		return unprocessable("stage-foreign", "Another uploader has a stage with this UUID. Choose another.")
	case u.Stage.State == stage.Attached:
		return unprocessable("stage-attached", "This stage is a document's content by now. Repeat the attach to get that document.")
	case changed != "":
		return unprocessable("stage-changed", "This UUID was staged with another "+changed+". Choose a new UUID for another file.")
	case u.Stage.Expired || u.Stage.State == stage.Discarded:
		return pending("The stage has expired. It can be staged again once it has been swept; try later.")
	}
	return nil
}

// stagedUpload answers the tus POST of a stage's token: its upload is the stage itself.
func (r *Registry) stagedUpload(ctx context.Context, t Ticket, wish UploadWish) (Upload, error) {
	u, err := r.Upload(ctx, t, t.Stage)
	switch {
	case err != nil:
		return Upload{}, err
	case wish.Partial || len(wish.Partials) > 0:
		return Upload{}, NewProblem(http.StatusBadRequest, "concatenation-unsupported", "A stage takes one upload: turn parallelUploads off.")
	case wish.Size != stage.UnknownSize && wish.Size != u.Stage.Size:
		return Upload{}, NewProblem(http.StatusBadRequest, "file-size", "The length differs from the staged size.")
	case wish.SHA256 != nil && !bytes.Equal(wish.SHA256, u.Stage.Expected):
		return Upload{}, Invalid("sha256", "invalid", "This differs from the staged SHA-256.")
	}
	return u, nil
}
