package diagnosis

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// stored is a document with a file.
type stored struct {
	url, id, key, path string
	content            []byte
}

func store(t *testing.T, r *rig.Rig, size int) stored {
	t.Helper()
	s := stored{content: buckettest.Random(size)}
	s.url = r.Client(rig.Admin).Create(t, inline(s.content))["url"].(string)
	s.id = path.Base(s.url)
	err := services.Connect(t, r.Database).QueryRow(t.Context(), "SELECT key FROM contents WHERE document_id = $1", s.id).Scan(&s.key)
	require.NoError(t, err)
	s.path = filepath.Join(r.Bucket.Dir+r.StorageDir, s.key)
	return s
}

// flaws returns the output of verify --json by key.
func (o outcome) flaws(t *testing.T) map[string]registry.Flaw {
	flaws := map[string]registry.Flaw{}
	for line := range strings.Lines(o.stdout) {
		var finding registry.Finding
		require.NoError(t, json.Unmarshal([]byte(line), &finding))
		flaws[finding.Key] = finding.Flaw
	}
	return flaws
}

func TestVerifyFindsWhatWasChangedBehindItsBack(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]rig.Options{"S3": {}, "a directory": {Directory: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, options)
			deleted, altered, shortened, forgotten := store(t, r, 100), store(t, r, 6<<20), store(t, r, 100), store(t, r, 100)
			seen := sluis(t, r, "verify")
			require.Equal(t, outcome{stderr: "Checked 4 files (6.0 MiB): 0 missing, 0 altered, 0 unreferenced.\n"}, seen)

			require.NoError(t, os.WriteFile(filepath.Join(r.Bucket.Dir+r.StorageDir, "orgs/stranger"), nil, 0o600))
			_, err := services.Connect(t, r.Database).Exec(t.Context(), "DELETE FROM documents WHERE id = $1", forgotten.id)
			require.NoError(t, err)
			want := map[string]registry.Flaw{"orgs/stranger": registry.Unreferenced, forgotten.key: registry.Unreferenced}
			seen = sluis(t, r, "verify", "--json")
			require.Equal(t, want, seen.flaws(t))
			require.Equal(t, 3, seen.code)

			require.NoError(t, os.Remove(deleted.path))
			require.NoError(t, os.Truncate(shortened.path, 99))
			flipped := bytes.Clone(altered.content)
			flipped[5<<20] ^= 1
			require.NoError(t, os.WriteFile(altered.path, flipped, 0o600))
			want[deleted.key], want[shortened.key] = registry.Missing, registry.Altered
			require.Equal(t, want, sluis(t, r, "verify", "--json", "--quick").flaws(t))

			seen = sluis(t, r, "verify")
			require.Regexp(t, "missing .* of document "+deleted.id+", version 1\n", seen.stdout)
			require.Regexp(t, "altered .* of document "+altered.id+", version 1: SHA-256", seen.stdout)
			require.Regexp(t, "altered .* of document "+shortened.id+", version 1: 99 bytes, not 100", seen.stdout)
			require.Equal(t, 2, seen.code)
		})
	}
}

func TestVerifyGoesPastOneBatch(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Directory: true})
	file := store(t, r, 10)
	_, err := services.Connect(t, r.Database).Exec(t.Context(), `
		INSERT INTO contents (document_id, version, key, size) SELECT $1, n, 'orgs/gone/' || n, 1 FROM generate_series(2, 1200) n`, file.id)
	require.NoError(t, err)
	for i := range 1100 {
		require.NoError(t, os.Link(file.path, filepath.Join(r.StorageDir, "orgs", strings.Repeat("x", 1+i%100)+strings.Repeat("y", i/100))))
	}
	cmd := r.Command(t, "verify")
	output, _ := cmd.CombinedOutput()
	require.Contains(t, string(output), "Checked 1,200 files (1.2 KiB): 1199 missing, 0 altered, 1100 unreferenced.")
}

func TestVerifyRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	file := store(t, r, 100)
	proxy := services.NewS3Proxy(t, r.Bucket)
	through := "SLUIS_S3_ENDPOINT=" + proxy.Endpoint
	ofFile := func(call services.Call) bool { return call.Key == file.key }

	remove := proxy.Add(services.Fail().On("GetObject").When(ofFile))
	seen := sluis(t, r, "verify", "--json", "--accept", through)
	require.Equal(t, map[string]registry.Flaw{file.key: registry.Unreadable}, seen.flaws(t))
	require.Equal(t, 1, seen.code)
	require.Zero(t, proxy.Counts()["PutObject"], "nothing is accepted unseen")
	remove()

	for setting, reason := range map[string]string{
		"SLUIS_S3_BUCKET=absent": "NoSuchBucket", "SLUIS_DATABASE_URL=" + services.EmptyDatabase(t): "start `sluis serve` first",
	} {
		seen = sluis(t, r, "verify", setting)
		require.Contains(t, seen.stderr, reason)
		require.Empty(t, seen.stdout)
		require.Equal(t, 1, seen.code)
	}

	deleteMeanwhile := sync.OnceFunc(func() {
		response, err := r.Client(rig.Admin).Try(t.Context(), http.MethodDelete, file.url, nil)
		assert.NoError(t, err)
		assert.Equal(t, http.StatusNoContent, response.Status)
		assert.NoError(t, os.RemoveAll(file.path))
	})
	proxy.Add(services.Hold(func(services.Call) { deleteMeanwhile() }).When(ofFile))
	require.Zero(t, sluis(t, r, "verify", through).code)
	require.NoFileExists(t, file.path)
}
