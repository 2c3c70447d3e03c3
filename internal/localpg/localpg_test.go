package localpg_test

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/localpg"
)

func TestServer(t *testing.T) {
	ctx := t.Context()
	home := filepath.Join(t.TempDir(), "closed to others")
	require.NoError(t, os.Mkdir(home, 0o700))
	config := localpg.Config{Dir: filepath.Join(home, "postgres"), Disposable: true}
	server, err := localpg.Start(ctx, config)
	require.NoError(t, err)
	defer func() { server.Stop() }()
	run := func(sql string) int64 {
		conn, err := pgx.Connect(ctx, server.URL("postgres"))
		require.NoError(t, err)
		defer conn.Close(ctx)
		tag, err := conn.Exec(ctx, sql)
		require.NoError(t, err)
		return tag.RowsAffected()
	}
	run("CREATE TABLE kept AS SELECT generate_series(1, 3)")

	guess, err := url.Parse(server.URL("postgres"))
	require.NoError(t, err)
	guess.User = url.UserPassword(guess.User.Username(), "guess")
	_, err = pgx.Connect(ctx, guess.String())
	require.ErrorContains(t, err, "password authentication failed")

	_, err = localpg.Start(ctx, config)
	require.ErrorContains(t, err, "postmaster.pid", "a second server on the same folder")

	server.Crash()
	require.NoError(t, server.Resume(ctx))
	require.EqualValues(t, 3, run("SELECT * FROM kept"), "after a crash")

	server.Stop()
	server, err = localpg.Start(ctx, config)
	require.NoError(t, err)
	require.EqualValues(t, 3, run("SELECT * FROM kept"), "after a new start")
}
