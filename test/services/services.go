// Package services starts the real servers that tests run against, and proxies
// that put faults between them. Everything listens on loopback.
//
// PostgreSQL and S3 start on first use, once per test process. Databases and
// buckets last as long as the process, so tests may share them. All else ends
// with the test that asked for it.
package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/sluis-gateway/sluis/internal/child"
)

// Option changes how a test process runs its servers.
type Option int

const (
	// InMemory keeps S3's objects in /dev/shm, where there is one, so that a benchmark does not time the disk.
	InMemory Option = iota
	// Durable leaves PostgreSQL's fsync on, as it is in production.
	Durable
	// NoLeaks fails the package if a goroutine outlives its tests and servers.
	NoLeaks
)

var process struct {
	options []Option
	running bool

	mu       sync.Mutex
	cleanups []func()
}

// Main is the body of a TestMain.
func Main(m *testing.M, options ...Option) { os.Exit(Run(m, options...)) }

// Run runs the tests, stops the shared servers and returns the exit code.
func Run(m interface{ Run() int }, options ...Option) (code int) {
	process.options, process.running = options, true
	// The AWS SDK, here and in child processes, must find nothing of the developer's and ask nobody.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	for _, variable := range awsEnv {
		name, value, _ := strings.Cut(variable, "=")
		os.Setenv(name, value)
	}
	defer func() {
		for _, cleanup := range slices.Backward(process.cleanups) {
			cleanup()
		}
		if code == 0 && slices.Contains(options, NoLeaks) {
			// A cache stops its goroutine only when it is collected.
			if err := goleak.Find(goleak.IgnoreTopFunction("github.com/maypok86/otter/v2.periodicCleanUp[...]")); err != nil {
				fmt.Fprintln(os.Stderr, err)
				code = 1
			}
		}
	}()
	return m.Run()
}

// AtExit has Run call cleanup after the last test.
func AtExit(cleanup func()) {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.cleanups = append(process.cleanups, cleanup)
}

// Root returns the folder that holds the module's go.mod.
var Root = sync.OnceValues(func() (string, error) {
	file, err := output(exec.Command("go", "env", "GOMOD"))
	return filepath.Dir(file), err
})

// scratch makes a folder in parent, or among the temporary files, that is removed after the last test.
func scratch(parent string) (string, error) {
	if !process.running {
		return "", errors.New("this package's TestMain must call services.Main")
	}
	dir, err := os.MkdirTemp(parent, "sluis-test-")
	if err == nil {
		AtExit(func() { os.RemoveAll(dir) })
	}
	return dir, err
}

// output runs a command and returns the line that it printed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := child.FreeAddress()
	require.NoError(t, err)
	return address
}

// Start runs a server until the test ends.
func Start(t testing.TB, server child.Server) *child.Process {
	t.Helper()
	running, err := server.Start(context.Background())
	require.NoError(t, err)
	t.Cleanup(running.Stop)
	return running
}
