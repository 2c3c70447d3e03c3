package rig

import (
	"encoding/base64"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Paths of the gateway's own APIs.
const (
	Files   = "/files/"
	Gateway = "/gateway/v1"
)

// ChunkType is the Content-Type of a tus request that brings bytes.
const ChunkType = "application/offset+octet-stream"

// TusMetadata returns an Upload-Metadata header. Pairs are keys and values in turn.
func TusMetadata(pairs ...string) string {
	var encoded []string
	for i := 0; i < len(pairs); i += 2 {
		encoded = append(encoded, pairs[i]+" "+base64.StdEncoding.EncodeToString([]byte(pairs[i+1])))
	}
	return strings.Join(encoded, ",")
}

// TusHeaders returns, for Client.Try, the headers of a PATCH at offset.
func TusHeaders(offset int) []string {
	return []string{"Tus-Resumable", "1.0.0", "Content-Type", ChunkType, "Upload-Offset", strconv.Itoa(offset)}
}

// Tus is Do for a tus request without a body.
func (c Client) Tus(t testing.TB, method, target string, headers ...string) Response {
	t.Helper()
	return c.Do(t, method, target, nil, append([]string{"Tus-Resumable", "1.0.0"}, headers...)...)
}

// TusPost asks for an upload of size bytes, or of a deferred length if size is negative.
// Metadata are keys and values in turn.
func (c Client) TusPost(t testing.TB, size int, metadata ...string) Response {
	t.Helper()
	name, length := "Upload-Length", strconv.Itoa(size)
	if size < 0 {
		name, length = "Upload-Defer-Length", "1"
	}
	return c.Tus(t, http.MethodPost, Files, name, length, "Upload-Metadata", TusMetadata(metadata...))
}

// TusCreate is a TusPost that must succeed. It returns the upload's URL.
func (c Client) TusCreate(t testing.TB, size int, metadata ...string) string {
	t.Helper()
	return c.TusPost(t, size, metadata...).Want(t, http.StatusCreated).Header.Get("Location")
}

// TusPatch sends a body, of a type that Do takes, at offset.
func (c Client) TusPatch(t testing.TB, upload string, offset int, body any, headers ...string) Response {
	t.Helper()
	return c.Do(t, http.MethodPatch, upload, body, append(TusHeaders(offset), headers...)...)
}

// TusOffset is a HEAD that must succeed.
func (c Client) TusOffset(t testing.TB, upload string) int {
	t.Helper()
	offset, err := strconv.Atoi(c.Tus(t, http.MethodHead, upload).Want(t, http.StatusOK).Header.Get("Upload-Offset"))
	require.NoError(t, err)
	return offset
}

// TusUpload sends a whole file with one POST and one PATCH, and returns the upload's URL.
func (c Client) TusUpload(t testing.TB, content []byte, metadata ...string) string {
	t.Helper()
	upload := c.TusCreate(t, len(content), metadata...)
	c.TusPatch(t, upload, 0, content).Want(t, http.StatusNoContent)
	return upload
}

// UploadToken returns the bearer of a new upload token for a locked document. Fields are laid over the request.
func (c Client) UploadToken(t testing.TB, document, lock string, fields Object) Client {
	t.Helper()
	body := Object{"document": document, "lock": lock}
	maps.Copy(body, fields)
	c.Token = c.Do(t, http.MethodPost, Gateway+"/upload-tokens", body).Want(t, http.StatusCreated).JSON(t)["token"].(string)
	return c
}
