package services

import (
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// TCPProxy passes connections on to a server, until a test breaks them.
type TCPProxy struct {
	// Address is the proxy's own host:port.
	Address string

	target string
	// relay moves a connection's bytes in one direction, until they end.
	relay    func(dst, src *net.TCPConn, toServer bool) error
	down     atomic.Bool
	silent   atomic.Bool
	delay    atomic.Int64
	cutAfter atomic.Int64 // bytes left; zero if no cut is due

	mu    sync.Mutex
	conns map[*net.TCPConn]bool
}

// NewTCPProxy starts a proxy before the host:port target.
func NewTCPProxy(t testing.TB, target string) *TCPProxy {
	t.Helper()
	p := &TCPProxy{target: target}
	p.relay = p.relayWithFaults
	p.listen(t)
	return p
}

// ProxyURL starts a proxy before the server in a URL, such as a database's, and returns the URL that leads through it.
func ProxyURL(t testing.TB, direct string) (*TCPProxy, string) {
	t.Helper()
	u, err := url.Parse(direct)
	require.NoError(t, err)
	p := NewTCPProxy(t, u.Host)
	u.Host = p.Address
	return p, u.String()
}

// Cut resets all open connections. New ones work.
func (p *TCPProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		reset(conn)
	}
}

// CutAfter closes, once, the connection that brings the nth byte from now. The server gets exactly those n bytes.
func (p *TCPProxy) CutAfter(n int64) { p.cutAfter.Store(n) }

// Down resets all connections, and new ones too until Up.
func (p *TCPProxy) Down() {
	p.down.Store(true)
	p.Cut()
}

// Silence drops all bytes, of new connections too until Up. A connection that has lost any stays silent for good.
func (p *TCPProxy) Silence() { p.silent.Store(true) }

// Up ends Down and Silence.
func (p *TCPProxy) Up() {
	p.down.Store(false)
	p.silent.Store(false)
}

// SetRoundTrip delays bytes by half of d in each direction, without slowing their flow.
func (p *TCPProxy) SetRoundTrip(d time.Duration) { p.delay.Store(int64(d / 2)) }

func (p *TCPProxy) listen(t testing.TB) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	p.Address, p.conns = listener.Addr().String(), map[*net.TCPConn]bool{}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Down()
		running.Wait()
	})
}

func (p *TCPProxy) serve(client *net.TCPConn) {
	conn, err := net.Dial("tcp", p.target)
	if err != nil {
		reset(client)
		return
	}
	server := conn.(*net.TCPConn)
	p.mu.Lock()
	p.conns[client], p.conns[server] = true, true
	p.mu.Unlock()
	if p.down.Load() {
		reset(client)
		reset(server)
	}

	pass := func(dst, src *net.TCPConn) {
		if err := p.relay(dst, src, dst == server); err != nil {
			reset(src)
			// What dst was sent before the break still reaches it.
			_ = dst.SetReadDeadline(time.Now().Add(time.Second))
		}
		_ = dst.CloseWrite()
	}
	var answers sync.WaitGroup
	answers.Go(func() { pass(client, server) })
	pass(server, client)
	answers.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range []*net.TCPConn{client, server} {
		_ = conn.Close()
		delete(p.conns, conn)
	}
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

var errCut = errors.New("cut by the test")

func (p *TCPProxy) relayWithFaults(dst, src *net.TCPConn, toServer bool) error {
	type packet struct {
		data []byte
		due  time.Time
	}
	// With 30 ms a round trip, this window allows a gigabyte a second.
	packets := make(chan packet, 256)
	var readErr error
	go func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for readErr == nil {
			var n int
			n, readErr = src.Read(buffer)
			if toServer {
				n, readErr = p.admit(n, readErr)
			}
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(time.Duration(p.delay.Load()))}
		}
	}()
	var writeErr error
	var lost bool
	for packet := range packets {
		if lost = lost || p.silent.Load(); writeErr == nil && !lost {
			time.Sleep(time.Until(packet.due))
			if _, writeErr = dst.Write(packet.data); writeErr != nil {
				_ = src.SetReadDeadline(time.Now())
			}
		}
	}
	if errors.Is(readErr, io.EOF) {
		return writeErr
	}
	return readErr
}

// admit shortens a read that reaches the point of a cut.
func (p *TCPProxy) admit(n int, err error) (int, error) {
	for {
		left := p.cutAfter.Load()
		if left == 0 {
			return n, err
		}
		if p.cutAfter.CompareAndSwap(left, max(0, left-int64(n))) {
			if int64(n) >= left {
				return int(left), errCut
			}
			return n, err
		}
	}
}
