package uploads

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// This file holds the server to tus's core protocol, creation and termination.

// chunked hides a body's length.
func chunked(body []byte) io.Reader { return io.MultiReader(bytes.NewReader(body)) }

func TestOptionsDescribeTheServer(t *testing.T) {
	anyone := shared(t).site.Bearer("")
	for _, target := range []string{rig.Files, "/files", rig.Files + uuid.NewString()} {
		header := anyone.Do(t, http.MethodOptions, target, nil, "Tus-Resumable", "0.0.1").Want(t, http.StatusNoContent).Header
		require.Equal(t, "1.0.0", header.Get("Tus-Version"))
		require.Equal(t, strconv.Itoa(maxBytes), header.Get("Tus-Max-Size"))
		require.Equal(t, "sha1,sha256,md5", header.Get("Tus-Checksum-Algorithm"))
		require.ElementsMatch(t, []string{
			"creation", "creation-with-upload", "creation-defer-length", "expiration", "checksum", "termination", "concatenation",
		}, strings.Split(header.Get("Tus-Extension"), ","))
	}
}

func TestAnUploadFromPostToDownload(t *testing.T) {
	content := random(1000)
	d := shared(t).announce(t, len(content))
	created := d.TusPost(t, len(content), d.claim()...).Want(t, http.StatusCreated)
	upload := created.Header.Get("Location")
	require.Equal(t, d.site.URL+rig.Files+uuid.MustParse(path.Base(upload)).String(), upload, "the URL shows nothing of the store")

	for _, step := range []struct{ from, to int }{{0, 0}, {0, 1}, {1, 700}, {700, 1000}} {
		d.holdsNothing(t)
		patched := d.TusPatch(t, upload, step.from, content[step.from:step.to]).Want(t, http.StatusNoContent)
		head := d.Tus(t, http.MethodHead, upload).Want(t, http.StatusOK)
		for _, answer := range []rig.Response{patched, head} {
			require.Equal(t, strconv.Itoa(step.to), answer.Header.Get("Upload-Offset"))
			require.Equal(t, "1.0.0", answer.Header.Get("Tus-Resumable"))
		}
		require.Equal(t, "1000", head.Header.Get("Upload-Length"))
		require.Equal(t, "no-store", head.Header.Get("Cache-Control"))
		for _, absent := range []string{"Upload-Defer-Length", "Upload-Concat", "Content-Length"} {
			require.NotContains(t, head.Header, absent)
		}
	}
	require.Equal(t, "1.0.0", created.Header.Get("Tus-Resumable"))
	require.Subset(t, d.get(t), rig.Object{"locked": true, "bestandsdelen": []any{}, "versie": 1.0})
	d.holds(t, content)
	d.unlock(t).Want(t, http.StatusNoContent)
	d.holds(t, content)
}

func TestAnotherVersionIsRefusedUnprocessed(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	upload := d.begin(t, content, 10)
	d.unchanged(t, func() {
		answers := []rig.Response{d.Tus(t, http.MethodHead, upload, "Tus-Resumable", "0.2.2")}
		for _, version := range []string{"0.2.2", "2.0.0", ""} {
			answers = append(answers,
				d.post(t, nil, "Upload-Length", "100", "Tus-Resumable", version),
				d.TusPatch(t, upload, 10, content[10:], "Tus-Resumable", version),
				d.Tus(t, http.MethodDelete, upload, "Tus-Resumable", version))
		}
		for _, answer := range answers {
			refused(t, answer, http.StatusPreconditionFailed, "unsupported-version")
			require.Equal(t, "1.0.0", answer.Header.Get("Tus-Version"))
			require.Equal(t, "1.0.0", answer.Header.Get("Tus-Resumable"))
		}
	})
}

func TestTheMethodOverrideWinsOverAnyMethod(t *testing.T) {
	const override = "X-HTTP-Method-Override"
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodPut, http.MethodDelete, http.MethodOptions} {
		t.Run(method, func(t *testing.T) {
			d := shared(t).locked(t)
			d.Tus(t, method, rig.Files, override, "OPTIONS").Want(t, http.StatusNoContent)
			upload := d.Tus(t, method, rig.Files, override, "POST", "Upload-Length", "9", "Upload-Metadata", rig.TusMetadata(d.claim()...)).
				Want(t, http.StatusCreated).Header.Get("Location")
			d.Do(t, method, upload, "abc", append(rig.TusHeaders(0), override, "PATCH")...).Want(t, http.StatusNoContent)
			require.Equal(t, "3", d.Tus(t, method, upload, override, "HEAD").Want(t, http.StatusOK).Header.Get("Upload-Offset"))
			d.Tus(t, method, upload, override, "delete").Want(t, http.StatusNoContent)
			d.Tus(t, http.MethodHead, upload).Want(t, http.StatusGone)
		})
	}
}

