package gateway

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/internal/loopback"
)

// These refusals come before there is a request to answer.
var (
	tooManyConnections = rawAnswer("503 Service Unavailable\r\nRetry-After: 1", problem.ContentType,
		`{"type":"about:blank","code":"too-many-connections","title":"Service Unavailable","status":503,`+
			`"detail":"The replica has reached its limit of open connections. Try again."}`)
	tooManyHeaders = rawAnswer("431 Request Header Fields Too Large", "text/plain", "431 Too Many Header Fields")
)

func rawAnswer(head, contentType, body string) string {
	return fmt.Sprintf("HTTP/1.1 %s\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", head, contentType, len(body), body)
}

// connections is a listener that keeps the number of its connections, and the memory that they hold, within limits.
type connections struct {
	*net.TCPListener
	limit  int64 // zero for none
	memory *memoryGuard
	shed   prometheus.Counter

	mu   sync.Mutex
	open map[*connection]struct{}
}

func (g *Gateway) limit(listener *net.TCPListener) net.Listener {
	all := &connections{TCPListener: listener, limit: g.options.MaxConnections, shed: g.metrics.shed, open: map[*connection]struct{}{}}
	all.memory = &memoryGuard{limit: g.options.MaxMemory, shed: all.shedStillest, log: g.options.Log}
	return all
}

// Accept turns away connections beyond the limit. It answers without reading, which would take memory.
func (all *connections) Accept() (net.Conn, error) {
	for {
		all.memory.await(nil)
		socket, err := all.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if c := (&connection{TCPConn: socket, all: all, closed: make(chan struct{})}); all.add(c) {
			loopback.Unpace(socket)
			return c, nil
		}
		_, _ = io.WriteString(socket, tooManyConnections)
		_ = socket.Close()
	}
}

func (all *connections) add(c *connection) bool {
	c.busy()
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.limit > 0 && int64(len(all.open)) >= all.limit {
		return false
	}
	all.open[c] = struct{}{}
	return true
}

func (all *connections) remove(c *connection) (wasOpen bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	_, wasOpen = all.open[c]
	delete(all.open, c)
	return wasOpen
}

// shedStillest closes the tenth of the connections that has stood still the longest, as far as that is atLeast.
func (all *connections) shedStillest(atLeast time.Duration) int {
	type candidate struct {
		*connection
		still time.Duration
	}
	var found []candidate
	all.mu.Lock()
	now, tenth := uptime(), len(all.open)/10+1
	for c := range all.open {
		if still := now - time.Duration(c.waitingSince.Load()); still >= atLeast {
			found = append(found, candidate{c, still})
		}
	}
	all.mu.Unlock()
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(b.still, a.still) })
	found = found[:min(len(found), tenth)]
	for _, c := range found {
		c.shed()
	}
	return len(found)
}
