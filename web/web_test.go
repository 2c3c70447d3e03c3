package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/fstest"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"
)

var bundle = fstest.MapFS{
	"dist/.gitignore":              {Data: []byte("/bundle/")},
	"dist/bundle/console.html":     {Data: []byte("console")},
	"dist/bundle/upload.html":      {Data: []byte("upload")},
	"dist/bundle/assets/a-1.js":    {Data: []byte("plain")},
	"dist/bundle/assets/a-1.js.gz": {Data: []byte("compressed")},
}

func get(t *testing.T, files fs.FS, path, acceptEncoding string) *httptest.ResponseRecorder {
	t.Helper()
	gin.SetMode(gin.TestMode)
	engine := gin.New()
	mount(engine.Group("/dms"), &url.URL{Scheme: "https", Host: "example.org:8443", Path: "/dms"}, files)

	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	request.Header.Set("Accept-Encoding", acceptEncoding)
	response := httptest.NewRecorder()
	engine.ServeHTTP(response, request)
	return response
}

func TestPagesAreServedUnderThePrefixWithAStrictPolicy(t *testing.T) {
	for path, content := range map[string]string{"/dms/": "console", "/dms/upload": "upload"} {
		response := get(t, bundle, path, "")
		require.Equal(t, content, response.Body.String())
		require.Equal(t, "text/html; charset=utf-8", response.Header().Get("Content-Type"))
		require.Equal(t, "no-cache", response.Header().Get("Cache-Control"))

		policy := response.Header().Get("Content-Security-Policy")
		require.Contains(t, policy, "default-src 'none';")
		require.Contains(t, policy, "connect-src 'self' https://example.org:8443;")
		require.NotContains(t, policy, "unsafe")
	}
}

func TestAssetsAreCompressedForClientsThatAcceptIt(t *testing.T) {
	for accepted, compressed := range map[string]bool{
		"gzip, deflate, br": true,
		"br, GZIP; q=0.5":   true,
		"gzip;q=0.0, br":    false,
		"identity":          false,
		"":                  false,
	} {
		response := get(t, bundle, "/dms/assets/a-1.js", accepted)
		require.Equal(t, http.StatusOK, response.Code)
		require.Equal(t, compressed, response.Body.String() == "compressed", accepted)
		require.Equal(t, compressed, response.Header().Get("Content-Encoding") == "gzip", accepted)
		require.Equal(t, "text/javascript; charset=utf-8", response.Header().Get("Content-Type"))
		require.Contains(t, response.Header().Get("Cache-Control"), "immutable")
	}
}

func TestAMissingAssetIsNotCached(t *testing.T) {
	for _, name := range []string{"a-2.js", "a-1.js.gz", "..", "%00.js"} {
		response := get(t, bundle, "/dms/assets/"+name, "")
		require.Equal(t, http.StatusNotFound, response.Code, name)
		require.NotContains(t, response.Header().Get("Cache-Control"), "immutable")
	}
}

func TestABinaryWithoutTheBundleSaysHowToGetIt(t *testing.T) {
	response := get(t, fstest.MapFS{}, "/dms/upload", "gzip")
	require.Equal(t, http.StatusNotFound, response.Code)
	require.Contains(t, response.Body.String(), "make build")
}
