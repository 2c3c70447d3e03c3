package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// unlockHeadStart is how long a request has to join the bestandsdelen before a job tries as well.
const unlockHeadStart = 2 * time.Second

// unlockArgs is the recorded intent to join a document's bestandsdelen and unlock it.
type unlockArgs struct {
	Document uuid.UUID `json:"document"`
	Stage    uuid.UUID `json:"stage"`
}

func (unlockArgs) Kind() string { return "unlock" }

// Unlock releases the lock that input names, and publishes the bestandsdelen
// sent under it. Without a lock it is a forced unlock, if the caller may force.
func (r *Registry) Unlock(ctx context.Context, caller Caller, id uuid.UUID, input Input) error {
	for {
		var join *unlockArgs
		err := r.change(ctx, caller, id, []Scope{ScopeLock, ScopeForceUnlock}, func(tx pgx.Tx, d *record) (err error) {
			var lock string
			f := newForm(input, false)
			f.text("lock", &lock, nullable, 100)
			if err := f.err(); err != nil {
				return err
			}
			join, err = r.beginUnlock(ctx, tx, caller, d, lock)
			return err
		})
		if err != nil || join == nil {
			return err
		}
		// Whatever kept this from ending the lock, the next round sees it and says so.
		if done, err := r.finishUnlock(ctx, *join); done || err != nil {
			return err
		}
	}
}

// beginUnlock does all of an unlock that needs no call to the bucket, and returns what is left.
func (r *Registry) beginUnlock(ctx context.Context, tx pgx.Tx, caller Caller, d *record, lock string) (*unlockArgs, error) {
	switch {
	case lock == "" && !d.Locked():
		return nil, nil
	case lock == "" && caller.May(ScopeForceUnlock, d.Type, d.Level):
		return nil, r.abandon(ctx, tx, caller, d, stage.Revoked)
	case LockTag(lock) == d.joinedTag:
		return nil, nil // A repeat: an earlier request or its job has done the work.
	case d.checkLock(lock) != nil:
		return nil, errWrongLock
	}

	uploads, err := findUploads(ctx, tx, `document_id = $1 AND lock_tag = $2 AND door <> $3 ORDER BY stages.created_at DESC`,
		d.ID, LockTag(d.lock), DoorParts)
	if err != nil {
		return nil, err
	}
	for _, u := range withoutStrays(uploads) {
		if u.unfinished(d) {
			return nil, incomplete(u.shortfall())
		}
	}
	if !d.outstanding {
		return nil, r.releaseLock(ctx, tx, d, stage.Revoked)
	}

	parts, err := stage.Lock(ctx, tx, *d.partsStage)
	if err != nil {
		return nil, err
	}
	err = stage.BeginSeal(ctx, tx, parts.ID)
	if lacking, ok := errors.AsType[*stage.IncompleteError](err); ok {
		started := len(uploads) > 0 && !uploads[0].Stage.CreatedAt.Before(parts.CreatedAt)
		return nil, r.unlockWithout(ctx, tx, d, lacking.Missing, started)
	}
	if err != nil {
		return nil, err
	}
	join := &unlockArgs{Document: d.ID, Stage: parts.ID}
	if parts.State == stage.Open {
		_, err = r.jobs.InsertTx(ctx, tx, *join, &river.InsertOpts{ScheduledAt: time.Now().Add(unlockHeadStart)})
	}
	return join, err
}

// unlockWithout answers an unlock while bestandsdelen are missing. If no upload
// was even started and there is an earlier file, the update was about metadata only.
func (r *Registry) unlockWithout(ctx context.Context, tx pgx.Tx, d *record, missing []stage.Segment, started bool) error {
	names := make([]string, len(missing))
	for i, segment := range missing {
		names[i] = fmt.Sprintf("%s (volgnummer %d)", r.partJSON(partOf(segment), "").URL, segment.Number)
		started = started || segment.Started
	}
	refusal := incomplete("These bestandsdelen are missing: " + strings.Join(names, ", ") + ".")
	if started || len(missing) < len(d.parts) {
		return refusal
	}

	earlier, err := d.versionBeforeAnnouncement(ctx, tx)
	if err != nil {
		return err
	}
	if earlier.Content == 0 {
		refusal.Params = append(refusal.Params, InvalidParam{
			Name: NonField, Code: "file-size", Reason: "The document has a bestandsomvang, but no content.",
		})
		return refusal
	}
	if err := d.withdraw(ctx, tx, keepDescription); err != nil {
		return err
	}
	return r.releaseLock(ctx, tx, d, stage.Revoked)
}

