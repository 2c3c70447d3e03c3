// Package upgrade opens what earlier releases stored. Each archive in testdata is
// a database, a bucket and the answers that its release gave. Never write one
// again: add another, with -write, when a release changes the format.
package upgrade

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/localpg"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var write = flag.String("write", "", "first add the archive testdata/NAME.tar.gz, written by this build")

func TestMain(m *testing.M) { rig.Main(m) }

// Stored URLs must stay valid, and unfinished uploads open, for as long as the archives are used.
const publicURL = "https://sluis.example"

var settings = []string{"SLUIS_PUBLIC_URL=" + publicURL, "SLUIS_STAGE_TTL=876000h"}

// manifest says what an archive must give. Its keys are paths under the public URL.
type manifest struct {
	Answers    map[string]any // to GET
	Downloads  map[string]int // the size of the content
	Unfinished []unfinished
}

// unfinished is an upload that needs one more request: a tus PATCH, a bestandsdeel or an attach.
type unfinished struct {
	Document, Lock   string
	Size, Offset     int
	Tus, Part, Stage string
	Attach           rig.Object
}

// content is the file of a size. It compresses well, and no two parts of it are alike.
func content(size int) []byte { return bytes.Repeat([]byte("gemeentearchief, "), size/17+1)[:size] }

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if program != "tar" {
		postgres, err := localpg.BinDir()
		require.NoError(t, err)
		program = filepath.Join(postgres, program)
	}
	output, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	if *write != "" {
		writeArchive(t, filepath.Join("testdata", *write+".tar.gz"))
	}
	archives, err := filepath.Glob("testdata/*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { open(t, archive) })
	}
}

func open(t *testing.T, archive string) {
	dir, database := t.TempDir(), services.EmptyDatabase(t)
	run(t, "tar", "-xzf", archive, "-C", dir)
	run(t, "psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(dir, "database.sql"), database)
	text, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
	require.NoError(t, err)
	var m manifest
	require.NoError(t, json.Unmarshal(text, &m))

	r := rig.Start(t, rig.Options{
		Database: database, Directory: true, Env: append(settings, "SLUIS_STORAGE_DIR="+filepath.Join(dir, "files")),
	})
	admin := r.Client(rig.Admin)
	for path, want := range m.Answers {
		var got any
		admin.Do(t, http.MethodGet, path, nil).Want(t, http.StatusOK).Decode(t, &got)
		requireWithin(t, path, want, got)
	}
	for _, u := range m.Unfinished {
		m.Downloads[u.finish(t, admin)+"/download"] = u.Size
	}
	for path, size := range m.Downloads {
		require.True(t, bytes.Equal(content(size), admin.Do(t, http.MethodGet, path, nil).Want(t, http.StatusOK).Body), path)
	}
	admin.Create(t, rig.Object{"informatieobjecttype": public(r, r.DocumentType)})
	output, err := r.Command(t, "verify").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// finish returns the path of the document.
func (u unfinished) finish(t *testing.T, client rig.Client) string {
	switch {
	case u.Stage != "":
		return pathOf(client.Do(t, http.MethodPost, u.Stage+"/attach", u.Attach).Want(t, http.StatusOK).JSON(t)["url"])
	case u.Tus != "":
		require.Equal(t, u.Offset, client.TusOffset(t, u.Tus))
		client.TusPatch(t, u.Tus, u.Offset, content(u.Size)[u.Offset:]).Want(t, http.StatusNoContent)
	default:
		const field = "--b\r\nContent-Disposition: form-data; name="
		form := field + "lock\r\n\r\n" + u.Lock + "\r\n" + field + "inhoud; filename=part\r\n\r\n" + string(content(u.Size)) + "\r\n--b--\r\n"
		client.Do(t, http.MethodPut, u.Part, form, "Content-Type", "multipart/form-data; boundary=b").Want(t, http.StatusOK)
	}
	client.Do(t, http.MethodPost, u.Document+"/unlock", rig.Object{"lock": u.Lock}).Want(t, http.StatusNoContent)
	return u.Document
}

// requireWithin demands all of want in got. A later release may add members.
func requireWithin(t *testing.T, where string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		require.IsType(t, want, got, where)
		for name, member := range want {
			require.Contains(t, got, name, where)
			requireWithin(t, where+" "+name, member, got.(map[string]any)[name])
		}
	case []any:
		require.Len(t, got, len(want), where)
		for i, item := range want {
			requireWithin(t, where, item, got.([]any)[i])
		}
	default:
		require.Equal(t, want, got, where)
	}
}
