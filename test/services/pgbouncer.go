package services

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
)

const pgbouncerConfig = `
[databases]
* = host=%s port=%s

[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = 8
max_client_conn = 500
server_round_robin = 1
server_login_retry = 0.1
`

// PgBouncer starts a pooler in transaction mode before a database, and returns the URL that leads through it.
// Each transaction gets another server connection than the last, so that reliance on a session shows.
func PgBouncer(t testing.TB, database string) string {
	t.Helper()
	u, err := url.Parse(database)
	require.NoError(t, err)
	dir, err := scratch("")
	require.NoError(t, err)
	address := FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)

	users, config := filepath.Join(dir, "users"), filepath.Join(dir, "pgbouncer.ini")
	password, _ := u.User.Password()
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", u.User.Username(), password), 0o600))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, pgbouncerConfig, u.Hostname(), u.Port(), host, port, users), 0o600))
	account, err := child.Unprivileged(dir, users, config)
	require.NoError(t, err)

	cmd := exec.Command(program(t, "pgbouncer"), config)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	Start(t, child.Server{Command: cmd, Log: filepath.Join(dir, "log"), Stop: syscall.SIGKILL, Ready: child.Listening(address)})

	// Before version 1.21, PgBouncer does not carry named prepared statements over.
	query := u.Query()
	query.Set("default_query_exec_mode", "cache_describe")
	u.Host, u.RawQuery = address, query.Encode()
	return u.String()
}

// program finds an installed server. Debian keeps those off an ordinary user's PATH.
func program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	require.NoError(t, err, "this test needs %s; `make test` installs it", name)
	return path
}
