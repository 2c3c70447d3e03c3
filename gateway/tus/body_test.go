package tus

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
)

func FuzzChecksum(f *testing.F) {
	for _, seed := range []string{
		"sha1 qZk+NkcGgWq6PiVxeFDCbJzQ2J0=", "MD5  kAFQmDzST7DWlj99KOF/cg==", "sha256 qZk+NkcGgWq6PiVxeFDCbJzQ2J0=", "sha1", " ", "crc32 \xff",
	} {
		f.Add(seed, "abc")
		f.Add(seed, "abd")
	}
	f.Fuzz(func(t *testing.T, header, sent string) {
		sum, err := parseChecksum(header)
		if err != nil {
			require.Equal(t, http.StatusBadRequest, registry.AsProblem(err).Status)
			return
		}
		chunk := (&body{source: strings.NewReader(sent), checksum: sum}).chunk()
		require.Equal(t, header == "", chunk.Verify == nil, "no header is silently ignored")
		if header == "" {
			return
		}
		read, err := io.ReadAll(chunk.Body)
		require.NoError(t, err)
		require.Equal(t, sent, string(read))

		algorithm, encoded, _ := strings.Cut(header, " ")
		h := checksumHashes[strings.ToLower(algorithm)]()
		h.Write(read)
		claimed, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
		require.Equal(t, string(claimed) == string(h.Sum(nil)), chunk.Verify() == nil)
	})
}

func TestTheEndOfABodyIsNotReadAhead(t *testing.T) {
	sent := strings.Repeat("sluis", 1<<20)
	unread := strings.NewReader(sent)
	body := readAhead(httptest.NewRequestWithContext(t.Context(), http.MethodPatch, "/", unread))
	var got strings.Builder
	for step := make([]byte, 1000); unread.Len() > 0; {
		n, err := body.Read(step)
		require.NoError(t, err)
		got.Write(step[:n])
	}
	require.True(t, sent == got.String(), "%d bytes were still in a buffer", len(sent)-got.Len())
}
