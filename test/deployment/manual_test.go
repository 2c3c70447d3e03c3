package deployment

import (
	"io/fs"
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

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func shellBlocks(page string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestTheCommandsOfTheReadmeAndTheFirstUploadWork(t *testing.T) {
	t.Parallel()
	root, err := services.Root()
	require.NoError(t, err)
	// A checkout in which the binary has been built.
	checkout, address := t.TempDir(), services.FreeAddress(t)
	require.NoError(t, os.Mkdir(filepath.Join(checkout, "bin"), 0o700))
	require.NoError(t, os.Symlink(rig.Binary(t), filepath.Join(checkout, "bin", "sluis")))
	for _, name := range []string{"Makefile", "scripts", "README.md"} {
		require.NoError(t, os.Symlink(filepath.Join(root, name), filepath.Join(checkout, name)))
	}
	shell := func(script string) *exec.Cmd {
		cmd := exec.Command("bash", "-ec", strings.ReplaceAll(script, "127.0.0.1:8080", address))
		cmd.Dir = checkout
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + checkout, "SLUIS_LISTEN=" + address, "SLUIS_URL=http://" + address}
		return cmd
	}
	run := func(script string) string {
		output, err := shell(script).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}

	readme := shellBlocks(readPage(t, filepath.Join(root, "README.md")))
	require.Len(t, readme, 3)
	require.Equal(t, "make test\n", readme[2], "that is what runs this test")
	// make passes SIGTERM on, and waits.
	services.Start(t, child.Server{
		Command: shell("exec " + strings.TrimSpace(readme[0]) + " --assume-old=build"),
		Log:     filepath.Join(t.TempDir(), "log"), Stop: syscall.SIGTERM, Ready: child.Listening(address),
	})
	require.Contains(t, run(readme[1]), `"sha256"`)

	steps := shellBlocks(readPage(t, filepath.Join(root, "docs", "first-upload.md")))
	require.Contains(t, run(strings.Join(steps, "")), "Same bytes")
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	root, err := services.Root()
	require.NoError(t, err)
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	require.NoError(t, err)
	readme := readPage(t, filepath.Join(root, "README.md"))
	for _, page := range pages {
		require.Contains(t, readme, "("+page+")", "the README lists every page")
	}
	for _, page := range append(pages, "README.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(readPage(t, filepath.Join(root, page)), -1) {
			_, err := os.Stat(filepath.Join(root, filepath.Dir(page), link[1]))
			require.NoError(t, err, "linked from %s", page)
		}
	}
}
