package gateway

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
)

const crowdedBody = `{"type":"about:blank","code":"too-many-connections","title":"Service Unavailable","status":503,` +
	`"detail":"The replica has reached its limit of open connections. Try again."}`

// limitConnections returns a ConnState hook that turns away connections beyond
// limit, since each holds memory. It answers without reading, which would take more.
func limitConnections(limit int64) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch {
		case state == http.StateClosed:
			open.Add(-1)
		case state == http.StateNew && open.Add(1) > limit && limit > 0:
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"+
				"Content-Type: application/problem+json\r\nContent-Length: %d\r\n\r\n%s", len(crowdedBody), crowdedBody)
			_ = conn.Close()
		}
	}
}
