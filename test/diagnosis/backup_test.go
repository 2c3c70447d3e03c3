package diagnosis

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/localpg"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var sweeping = []string{"SLUIS_SWEEP_INTERVAL=50ms", "SLUIS_STAGE_GRACE=0s"}

// manual runs, in dir, the first shell block under a heading of the backup page.
func manual(t *testing.T, heading, dir string, env ...string) {
	t.Helper()
	root, err := services.Root()
	require.NoError(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "backup.md"))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, block, heading)
	postgres, err := localpg.BinDir()
	require.NoError(t, err)

	cmd := exec.Command("sh", "-ec", string(block[1]))
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+postgres+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting until %s", what)
	}
}

func requireDownload(t *testing.T, r *rig.Rig, url string, want []byte) {
	t.Helper()
	require.True(t, bytes.Equal(want, r.Client(rig.Admin).Do(t, http.MethodGet, url, nil).Want(t, http.StatusOK).Body), url)
}

// upload is a tus upload of an announced document.
type upload struct {
	client              rig.Client
	document, lock, url string
	content             []byte
}

func halfUpload(t *testing.T, r *rig.Rig) upload {
	u := upload{client: r.Client(rig.Admin), content: buckettest.Random(2000)}
	u.document, u.lock = u.client.Announce(t, len(u.content))
	u.url = u.client.TusCreate(t, len(u.content), "document", u.document, "lock", u.lock)
	u.send(t, 0, 1000)
	return u
}

func (u upload) send(t *testing.T, from, to int) {
	u.client.TusPatch(t, u.url, from, u.content[from:to]).Want(t, http.StatusNoContent)
}

func TestBackupAndRestoreBringEveryDocumentBack(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Directory: true, Env: sweeping})
	admin := r.Client(rig.Admin)
	documents := []stored{store(t, r, 1), store(t, r, 100_000), store(t, r, 6<<20)}
	revised, revision := documents[1], inline([]byte("the second version"))
	revision["lock"] = admin.Do(t, http.MethodPost, revised.url+"/lock", nil).Want(t, http.StatusOK).JSON(t)["lock"]
	admin.Do(t, http.MethodPatch, revised.url, revision).Want(t, http.StatusOK)
	unfinished := halfUpload(t, r)
	state := func() (answers []string) {
		for _, url := range []string{rig.Documents, revised.url + "/audittrail", revised.url + "?versie=1"} {
			answers = append(answers, string(admin.Do(t, http.MethodGet, url, nil).Want(t, http.StatusOK).Body))
		}
		return answers
	}
	before, backups := state(), t.TempDir()
	manual(t, "Backing up", backups, r.Env...)

	r.Replicas[0].Kill()
	require.NoError(t, os.RemoveAll(r.StorageDir))
	r.Env = append(r.Env, "SLUIS_DATABASE_URL="+services.EmptyDatabase(t))
	manual(t, "Restoring", backups, r.Env...)
	r.Replicas[0].Start(t)
	require.Contains(t, sluis(t, r, "verify", "--accept").stderr, "Checked 4 files (6.1 MiB): 0 missing, 0 altered, 0 unreferenced.")
	require.Zero(t, sluis(t, r, "verify").code)

	require.Equal(t, before, state())
	for _, document := range documents {
		requireDownload(t, r, document.url+"/download?versie=1", document.content)
	}
	requireDownload(t, r, revised.url+"/download", []byte("the second version"))
	unfinished.send(t, 1000, 2000)
	requireDownload(t, r, unfinished.document+"/download", unfinished.content)
}

func TestARestoredDatabaseDeletesNothingUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Directory: true, Env: sweeping})
	admin := r.Client(rig.Admin)
	old, unfinished, backups := store(t, r, 100), halfUpload(t, r), t.TempDir()
	manual(t, "Backing up", backups, r.Env...)
	newer := store(t, r, 100)
	unfinished.send(t, 1000, 2000)
	require.Zero(t, r.Replicas[0].Stop())

	// Only the database is lost, so the files of the backup go elsewhere.
	r.Env = append(r.Env, "SLUIS_DATABASE_URL="+services.EmptyDatabase(t))
	manual(t, "Restoring", backups, append(r.Env, "SLUIS_STORAGE_DIR="+filepath.Join(backups, "unused"))...)
	r.Replicas[0].Start(t)
	requireDownload(t, r, old.url+"/download", old.content)
	admin.Do(t, http.MethodDelete, old.url, nil).Want(t, http.StatusNoContent)
	refusals := func() int { return strings.Count(r.Logs(), "the sweep is blocked") }
	soFar := refusals()
	eventually(t, "the sweep has tried twice more", func() bool { return refusals() >= soFar+2 })
	require.FileExists(t, old.path)

	seen := sluis(t, r, "verify", "--json")
	require.Equal(t, 3, seen.code)
	require.Contains(t, seen.stderr, "sluis verify --accept")
	flaws := seen.flaws(t)
	require.Equal(t, registry.Unreferenced, flaws[newer.key])
	var rescued bool
	for key, flaw := range flaws {
		content, err := os.ReadFile(filepath.Join(r.StorageDir, key))
		require.NoError(t, err)
		rescued = rescued || flaw == registry.Unattached && bytes.Equal(content, unfinished.content)
	}
	require.True(t, rescued, "the upload that finished after the backup is listed")

	sluis(t, r, "verify", "--accept")
	eventually(t, "deleting resumes", func() bool {
		_, err := os.Stat(old.path)
		return os.IsNotExist(err)
	})
	require.FileExists(t, newer.path)
}
