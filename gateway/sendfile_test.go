package gateway_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway"
)

// sendFile serves the first size bytes of a file, and reports how that ended.
func sendFile(t *testing.T, f *os.File, size int64, options gateway.Options) (*edge, <-chan error) {
	t.Cleanup(func() { f.Close() })
	ended := make(chan error, 1)
	return start(t, options, func(router gin.IRouter) {
		router.GET("/file", func(c *gin.Context) {
			c.Header("Content-Length", fmt.Sprint(size))
			c.Status(http.StatusPartialContent)
			_, err := io.CopyN(c.Writer, f, size)
			ended <- err
		})
	}), ended
}

func TestAFileThatTheKernelSendsIsCounted(t *testing.T) {
	t.Parallel()
	const size = 3_000_001
	data, path := make([]byte, size+9), filepath.Join(t.TempDir(), "file")
	rand.Read(data)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	f, err := os.Open(path)
	require.NoError(t, err)
	e, ended := sendFile(t, f, size, gateway.Options{})

	got := e.do(t, http.MethodGet, "/file")
	require.NoError(t, await(t, ended))
	require.Equal(t, http.StatusPartialContent, got.status)
	require.True(t, got.body == string(data[:size]), "the bytes differ")
	require.Contains(t, e.finalLog(t), fmt.Sprintf(`"sent":%d`, size))
}

func TestAStalledFileEnds(t *testing.T) {
	t.Parallel()
	const size = 1 << 30
	f, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	require.NoError(t, err)
	require.NoError(t, f.Truncate(size))
	e, ended := sendFile(t, f, size, gateway.Options{IdleTimeout: brief})

	e.dial(t, "GET /file HTTP/1.1\r\nHost: sluis\r\n\r\n")
	require.ErrorIs(t, await(t, ended), os.ErrDeadlineExceeded)
}

// slowLine takes an answer at 4 KiB a second, up to its deadline.
type slowLine struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (l *slowLine) SetWriteDeadline(at time.Time) error { l.deadline = at; return nil }

func (l *slowLine) Write(p []byte) (int, error) {
	if time.Sleep(time.Duration(len(p)) * time.Second / (4 << 10)); time.Now().After(l.deadline) {
		return 0, os.ErrDeadlineExceeded
	}
	return l.ResponseRecorder.Write(p)
}

func TestAFileOnASlowLineIsNoStall(t *testing.T) {
	const size = 2 << 20
	synctest.Test(t, func(t *testing.T) {
		g := gateway.New(gateway.Options{IdleTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)})
		g.Routes.GET("/file", func(c *gin.Context) { _, _ = io.CopyN(c.Writer, strings.NewReader(strings.Repeat("x", size)), size) })
		line := &slowLine{ResponseRecorder: httptest.NewRecorder()}
		g.ServeHTTP(line, httptest.NewRequest(http.MethodGet, "/file", nil))
		require.Equal(t, size, line.Body.Len())
	})
}
