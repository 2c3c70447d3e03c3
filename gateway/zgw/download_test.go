package zgw_test

import (
	"mime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDownload(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const content = "0123456789"
	url := *s.create(t, inhoud(content), object{"formaat": "text/html"}).Content

	whole := s.do(t, "GET", url, nil, "Accept", "application/octet-stream").is(t, 200)
	require.Equal(t, content, string(whole.body))
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "Content-Length": "10", "Accept-Ranges": "bytes", "Repr-Digest": reprDigest(content),
	} {
		require.Equal(t, want, whole.header.Get(name))
		require.Equal(t, want, s.do(t, "HEAD", url, nil).header.Get(name))
	}
	tag := whole.header.Get("ETag")

	for _, c := range []struct {
		headers []string
		status  int
		body    string
	}{
		{[]string{"Range", "bytes=0-1"}, 206, "01"},
		{[]string{"Range", "bytes=-3"}, 206, "789"},
		{[]string{"Range", "bytes=8-", "If-Range", tag}, 206, "89"},
		{[]string{"Range", "bytes=8-", "If-Range", `"other"`}, 200, content},
		{[]string{"Range", "bytes=0-1,4-5"}, 200, content},
		{[]string{"If-None-Match", tag}, 304, ""},
	} {
		require.Equal(t, c.body, string(s.do(t, "GET", url, nil, c.headers...).is(t, c.status).body), c.headers)
	}
	beyond := s.do(t, "GET", url, nil, "Range", "bytes=10-").is(t, 416)
	require.Equal(t, "bytes */10", beyond.header.Get("Content-Range"))
	require.Equal(t, "range_not_satisfiable", beyond.object(t)["code"])

	t.Run("the file name is safe to save under", func(t *testing.T) {
		for name, want := range map[string]string{
			"": "document", "..": "document", "jaar verslag.pdf": "jaar verslag.pdf", "Café €;.txt": "Café €;.txt",
			`../a\"b`: "_a__b", "a\r\nX-Header: 1": "a__X-Header: 1", "foto\u202egpj.exe": "foto_gpj.exe",
		} {
			a := s.do(t, "GET", *s.create(t, inhoud("x"), object{"bestandsnaam": name}).Content, nil).is(t, 200)
			disposition, params, err := mime.ParseMediaType(a.header.Get("Content-Disposition"))
			require.NoError(t, err)
			require.Equal(t, []string{"attachment", want}, []string{disposition, params["filename"]})
		}
	})

	t.Run("a bucket that is down gives an error, not an empty file", func(t *testing.T) {
		s.bucket.down.Store(true)
		a := s.do(t, "GET", url, nil, "Range", "bytes=0-1").is(t, 503)
		require.Empty(t, a.header.Get("Content-Range")+a.header.Get("Content-Disposition"))
		require.NotContains(t, string(a.body), errBucketDown.Error())
	})
}
