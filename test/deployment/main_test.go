// Package deployment tests Sluis as an operator meets it: real processes, behind the shipped nginx.conf.
package deployment

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// proxied is the deployment that the manual describes, under a path prefix.
var proxied = rig.Shared(rig.Options{Replicas: 2, TLS: true, Prefix: "/dms", Env: []string{"SLUIS_TOKEN_MAX_AGE=3h"}})

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting until %s", what)
	}
}

// tokenOfAge returns a token without exp, as most ZGW clients make them.
func tokenOfAge(t *testing.T, age time.Duration) string {
	claims := jwt.MapClaims{"client_id": rig.Admin, "iat": time.Now().Add(-age).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(rig.Secret(rig.Admin)))
	require.NoError(t, err)
	return token
}

// upload is a tus upload for an announced document.
type upload struct {
	rig                 *rig.Rig
	client              rig.Client
	document, lock, url string
	size                int
}

func newUpload(t testing.TB, r *rig.Rig, size int, headers ...string) upload {
	t.Helper()
	u := upload{rig: r, client: r.Client(rig.Writer), size: size}
	u.document, u.lock = u.client.Announce(t, size)
	headers = append(headers, "Upload-Length", strconv.Itoa(size), "Upload-Metadata", rig.TusMetadata("document", u.document, "lock", u.lock))
	u.url = u.client.Tus(t, "POST", rig.Files, headers...).Want(t, http.StatusCreated).Header.Get("Location")
	return u
}

// patch promises all bytes from offset on, whatever body delivers.
func (u upload) patch(ctx context.Context, via *http.Client, offset int, body io.Reader) (status int, err error) {
	request, err := u.client.Request(ctx, "PATCH", u.url, body, rig.TusHeaders(offset)...)
	if err != nil {
		return 0, err
	}
	request.ContentLength = int64(u.size - offset)
	response, err := via.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func (u upload) offset(t *testing.T) int {
	t.Helper()
	var head rig.Response
	eventually(t, "HEAD is answered", func() bool {
		head = u.client.Tus(t, "HEAD", u.url)
		return head.Status != http.StatusLocked
	})
	offset, err := strconv.Atoi(head.Want(t, http.StatusOK).Header.Get("Upload-Offset"))
	require.NoError(t, err)
	return offset
}

// http1 returns a client like the rig's that does not offer HTTP/2.
func http1(t testing.TB, r *rig.Rig) *http.Client {
	transport := r.HTTP.Transport.(*http.Transport).Clone()
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSNextProto, transport.TLSClientConfig.NextProtos = nil, nil
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}
