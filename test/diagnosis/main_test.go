// Package diagnosis tests `sluis doctor` and `sluis verify` on deployments with something wrong, and backup and restore.
package diagnosis

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type outcome struct {
	stdout, stderr string
	code           int
}

// sluis runs a command with the rig's settings. Arguments of the form NAME=value override those.
func sluis(t *testing.T, r *rig.Rig, args ...string) outcome {
	t.Helper()
	cmd := r.Command(t)
	for _, arg := range args {
		if strings.Contains(arg, "=") {
			cmd.Env = append(cmd.Env, arg)
		} else {
			cmd.Args = append(cmd.Args, arg)
		}
	}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the exit code is the caller's to judge
	t.Logf("sluis %s\n%s%s", strings.Join(args, " "), &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func inline(content []byte) rig.Object {
	return rig.Object{"inhoud": base64.StdEncoding.EncodeToString(content), "bestandsomvang": len(content)}
}

// files returns the paths of the files under dir.
func files(t *testing.T, dir string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	return paths
}
