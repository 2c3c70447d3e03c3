package deployment

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestWhatDevPrintsWorksAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	home, address := t.TempDir(), services.FreeAddress(t)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, args...)
		cmd.Dir = home
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + home, "SLUIS_LISTEN=" + address}
		return cmd
	}
	shell := func(script string) string {
		output, err := command("bash", "-ec", script).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	dev := func() (process *child.Process, printed string) {
		log := filepath.Join(t.TempDir(), "log")
		process = services.Start(t, child.Server{
			Command: command(rig.Binary(t), "dev"), Log: log, Stop: syscall.SIGINT,
			Ready: func(context.Context) error {
				text, _ := os.ReadFile(log)
				if printed = string(text); !strings.Contains(printed, "Ctrl-C") {
					return errors.New("no welcome yet")
				}
				return nil
			},
		})
		return process, printed
	}

	first, printed := dev()
	link := regexp.MustCompile(`http://` + address + `/#token=(\S+)`).FindStringSubmatch(printed)
	require.NotNil(t, link, printed)
	paste := regexp.MustCompile(`(?s)\n\n(  AUTH=.*?\n)\n`).FindStringSubmatch(printed)
	require.NotNil(t, paste, printed)
	require.Equal(t, "Hello, Sluis\n", shell(paste[1]+`echo "$DOC" >document`))

	first.Stop()
	dev()
	for _, token := range []string{link[1], "$('" + rig.Binary(t) + "' token)"} {
		require.Equal(t, "Hello, Sluis\n", shell(`curl -sS "$(cat document)/download" -H "Authorization: Bearer `+token+`"`))
	}
}
