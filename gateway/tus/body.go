package tus

import (
	"bytes"
	"crypto/md5"  //nolint:gosec // The client picks the algorithm; it guards against accidents.
	"crypto/sha1" //nolint:gosec // The checksum extension demands it.
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"hash"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// body is a request's bytes, with errors that a tus client knows what to do with.
type body struct {
	source    io.Reader
	length    int64
	interrupt func()
	checksum  *checksum
}

// readAhead returns the body, gulped up to its last byte. Once that is read, a client
// that hangs up ends the request, and what a buffer still held would not be saved.
func readAhead(r *http.Request) io.Reader {
	return io.MultiReader(request.Gulp(r.Context(), io.LimitReader(r.Body, r.ContentLength-1)), r.Body)
}

func (b *body) chunk() stage.Chunk {
	chunk := stage.Chunk{Body: b, Length: b.length, Interrupt: b.interrupt}
	if b.checksum != nil {
		chunk.Body, chunk.Verify = io.TeeReader(b, b.checksum), b.checksum.verify
	}
	return chunk
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		// Not 408, which tus-js-client does not retry.
		err = registry.NewProblem(http.StatusLocked, "stalled", "The bytes stopped coming. Ask for the offset and resume.")
	case err != nil && err != io.EOF: //nolint:errorlint // Only the bare value means a clean end.
		err = registry.NewProblem(http.StatusBadRequest, "truncated", "The request ended early. Ask for the offset and resume.").Because(err)
	}
	return n, err
}

const checksumAlgorithms = "sha1,sha256,md5"

var checksumHashes = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "md5": md5.New}

// checksum is an Upload-Checksum header, and the hash of the body so far.
type checksum struct {
	hash.Hash
	want []byte
}

func parseChecksum(header string) (*checksum, error) {
	if header == "" {
		return nil, nil
	}
	algorithm, encoded, _ := strings.Cut(header, " ")
	newHash, ok := checksumHashes[strings.ToLower(algorithm)]
	if !ok {
		return nil, registry.Invalid("Upload-Checksum", "invalid_choice", "The algorithm must be one of "+checksumAlgorithms+".")
	}
	want, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if sum := newHash(); err == nil && len(want) == sum.Size() {
		return &checksum{sum, want}, nil
	}
	return nil, registry.Invalid("Upload-Checksum", "invalid", "The algorithm must be followed by its digest in base64.")
}

func (c *checksum) verify() error {
	if bytes.Equal(c.Sum(nil), c.want) {
		return nil
	}
	return registry.NewProblem(registry.StatusChecksumMismatch, "checksum-mismatch",
		"The body does not have the checksum in Upload-Checksum. None of it was kept.")
}
