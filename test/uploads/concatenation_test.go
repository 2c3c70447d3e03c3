package uploads

import (
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func (d document) openPartial(t *testing.T, size int, metadata ...string) rig.Response {
	t.Helper()
	return d.post(t, nil, "Upload-Concat", "partial", "Upload-Length", strconv.Itoa(size), "Upload-Metadata", rig.TusMetadata(d.claim(metadata...)...))
}

func (d document) partial(t *testing.T, content []byte, metadata ...string) string {
	t.Helper()
	upload := d.openPartial(t, len(content), metadata...).Want(t, http.StatusCreated).Header.Get("Location")
	d.TusPatch(t, upload, 0, content).Want(t, http.StatusNoContent)
	return upload
}

func (d document) join(t *testing.T, partials []string, metadata ...string) rig.Response {
	t.Helper()
	return d.post(t, nil, "Upload-Concat", "final;"+strings.Join(partials, " "), "Upload-Metadata", rig.TusMetadata(d.claim(metadata...)...))
}

func TestConcatenation(t *testing.T) {
	d, content := shared(t).locked(t), random(1000)
	last, empty, first := d.partial(t, content[300:], "filename", "of-a-partial"), d.partial(t, nil), d.partial(t, content[:300])
	header := d.Tus(t, http.MethodHead, last).Want(t, http.StatusOK).Header
	require.Equal(t, "partial", header.Get("Upload-Concat"))
	require.Equal(t, "700", header.Get("Upload-Offset"))
	d.holds(t, earlier)
	require.Subset(t, receipt(t, d.token(t, nil)), rig.Object{"state": "uploading", "offset": 1000.0})

	partials := []string{"/dms" + rig.Files + path.Base(first), path.Base(empty), last + "?query"}
	final := d.join(t, partials).Want(t, http.StatusCreated).Header.Get("Location")
	d.holds(t, content)
	require.Equal(t, "earlier.txt", d.get(t)["bestandsnaam"])
	header = d.Tus(t, http.MethodHead, final).Want(t, http.StatusOK).Header
	require.Equal(t, "final;"+strings.Join(partials, " "), header.Get("Upload-Concat"))
	require.Equal(t, rig.TusMetadata("document", d.url), header.Get("Upload-Metadata"))
	require.Equal(t, "1000", header.Get("Upload-Length"))
	require.Equal(t, "1000", header.Get("Upload-Offset"))

	d.unlock(t).Want(t, http.StatusNoContent)
	d.unchanged(t, func() {
		for _, offset := range []int{0, 1000} {
			refused(t, d.TusPatch(t, final, offset, "more"), http.StatusForbidden, "modify-final")
		}
		require.Equal(t, final, d.join(t, []string{first, empty, last}).Want(t, http.StatusCreated).Header.Get("Location"))
		require.Equal(t, 300, d.TusOffset(t, first), "a joined partial still answers complete")
	})
}

func TestAPartialThatArrivesAfterItsJoinDoesNotHoldTheLock(t *testing.T) {
	for name, c := range map[string]struct {
		late   []int
		unlock int
	}{
		"a repeated POST":      {[]int{70}, http.StatusNoContent},
		"another size":         {[]int{71}, http.StatusBadRequest},
		"the whole file again": {[]int{30, 70}, http.StatusBadRequest},
	} {
		t.Run(name, func(t *testing.T) {
			d, content := shared(t).locked(t), random(100)
			d.join(t, []string{d.partial(t, content[:30]), d.partial(t, content[30:])}).Want(t, http.StatusCreated)
			for _, size := range c.late {
				d.openPartial(t, size).Want(t, http.StatusCreated)
			}
			d.unlock(t).Want(t, c.unlock)
			d.holds(t, content)
		})
	}
}

func TestPartialsReplaceNothing(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	upload := d.begin(t, content, 10)
	partial := d.partial(t, content[:50])
	d.finish(t, upload, content)
	d.isGone(t, partial)
}

func TestOnlyFinishedPartialsOfOneLockAreJoined(t *testing.T) {
	u := shared(t)
	d, other := u.announce(t, 20), u.announce(t, 20)
	mine, mineToo, foreign := d.partial(t, random(10)), d.partial(t, random(9)), other.partial(t, random(10))
	colleague := document{userOf(u.site), d.url, d.lock}.partial(t, random(10))
	unfinished := d.openPartial(t, 10).Header.Get("Location")
	whole := other.TusUpload(t, random(20), other.claim()...)
	bearer := d.token(t, nil)
	ofAnotherDocument := u.locked(t).partial(t, random(10))

	d.unchanged(t, func() {
		refused(t, d.join(t, []string{mine, ofAnotherDocument}), http.StatusBadRequest, "invalid-concat")
		refused(t, bearer.Tus(t, http.MethodPost, rig.Files, "Upload-Concat", "final;"+mine+" "+ofAnotherDocument), http.StatusForbidden, "permission_denied")
		refused(t, d.join(t, []string{mine, foreign}), http.StatusGone, "gone")
		refused(t, d.join(t, []string{mine, colleague}), http.StatusForbidden, "permission_denied")
		refused(t, d.join(t, []string{mine, unfinished}), http.StatusBadRequest, "upload-not-finished")
		refused(t, d.join(t, []string{mine, mine}), http.StatusBadRequest, "invalid-concat")
		refused(t, d.join(t, []string{whole}), http.StatusBadRequest, "invalid-concat")
		refused(t, d.join(t, []string{mine, uuid.NewString()}), http.StatusNotFound, "not_found")
		refused(t, d.join(t, []string{mine, mineToo}), http.StatusBadRequest, "file-size")
		refused(t, d.join(t, slices.Repeat([]string{"x"}, registry.MaxPartials+1)), http.StatusBadRequest, "Upload-Concat: max_length")
		refused(t, d.openPartial(t, 21), http.StatusBadRequest, "file-size")
		refused(t, bearer.Tus(t, http.MethodPost, rig.Files, "Upload-Concat", "final;"+mine, "Content-Type", rig.ChunkType), http.StatusForbidden, "modify-final")
	})

	d.forceUnlock(t)
	d = d.relock(t)
	refused(t, d.join(t, []string{mine, d.partial(t, random(10))}), http.StatusGone, "gone")
	d.holdsNothing(t)
}

func TestAJoinedFileIsHeldToItsDigest(t *testing.T) {
	d, content := shared(t).locked(t), random(1000)
	swapped := []string{d.partial(t, content[500:]), d.partial(t, content[:500])}
	refused(t, d.join(t, swapped, "sha256", digest(content)), registry.StatusChecksumMismatch, "digest-mismatch")
	d.holds(t, earlier)
	d.isGone(t, swapped[0])

	d.join(t, []string{d.partial(t, content[:500]), d.partial(t, content[500:])}, "sha256", digest(content)).Want(t, http.StatusCreated)
	d.holds(t, content)
}

func TestPartialsWhoseJoinFailedAreNotOfferedForEver(t *testing.T) {
	d := shared(t).locked(t)
	partials := []string{d.partial(t, random(400)), d.partial(t, random(600))}
	b := d.site.Bucket.Open(t)
	for _, key := range query(t, d.site.Database, `SELECT object_key FROM stages WHERE id = $1`, path.Base(partials[0])) {
		require.NoError(t, b.Delete(t.Context(), key))
	}
	for range 2 {
		refused(t, d.join(t, partials), http.StatusGone, "gone")
	}
	d.isGone(t, partials[0])
	d.holds(t, earlier)
}

func TestPartialsAreJoinedInsideTheStoreAndRemoved(t *testing.T) {
	u, store := behindProxy(t, rig.Options{Env: []string{"SLUIS_SWEEP_INTERVAL=200ms"}})
	store.Add(services.EqualParts())
	content := random(2*part + 4321)
	d := u.announce(t, len(content))
	bearer := d.token(t, nil)
	d.join(t, []string{d.partial(t, content[:part+77]), d.partial(t, content[part+77:])}).Want(t, http.StatusCreated)
	d.holds(t, content)
	require.Positive(t, store.Counts()["UploadPartCopy"])
	sweptClean(t, u.site)

	eventually(t, func(c *assert.CollectT) {
		receipt, _ := bearer.Try(t.Context(), http.MethodGet, currentToken, nil)
		assert.Contains(c, string(receipt.Body), digest(content), "a job reads the joined file back")
	})
}
