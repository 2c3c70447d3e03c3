// Package transfer runs sluis upload and sluis download as a user does.
package transfer

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var gateway = rig.Shared(rig.Options{Prefix: "/dms", Nginx: true})

func TestMain(m *testing.M) { rig.Main(m) }

// shell is a user's working folder and environment.
type shell struct {
	t   *testing.T
	rig *rig.Rig
	dir string
	env []string
}

func newShell(t *testing.T, r *rig.Rig) shell {
	return shell{t, r, t.TempDir(), []string{
		"HOME=" + t.TempDir(), "SLUIS_URL=" + r.URL, "SLUIS_CLIENT_ID=" + rig.Writer, "SLUIS_CLIENT_SECRET=" + rig.Secret(rig.Writer),
		"SLUIS_ORGANISATION=000000000",
	}}
}

func (s shell) with(env ...string) shell {
	s.env = append(s.env[:len(s.env):len(s.env)], env...)
	return s
}

func (s shell) write(name, content string) {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
}

func (s shell) read(name string) string {
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return string(content)
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), rig.Binary(s.t), args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

type line struct {
	File, URL, SHA256, Error string
	Version                  int
	Unchanged                bool
}

// try returns the lines of JSON by file, and what was said about a failure.
func (s shell) try(args ...string) (lines map[string]line, complaint string) {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		complaint = err.Error() + ": " + stderr.String()
	}
	lines = map[string]line{}
	for text := range bytes.Lines(stdout) {
		var l line
		require.NoError(s.t, json.Unmarshal(text, &l), "%s", text)
		require.NotContains(s.t, lines, l.File)
		lines[l.File] = l
	}
	return lines, complaint
}

func (s shell) run(args ...string) map[string]line {
	s.t.Helper()
	lines, complaint := s.try(args...)
	require.Empty(s.t, complaint)
	return lines
}

func (s shell) document(url string) rig.Object {
	return s.rig.Client(rig.Admin).Do(s.t, http.MethodGet, url, nil).Want(s.t, http.StatusOK).JSON(s.t)
}

func TestAFolderGoesUpOnceAndComesBack(t *testing.T) {
	t.Parallel()
	s := newShell(t, gateway(t))
	files := map[string]string{"scans/a.pdf": "first", "scans/2026/één twee.pdf": "second", "scans/.empty": ""}
	for name, content := range files {
		s.write(name, content)
	}
	first := s.run("upload", "scans/", "scans/a.pdf", "--keyword", "vergunning", "--keyword", "2026", "--user", "archivaris")
	require.Len(t, first, len(files))
	require.Subset(t, s.document(first["scans/2026/één twee.pdf"].URL), rig.Object{
		"titel": "2026/één twee.pdf", "bestandsnaam": "één twee.pdf", "formaat": "application/pdf", "auteur": "archivaris",
		"trefwoorden": []any{"vergunning", "2026"}, "informatieobjecttype": s.rig.DocumentType, "locked": false,
	})

	for name, again := range s.run("upload", "scans", "--user", "archivaris") {
		require.Equal(t, line{name, first[name].URL, first[name].SHA256, "", 1, true}, again)
		s.run("download", again.URL, "-o", "copy", "--force")
		require.Equal(t, files[name], s.read("copy"))
	}
}

func TestANewVersionKeepsItsMetadata(t *testing.T) {
	t.Parallel()
	s := newShell(t, gateway(t))
	s.write("draft.txt", "draft")
	s.write("final.pdf", "final")
	url := s.run("upload", "draft.txt", "--title", "Besluit", "--language", "fry")["draft.txt"].URL
	require.Equal(t, 2, s.run("upload", "final.pdf", "--document", filepath.Base(url), "--status", "definitief")["final.pdf"].Version)
	require.Subset(t, s.document(url), rig.Object{"titel": "Besluit", "taal": "fry", "status": "definitief", "bestandsnaam": "final.pdf", "locked": false})

	s.run("download", url, url+"/download?versie=1", "-o", "both")
	require.Equal(t, "draft final", s.read("both/draft.txt")+" "+s.read("both/final.pdf"))
	_, complaint := s.try("download", url, "--versie", "1", "-o", "final.pdf")
	require.Contains(t, complaint, "--force")
	require.Equal(t, "final", s.read("final.pdf"))
}

