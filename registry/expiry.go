package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// timekeeper signs the audit entry of an expiry.
var timekeeper = Caller{ClientID: "sluis", Application: "Sluis", AuditNote: "The upload expired before the document was unlocked."}

// lapsed holds for documents d whose announcement has expired, unless an unlock is joining its bestandsdelen.
const lapsed = `d.expires_at <= statement_timestamp()
	AND NOT EXISTS (SELECT FROM stages WHERE stages.id = d.parts AND state IN ('sealing', 'sealed'))`

// ExpireAnnouncements unlocks up to limit documents whose upload has run out of
// time, and returns how many. It is safe to run on several replicas at once.
func (r *Registry) ExpireAnnouncements(ctx context.Context, limit int) (int, error) {
	rows, _ := r.pool.Query(ctx, `SELECT id FROM documents d WHERE `+lapsed+` ORDER BY expires_at LIMIT $1`, limit)
	ids, failures := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	expired := 0
	for _, id := range ids {
		var due bool
		err := r.inTx(ctx, func(tx pgx.Tx) error {
			d, err := takeDocument(ctx, tx, id)
			if err == nil {
				err = tx.QueryRow(ctx, `SELECT (`+lapsed+`) IS TRUE FROM documents d WHERE id = $1`, id).Scan(&due)
			}
			if err != nil || !due {
				return err
			}
			return r.abandon(ctx, tx, timekeeper, d, stage.Expired)
		})
		switch {
		case err != nil && !errors.Is(err, errNoDocument):
			failures = errors.Join(failures, fmt.Errorf("expire document %s: %w", id, err))
		case due:
			expired++
		}
	}
	return expired, failures
}
