//go:build linux

package faults

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestTusJSClientOutlastsARollingRestart(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{Replicas: 3})
	var finishes []func() []string
	for range 3 {
		finishes = append(finishes, startJSUpload(t, site))
	}
	awaitStoredBytes(t, site, 3)
	for _, replica := range site.Replicas {
		require.Zero(t, replica.Stop())
		replica.Start(t)
	}
	for _, finish := range finishes {
		require.Contains(t, finish(), "HEAD")
	}
}

func TestTusJSClientOutlastsTheDeathOfItsReplica(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{Replicas: 3})
	finish := startJSUpload(t, site)
	awaitStoredBytes(t, site, 1)
	holder := slices.IndexFunc(site.Replicas, func(replica *rig.Replica) bool { return replica.Metric(t, "sluis_transfers") > 0 })
	require.NotEqual(t, -1, holder)
	site.Replicas[holder].Kill()
	require.Contains(t, finish(), "HEAD")
}

func awaitStoredBytes(t *testing.T, site *Site, uploads int) {
	require.Eventually(t, func() bool {
		return len(site.column(t, `SELECT id::text FROM stages WHERE received > 0`)) == uploads
	}, time.Minute, 20*time.Millisecond)
}

// startJSUpload sends a file over a slow link. finish demands that it arrives
// without starting over, and returns the client's requests.
func startJSUpload(t *testing.T, site *Site) (finish func() []string) {
	root, err := services.Root()
	require.NoError(t, err)
	data, path := make([]byte, 16*mebibyte), filepath.Join(t.TempDir(), "file")
	rand.Read(data)
	require.NoError(t, os.WriteFile(path, data, 0o600))

	admin := site.Client(rig.Admin)
	document, lock := admin.Announce(t, len(data))
	var ticket struct{ Endpoint, Token string }
	admin.Do(t, http.MethodPost, "/gateway/v1/upload-tokens", rig.Object{"document": document, "lock": lock}).Want(t, http.StatusCreated).Decode(t, &ticket)
	port, speedUp := slowLink(t, site.Nginx.Address)

	var output bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", "testdata/upload.cjs", path, ticket.Endpoint, ticket.Token, strconv.Itoa(port))
	node.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(root, "web", "node_modules"))
	node.Stdout, node.Stderr = &output, &output
	require.NoError(t, node.Start())
	return func() []string {
		speedUp()
		require.NoError(t, node.Wait(), "%s", &output)
		var report struct {
			Error    string
			Requests []string
		}
		require.NoError(t, json.Unmarshal(output.Bytes(), &report), "%s", &output)
		t.Log(strings.Join(report.Requests, ", "))
		require.Empty(t, report.Error)
		require.Equal(t, []string{"POST", "PATCH 0"}, report.Requests[:2])
		require.NotContains(t, report.Requests[2:], "POST", "it started over")
		require.NotContains(t, report.Requests[2:], "PATCH 0", "it started over")
		require.True(t, bytes.Equal(data, admin.Do(t, http.MethodGet, document+"/download", nil).Want(t, http.StatusOK).Body))
		return report.Requests
	}
}

// slowLink relays connections to target. After the first part of a file it trickles, until speedUp.
func slowLink(t *testing.T, target string) (port int, speedUp func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	var allowance atomic.Int64
	allowance.Store(6 * mebibyte)
	relay := func(client net.Conn) {
		server, err := net.Dial("tcp", target)
		if err != nil {
			client.Close()
			return
		}
		defer server.Close()
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, server)
		}()
		const step = 8 * kibibyte
		for ; err == nil; _, err = io.CopyN(server, client, step) {
			if allowance.Add(-step) < 0 {
				time.Sleep(50 * time.Millisecond)
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, func() { allowance.Store(1 << 40) }
}
