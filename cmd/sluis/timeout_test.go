package main

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestOnlyADeadlineOfItsOwnLetsAQueryTakeLonger(t *testing.T) {
	pool, err := openPool(t.Context(), config.Config{DatabaseURL: services.EmptyDatabase(t)}, queryTimeout(200*time.Millisecond))
	require.NoError(t, err)
	defer pool.Close()
	const slow = `SELECT pg_sleep(0.5)`
	patient, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	for name, run := range map[string]func(context.Context) error{
		"query": func(ctx context.Context) error { return pool.QueryRow(ctx, slow).Scan(nil) },
		"batch": func(ctx context.Context) error {
			return pool.SendBatch(ctx, &pgx.Batch{QueuedQueries: []*pgx.QueuedQuery{{SQL: slow}}}).Close()
		},
	} {
		require.NoError(t, run(patient), name)
		require.ErrorIs(t, run(t.Context()), context.DeadlineExceeded, name)
	}
}
