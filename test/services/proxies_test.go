package services_test

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { services.Main(m) }

// Only lower bounds, which hold on a busy machine too.
func TestRemoteDelaysEveryRequestAndCapsBothDirections(t *testing.T) {
	t.Parallel()
	const latency = 50 * time.Millisecond
	b := services.Remote(t, services.S3(t), latency, 10_000_000).Open(t)
	data := buckettest.Random(3_000_000)
	for range 2 { // the second time on a connection that is open
		began := time.Now()
		require.NoError(t, b.Put(t.Context(), "k", bucket.Bytes(data)))
		require.Greater(t, time.Since(began), latency+290*time.Millisecond)

		began = time.Now()
		require.True(t, bytes.Equal(data, buckettest.Read(t, b, "k")))
		require.Greater(t, time.Since(began), 2*latency+220*time.Millisecond)
	}
}

func TestCutAfterDeliversExactlyThoseBytes(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	proxy := services.NewTCPProxy(t, listener.Addr().String())
	proxy.CutAfter(100_001)
	client, err := net.Dial("tcp", proxy.Address)
	require.NoError(t, err)
	defer client.Close()
	data := buckettest.Random(300_000)
	go func() { _, _ = client.Write(data) }()

	server, err := listener.Accept()
	require.NoError(t, err)
	defer server.Close()
	got, err := io.ReadAll(server)
	require.NoError(t, err)
	require.True(t, bytes.Equal(data[:100_001], got))
}
