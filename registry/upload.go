package registry

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// FileLabel is what an uploader calls a file.
type FileLabel struct{ Name, Format string }

// Upload is a stage, and what it is meant for.
type Upload struct {
	Stage    stage.Stage
	Door     string
	Document uuid.UUID // uuid.Nil for a staged object that has none yet
	File     FileLabel
	Metadata string      // the tus header, without the lock ID
	Concat   string      // the tus header
	Partials []uuid.UUID // that it is joined from

	lockTag     string
	caller      Caller // without grants
	unlock      bool
	fingerprint string

	handle       *uuid.UUID
	device       string
	organisation string
	parentType   string

	subject Document // what grants are checked against: the document, or else the parent type
	title   string
}

const (
	uploadColumns = `door, document_id, file_name, file_format, metadata, concat, partials, lock_tag, caller, unlock,
		fingerprint, handle, device, uploads.organisation, parent_type`

	selectUploads = `
		SELECT ` + uploadColumns + `, coalesce(d.type, parent_type), coalesce(d.level, 'openbaar'),
			d.publishable OR d.id IS NULL, coalesce(d.title, ''), ` + stage.Columns + `
		FROM uploads JOIN stages ON stages.id = stage_id LEFT JOIN documents d ON d.id = document_id `
)

func scanUpload(row pgx.CollectableRow) (Upload, error) {
	var (
		u        Upload
		document *uuid.UUID
	)
	err := row.Scan(append([]any{
		&u.Door, &document, &u.File.Name, &u.File.Format, &u.Metadata, &u.Concat, &u.Partials, &u.lockTag, &u.caller,
		&u.unlock, &u.fingerprint, &u.handle, &u.device, &u.organisation, &u.parentType,
		&u.subject.Type, &u.subject.Level, &u.subject.Publishable, &u.title,
	}, u.Stage.Fields()...)...)
	if document != nil {
		u.Document = *document
	}
	return u, err
}

// findUploads returns the uploads that a WHERE clause, and whatever follows it, selects.
func findUploads(ctx context.Context, db stage.DB, where string, args ...any) ([]Upload, error) {
	rows, _ := db.Query(ctx, selectUploads+"WHERE "+where, args...)
	return pgx.CollectRows(rows, scanUpload)
}

// findUpload is findUploads for one upload. It returns nil if there is none.
func findUpload(ctx context.Context, db stage.DB, where string, args ...any) (*Upload, error) {
	uploads, err := findUploads(ctx, db, where, args...)
	if err != nil || len(uploads) == 0 {
		return nil, err
	}
	return &uploads[0], nil
}

// insert records an upload whose stage exists, in the name of caller.
func (u *Upload) insert(ctx context.Context, tx pgx.Tx, caller Caller) error {
	u.caller = Caller{
		ClientID: caller.ClientID, UserID: clip(caller.UserID, 255), UserName: clip(caller.UserName, 255),
		Application: caller.Application, AuditNote: clip(caller.AuditNote, unlimited),
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO uploads (stage_id, door, document_id, file_name, file_format, metadata, concat, partials, lock_tag, caller,
			unlock, fingerprint, handle, device, organisation, parent_type)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`,
		u.Stage.ID, u.Door, uuid.NullUUID{UUID: u.Document, Valid: u.Document != uuid.Nil}, u.File.Name, u.File.Format,
		u.Metadata, u.Concat, u.Partials, u.lockTag, u.caller, u.unlock, u.fingerprint, u.handle, u.device, u.organisation, u.parentType)
	return err
}

// Err says why an upload is gone, if it is. A finished one stays, as a receipt, until its expiry.
func (u Upload) Err() error {
	switch {
	case u.Stage.Reason != stage.Joined && u.Stage.Err() != nil:
		return u.Stage.Err()
	case u.Stage.Expired && u.complete():
		return &stage.GoneError{Reason: stage.Expired}
	}
	return nil
}

// complete tells whether a client may be told so: the content is attached or,
// where attaching is a later step, verified.
func (u Upload) complete() bool {
	return u.Stage.State == stage.Attached || u.Stage.Reason == stage.Joined ||
		u.Stage.State == stage.Sealed && u.Door != DoorTus
}

// Upload returns a tus upload to the one who may continue it.
func (r *Registry) Upload(ctx context.Context, t Ticket, id uuid.UUID) (Upload, error) {
	u, err := findUpload(ctx, r.pool, `stage_id = $1 AND door <> $2`, id, DoorParts)
	if err != nil {
		return Upload{}, err
	}
	if u == nil {
		return Upload{}, stage.ErrNotFound
	}
	if err := u.permit(t); err != nil {
		return Upload{}, err
	}
	return *u, u.Err()
}

func (u Upload) permit(t Ticket) error {
	covered := t.Stage == u.Stage.ID || u.Door != DoorStaged && t.Document == u.Document && t.LockTag == u.lockTag
	if u.Stage.Uploader != t.Caller.Uploader() || t.Delegated && !covered {
		return Forbidden("This upload belongs to another uploader, or to another lock than the token's.")
	}
	if u.parentType != "" {
		return permit(t.Caller, u.parentType, Levels[0], ScopeCreate)
	}
	return u.subject.authorise(t.Caller, ScopeUpdate)
}

// Progress is an open upload as others may see it.
type Progress struct {
	Upload
	Title  string
	Caller Caller // has only ClientID and UserID
}

// UploadsPageSize is the most that OpenUploads returns at once.
const UploadsPageSize = 100

// OpenUploads lists, newest first, the unfinished uploads that are the caller's own
// or belong to documents that it may read. document and before may be uuid.Nil.
func (r *Registry) OpenUploads(ctx context.Context, caller Caller, document, before uuid.UUID) (page []Progress, more bool, err error) {
	if err := needScope(caller, ScopeRead, ScopeCreate, ScopeUpdate); err != nil {
		return nil, false, err
	}
	if before == uuid.Nil {
		before = uuid.Max
	}
	const batch = 2 * UploadsPageSize
	for {
		// Bestandsdelen that are only on offer say nothing beside the upload that took another door.
		uploads, err := findUploads(ctx, r.pool, `
			state IN ('open', 'sealing', 'sealed') AND stages.expires_at > now() AND stage_id < $1 AND $2::uuid IN ($3::uuid, document_id)
			AND NOT (door = 'parts' AND received = 0 AND EXISTS (
				SELECT FROM uploads other JOIN stages s ON s.id = other.stage_id
				WHERE other.document_id = d.id AND other.door <> 'parts' AND s.state IN ('open', 'sealing', 'sealed')))
			ORDER BY stage_id DESC LIMIT $4`, before, document, uuid.Nil, batch)
		if err != nil {
			return nil, false, err
		}
		for _, u := range uploads {
			readable := u.Document != uuid.Nil && u.subject.authorise(caller, ScopeRead) == nil
			if before = u.Stage.ID; !readable && (!caller.All || caller.OnlyPublishable) && u.Stage.Uploader != caller.Uploader() {
				continue
			}
			if len(page) == UploadsPageSize {
				return page, true, nil
			}
			progress := Progress{Upload: u, Caller: callerOf(u.Stage.Uploader)}
			if readable {
				progress.Title = u.title
			}
			page = append(page, progress)
		}
		if len(uploads) < batch {
			return page, false, nil
		}
	}
}
