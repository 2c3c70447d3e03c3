package services

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/localpg"
	"github.com/sluis-gateway/sluis/registry/migrations"
)

var databases atomic.Int64

// Database returns the URL of a new database with all migrations applied.
func Database(t testing.TB) string {
	t.Helper()
	require.NoError(t, migratedTemplate())
	return copyDatabase(t, "migrated")
}

// EmptyDatabase returns the URL of a new database without tables.
func EmptyDatabase(t testing.TB) string {
	t.Helper()
	return copyDatabase(t, "template0")
}

// Pool returns a pool on a new, migrated database.
func Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	return Connect(t, Database(t))
}

// Connect returns a pool that closes when the test ends.
func Connect(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// Postgres starts a server for one test alone, which may stop, crash and resume it.
// Its database "postgres" is empty.
func Postgres(t testing.TB) *localpg.Server {
	t.Helper()
	server, err := startPostgres()
	require.NoError(t, err)
	t.Cleanup(server.Crash)
	return server
}

func startPostgres() (*localpg.Server, error) {
	dir, err := scratch("")
	if err != nil {
		return nil, err
	}
	server, err := localpg.Start(context.Background(), localpg.Config{
		Dir:        dir,
		Disposable: !slices.Contains(process.options, Durable),
		Settings:   []string{"max_connections=500"},
	})
	if err == nil {
		AtExit(server.Crash) // nobody needs the checkpoint
	}
	return server, err
}

var sharedPostgres = sync.OnceValues(startPostgres)

var migratedTemplate = sync.OnceValue(func() error {
	url, err := createDatabase("migrated", "template0")
	if err != nil {
		return err
	}
	pool, err := pgxpool.New(context.Background(), url)
	if err != nil {
		return err
	}
	defer pool.Close()
	return migrations.Up(context.Background(), pool)
})

func copyDatabase(t testing.TB, template string) string {
	t.Helper()
	url, err := createDatabase(fmt.Sprint("test", databases.Add(1)), template)
	require.NoError(t, err)
	return url
}

func createDatabase(name, template string) (url string, err error) {
	server, err := sharedPostgres()
	if err != nil {
		return "", err
	}
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template)
	return server.URL(name), err
}
