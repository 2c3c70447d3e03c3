package faults

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sluis-gateway/sluis/test/rig"
)

const statusChecksumMismatch = 460

func (c *client) sendTus() {
	finish := c.prepare()
	endpoint, token, unlocks := "/files/", "", c.sometimes(30)
	ticket := []string{"document", c.URL, "lock", c.lock, "unlock", strconv.FormatBool(unlocks)}
	if c.sometimes(30) {
		var delegated struct{ Endpoint, Token string }
		wish := rig.Object{"document": c.URL, "lock": c.lock, "unlock": unlocks}
		c.decode(c.want(c.insist(call{method: http.MethodPost, url: "/gateway/v1/upload-tokens", body: wish}), http.StatusCreated), &delegated)
		endpoint, token, ticket = delegated.Endpoint, delegated.Token, nil
	}

	whole := c.newTransfer(endpoint, token, c.file.data)
	whole.metadata = ticket
	switch {
	case c.sometimes(40):
		whole.metadata = slices.Concat(ticket, []string{"sha256", hex.EncodeToString(c.file.Digest[:])})
	case c.sometimes(50):
		whole.metadata = slices.Concat(ticket, []string{"fingerprint", c.Name})
	default:
		// Nothing would tell a repeat of a POST that finished the upload from a new file.
		whole.eager = false
	}

	if c.file.Door == Concat {
		var urls []string
		for rest, left := c.file.data, 2+c.dice.IntN(3); left > 0; left-- {
			size := len(rest)
			if left > 1 {
				size = c.dice.IntN(size)
			}
			partial := c.newTransfer(endpoint, token, rest[:size])
			partial.metadata, partial.concat = ticket, "partial"
			partial.run()
			urls, rest = append(urls, partial.url), rest[size:]
		}
		c.midway()
		c.want(c.insist(whole.call(http.MethodPost, endpoint, nil,
			"Upload-Concat", "final;"+strings.Join(urls, " "), "Upload-Metadata", tusMetadata(whole.metadata))), http.StatusCreated)
	} else {
		whole.deferred = c.sometimes(15)
		if c.sometimes(5) {
			whole.cancelOnce()
		}
		whole.run()
	}
	c.complete()
	if unlocks {
		c.lock = ""
	}
	finish()
}

func tusMetadata(pairs []string) string {
	var encoded []string
	for pair := range slices.Chunk(pairs, 2) {
		encoded = append(encoded, pair[0]+" "+base64.StdEncoding.EncodeToString([]byte(pair[1])))
	}
	return strings.Join(encoded, ",")
}

// transfer is one tus upload, as a careful client makes it.
type transfer struct {
	*client
	endpoint, bearer string
	data             []byte
	metadata         []string
	concat           string

	chunks    *rand.Rand
	chunkSize int
	deferred  bool // the length comes with the last chunk
	eager     bool // the POST carries bytes
	checksums bool
	garble    bool // the next chunk arrives damaged

	url    string
	offset int
	sized  bool // the gateway knows the length
}

func (c *client) newTransfer(endpoint, token string, data []byte) *transfer {
	t := &transfer{
		client: c, endpoint: endpoint, bearer: token, data: data,
		chunks: rand.New(rand.NewPCG(c.dice.Uint64(), 0)), chunkSize: len(data)/(1+c.dice.IntN(4)) + 1,
		eager: c.sometimes(20), checksums: c.sometimes(25),
	}
	t.garble = c.sometimes(40) && t.checksums
	return t
}

func (t *transfer) call(method, url string, body any, headers ...string) call {
	if body != nil {
		headers = append(headers, "Content-Type", "application/offset+octet-stream")
	}
	return call{
		method: method, url: url, body: body, token: t.bearer, headers: append(headers, "Tus-Resumable", "1.0.0"),
		repeatable: method == http.MethodHead || method == http.MethodPatch,
	}
}

// nextChunk keeps the last byte back while a twist is still to come.
func (t *transfer) nextChunk() []byte {
	rest := t.data[t.offset:]
	size := min(len(rest), t.chunkSize/2+1+t.chunks.IntN(t.chunkSize))
	if t.twist != nil && size == len(rest) {
		size /= 2
	}
	return rest[:size]
}

func (t *transfer) open() {
	headers := []string{"Upload-Length", strconv.Itoa(len(t.data))}
	if t.sized = !t.deferred; t.deferred {
		headers = []string{"Upload-Defer-Length", "1"}
	}
	if t.metadata != nil {
		headers = append(headers, "Upload-Metadata", tusMetadata(t.metadata))
	}
	if t.concat != "" {
		headers = append(headers, "Upload-Concat", t.concat)
	}
	var body any
	if t.offset = 0; t.eager {
		body = t.nextChunk()
	}
	a := t.want(t.insist(t.call(http.MethodPost, t.endpoint, body, headers...)), http.StatusCreated)
	t.url = a.Header.Get("Location")
	t.learn(a)
}

func (t *transfer) learn(a answer) {
	offset, err := strconv.Atoi(a.Header.Get("Upload-Offset"))
	if err != nil || offset > len(t.data) {
		t.surprise("Upload-Offset %q for %d bytes", a.Header.Get("Upload-Offset"), len(t.data))
		t.end()
	}
	t.offset, t.file.Offsets[t.url] = offset, append(t.file.Offsets[t.url], offset)
}

// cancelOnce sends wrong bytes to an upload, and terminates it.
func (t *transfer) cancelOnce() {
	first := *t
	first.eager = false
	first.open()
	t.try(t.call(http.MethodPatch, first.url, spoilt(t.data[:len(t.data)/2]), "Upload-Offset", "0"))
	t.want(t.insist(t.call(http.MethodDelete, first.url, nil)), http.StatusNoContent, http.StatusGone)
}

func (t *transfer) run() {
	for t.open(); t.offset < len(t.data) || !t.sized; {
		if t.offset > 0 || len(t.data) == 1 {
			t.midway()
		}
		if t.patch() {
			continue
		}
		t.backOff()
		a := t.want(t.insist(t.call(http.MethodHead, t.url, nil)), http.StatusOK)
		t.sized = a.Header.Get("Upload-Length") != ""
		t.learn(a)
	}
}

// patch sends a chunk, and reports whether the client knows the offset after it.
func (t *transfer) patch() bool {
	chunk, headers := t.nextChunk(), []string{"Upload-Offset", strconv.Itoa(t.offset)}
	last := t.offset+len(chunk) == len(t.data)
	if last && !t.sized {
		headers = append(headers, "Upload-Length", strconv.Itoa(len(t.data)))
	}
	if t.checksums {
		sum := sha256.Sum256(chunk)
		headers = append(headers, "Upload-Checksum", "sha256 "+base64.StdEncoding.EncodeToString(sum[:]))
	}
	garbled := t.garble && len(chunk) > 0
	if t.garble = false; garbled {
		chunk, t.file.Overwritten = spoilt(chunk), true
	}
	a := t.try(t.call(http.MethodPatch, t.url, chunk, headers...))
	if a.passing() || a.Status == http.StatusConflict || garbled && a.Status == statusChecksumMismatch {
		return false
	}
	t.learn(t.want(a, http.StatusNoContent))
	t.sized = t.sized || last
	return true
}
