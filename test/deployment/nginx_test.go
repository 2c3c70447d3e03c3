package deployment

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

const portal = "https://portal.example"

func TestURLsComeFromTheSettingAndNotFromHeaders(t *testing.T) {
	t.Parallel()
	r := proxied(t)
	misleading := []string{
		"X-Forwarded-Proto", "http", "X-Forwarded-Host", "inner.example", "X-Forwarded-Prefix", "/inner",
		"Forwarded", "proto=http;host=inner.example",
	}
	u := newUpload(t, r, 1, misleading...)
	require.Regexp(t, `^https://`+r.Nginx.Address+`/dms/files/[0-9a-f-]+$`, u.url)

	document := u.client.Do(t, "GET", u.document, nil, misleading...).Want(t, http.StatusOK)
	require.Contains(t, document.JSON(t)["url"], r.URL+rig.Documents)
	require.NotContains(t, string(document.Body), "inner")
	require.NotContains(t, string(document.Body), "http://")
}

// hangingPatch sends the first bytes of a PATCH, waits until a replica has them all, and leaves the request open.
func hangingPatch(t *testing.T, u upload, via *http.Client, first []byte) (cut func(), status <-chan int) {
	before := metric(t, u.rig, "sluis_upload_bytes_total")
	ctx, cancel := context.WithCancel(t.Context())
	rest, end := io.Pipe()
	context.AfterFunc(ctx, func() { end.CloseWithError(ctx.Err()) })
	answered := make(chan int, 1)
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(first), rest), rest}
	go func() {
		code, _ := u.patch(ctx, via, 0, body)
		answered <- code
	}()
	eventually(t, "the bytes have passed nginx", func() bool {
		return metric(t, u.rig, "sluis_upload_bytes_total")-before >= float64(len(first)-inTransit)
	})
	return cancel, answered
}

// inTransit is what client and gateway may hold back of a body that has paused.
const inTransit = 512 << 10

func finish(t *testing.T, u upload, content []byte, sent int) {
	offset := u.offset(t)
	require.InDelta(t, sent, offset, inTransit)
	status, err := u.patch(t.Context(), u.rig.HTTP, offset, bytes.NewReader(content[offset:]))
	require.NoError(t, err)
	require.Equal(t, http.StatusNoContent, status)
	require.True(t, bytes.Equal(content, u.client.Do(t, "GET", u.document+"/download", nil).Want(t, http.StatusOK).Body))
}

func random(size int) []byte {
	content := make([]byte, size)
	rand.Read(content)
	return content
}

func TestACutPatchKeepsWhatArrived(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{TLS: true})
	content, sent := random(12<<20), 3<<20+1
	for name, via := range map[string]*http.Client{"HTTP/1.1": http1(t, r), "HTTP/2": r.HTTP} {
		t.Run(name, func(t *testing.T) {
			u := newUpload(t, r, len(content))
			cut, _ := hangingPatch(t, u, via, content[:sent])
			cut()
			finish(t, u, content, sent)
		})
	}
}

func TestAShutdownSavesARunningPatch(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{TLS: true})
	content, sent := random(4<<20), 3<<20+1
	u := newUpload(t, r, len(content))
	cut, status := hangingPatch(t, u, r.HTTP, content[:sent])
	defer cut()

	require.Zero(t, r.Replicas[0].Stop())
	require.Equal(t, http.StatusServiceUnavailable, <-status)
	require.NotContains(t, r.Logs(), "outlasted")
	r.Replicas[0].Start(t)
	finish(t, u, content, sent)
}

func TestExactlyOneLayerAnswersCORS(t *testing.T) {
	t.Parallel()
	r := proxied(t)
	u := newUpload(t, r, 1)
	preflight := r.Bearer("").Do(t, "OPTIONS", u.url, nil, "Origin", portal,
		"Access-Control-Request-Method", "PATCH", "Access-Control-Request-Headers", "authorization,tus-resumable,upload-offset")
	for status, answer := range map[int]rig.Response{
		http.StatusNoContent:    preflight,
		http.StatusOK:           u.client.Tus(t, "HEAD", u.url, "Origin", portal),
		http.StatusUnauthorized: r.Bearer(tokenOfAge(t, 4*time.Hour)).Tus(t, "HEAD", u.url, "Origin", portal),
		http.StatusNotFound:     u.client.Do(t, "GET", "/nothing", nil, "Origin", portal),
	} {
		require.Equal(t, []string{"*"}, answer.Want(t, status).Header.Values("Access-Control-Allow-Origin"))
		require.Empty(t, answer.Header.Values("Access-Control-Allow-Credentials"))
	}
	discovery := r.Bearer("").Do(t, "OPTIONS", "/files/", nil, "Origin", portal)
	require.Equal(t, "1.0.0", discovery.Header.Get("Tus-Version"))

	request, err := u.client.Request(t.Context(), "HEAD", u.url, nil, "Origin", portal, "Upload-Metadata", strings.Repeat("a", 20<<10))
	require.NoError(t, err)
	own, err := http1(t, r).Do(request)
	require.NoError(t, err)
	defer own.Body.Close()
	require.Equal(t, http.StatusBadRequest, own.StatusCode)
	require.Equal(t, []string{portal}, own.Header.Values("Access-Control-Allow-Origin"), "nginx's own refusal can be read")
}

func TestWithoutReplicas(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Replicas: 2, Nginx: true, Prefix: "/dms", Directory: true})
	u := newUpload(t, r, 1)

	r.Replicas[0].Kill()
	eventually(t, "nginx has noticed", func() bool { return u.offset(t) == 0 })
	for range 4 {
		newUpload(t, r, 1) // POSTs that find one replica gone go to the other
	}

	r.Replicas[1].Kill()
	head := u.client.Tus(t, "HEAD", u.url, "Origin", portal).Want(t, http.StatusLocked)
	require.Equal(t, "1.0.0", head.Header.Get("Tus-Resumable"))
	preflight := u.client.Do(t, "OPTIONS", u.url, nil, "Origin", portal,
		"Access-Control-Request-Method", "HEAD", "Access-Control-Request-Headers", "authorization").Want(t, http.StatusNoContent)
	require.Equal(t, "authorization", preflight.Header.Get("Access-Control-Allow-Headers"))
	link := u.client.Do(t, "GET", "/gateway/v1/downloads/PRIVATE.pdf?token=PRIVATE", nil, "Origin", portal).Want(t, http.StatusServiceUnavailable)
	require.Equal(t, "unavailable", link.Code(t))
	require.Equal(t, "application/problem+json", link.Header.Get("Content-Type"))
	for _, answer := range []rig.Response{head, preflight, link} {
		require.Equal(t, []string{portal}, answer.Header.Values("Access-Control-Allow-Origin"))
	}

	eventually(t, "nginx has logged the link", func() bool { return strings.Contains(r.Nginx.Logs(), "/dms/gateway/v1/downloads/-") })
	require.NotContains(t, r.Nginx.Logs(), "PRIVATE")

	r.Replicas[0].Start(t)
	require.Zero(t, u.offset(t))
}
