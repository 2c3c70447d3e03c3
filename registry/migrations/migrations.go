// Package migrations holds the database schema and brings a database up to it.
package migrations

import (
	"context"
	"embed"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed *.sql
var files embed.FS

const (
	lockKey  = 0x736c756973 // "sluis"
	lockPoll = 100 * time.Millisecond
	// timeout is generous, since one statement may index every document.
	timeout = 24 * time.Hour
)

// Up applies River's migrations and then ours. Replicas that start together take turns.
func Up(ctx context.Context, pool *pgxpool.Pool) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The lock belongs to a transaction, so that it works through PgBouncer and
	// ends with its holder, and to a connection of its own, so that a pool of one will do.
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	defer conn.Close(ctx)
	if err := lock(ctx, conn); err != nil {
		return fmt.Errorf("wait for other replicas to migrate: %w", err)
	}

	jobs, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return fmt.Errorf("load job migrations: %w", err)
	}
	if _, err := jobs.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate job tables: %w", err)
	}

	schema, err := openSchema(pool)
	if err != nil {
		return err
	}
	defer schema.Close()
	if _, err := schema.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// Pending tells whether the database lacks any of our migrations. It changes nothing.
func Pending(ctx context.Context, pool *pgxpool.Pool) (bool, error) {
	// goose would make its table if there were none.
	var empty bool
	if err := pool.QueryRow(ctx, `SELECT to_regclass($1) IS NULL`, goose.DefaultTablename).Scan(&empty); err != nil || empty {
		return empty, err
	}
	schema, err := openSchema(pool)
	if err != nil {
		return false, err
	}
	defer schema.Close()
	return schema.HasPending(ctx)
}

func openSchema(pool *pgxpool.Pool) (*goose.Provider, error) {
	return goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), files)
}

// lock leaves conn in a transaction that holds the migration lock. It polls,
// because a blocked waiter would occupy a pooler's connection that the holder needs.
func lock(ctx context.Context, conn *pgx.Conn) error {
	for {
		tx, err := conn.Begin(ctx)
		if err != nil {
			return err
		}
		var held bool
		err = tx.QueryRow(ctx, `
			SELECT pg_try_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '0', true)`,
			lockKey).Scan(&held, nil)
		if err != nil || held {
			return err
		}
		if err := tx.Rollback(ctx); err != nil {
			return err
		}
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