func TestAnUploadCannotBeDownloaded(t *testing.T) {
	d := shared(t).locked(t)
	upload := d.TusUpload(t, random(100), d.claim()...)
	for _, answer := range []rig.Response{
		d.Do(t, http.MethodGet, upload, nil),
		d.Tus(t, http.MethodPost, upload, "X-HTTP-Method-Override", "GET"),
		d.Tus(t, http.MethodPost, upload),
	} {
		refused(t, answer, http.StatusMethodNotAllowed, "method_not_allowed")
		require.Equal(t, "OPTIONS, HEAD, PATCH, DELETE", answer.Header.Get("Allow"))
		require.Equal(t, "1.0.0", answer.Header.Get("Tus-Resumable"))
	}
}

func TestAMalformedPatchChangesNothing(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	upload := d.begin(t, content, 10)
	for _, c := range []struct {
		header, value string
		status        int
		code          string
	}{
		{"Upload-Offset", "0", http.StatusConflict, "mismatched-offset"},
		{"Upload-Offset", "11", http.StatusConflict, "mismatched-offset"},
		{"Upload-Offset", "100", http.StatusConflict, "mismatched-offset"},
		{"Upload-Offset", "-1", http.StatusBadRequest, "invalid-offset"},
		{"Upload-Offset", "10.0", http.StatusBadRequest, "invalid-offset"},
		{"Upload-Offset", "", http.StatusBadRequest, "invalid-offset"},
		{"Upload-Length", "101", http.StatusBadRequest, "invalid-upload-length"},
		{"Content-Type", "application/octet-stream", http.StatusUnsupportedMediaType, "unsupported_media_type"},
		{"Content-Type", "", http.StatusUnsupportedMediaType, "unsupported_media_type"},
	} {
		d.unchanged(t, func() { refused(t, d.TusPatch(t, upload, 10, content[10:], c.header, c.value), c.status, c.code) })
	}
	d.TusPatch(t, upload, 10, content[10:], "Content-Type", "Application/Offset+Octet-Stream; charset=binary").Want(t, http.StatusNoContent)
	d.holds(t, content)
}

func TestAnUnknownUploadIsNotFound(t *testing.T) {
	u := shared(t)
	for _, upload := range []string{rig.Files + uuid.NewString(), rig.Files + "nonsense"} {
		refused(t, u.Tus(t, http.MethodHead, upload), http.StatusNotFound, "")
		refused(t, u.TusPatch(t, upload, 0, "x"), http.StatusNotFound, "not_found")
		refused(t, u.Tus(t, http.MethodDelete, upload), http.StatusNotFound, "not_found")
	}
}

func TestAMalformedPostChangesNothing(t *testing.T) {
	d := shared(t).locked(t)
	d.begin(t, random(100), 10)
	claim := rig.TusMetadata(d.claim()...)
	for _, c := range []struct {
		headers []string
		code    string
	}{
		{nil, "invalid-upload-length"},
		{[]string{"Upload-Length", "-1"}, "invalid-upload-length"},
		{[]string{"Upload-Length", "1e3"}, "invalid-upload-length"},
		{[]string{"Upload-Defer-Length", "2"}, "invalid-upload-length-defer"},
		{[]string{"Upload-Defer-Length", "1", "Upload-Length", "5"}, "ambiguous-upload-length"},
		{[]string{"Upload-Length", "5", "Upload-Concat", "both"}, "invalid-concat"},
		{[]string{"Upload-Concat", "final;"}, "invalid-concat"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", ""}, "document: required"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", rig.TusMetadata("document", d.url)}, "lock: required"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", rig.TusMetadata("document", "it", "lock", d.lock)}, "document: invalid"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", claim + ",key YQ==,key Yg=="}, "Upload-Metadata: invalid"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", claim + ",key not*base64"}, "Upload-Metadata: invalid-base64"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", claim + ",key " + strings.Repeat("YWFh", 2100)}, "Upload-Metadata: max_length"},
		{[]string{"Upload-Length", "5", "Upload-Metadata", claim + "," + rig.TusMetadata("sha256", "abc")}, "sha256: invalid"},
	} {
		d.unchanged(t, func() { refused(t, d.post(t, nil, c.headers...), http.StatusBadRequest, c.code) })
	}
}

