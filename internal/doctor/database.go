package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/migrations"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const oldestPostgres = 14

// database tells whether the database has this version's tables.
func (e *examination) database(ctx context.Context) (migrated bool) {
	e.subject = "database"
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	asked := time.Now()
	db, err := e.inspectDatabase(ctx)
	var behind bool
	if err == nil {
		behind, err = migrations.Pending(ctx, e.Pool)
	}
	if err != nil {
		e.fail(err.Error(), databaseAdvice(err))
		return false
	}

	if db.Major < oldestPostgres {
		e.fail(fmt.Sprint("PostgreSQL ", db.Major), fmt.Sprintf("Upgrade to PostgreSQL %d or later.", oldestPostgres))
	} else {
		e.ok(fmt.Sprint("PostgreSQL ", db.Major))
	}
	if db.Encoding != "UTF8" {
		e.fail("its encoding is "+db.Encoding, "Create the database with ENCODING 'UTF8'.")
	}
	if db.ReadOnly {
		e.fail("it is read-only", "Point SLUIS_DATABASE_URL at the primary.")
	}
	if !db.Durable {
		e.warn("a power cut can undo commits, and so uploads that were acknowledged", "Turn fsync and synchronous_commit on.")
	}
	switch {
	case !behind:
		e.ok("its tables are up to date")
	case !db.MayCreate:
		e.fail("it needs migrating, and this role may not create tables", "Make the role the database's owner.")
	case !db.Trigrams:
		e.fail("it needs the extension pg_trgm, which this role cannot install",
			"Install PostgreSQL's contrib package, and have a superuser run CREATE EXTENSION pg_trgm.")
	default:
		e.ok("it is empty or from an earlier version, and `sluis serve` will migrate it")
	}
	e.clock(asked, db.Now)
	return !behind
}

// inspectDatabase asks on several connections, which brings out a pooler that mixes up their prepared statements.
func (e *examination) inspectDatabase(ctx context.Context) (db registry.Database, err error) {
	for range min(4, e.Pool.Config().MaxConns) {
		conn, err := e.Pool.Acquire(ctx)
		if err != nil {
			return db, err
		}
		defer conn.Release()
		if db, err = registry.InspectDatabase(ctx, conn); err != nil {
			return db, err
		}
	}
	return db, nil
}

func databaseAdvice(err error) string {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return "Check host, port and sslmode in SLUIS_DATABASE_URL, that PostgreSQL runs, and that this machine can reach it."
	}
	switch refusal.Code {
	case "3D000": // invalid_catalog_name
		return "Create that database, or correct its name in SLUIS_DATABASE_URL."
	case "42P05", "26000": // duplicate_prepared_statement, invalid_sql_statement_name
		return "Set max_prepared_statements in PgBouncer 1.21 or later, or add default_query_exec_mode=cache_describe to SLUIS_DATABASE_URL."
	case "42501": // insufficient_privilege
		return "Make the role the owner of the database and its tables."
	}
	return "Check the role and password in SLUIS_DATABASE_URL, and that pg_hba.conf admits them from this machine."
}

func (e *examination) ownership(ctx context.Context) {
	e.subject = "bucket"
	stages := stage.New(e.Pool, e.Bucket, stage.Config{}, slog.Default())
	defer stages.Close()
	switch err := stages.CheckGeneration(ctx); {
	case err == nil:
		e.ok("it belongs with this database")
	case errors.Is(err, stage.ErrForeignBucket):
		e.fail(err.Error(), "Check that SLUIS_DATABASE_URL names this bucket's database. After a restore, run `sluis verify`, then accept.")
	default:
		e.fail(err.Error(), e.bucketAdvice(err))
	}
}
