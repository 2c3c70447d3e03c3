package registry

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// The doors through which a stage can be tied to a lock.
const (
	DoorParts   = "parts"
	DoorTus     = "tus"
	DoorPartial = "partial"
	DoorStaged  = "staged"
)

// announce makes d's version wait for a file of this size, and offers bestandsdelen for it.
func (r *Registry) announce(ctx context.Context, tx pgx.Tx, batch *pgx.Batch, caller Caller, d *record, size int64) error {
	st, err := r.stages.Create(ctx, tx, stage.Intent{
		Organisation: d.meta.Organisation, Uploader: caller.Uploader(), Size: size, Segmented: true,
	})
	if err != nil {
		return err
	}
	segments, err := stage.Segments(ctx, tx, st.ID)
	if err != nil {
		return err
	}
	d.parts = make([]Part, len(segments))
	for i, segment := range segments {
		d.parts[i] = partOf(segment)
	}
	d.content, d.Size, d.outstanding = d.Version, &size, true
	d.partsStage, d.expiresAt = &st.ID, &st.ExpiresAt
	batch.Queue(`INSERT INTO uploads (stage_id, document_id, lock_tag, door) VALUES ($1, $2, $3, $4)`,
		st.ID, d.ID, LockTag(d.lock), DoorParts)
	return nil
}

func (d *record) endAnnouncement() { d.outstanding, d.partsStage, d.parts = false, nil, nil }

// setContent queues object as the file of the given version and of all that came after it.
func (r *Registry) setContent(ctx context.Context, tx pgx.Tx, batch *pgx.Batch, d *record, since int, object stage.Object) error {
	d.content, d.Size = since, &object.Size
	batch.Queue(`INSERT INTO contents (document_id, version, key, size, sha256) VALUES ($1, $2, $3, $4, $5)`,
		d.ID, since, object.Key, object.Size, object.SHA256)
	if object.SHA256 != nil {
		return nil
	}
	_, err := r.jobs.InsertTx(ctx, tx, digestArgs{d.ID, since, object.Size}, &river.InsertOpts{Queue: queueDigests})
	return err
}

// attachObject makes an object the content of a document whose lock has been checked.
// It fills the announced content, where name and format only fill blanks, or else
// makes a new version. The lock's other uploads end.
func (r *Registry) attachObject(ctx context.Context, tx pgx.Tx, caller Caller, d *record, object stage.Object, name, format string) error {
	if d.outstanding && object.Size != *d.Size {
		return Invalid(NonField, "file-size",
			fmt.Sprintf("The file has %d bytes, but %d were announced.", object.Size, *d.Size))
	}
	if err := d.discardUploads(ctx, tx, stage.Replaced); err != nil {
		return err
	}
	name, format = clip(name, maxFileName), clip(format, maxFileName)

	var batch pgx.Batch
	if d.outstanding {
		if name != "" || format != "" {
			err := d.reviseAnnounced(ctx, tx, d.content, d.Size, func(m *Metadata) {
				m.FileName, m.Format = cmp.Or(m.FileName, name), cmp.Or(m.Format, format)
			})
			if err != nil {
				return err
			}
		}
		d.endAnnouncement()
		if err := r.setContent(ctx, tx, &batch, d, d.content, object); err != nil {
			return err
		}
		return d.save(ctx, tx, &batch)
	}

	before, m := r.snapshot(d), d.meta
	m.FileName, m.Format = cmp.Or(name, m.FileName), cmp.Or(format, m.Format)
	m.Integrity = nil // It described the earlier file.
	d.supersede(&batch)
	d.setMetadata(m)
	if err := r.setContent(ctx, tx, &batch, d, d.Version, object); err != nil {
		return err
	}
	d.heldActions = append(d.heldActions, actionUpdate)
	r.auditDocument(&batch, caller, actionUpdate, before, d)
	return d.save(ctx, tx, &batch)
}

// storedVersion is a row of earlier_versions.
type storedVersion struct {
	Version int
	Meta    Metadata
	Content int
	Size    *int64
}

const selectVersions = `SELECT version, fields, content, size FROM earlier_versions WHERE document_id = $1`

// versionBeforeAnnouncement has no content if the document was created by the announcement.
func (d *record) versionBeforeAnnouncement(ctx context.Context, tx pgx.Tx) (storedVersion, error) {
	if d.content == 1 {
		return storedVersion{}, nil
	}
	rows, _ := tx.Query(ctx, selectVersions+` AND version = $2`, d.ID, d.content-1)
	return pgx.CollectOneRow(rows, pgx.RowToStructByPos[storedVersion])
}

// What withdraw does with the metadata that describes a file.
const (
	restoreDescription = true
	keepDescription    = false
)

// withdraw takes back an announcement, if there is one: every version made since
// gets the earlier file, or none. The caller saves d.
func (d *record) withdraw(ctx context.Context, tx pgx.Tx, restore bool) error {
	if !d.outstanding {
		return nil
	}
	earlier, err := d.versionBeforeAnnouncement(ctx, tx)
	if err != nil {
		return err
	}
	d.endAnnouncement()
	hadFile := earlier.Content != 0
	// Whoever announced another size did mean another file.
	otherFile := hadFile && (restore || *earlier.Size != *d.Size)
	return d.reviseAnnounced(ctx, tx, earlier.Content, earlier.Size, func(m *Metadata) {
		if hadFile && restore {
			m.FileName, m.Format, m.Integrity = earlier.Meta.FileName, earlier.Meta.Format, earlier.Meta.Integrity
		}
		if otherFile {
			m.guardAgain(earlier.Meta)
		}
	})
}

// guardAgain makes m as strict as an earlier version whose file it gets. A lower level, or a release for
// publication, was meant for the file that never came, which may have been a redacted copy.
func (m *Metadata) guardAgain(earlier Metadata) {
	if !m.Level.Covers(earlier.Level) {
		m.Level = earlier.Level
	}
	if m.Publishable != nil && *m.Publishable {
		m.Publishable = earlier.Publishable
	}
}

// reviseAnnounced edits, in place, every version that points at the announced content. The caller saves d.
func (d *record) reviseAnnounced(ctx context.Context, tx pgx.Tx, content int, size *int64, edit func(*Metadata)) error {
	rows, _ := tx.Query(ctx, selectVersions+` AND version >= $2`, d.ID, d.content)
	versions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[storedVersion])
	if err != nil {
		return err
	}
	var batch pgx.Batch
	for _, v := range versions {
		edit(&v.Meta)
		batch.Queue(`UPDATE earlier_versions SET fields = $3, content = $4, size = $5 WHERE document_id = $1 AND version = $2`,
			d.ID, v.Version, string(v.Meta.encode()), content, size)
	}
	m := d.meta
	edit(&m)
	d.setMetadata(m)
	d.content, d.Size = content, size
	return tx.SendBatch(ctx, &batch).Close()
}

// discardUploads gives up the document's stages that are not attached, except those of the spared doors.
func (d *record) discardUploads(ctx context.Context, tx pgx.Tx, reason stage.Reason, spared ...string) error {
	var ids []uuid.UUID
	if err := tx.QueryRow(ctx, `
		SELECT ARRAY (
			SELECT stage_id FROM uploads JOIN stages ON stages.id = stage_id
			WHERE document_id = $1 AND door <> ALL (coalesce($2::text[], '{}')) AND state NOT IN ('attached', 'discarded'))`,
		d.ID, spared).Scan(&ids); err != nil {
		return err
	}
	return stage.Discard(ctx, tx, reason, ids...)
}
