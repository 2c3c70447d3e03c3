package gateway_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway"
	"github.com/sluis-gateway/sluis/gateway/problem"
)

// patience is how long a test waits for what should happen at once.
const patience = 30 * time.Second

// edge is a serving gateway with a test's own routes.
type edge struct {
	address string
	stop    context.CancelFunc
	stopped func() error

	mu  sync.Mutex
	log bytes.Buffer
}

func start(t *testing.T, options gateway.Options, mount func(gin.IRouter)) *edge {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	e := &edge{address: listener.Addr().String(), stop: stop}

	options.IdleTimeout = cmp.Or(options.IdleTimeout, time.Minute)
	options.ShutdownTimeout = cmp.Or(options.ShutdownTimeout, time.Minute)
	options.Log = slog.New(problem.WithRequestIDs(slog.NewJSONHandler(e, nil)))
	g := gateway.New(options)
	mount(g.Routes)

	result := make(chan error, 1)
	go func() { result <- g.Serve(ctx, listener.(*net.TCPListener)) }()
	e.stopped = sync.OnceValue(func() error { return <-result })
	t.Cleanup(func() {
		stop()
		require.NoError(t, e.stopped())
	})
	return e
}

func (e *edge) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.log.Write(p)
}

// finalLog stops the gateway, so that the log is whole.
func (e *edge) finalLog(t *testing.T) string {
	e.stop()
	require.NoError(t, e.stopped())
	return e.log.String()
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (e *edge) do(t *testing.T, method, path string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+e.address+path, nil)
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

// dial sends the start of a request and leaves the rest to the test.
func (e *edge) dial(t *testing.T, start string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", e.address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	send(t, conn, start)
	return conn
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	require.NoError(t, err)
}

func readAll(t *testing.T, conn net.Conn) string {
	t.Helper()
	text, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(text)
}

func await[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing happened")
		panic("unreachable")
	}
}

func echo(c *gin.Context) {
	body, err := io.ReadAll(c.Request.Body)
	if err != nil {
		problem.Write(c, err)
		return
	}
	c.String(http.StatusOK, "got %s", body)
}
