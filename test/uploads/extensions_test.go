package uploads

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// This file holds the server to the extensions expiration, checksum and creation-defer-length.

func TestEveryAnswerTellsTheExpiry(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	created := d.TusPost(t, len(content), d.claim()...)
	upload, told := created.Header.Get("Location"), created.Header.Get("Upload-Expires")
	expiry, err := time.Parse(http.TimeFormat, told)
	require.NoError(t, err)
	require.WithinDuration(t, time.Now().Add(7*24*time.Hour), expiry, time.Minute)

	for _, answer := range []rig.Response{
		d.TusPatch(t, upload, 0, content[:10]).Want(t, http.StatusNoContent),
		d.TusPatch(t, upload, 0, content[:10]).Want(t, http.StatusConflict),
		d.Tus(t, http.MethodHead, upload),
		d.TusPatch(t, upload, 10, content[10:]).Want(t, http.StatusNoContent),
	} {
		require.Equal(t, told, answer.Header.Get("Upload-Expires"))
	}
}

func checksum(algorithm string, body []byte) string {
	h := sha256.New()
	switch algorithm {
	case "sha1":
		h = sha1.New()
	case "md5":
		h = md5.New()
	}
	h.Write(body)
	return algorithm + " " + base64.StdEncoding.EncodeToString(h.Sum(nil))
}

func TestChecksum(t *testing.T) {
	for algorithm, size := range map[string]int{"sha1": part + 2000, "sha256": 3000, "md5": 3000} {
		t.Run(algorithm, func(t *testing.T) {
			content := random(size)
			d := shared(t).announce(t, size)
			upload := d.TusCreate(t, size, d.claim()...)
			// The last chunk too: its bytes would finish the file.
			for _, step := range []struct{ from, to int }{{0, size - 1000}, {size - 1000, size}} {
				chunk := content[step.from:step.to]
				sum := checksum(algorithm, chunk)
				d.unchanged(t, func() {
					answer := d.TusPatch(t, upload, step.from, make([]byte, len(chunk)), "Upload-Checksum", sum)
					refused(t, answer, registry.StatusChecksumMismatch, "checksum-mismatch")
				})
				answer := d.TusPatch(t, upload, step.from, chunk, "Upload-Checksum", sum).Want(t, http.StatusNoContent)
				require.Equal(t, strconv.Itoa(step.to), answer.Header.Get("Upload-Offset"))
			}
			d.holds(t, content)
		})
	}
}

func TestAnUnusableChecksumIsRefused(t *testing.T) {
	d := shared(t).locked(t)
	upload := d.TusCreate(t, 3, d.claim()...)
	for header, code := range map[string]string{
		"crc32 AAAAAA==": "Upload-Checksum: invalid_choice",
		"sha1":           "Upload-Checksum: invalid",
		"sha1 AAAAAA==":  "Upload-Checksum: invalid",
		"sha1 *":         "Upload-Checksum: invalid",
	} {
		d.unchanged(t, func() {
			refused(t, d.TusPatch(t, upload, 0, "abc", "Upload-Checksum", header), http.StatusBadRequest, code)
		})
	}
}

func TestAChecksumCoversTheBodyOfAPost(t *testing.T) {
	d, content := shared(t).locked(t), random(100)
	headers := []string{"Upload-Length", "100", "Content-Type", rig.ChunkType, "Upload-Checksum", checksum("sha1", content)}
	refused(t, d.post(t, make([]byte, 100), headers...), registry.StatusChecksumMismatch, "checksum-mismatch")
	d.holds(t, earlier)
	d.post(t, content, headers...).Want(t, http.StatusCreated)
	d.holds(t, content)
}

func TestNothingOfACutBodyCountsIfItHasAChecksum(t *testing.T) {
	d, content := shared(t).at(0).locked(t), random(2000)
	upload := d.TusCreate(t, len(content), d.claim()...)
	cut := hang(t, d.Client, upload, 0, len(content), content[:999], "Upload-Checksum", checksum("sha1", content))
	require.NoError(t, cut.Close())
	require.Zero(t, d.TusOffset(t, upload))
}

