package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/singleflight"
)

const (
	alivePath = "/healthz"
	readyPath = "/readyz"

	checkTimeout = 3 * time.Second
)

func isProbe(route string) bool { return route == alivePath || route == readyPath }

type health struct {
	checks map[string]func(context.Context) error
	log    *slog.Logger
	// round lets callers share the checks: the route needs no token, and must not multiply load.
	round singleflight.Group
}

type readiness struct {
	Status string            `json:"status"`
	Checks map[string]string `json:"checks,omitempty"`
}

func (h *health) mount(router gin.IRouter) {
	reading := []string{http.MethodGet, http.MethodHead}
	router.Match(reading, alivePath, func(c *gin.Context) { c.JSON(http.StatusOK, readiness{Status: "ok"}) })
	router.Match(reading, readyPath, h.ready)
}

func (h *health) ready(c *gin.Context) {
	shared, _, _ := h.round.Do("", func() (any, error) { return h.check(), nil })
	answer, status := shared.(readiness), http.StatusOK
	if answer.Status != "ok" {
		status = http.StatusServiceUnavailable
	}
	c.Header("Cache-Control", "no-store")
	c.JSON(status, answer)
}

func (h *health) check() readiness {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	answer := readiness{Status: "ok", Checks: map[string]string{}}
	var mu sync.Mutex
	var running sync.WaitGroup
	for name, check := range h.checks {
		running.Go(func() {
			err := check(ctx)
			mu.Lock()
			defer mu.Unlock()
			answer.Checks[name] = "ok"
			if err != nil {
				h.log.Warn("not ready", "check", name, "error", err)
				answer.Status, answer.Checks[name] = "unavailable", "unavailable"
			}
		})
	}
	running.Wait()
	return answer
}
