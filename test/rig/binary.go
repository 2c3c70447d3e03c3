package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

// Binary returns the path of sluis, built from this tree. SLUIS_BINARY names
// another one, such as a build with the race detector.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("SLUIS_BINARY"); path != "" {
		return path
	}
	path, err := build()
	require.NoError(t, err)
	return path
}

// Command returns a command of sluis with the rig's settings.
func (r *Rig) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = slices.Clone(r.Env)
	return cmd
}

// build always writes to the same place, where Go links only if something has changed. Test processes take turns.
var build = sync.OnceValues(func() (string, error) {
	root, err := services.Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".tools", "rig")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "sluis")
	cmd := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/sluis")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sluis: %w\n%s", err, output)
	}
	return path, nil
})
