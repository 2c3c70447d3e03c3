// Package localpg runs a private PostgreSQL server from the installed binaries,
// on loopback and behind a random password.
package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluis-gateway/sluis/internal/child"
)

const superuser = "sluis"

// Config describes a server.
type Config struct {
	// Dir is the server's own folder. It is made if needed, and data in it is kept.
	Dir string
	// Disposable trades surviving a power cut for speed.
	Disposable bool
	// Settings are further server settings, as name=value.
	Settings []string
}

// Server is a private PostgreSQL. It ends with this process at the latest.
type Server struct {
	config   Config
	bin      string
	address  string
	password string
	process  *child.Process
}

// Start runs a server on a free port, after making its cluster if there is none.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config}
	var err error
	if s.config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	if s.bin, err = BinDir(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(s.path("data")); errors.Is(err, fs.ErrNotExist) {
		if err := s.initialise(ctx); err != nil {
			return nil, fmt.Errorf("make a PostgreSQL cluster in %s: %w", config.Dir, err)
		}
	}
	password, err := os.ReadFile(s.path("password"))
	if err != nil {
		return nil, err
	}
	s.password = string(password)
	if s.address, err = child.FreeAddress(); err != nil {
		return nil, err
	}
	if err := s.Resume(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// URL returns the superuser's address of a database. The database "postgres" always exists.
func (s *Server) URL(database string) string {
	u := url.URL{Scheme: "postgres", User: url.UserPassword(superuser, s.password), Host: s.address, Path: database, RawQuery: "sslmode=disable"}
	return u.String()
}

// Stop shuts the server down cleanly, without waiting for its clients.
func (s *Server) Stop() { s.process.Stop() }

// Crash ends the server without a checkpoint, so that it has to recover.
func (s *Server) Crash() { s.process.StopWith(syscall.SIGQUIT) }

// Resume starts a stopped or crashed server again, at the same address.
func (s *Server) Resume(ctx context.Context) error {
	host, port, err := net.SplitHostPort(s.address)
	if err != nil {
		return err
	}
	settings := []string{"listen_addresses=" + host, "port=" + port, "unix_socket_directories="}
	if s.config.Disposable {
		settings = append(settings, "fsync=off", "full_page_writes=off")
	}
	return s.command("postgres", func(cmd *exec.Cmd, dir string) error {
		cmd.Args = append(cmd.Args, "-D", dir+"/data")
		for _, setting := range append(settings, s.config.Settings...) {
			cmd.Args = append(cmd.Args, "-c", setting)
		}
		process, err := child.Server{Command: cmd, Log: s.path("log"), Stop: syscall.SIGINT, Ready: s.ping}.Start(ctx)
		if err == nil {
			s.process = process
		}
		return err
	})
}

func (s *Server) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// initialise makes the cluster under another name first, so that an interrupted attempt leaves no half.
func (s *Server) initialise(ctx context.Context) error {
	err := errors.Join(
		os.MkdirAll(s.config.Dir, 0o700),
		os.RemoveAll(s.path("data.new")),
		os.RemoveAll(s.path("password")),
		os.WriteFile(s.path("password"), []byte(rand.Text()), 0o600),
	)
	if err != nil {
		return err
	}
	locale := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		locale = "en_US.UTF-8"
	}
	return s.command("initdb", func(cmd *exec.Cmd, dir string) error {
		cmd.Args = append(cmd.Args, "--pgdata", dir+"/data.new", "--username", superuser, "--pwfile", dir+"/password",
			"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", locale)
		if s.config.Disposable {
			cmd.Args = append(cmd.Args, "--no-sync")
		}
		if output, err := cmd.CombinedOutput(); err != nil {
			return errors.Join(ctx.Err(), fmt.Errorf("initdb: %w\n%s", err, output))
		}
		return os.Rename(s.path("data.new"), s.path("data"))
	})
}

// command prepares one of PostgreSQL's programs, which refuse to run as root,
// and passes it to run together with the path by which it reaches our folder.
func (s *Server) command(program string, run func(cmd *exec.Cmd, dir string) error) error {
	account, err := child.Unprivileged(s.config.Dir, s.path("password"))
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(s.bin, program))
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C"} // no PG* variable of ours applies to this server
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	if account == nil || runtime.GOOS != "linux" {
		return run(cmd, s.config.Dir)
	}
	// The other account may not enter root's home. An open descriptor lets it
	// into this one folder without our loosening those above it.
	dir, err := os.Open(s.config.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	cmd.ExtraFiles = []*os.File{dir}
	return run(cmd, "/proc/self/fd/3")
}

func (s *Server) path(name string) string { return filepath.Join(s.config.Dir, name) }
