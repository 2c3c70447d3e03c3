//go:build linux

// Package limits holds a real gateway against every limit that the manual states.
package limits

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/faults"
	"github.com/sluis-gateway/sluis/test/rig"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20

	// memoryCap is what a replica on its defaults must fit in.
	memoryCap = 512 * mebibyte

	shedConnections = "sluis_http_connections_shed_total"
)

func TestMain(m *testing.M) { rig.Main(m) }

func capped(settings ...string) rig.Options { return cappedAt(memoryCap, settings...) }

// cappedForACrowd leaves the judging to requireWithin. An rlimit also counts what Go maps and never touches,
// and heap that it has given back, of which a crowd leaves much. A container counts neither.
func cappedForACrowd() rig.Options { return cappedAt(memoryCap + 256*mebibyte) }

// cappedAt has the kernel refuse a replica more writable memory, which ends it. That counts
// pages that are never touched too, so each thread's stack is cut from its usual 8 MiB.
func cappedAt(limit int, settings ...string) rig.Options {
	options := rig.Options{Env: settings}
	if !faults.UnderRace {
		options.Launcher = []string{"prlimit", fmt.Sprint("--data=", limit), fmt.Sprint("--stack=", 256*kibibyte)}
	}
	return options
}

func requireWithin(t testing.TB, r *rig.Rig, limit int64) {
	t.Helper()
	peak := faults.PeakMemory(t, r.Replicas[0])
	t.Logf("peak memory: %d MiB", peak/mebibyte)
	if !faults.UnderRace {
		require.Less(t, peak, limit)
	}
}

// rawRequest is one that a test sends piece by piece.
type rawRequest struct{ net.Conn }

func dial(t testing.TB, r *rig.Rig) rawRequest {
	conn, err := net.Dial("tcp", r.Replicas[0].Address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(5*time.Minute)))
	return rawRequest{conn}
}

// begin sends the head of a request whose body has so many bytes.
func begin(t testing.TB, r *rig.Rig, token, method, url string, length int, headers ...string) rawRequest {
	head := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: sluis\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n",
		method, strings.TrimPrefix(url, r.URL), token, length)
	for i := 0; i < len(headers); i += 2 {
		head += headers[i] + ": " + headers[i+1] + "\r\n"
	}
	return dial(t, r).send(head + "\r\n")
}

// send ignores a failure, which answer explains better.
func (q rawRequest) send(text string) rawRequest {
	_, _ = io.WriteString(q, text)
	return q
}

// answer has status zero if the connection just closes.
func (q rawRequest) answer() rig.Response {
	response, err := http.ReadResponse(bufio.NewReader(q), nil)
	if err != nil {
		return rig.Response{}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return rig.Response{Status: response.StatusCode, Header: response.Header, Body: body}
}

func creation(document, lock string, headers ...string) []string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return append([]string{"Tus-Resumable", "1.0.0", "Upload-Metadata", "document " + encode(document) + ",lock " + encode(lock)}, headers...)
}

// openUpload returns a new document, and the URL of its tus upload.
func openUpload(t testing.TB, c rig.Client, size int) (document, url string) {
	document, lock := c.Announce(t, size)
	created := c.Do(t, http.MethodPost, "/files/", nil, creation(document, lock, "Upload-Length", strconv.Itoa(size))...)
	return document, created.Want(t, http.StatusCreated).Header.Get("Location")
}

func chunkAt(offset int) []string {
	return []string{"Tus-Resumable", "1.0.0", "Content-Type", "application/offset+octet-stream", "Upload-Offset", strconv.Itoa(offset)}
}

// A form's content goes between these two.
const (
	formType = "multipart/form-data; boundary=edge"
	formHead = "--edge\r\nContent-Disposition: form-data; name=\"inhoud\"; filename=\"deel\"\r\n\r\n"
)

func formTail(lock string) string {
	return "\r\n--edge\r\nContent-Disposition: form-data; name=\"lock\"\r\n\r\n" + lock + "\r\n--edge--\r\n"
}

// announceParts returns a new document, its lock and the URLs of its bestandsdelen.
func announceParts(t testing.TB, c rig.Client, size int) (document, lock string, parts []string) {
	created := c.Create(t, rig.Object{"bestandsomvang": size})
	for _, part := range created["bestandsdelen"].([]any) {
		parts = append(parts, part.(rig.Object)["url"].(string))
	}
	return created["url"].(string), created["lock"].(string), parts
}
