package uploads

import (
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

const downloadLinks = rig.Gateway + "/download-links"

// reachable returns a deployment's options for a store that clients can reach.
func reachable(b services.Bucket, env ...string) rig.Options {
	return rig.Options{Bucket: &b, Env: append(env, "SLUIS_S3_PUBLIC_ENDPOINT="+b.Endpoint)}
}

func TestSignedURLsBehaveAlike(t *testing.T) {
	for name, deploy := range map[string]func(*testing.T) (_ user, origin string){
		"at the store": func(t *testing.T) (user, string) {
			u := private(t, reachable(services.S3(t)))
			return u, u.site.Bucket.Endpoint
		},
		"at the gateway": func(t *testing.T) (user, string) {
			u := shared(t)
			return u, u.site.URL
		},
		"on a directory": func(t *testing.T) (user, string) {
			u := private(t, rig.Options{Directory: true})
			return u, u.site.URL
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, origin := deploy(t)
			t.Run("put", func(t *testing.T) { testSignedPut(t, u, origin) })
			t.Run("put after tus", func(t *testing.T) { testSignedPutAfterTus(t, u) })
			t.Run("download", func(t *testing.T) { testDownloadLink(t, u, origin) })
		})
	}
}

// tampered changes a URL's signature.
func tampered(url string) string {
	if before, after, ok := strings.Cut(url, "X-Amz-Signature="); ok {
		return before + "X-Amz-Signature=" + strings.Repeat("0", 64) + after[64:]
	}
	return url[:len(url)-10] + strings.Repeat("A", 10)
}

func testSignedPut(t *testing.T, u user, origin string) {
	s := u.staging(random(1000))
	signed := s.staged(t).Put
	require.True(t, strings.HasPrefix(signed.URL, origin+"/"), signed.URL)
	require.WithinDuration(t, time.Now().Add(4*time.Minute), signed.ExpiresAt, time.Minute)

	s.put(t, signed, make([]byte, 1000)).Want(t, http.StatusBadRequest)
	s.put(t, signed, s.content[:999]).Want(t, http.StatusForbidden)
	s.put(t, &api.SignedPut{URL: tampered(signed.URL), Headers: signed.Headers}, s.content).Want(t, http.StatusForbidden)
	refused(t, s.attach(t, s.asNew(nil)), http.StatusConflict, "object-pending")

	s.put(t, signed, s.content).Want(t, http.StatusOK)
	s.put(t, signed, s.content).Want(t, http.StatusPreconditionFailed)
	require.GreaterOrEqual(t, u.site.Bearer("").Do(t, http.MethodGet, signed.URL, nil).Status, http.StatusBadRequest)
	require.Zero(t, s.documentCount(t))
	d := s.attached(t)
	s.put(t, signed, s.content).Want(t, http.StatusPreconditionFailed)
	require.Equal(t, d.url, s.attached(t).url, "a replay")

	for _, size := range []int{0, part + 1} {
		u.staging(random(size)).send(t).attached(t)
	}
}

func testSignedPutAfterTus(t *testing.T, u user) {
	s := u.staging(random(2000))
	device := u.site.Bearer(s.staged(t).Tus.Token)
	device.TusPatch(t, device.TusCreate(t, 2000), 0, s.content[:777]).Want(t, http.StatusNoContent)
	s.send(t).attached(t)
}

func testDownloadLink(t *testing.T, u user, origin string) {
	d, content, anyone := u.locked(t), random(3000), u.site.Bearer("")
	d.TusUpload(t, content, d.claim("filename", "geheim.pdf", "unlock", "true")...)
	issue := func(body rig.Object) (link api.DownloadLink) {
		u.site.Client(rig.Reader).Do(t, http.MethodPost, downloadLinks, body).Want(t, http.StatusCreated).Decode(t, &link)
		return link
	}
	link := issue(rig.Object{"document": d.url})
	require.True(t, strings.HasPrefix(link.URL, origin+"/"), link.URL)
	require.NotContains(t, link.URL, "geheim")
	require.Equal(t, digest(content), link.SHA256)
	require.WithinDuration(t, time.Now().Add(4*time.Minute), link.ExpiresAt, time.Minute)

	d = d.relock(t)
	d.patch(t, rig.Object{"inhoud": []byte("the link stays with its version")})
	whole := anyone.Do(t, http.MethodGet, link.URL, nil).Want(t, http.StatusOK)
	require.Equal(t, content, whole.Body)
	require.Regexp(t, `^attachment; filename=.*\.pdf"?$`, whole.Header.Get("Content-Disposition"))
	for span, want := range map[string][]byte{"bytes=0-1": content[:2], "bytes=-7": content[2993:]} {
		piece := anyone.Do(t, http.MethodGet, link.URL, nil, "Range", span, "If-Range", whole.Header.Get("ETag")).Want(t, http.StatusPartialContent)
		require.Equal(t, want, piece.Body)
		require.Equal(t, whole.Header.Get("ETag"), piece.Header.Get("ETag"))
	}
	anyone.Do(t, http.MethodGet, tampered(link.URL), nil).Want(t, http.StatusForbidden)
	require.Equal(t, earlier, anyone.Do(t, http.MethodGet, issue(rig.Object{"document": path.Base(d.url), "versie": 1}).URL, nil).Body)
}

func TestALinkIsOnlyForAttachedContentThatTheCallerMayRead(t *testing.T) {
	u := shared(t)
	outstanding := u.reannounced(t, 100)
	outstanding.begin(t, random(100), 99)
	secret := u.Create(t, rig.Object{"inhoud": earlier, "vertrouwelijkheidaanduiding": "geheim"})["url"]
	reader := u.site.Client(rig.Reader)
	for _, c := range []struct {
		client rig.Client
		body   rig.Object
		status int
		code   string
	}{
		{reader, rig.Object{"document": outstanding.url}, http.StatusConflict, "no-content"},
		{reader, rig.Object{"document": outstanding.url, "versie": 3}, http.StatusNotFound, "not_found"},
		{reader, rig.Object{"document": uuid.NewString()}, http.StatusNotFound, "not_found"},
		{reader, rig.Object{"document": secret}, http.StatusForbidden, "permission_denied"},
		{reader, rig.Object{}, http.StatusBadRequest, "document: required"},
		{u.site.Client(rig.Nobody), rig.Object{"document": outstanding.url, "versie": 1}, http.StatusForbidden, "permission_denied"},
	} {
		refused(t, c.client.Do(t, http.MethodPost, downloadLinks, c.body), c.status, c.code)
	}
}

func TestALinkAtTheGatewayHasOnePurposeAndEndsWithItsDocument(t *testing.T) {
	u := shared(t)
	d, anyone := u.staging(random(100)).send(t).attached(t), u.site.Bearer("")
	link := u.Do(t, http.MethodPost, downloadLinks, rig.Object{"document": d.url}).Want(t, http.StatusCreated).JSON(t)["url"].(string)
	require.Contains(t, anyone.Do(t, http.MethodHead, link, nil).Want(t, http.StatusOK).Header, "Repr-Digest")
	put := u.staging(random(100)).staged(t).Put.URL
	anyone.Do(t, http.MethodPut, strings.Replace(link, "/downloads/", "/objects/", 1), random(100)).Want(t, http.StatusForbidden)
	anyone.Do(t, http.MethodGet, strings.Replace(put, "/objects/", "/downloads/", 1), nil).Want(t, http.StatusForbidden)

	u.Do(t, http.MethodDelete, d.url, nil).Want(t, http.StatusNoContent)
	anyone.Do(t, http.MethodGet, link, nil).Want(t, http.StatusNotFound)
}
