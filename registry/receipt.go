package registry

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// ReceiptState is how far the upload of an upload token has come.
type ReceiptState string

// The states of a receipt.
const (
	ReceiptWaiting   ReceiptState = "waiting"
	ReceiptUploading ReceiptState = "uploading"
	ReceiptComplete  ReceiptState = "complete"
	ReceiptRevoked   ReceiptState = "revoked"
)

// Receipt is all that the bearer of an upload token may know.
type Receipt struct {
	State    ReceiptState
	Title    string
	Size     *int64
	Offset   int64
	SHA256   []byte
	FileName string
}

// Receipt tells what a delegated ticket is for, and how its upload stands.
func (r *Registry) Receipt(ctx context.Context, t Ticket) (Receipt, error) {
	if t.Stage != uuid.Nil {
		u, err := r.Upload(ctx, t, t.Stage)
		if errors.Is(err, stage.ErrGone) || errors.Is(err, stage.ErrNotFound) {
			return Receipt{State: ReceiptRevoked}, nil
		}
		return u.receipt(Receipt{Size: &u.Stage.Size}), err
	}

	d, err := readDocument(ctx, r.pool, t.Document)
	if errors.Is(err, errNoDocument) {
		return Receipt{State: ReceiptRevoked}, nil
	}
	if err == nil {
		err = t.authorise(&d.Document)
	}
	if err != nil {
		return Receipt{}, err
	}
	u, err := d.latestUpload(ctx, r.pool, t)
	if err != nil {
		return Receipt{}, err
	}
	if u != nil && !u.complete() && u.Err() != nil {
		u = nil
	}
	receipt := Receipt{State: ReceiptWaiting, Title: d.meta.Title}
	if d.outstanding {
		receipt.Size = d.Size
	}
	switch {
	case u == nil && (d.checkTag(t.LockTag) != nil || d.overdue()):
		return Receipt{State: ReceiptRevoked}, nil
	case u == nil:
		return receipt.withPartials(ctx, r.pool, t)
	case u.Stage.State == stage.Attached && u.Stage.SHA256 == nil:
		// A joined file is hashed afterwards, by a job.
		err = r.pool.QueryRow(ctx, `
			SELECT sha256 FROM contents WHERE document_id = $1 AND key = (SELECT object_key FROM stages WHERE id = $2)`,
			d.ID, u.Stage.ID).Scan(&u.Stage.SHA256)
		if errors.Is(err, pgx.ErrNoRows) {
			err = nil
		}
	}
	return u.receipt(receipt), err
}

// withPartials counts what has arrived in partial uploads that are not joined yet.
func (receipt Receipt) withPartials(ctx context.Context, db stage.DB, t Ticket) (Receipt, error) {
	partials, err := findUploads(ctx, db, `
		document_id = $1 AND lock_tag = $2 AND door = $3 AND uploader = $4 AND state <> 'discarded' AND stages.expires_at > now()`,
		t.Document, t.LockTag, DoorPartial, t.Caller.Uploader())
	for _, partial := range partials {
		receipt.State, receipt.Offset = ReceiptUploading, receipt.Offset+partial.Stage.Offset
	}
	return receipt, err
}

func (u Upload) receipt(receipt Receipt) Receipt {
	receipt.State, receipt.Offset = ReceiptUploading, u.Stage.Offset
	if u.Door == DoorStaged && u.Stage.Offset == 0 {
		receipt.State = ReceiptWaiting
	}
	if u.complete() {
		receipt.State, receipt.Size = ReceiptComplete, &u.Stage.Size
		receipt.SHA256, receipt.FileName = u.Stage.SHA256, u.File.Name
	}
	return receipt
}
