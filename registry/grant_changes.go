package registry

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// grantChangesPoll is how late another replica may hear of a change. LISTEN would not pass PgBouncer.
const grantChangesPoll = 500 * time.Millisecond

// GrantChanges carries the news of changed authorisations from the replica that is told to all others.
type GrantChanges struct{ Pool *pgxpool.Pool }

// Announce tells every watcher that grants have changed.
func (g GrantChanges) Announce(ctx context.Context) error {
	_, err := g.Pool.Exec(ctx, `UPDATE grant_changes SET count = count + 1`)
	return err
}

// Watch calls changed after each announcement, until ctx ends. What it misses during an outage it sees afterwards.
func (g GrantChanges) Watch(ctx context.Context, changed func()) {
	var seen int64
	for {
		var count int64
		if err := g.Pool.QueryRow(ctx, `SELECT count FROM grant_changes`).Scan(&count); err == nil && count != seen {
			seen = count
			changed()
		}
		select {
		case <-time.After(grantChangesPoll):
		case <-ctx.Done():
			return
		}
	}
}
