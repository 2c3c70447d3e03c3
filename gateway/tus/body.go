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
	"sync"
	"time"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// idleTimeout is how long a client may send nothing. Time spent waiting for
// memory or for the store does not count.
const idleTimeout = time.Minute

// body reads a request's bytes, and can be interrupted.
type body struct {
	source   io.Reader
	length   int64
	conn     *http.ResponseController
	checksum *checksum

	mu          sync.Mutex
	interrupted bool
}

func (b *body) chunk() stage.Chunk {
	chunk := stage.Chunk{Body: b, Length: b.length, Interrupt: b.interrupt}
	if b.checksum != nil {
		chunk.Body, chunk.Verify = io.TeeReader(b, b.checksum), b.checksum.verify
	}
	return chunk
}

func (b *body) Read(p []byte) (int, error) {
	b.setDeadline(time.Now().Add(idleTimeout))
	n, err := b.source.Read(p)
	switch {
	case err == io.EOF: //nolint:errorlint // A wrapped EOF is a failure.
		b.setDeadline(time.Time{}) // its passing would cancel the request
	case errors.Is(err, os.ErrDeadlineExceeded):
		// Not 408, which clients do not retry.
		err = registry.NewProblem(http.StatusLocked, "stalled", "No bytes came for a minute. Ask for the offset and resume.")
	case err != nil:
		err = registry.NewProblem(http.StatusBadRequest, "truncated", "The request ended early. Ask for the offset and resume.").Because(err)
	}
	return n, err
}

func (b *body) setDeadline(deadline time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.interrupted {
		_ = b.conn.SetReadDeadline(deadline)
	}
}

func (b *body) interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.interrupted = true
	_ = b.conn.SetReadDeadline(time.Now())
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