func incomplete(reason string) *Problem { return Invalid(NonField, "incomplete-upload", reason) }

// finishUnlock joins the bestandsdelen, attaches the file and releases the lock.
// It may be repeated. It reports false if the document has moved on meanwhile,
// or if the store has lost a bestandsdeel.
func (r *Registry) finishUnlock(ctx context.Context, join unlockArgs) (done bool, err error) {
	var sealed stage.Stage
	for err = stage.ErrBusy; errors.Is(err, stage.ErrBusy); {
		if sealed, err = r.stages.Seal(ctx, join.Stage); errors.Is(err, stage.ErrBusy) {
			select {
			case <-ctx.Done():
				return false, err
			case <-time.After(100 * time.Millisecond):
			}
		}
	}
	// A stage that was reopened needs a new unlock, also once it has all its bytes again.
	_, lacking := errors.AsType[*stage.IncompleteError](err)
	if lacking || errors.Is(err, stage.ErrNoObject) || errors.Is(err, stage.ErrGone) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	err = r.inTx(ctx, func(tx pgx.Tx) error {
		d, err := takeDocument(ctx, tx, join.Document)
		if err != nil || !d.outstanding || *d.partsStage != join.Stage {
			return err
		}
		object, err := stage.Attach(ctx, tx, sealed)
		if err != nil {
			return err
		}
		if err := r.attachObject(ctx, tx, Caller{}, d, object, "", ""); err != nil {
			return err
		}
		done, d.joinedTag = true, LockTag(d.lock)
		return r.releaseLock(ctx, tx, d, stage.Revoked)
	})
	return done, err
}

func (r *Registry) workUnlock(ctx context.Context, job *river.Job[unlockArgs]) error {
	_, err := r.finishUnlock(ctx, job.Args)
	if errors.Is(err, errNoDocument) {
		return nil
	}
	return err
}

// unfinished reports whether an unlock would lose an upload that can still be completed.
// A partial upload that has all its bytes matters only while the document waits for content.
func (u Upload) unfinished(d *record) bool {
	if u.Stage.State == stage.Attached || u.Stage.State == stage.Discarded || u.Err() != nil {
		return false
	}
	return u.Door != DoorPartial || u.Stage.State == stage.Open || d.outstanding
}

// withoutStrays leaves out, of uploads that are newest first, partials whose POST was given up and repeated,
// and then arrived after the join. Nobody knows their URL, so nobody could finish or cancel them.
// A stray asks for the same as a joined partial. If there are as many as were joined, they are a new file.
func withoutStrays(uploads []Upload) []Upload {
	last := slices.IndexFunc(uploads, func(u Upload) bool { return len(u.Partials) > 0 && u.Stage.State == stage.Attached })
	if last < 0 {
		return uploads
	}
	joined := uploads[last].Partials
	rest := slices.DeleteFunc(slices.Clone(uploads), func(u Upload) bool {
		return u.Door == DoorPartial && u.Stage.Err() == nil && slices.ContainsFunc(uploads, func(twin Upload) bool {
			sameSize := u.Stage.Size == twin.Stage.Size || u.Stage.Size == stage.UnknownSize
			return sameSize && u.Metadata == twin.Metadata && slices.Contains(joined, twin.Stage.ID)
		})
	})
	if len(uploads)-len(rest) >= len(joined) {
		return uploads
	}
	return rest
}

func (u Upload) shortfall() string {
	size := "an unknown number of"
	if u.Stage.Size != stage.UnknownSize {
		size = fmt.Sprint(u.Stage.Size)
	}
	switch u.Door {
	case DoorStaged:
		return "A stage under this lock has not been attached."
	case DoorPartial:
		return fmt.Sprintf("A partial tus upload, at offset %d of %s bytes, has not been joined.", u.Stage.Offset, size)
	}
	return fmt.Sprintf("The tus upload is not finished: it stands at offset %d of %s bytes.", u.Stage.Offset, size)
}
