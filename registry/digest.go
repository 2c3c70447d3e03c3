package registry

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// digestArgs asks for the SHA-256 of a file whose bytes came out of order.
type digestArgs struct {
	Document uuid.UUID `json:"document"`
	Content  int       `json:"content"`
	Size     int64     `json:"size"`
}

func (digestArgs) Kind() string { return "digest" }

type digestWorker struct {
	river.WorkerDefaults[digestArgs]
	registry *Registry
}

// Timeout leaves time to read the file at 2 MB a second.
func (*digestWorker) Timeout(job *river.Job[digestArgs]) time.Duration {
	return time.Minute + time.Duration(job.Args.Size/2e6)*time.Second
}

func (w *digestWorker) Work(ctx context.Context, job *river.Job[digestArgs]) error {
	r := w.registry
	var object stage.Object
	err := r.pool.QueryRow(ctx, `SELECT key, size FROM contents WHERE document_id = $1 AND version = $2`,
		job.Args.Document, job.Args.Content).Scan(&object.Key, &object.Size)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	digest, err := r.stages.Digest(ctx, object)
	if err != nil {
		return err
	}
	_, err = r.pool.Exec(ctx, `UPDATE contents SET sha256 = $3 WHERE document_id = $1 AND version = $2`,
		job.Args.Document, job.Args.Content, digest)
	return err
}
