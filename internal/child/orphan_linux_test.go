package child_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
)

// The test runs itself as the parent. The child holds a pipe open for as long as it lives.
func TestAChildEndsWhenItsParentIsKilled(t *testing.T) {
	if log := os.Getenv("CHILD_LOG"); log != "" {
		cmd := exec.Command("sleep", "60")
		cmd.ExtraFiles = []*os.File{os.Stdout}
		_, err := child.Server{Command: cmd, Log: log, Stop: syscall.SIGTERM, Ready: func(context.Context) error { return nil }}.Start(t.Context())
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	parent := exec.Command(os.Args[0], "-test.run="+t.Name())
	parent.Env, parent.Stdout = append(os.Environ(), "CHILD_LOG="+filepath.Join(t.TempDir(), "log")), w
	require.ErrorContains(t, parent.Run(), "killed")
	require.NoError(t, w.Close())

	require.NoError(t, r.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err = io.ReadAll(r)
	require.NoError(t, err)
}