func TestAKilledUploadResumesIntoTheSameDocument(t *testing.T) {
	t.Parallel()
	store := services.NewS3Proxy(t, services.S3(t))
	s := newShell(t, rig.Start(t, rig.Options{Bucket: &store.Bucket}))
	content := strings.Repeat("0123456789", 100_000)
	s.write("film", content)

	storing, killed := make(chan struct{}), make(chan struct{})
	store.Add(services.Hold(func(services.Call) {
		close(storing)
		<-killed
	}).Times(1).When(func(c services.Call) bool { return c.Method == http.MethodPut && strings.HasPrefix(c.Key, "orgs/") }))
	cmd := s.command("upload", "film")
	require.NoError(t, cmd.Start())
	select {
	case <-storing:
	case <-time.After(time.Minute):
		t.Error("the upload never reached the store")
	}
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	close(killed)

	s.run("download", s.run("upload", "film")["film"].URL, "-o", "copy")
	require.True(t, content == s.read("copy"))
	require.EqualValues(t, 1, s.document(rig.Documents)["count"])
}

func TestNamesFromTheGatewayStayInTheFolder(t *testing.T) {
	t.Parallel()
	s := newShell(t, gateway(t))
	args := []string{"download", "-o", "in/here/"}
	for _, name := range []string{"../../up.txt", `C:\map\UP.txt`, "..", "", ".profile", "a\x1b[2Jb", strings.Repeat("é", 200)} {
		args = append(args, s.rig.Client(rig.Admin).Create(t, rig.Object{"bestandsnaam": name, "inhoud": []byte("<" + name)})["url"].(string))
	}
	lines := s.run(append(args, args[3])...)
	require.Len(t, lines, 7)
	for file := range lines {
		require.Regexp(t, `^in/here/[^./][[:print:]]*$`, file)
	}
	require.Equal(t, "<../../up.txt", s.read("in/here/up.txt"))
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	t.Parallel()
	s := newShell(t, gateway(t))
	s.write("here", "here")
	lines, complaint := s.try("upload", "missing", "here")
	require.Contains(t, complaint, "1 of 2 files failed")
	require.Contains(t, lines["missing"].Error, "no such file")

	unknown := uuid.NewString()
	lines, complaint = s.try("download", unknown, lines["here"].URL, "nonsense", "-o", "out")
	require.Contains(t, complaint, "2 of 3 files failed")
	require.Contains(t, lines[unknown].Error, "no such document")
	require.Equal(t, "here", s.read("out/here"))
}

func TestWaysToSignIn(t *testing.T) {
	t.Parallel()
	s := newShell(t, gateway(t)).with("SLUIS_CLIENT_SECRET=")
	s.write("file", "file")
	s.with("SLUIS_TOKEN="+rig.Token(rig.Writer)).run("upload", "file", "--url", s.rig.URL+rig.API+"/")

	s.write(".sluis/sluis.yaml", "clients: [{id: admin, all: true, secret: "+rig.Secret(rig.Admin)+"}]")
	url := s.with("SLUIS_CLIENT_ID=", "SLUIS_ORGANISATION=").run("upload", "file", "--type", "besluit")["file"].URL
	require.Subset(t, s.document(url), rig.Object{"informatieobjecttype": s.rig.OtherType, "auteur": rig.Admin})
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	s := newShell(t, gateway(t))
	s.write("a", "a")
	s.write("b", "b")
	for want, args := range map[string][]string{
		"signature is wrong":    {"--secret", "another"},
		"SLUIS_CLIENT_SECRET":   {"--secret", ""},
		"must begin with":       {"--url", "documenten.example"},
		"--organisation":        {"--organisation", ""},
		"eleven-test":           {"--organisation", "123456789"},
		`["Bijlage"]`:           {"--type", "Notulen"},
		"take one file":         {"b", "--document", uuid.NewString()},
		"--parallel must be":    {"-j", "0"},
		"neither the UUID nor ": {"--document", "besluit-7"},
	} {
		output, err := s.command(append([]string{"upload", "a"}, args...)...).CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), want)
	}
}

func TestATerminalGetsBarsAndWords(t *testing.T) {
	t.Parallel()
	store := services.NewS3Proxy(t, services.S3(t))
	s := newShell(t, rig.Start(t, rig.Options{Bucket: &store.Bucket}))
	s.write("film", "film")
	drawn := make(chan struct{})
	store.Add(services.Hold(func(services.Call) {
		select {
		case <-drawn:
		case <-time.After(30 * time.Second):
		}
	}).On("PutObject"))

	cmd := s.command("upload", "film")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 100})
	require.NoError(t, err)
	defer terminal.Close()
	var screen bytes.Buffer
	for err == nil && !strings.Contains(screen.String(), "100") {
		_, err = io.CopyN(&screen, terminal, 1)
	}
	close(drawn)
	_, _ = io.Copy(&screen, terminal) // ends with an error when the command does
	require.NoError(t, cmd.Wait())
	require.Regexp(t, `film +sending +\[=+`, screen.String())
	require.Regexp(t, `film  http\S+ \(version 1\)`, screen.String())
}