func TestHeadReturnsTheMetadataWithoutTheLock(t *testing.T) {
	d := shared(t).locked(t)
	kept := rig.TusMetadata("document", path.Base(d.url), "Zebra", "\x00\xff\r\n", "filename", "één.pdf") + ",bare"
	for sent, want := range map[string]string{kept + "," + rig.TusMetadata("lock", d.lock): kept, "": ""} {
		c := d.Client
		if sent == "" {
			c = d.token(t, nil)
		}
		upload := c.Tus(t, http.MethodPost, rig.Files, "Upload-Length", "5", "Upload-Metadata", sent).Want(t, http.StatusCreated).Header.Get("Location")
		header := c.Tus(t, http.MethodHead, upload).Want(t, http.StatusOK).Header
		require.Equal(t, want, header.Get("Upload-Metadata"))
		require.Equal(t, want != "", header["Upload-Metadata"] != nil)
	}
}

func TestCreationWithUpload(t *testing.T) {
	content := random(1000)
	for name, c := range map[string]struct {
		body   any
		offset int
	}{
		"some":         {content[:300], 300},
		"all":          {content, 1000},
		"all, chunked": {chunked(content), 1000},
		"none":         {[]byte{}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			d := shared(t).announce(t, len(content))
			header := d.post(t, c.body, "Upload-Length", "1000", "Content-Type", rig.ChunkType).Want(t, http.StatusCreated).Header
			require.Equal(t, strconv.Itoa(c.offset), header.Get("Upload-Offset"))
			if c.offset == len(content) {
				d.holds(t, content)
			}
			d.finish(t, header.Get("Location"), content)
		})
	}
	t.Run("refused", func(t *testing.T) {
		d := shared(t).locked(t)
		d.unchanged(t, func() {
			refused(t, d.post(t, content, "Upload-Length", "1000"), http.StatusUnsupportedMediaType, "unsupported_media_type")
			refused(t, d.post(t, content, "Upload-Length", "999", "Content-Type", rig.ChunkType), http.StatusRequestEntityTooLarge, "too-large")
		})
	})
}

func TestAnEmptyFileIsFinishedAtCreation(t *testing.T) {
	for _, contentType := range []string{"", rig.ChunkType} {
		t.Run(cmp.Or(contentType, "plain"), func(t *testing.T) {
			d := shared(t).locked(t)
			upload := d.post(t, nil, "Upload-Length", "0", "Content-Type", contentType).Want(t, http.StatusCreated).Header.Get("Location")
			d.holds(t, nil)
			require.Subset(t, d.get(t), rig.Object{"bestandsomvang": 0.0, "versie": 2.0})
			require.Zero(t, d.TusOffset(t, upload))
		})
	}
}

func TestTermination(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	bearer := d.token(t, nil)
	upload := d.begin(t, content, 10, "fingerprint", "f")
	require.Equal(t, "1.0.0", bearer.Tus(t, http.MethodDelete, upload).Want(t, http.StatusNoContent).Header.Get("Tus-Resumable"))
	d.isGone(t, upload)

	again := bearer.TusUpload(t, content, "fingerprint", "f")
	require.NotEqual(t, upload, again)
	d.unchanged(t, func() { refused(t, d.Tus(t, http.MethodDelete, again), http.StatusBadRequest, "upload-complete") })
	d.holds(t, content)
}

func TestTerminationClearsTheWayForAnUnlock(t *testing.T) {
	d := shared(t).locked(t)
	upload := d.begin(t, random(100), 37)
	answer := d.unlock(t)
	refused(t, answer, http.StatusBadRequest, "nonFieldErrors: incomplete-upload")
	require.Contains(t, string(answer.Body), "offset 37 of 100")
	d.Tus(t, http.MethodDelete, upload).Want(t, http.StatusNoContent)
	d.unlock(t).Want(t, http.StatusNoContent)
	d.holds(t, earlier)
}
