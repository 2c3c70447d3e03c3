package lists_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestPostingDoesNotWaitForADump(t *testing.T) {
	a := newArchive(t, 1000)
	a.change(t, 2)

	// What pg_dump holds from its start to its end.
	var tables string
	dump, err := a.db.Begin(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, dump.Rollback(t.Context())) }()
	require.NoError(t, dump.QueryRow(t.Context(),
		`SELECT string_agg(tablename, ', ') FROM pg_tables WHERE schemaname = 'public'`).Scan(&tables))
	_, err = dump.Exec(t.Context(), `LOCK `+tables+` IN ACCESS SHARE MODE`)
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	require.NoError(t, registry.PostAll(ctx, a.db))
	require.True(t, a.searched(t))
}

func TestPostingOverOneConnectionThroughPgBouncer(t *testing.T) {
	a := newArchive(t, 1000)
	a.copyDocuments(t, 100, 70_000)
	pooled := services.Connect(t, services.PgBouncer(t, a.db.Config().ConnString())+"&pool_max_conns=1")
	for _, every := range []int{9, 16} {
		a.change(t, every)
		require.NoError(t, registry.PostAll(t.Context(), pooled))
	}
	require.True(t, a.searched(t))
	require.NotZero(t, a.requirePages(t, rand.New(rand.NewPCG(7, 8)), a.documentsOf(t, admin), "titel=brief+over&ordering=auteur",
		`SELECT id FROM documents WHERE title LIKE 'Brief over%' ORDER BY author, seq`))
}
