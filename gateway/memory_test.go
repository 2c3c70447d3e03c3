package gateway_test

import (
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway"
)

func TestGarbageCostsNoClientItsAnswer(t *testing.T) {
	const limit = 128 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	large := strings.Repeat("x", 1<<20)
	// A gateway for each request: the late check of an earlier one could come while this one's memory is in use.
	for range 10 {
		runtime.GC()
		e := start(t, gateway.Options{MaxMemory: limit}, func(router gin.IRouter) {
			router.GET("/wasteful", func(c *gin.Context) {
				runtime.KeepAlive(make([]byte, 2*limit))
				time.Sleep(brief / 10) // until the next check is due
				c.String(http.StatusOK, large)
			})
		})
		require.Equal(t, len(large), len(e.do(t, http.MethodGet, "/wasteful").body))
	}
}