func TestDeferredLength(t *testing.T) {
	content := random(1000)
	for name, c := range map[string]struct {
		before, with int // bytes sent before the length, and with it
		checksum     bool
	}{
		"with the last bytes":  {300, 700, false},
		"after the last bytes": {1000, 0, false},
		"halfway":              {300, 300, false},
		"with a checksum":      {300, 700, true},
		"after, with checksum": {1000, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := shared(t).announce(t, len(content))
			upload := d.TusCreate(t, -1, d.claim()...)
			d.TusPatch(t, upload, 0, content[:c.before]).Want(t, http.StatusNoContent)
			header := d.Tus(t, http.MethodHead, upload).Want(t, http.StatusOK).Header
			require.Equal(t, "1", header.Get("Upload-Defer-Length"))
			require.NotContains(t, header, "Upload-Length")
			d.holdsNothing(t)

			chunk, headers := content[c.before:][:c.with], []string{"Upload-Length", "1000"}
			if c.checksum {
				d.unchanged(t, func() {
					answer := d.TusPatch(t, upload, c.before, chunk, "Upload-Length", "1000", "Upload-Checksum", checksum("sha1", earlier))
					refused(t, answer, registry.StatusChecksumMismatch, "checksum-mismatch")
				})
				headers = append(headers, "Upload-Checksum", checksum("sha1", chunk))
			}
			d.TusPatch(t, upload, c.before, chunk, headers...).Want(t, http.StatusNoContent)
			offset := c.before + c.with
			require.Equal(t, offset == len(content), d.get(t)["inhoud"] != nil)
			header = d.Tus(t, http.MethodHead, upload).Want(t, http.StatusOK).Header
			require.Equal(t, "1000", header.Get("Upload-Length"))
			require.NotContains(t, header, "Upload-Defer-Length")

			refused(t, d.TusPatch(t, upload, offset, "", "Upload-Length", "1001"), http.StatusBadRequest, "invalid-upload-length")
			d.TusPatch(t, upload, offset, content[offset:], "Upload-Length", "1000").Want(t, http.StatusNoContent)
			d.holds(t, content)
		})
	}
}

func TestADeferredLengthMayBeZeroOrSeveralParts(t *testing.T) {
	for _, size := range []int{0, part, part + 1} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			d, content := shared(t).locked(t), random(size)
			upload := d.TusCreate(t, -1, d.claim("sha256", digest(content))...)
			d.TusPatch(t, upload, 0, chunked(content)).Want(t, http.StatusNoContent)
			d.TusPatch(t, upload, size, "", "Upload-Length", strconv.Itoa(size)).Want(t, http.StatusNoContent)
			d.holds(t, content)
		})
	}
}

func TestADeferredLengthIsHeldToTheAnnouncedSize(t *testing.T) {
	d := shared(t).announce(t, 100)
	upload := d.TusCreate(t, -1, d.claim()...)
	d.TusPatch(t, upload, 0, random(50)).Want(t, http.StatusNoContent)
	d.unchanged(t, func() {
		refused(t, d.TusPatch(t, upload, 50, random(51)), http.StatusRequestEntityTooLarge, "too-large")
		refused(t, d.TusPatch(t, upload, 50, chunked(random(51))), http.StatusRequestEntityTooLarge, "too-large")
		refused(t, d.TusPatch(t, upload, 50, random(51), "Upload-Length", "100"), http.StatusRequestEntityTooLarge, "too-large")
		refused(t, d.TusPatch(t, upload, 50, "", "Upload-Length", "50"), http.StatusBadRequest, "file-size")
		refused(t, d.TusPatch(t, upload, 50, "", "Upload-Length", "101"), http.StatusBadRequest, "file-size")
		refused(t, d.TusPatch(t, upload, 50, "", "Upload-Length", "49"), http.StatusBadRequest, "invalid-upload-length")
	})
}

func TestADeferredLengthIsHeldToTheLimitAndTheQuota(t *testing.T) {
	d := shared(t).locked(t)
	d.announce(t, maxBytes)
	d.announce(t, quotaBytes-maxBytes-100)
	upload := d.TusCreate(t, -1, d.claim()...)
	d.TusPatch(t, upload, 0, random(60)).Want(t, http.StatusNoContent)
	d.unchanged(t, func() {
		refused(t, d.TusPatch(t, upload, 60, "", "Upload-Length", strconv.Itoa(maxBytes+1)), http.StatusRequestEntityTooLarge, "too-large")
		refused(t, d.TusPatch(t, upload, 60, "", "Upload-Length", "101"), http.StatusTooManyRequests, "quota")
		refused(t, d.TusPatch(t, upload, 60, random(41)), http.StatusTooManyRequests, "quota")
	})
	d.TusPatch(t, upload, 60, random(40), "Upload-Length", "100").Want(t, http.StatusNoContent)
	d.holds(t, append(random(60), random(40)...))
}

// A POST that replaces an upload takes its row and then the quota. The other way round would deadlock with that.
func TestADeferredUploadWaitsForItsRowWithoutHoldingTheQuota(t *testing.T) {
	d := shared(t).at(0).locked(t)
	upload := d.TusCreate(t, -1, d.claim()...)
	tx, err := services.Connect(t, d.site.Database).Begin(t.Context())
	require.NoError(t, err)
	defer tx.Rollback(t.Context())
	var holder int
	require.NoError(t, tx.QueryRow(t.Context(), `SELECT pg_backend_pid() FROM stages WHERE id = $1 FOR NO KEY UPDATE`, path.Base(upload)).Scan(&holder))

	waiting := hang(t, d.Client, upload, 0, 3, []byte("abc"))
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, d.site.Database, `SELECT '' FROM pg_stat_activity WHERE $1::int = ANY (pg_blocking_pids(pid))`, holder))
	})
	d.announce(t, 100)
	require.NoError(t, tx.Rollback(t.Context()))
	waiting.outcome(t).Want(t, http.StatusNoContent)
}
