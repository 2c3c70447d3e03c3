package registry

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Workload is the unfinished work of all replicas together.
type Workload struct {
	OpenUploads int64
	OpenBytes   int64 // received for those uploads so far
	// SweepLag is how many seconds the sweep is behind, grace period aside.
	SweepLag      float64
	Jobs          []JobBacklog
	Notifications Backlog
}

// JobBacklog is the jobs of one kind in one of River's states.
type JobBacklog struct {
	Kind, State string
	Count       int64
	Oldest      float64 // seconds since the first of them was made
}

// Workload counts what is unfinished. It reads no finished rows, so it stays cheap as the registry grows.
func (r *Registry) Workload(ctx context.Context) (Workload, error) {
	var w Workload
	var batch pgx.Batch
	batch.Queue(`
		SELECT count(*), coalesce(sum(received), 0), greatest(0, extract(epoch FROM now() - $1::interval - least(
			min(expires_at),
			(SELECT min(sweep_at) FROM stages WHERE sweep_at IS NOT NULL AND state IN ('attached', 'discarded')))))
		FROM stages WHERE state IN ('open', 'sealing', 'sealed')`, r.stages.Config().Grace,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&w.OpenUploads, &w.OpenBytes, &w.SweepLag) })
	batch.Queue(`
		SELECT kind, state::text, count(*), extract(epoch FROM now() - min(created_at))
		FROM river_job WHERE state IN ('available', 'discarded', 'pending', 'retryable', 'running', 'scheduled')
		GROUP BY kind, state`,
	).Query(func(rows pgx.Rows) (err error) {
		w.Jobs, err = pgx.CollectRows(rows, pgx.RowToStructByPos[JobBacklog])
		return err
	})
	err := r.pool.SendBatch(ctx, &batch).Close()
	if err == nil {
		w.Notifications, err = r.NotificationBacklog(ctx)
	}
	return w, err
}
