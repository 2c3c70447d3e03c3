package gateway_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway"
	"github.com/sluis-gateway/sluis/registry"
)

const brief = 100 * time.Millisecond

// post is the start of a request whose body has four bytes.
func post(path, body string) string {
	return "POST " + path + " HTTP/1.1\r\nHost: sluis\r\nConnection: close\r\nContent-Length: 4\r\n\r\n" + body
}

func TestAStalledBodyIs408(t *testing.T) {
	t.Parallel()
	e := start(t, gateway.Options{IdleTimeout: brief}, func(router gin.IRouter) { router.POST("/echo", echo) })
	require.Contains(t, readAll(t, e.dial(t, post("/echo", "ab"))), "HTTP/1.1 408")
}

func TestAStalledBodyThatNobodyReadsEndsToo(t *testing.T) {
	t.Parallel()
	e := start(t, gateway.Options{IdleTimeout: time.Second}, things)
	conn := e.dial(t, "POST /nothing HTTP/1.1\r\nHost: sluis\r\nContent-Length: 4\r\n\r\nab")
	require.Contains(t, readAll(t, conn), "HTTP/1.1 404")
}

func TestAStalledDownloadEnds(t *testing.T) {
	t.Parallel()
	ended := make(chan error, 1)
	e := start(t, gateway.Options{IdleTimeout: brief}, func(router gin.IRouter) {
		router.GET("/endless", func(c *gin.Context) {
			block := make([]byte, 64<<10)
			for {
				if _, err := c.Writer.Write(block); err != nil {
					ended <- err
					return
				}
			}
		})
	})
	e.dial(t, "GET /endless HTTP/1.1\r\nHost: sluis\r\n\r\n")
	require.ErrorIs(t, await(t, ended), os.ErrDeadlineExceeded)
}

func TestOurOwnSlownessIsNoStall(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	e := start(t, gateway.Options{IdleTimeout: timeout}, func(router gin.IRouter) {
		router.POST("/slow", func(c *gin.Context) {
			time.Sleep(timeout + brief)
			body, _ := io.ReadAll(c.Request.Body)
			_, end := c.Request.Body.Read(make([]byte, 1))
			time.Sleep(timeout + brief)
			c.String(http.StatusOK, "%s %v %v", body, end, c.Request.Context().Err())
		})
	})
	conn := e.dial(t, post("/slow", "ab"))
	time.Sleep(brief)
	send(t, conn, "cd")
	require.Contains(t, readAll(t, conn), "abcd EOF <nil>")
}

func TestAHandlersOwnDeadlineIsNotExtended(t *testing.T) {
	t.Parallel()
	ended := make(chan error, 1)
	e := start(t, gateway.Options{IdleTimeout: time.Hour}, func(router gin.IRouter) {
		router.POST("/interrupted", func(c *gin.Context) {
			err := http.NewResponseController(c.Writer).SetReadDeadline(time.Now())
			if err == nil {
				_, err = io.ReadAll(c.Request.Body)
			}
			ended <- err
		})
	})
	e.dial(t, post("/interrupted", "ab"))
	require.ErrorIs(t, await(t, ended), os.ErrDeadlineExceeded)
}

func TestShutdownInterruptsUploadsAndWaitsForCalls(t *testing.T) {
	t.Parallel()
	entered, cause := make(chan bool), make(chan error, 1)
	e := start(t, gateway.Options{Prefix: "/dms"}, func(router gin.IRouter) {
		router.Use(func(*gin.Context) { entered <- true })
		router.POST("/call", func(c *gin.Context) {
			echo(c)
			c.String(http.StatusOK, " %v", c.Request.Context().Err())
		})
		router.POST("/files/", func(c *gin.Context) {
			<-c.Request.Context().Done()
			cause <- context.Cause(c.Request.Context())
		})
	})
	call := e.dial(t, post("/dms/call", "ab"))
	e.dial(t, post("/dms/files/", "abcd"))
	await(t, entered)
	await(t, entered)

	e.stop()
	require.Equal(t, http.StatusServiceUnavailable, registry.AsProblem(await(t, cause)).Status)
	send(t, call, "cd")
	require.Contains(t, readAll(t, call), "got abcd <nil>")
}

func TestShutdownDoesNotWaitForever(t *testing.T) {
	t.Parallel()
	entered := make(chan bool)
	e := start(t, gateway.Options{ShutdownTimeout: brief}, func(router gin.IRouter) {
		router.POST("/call", func(*gin.Context) { entered <- true }, echo)
	})
	call := e.dial(t, post("/call", "ab"))
	await(t, entered)
	e.stop()
	require.Empty(t, readAll(t, call))
}
