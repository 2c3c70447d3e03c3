package uploads

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualsExampleWorks(t *testing.T) {
	d, content := shared(t).announce(t, 3000), random(3000)
	page, err := os.ReadFile("../../docs/uploads.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, example)

	shell := exec.CommandContext(t.Context(), "sh", "-ec", string(example[1]))
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "SLUIS=" + d.site.URL, "TOKEN=" + d.Token, "DOCUMENT=" + d.url, "LOCK=" + d.lock}
	require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, "besluit.pdf"), content, 0o600))
	printed, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	require.Contains(t, string(printed), "Upload-Offset: 3000")
	d.holds(t, content)
	require.Equal(t, false, d.get(t)["locked"])
}
