package registry

import (
	"context"
	"time"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// Database is what an operator needs to know of PostgreSQL before trusting it with documents.
type Database struct {
	Major    int
	Now      time.Time
	Encoding string
	ReadOnly bool
	// Durable says that a commit survives a power cut.
	Durable bool
	// MayCreate says that our role may make tables, and Trigrams that it has or may install pg_trgm.
	MayCreate, Trigrams bool
}

// InspectDatabase changes nothing, and needs no tables.
func InspectDatabase(ctx context.Context, db stage.DB) (d Database, err error) {
	err = db.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int / 10000, clock_timestamp(), current_setting('server_encoding'),
			current_setting('transaction_read_only')::bool,
			current_setting('fsync')::bool AND current_setting('synchronous_commit') <> 'off',
			coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
			EXISTS (
				SELECT FROM pg_available_extensions WHERE name = 'pg_trgm'
					AND (installed_version IS NOT NULL OR has_database_privilege(current_database(), 'CREATE')))`,
	).Scan(&d.Major, &d.Now, &d.Encoding, &d.ReadOnly, &d.Durable, &d.MayCreate, &d.Trigrams)
	return d, err
}
