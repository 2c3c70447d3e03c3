package deployment

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// The link between client and nginx.
const (
	roundTrip      = 30 * time.Millisecond
	bytesPerSecond = 500e6 / 8
)

// BenchmarkDistantUpload sends one file over HTTP/1.1 and over HTTP/2, with the
// shipped settings and with nginx's own window, and reports the ratio of the speeds.
func BenchmarkDistantUpload(b *testing.B) {
	window := regexp.MustCompile(`(http2_body_preread_size|client_body_buffer_size) .*;`)
	for _, variant := range []struct {
		name string
		size int
		edit func(string) string
	}{
		{"shipped", 256 << 20, nil},
		{"default-window", 16 << 20, func(conf string) string { return window.ReplaceAllString(conf, "") }},
	} {
		b.Run(variant.name, func(b *testing.B) {
			r := rig.Start(b, rig.Options{TLS: true, EditNginx: variant.edit})
			clients := []*http.Client{http1(b, r), {Transport: r.HTTP.Transport.(*http.Transport).Clone()}}
			for _, client := range clients {
				client.Transport.(*http.Transport).DialContext = dialDistant
				b.Cleanup(client.CloseIdleConnections)
			}
			content := random(variant.size)
			var took [2]time.Duration
			for b.Loop() {
				for i, client := range clients {
					u, start := newUpload(b, r, len(content)), time.Now()
					status, err := u.patch(b.Context(), client, 0, bytes.NewReader(content))
					require.NoError(b, err)
					require.Equal(b, http.StatusNoContent, status)
					took[i] += time.Since(start)
				}
			}
			megabytes := float64(b.N*len(content)) / 1e6
			b.ReportMetric(megabytes/took[0].Seconds(), "h1-MB/s")
			b.ReportMetric(megabytes/took[1].Seconds(), "h2-MB/s")
			b.ReportMetric(took[0].Seconds()/took[1].Seconds(), "h2/h1")
		})
	}
}

// distantConn delivers what is written at the link's speed, and a whole round trip late.
type distantConn struct {
	net.Conn
	onTheWire chan packet
	freeAt    time.Time
	closed    context.Context
	close     context.CancelFunc
}

type packet struct {
	arrives time.Time
	data    []byte
}

func dialDistant(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	// At 16 KiB a TLS record this is 4 MiB in flight, as much as Linux allows a socket by default.
	c := &distantConn{Conn: conn, onTheWire: make(chan packet, 256)}
	c.closed, c.close = context.WithCancel(context.Background())
	go c.deliver()
	return c, nil
}

func (c *distantConn) Write(data []byte) (int, error) {
	if now := time.Now(); c.freeAt.Before(now) {
		c.freeAt = now
	}
	c.freeAt = c.freeAt.Add(time.Duration(float64(len(data)) / bytesPerSecond * float64(time.Second)))
	select {
	case c.onTheWire <- packet{c.freeAt.Add(roundTrip), slices.Clone(data)}:
		return len(data), nil
	case <-c.closed.Done():
		return 0, net.ErrClosed
	}
}

func (c *distantConn) deliver() {
	defer c.close()
	for {
		select {
		case p := <-c.onTheWire:
			time.Sleep(time.Until(p.arrives))
			if _, err := c.Conn.Write(p.data); err != nil {
				return
			}
		case <-c.closed.Done():
			return
		}
	}
}

func (c *distantConn) Close() error {
	c.close()
	return c.Conn.Close()
}
