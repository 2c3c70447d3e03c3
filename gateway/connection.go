package gateway

import (
	"bytes"
	"io"
	"math"
	"net"
	"net/http"
	"sync/atomic"
)

const (
	// maxHeaderLines is a limit that net/http lacks: parsed, 64 KiB of short lines take a mebibyte.
	maxHeaderLines = 200
	// smallAnswer is what goes out also while memory is short.
	smallAnswer = 16 << 10
	// excuse is how long a client that we keep waiting does not count as standing still.
	excuse = maxRelief / 2

	notWaiting = math.MaxInt64
)

// A connection notes since when it has waited for its client, and takes on nothing while memory is short.
type connection struct {
	*net.TCPConn
	all    *connections
	closed chan struct{}

	waitingSince atomic.Int64 // an uptime, or notWaiting
	answered     atomic.Int64 // bytes, to the current request
	// While net/http waits for the end of a request's headers, it reads from one goroutine alone.
	inHeaders atomic.Bool
	lines     int
}

// followState is a ConnState hook.
func followState(conn net.Conn, state http.ConnState) {
	c := conn.(*connection)
	if state == http.StateIdle {
		c.lines = 0
		c.answered.Store(0)
	}
	c.inHeaders.Store(state == http.StateNew || state == http.StateIdle)
}

// wait notes that the client has its turn, until busy is called.
func (c *connection) wait() {
	now := uptime()
	c.waitingSince.Store(int64(now))
	c.all.memory.check(now)
}

func (c *connection) busy() { c.waitingSince.Store(notWaiting) }

func (c *connection) Read(p []byte) (int, error) {
	// This is how net/http listens for a hang-up, while the handler works.
	if len(p) == 1 {
		return c.TCPConn.Read(p)
	}
	inHeaders := c.inHeaders.Load()
	// The lines of the reads before were all headers, or there would not be this one.
	if inHeaders && c.lines > maxHeaderLines {
		_, _ = io.WriteString(c.TCPConn, tooManyHeaders)
		_ = c.Close()
	}
	c.wait()
	defer c.busy()
	n, err := c.TCPConn.Read(p)
	if inHeaders {
		c.lines += bytes.Count(p[:n], []byte{'\n'})
	}
	if n > 0 && c.all.memory.short() {
		c.waitingSince.Store(int64(uptime() + excuse))
		c.all.memory.await(c.closed)
	}
	return n, err
}

// Write drops a large answer that begins while memory is short. Its request was read before that.
func (c *connection) Write(p []byte) (int, error) {
	c.wait()
	defer c.busy()
	size := int64(len(p))
	if total := c.answered.Add(size); total > smallAnswer && total-size <= smallAnswer && c.all.memory.shedding.Load() {
		c.shed()
	}
	return c.TCPConn.Write(p)
}

func (c *connection) ReadFrom(r io.Reader) (int64, error) {
	c.wait()
	defer c.busy()
	return c.TCPConn.ReadFrom(r)
}

func (c *connection) Close() error {
	if c.all.remove(c) {
		close(c.closed)
	}
	return c.TCPConn.Close()
}

// shed resets the connection, which also frees what the kernel holds for a client that does not read.
func (c *connection) shed() {
	c.all.shed.Inc()
	_ = c.SetLinger(0)
	_ = c.Close()
}
