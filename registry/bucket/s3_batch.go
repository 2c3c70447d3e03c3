package bucket

import (
	"crypto/tls"
	"net"
	"syscall"
	"time"
)

const (
	// Being woken for each packet of a fast download costs as much as copying its bytes.
	batchSize = 1 << 20
	// A stream that takes longer than this for a batch is read as it comes.
	batchTime = 50 * time.Millisecond
	// Batches put a download behind, and it needs about this much to catch up.
	batchTail = 32 * batchSize
)

// A batcher has the kernel gather a fast download in batches.
type batcher struct {
	conn  net.Conn
	on    bool
	since time.Time
	read  int // since then
}

// plan is told before each read how much will be left after it at least. The end of
// an answer is never batched: it may not fill a batch, and the connection is used again.
func (b *batcher) plan(left int64) {
	on := b.on
	if b.read >= batchSize {
		on = time.Since(b.since) < batchTime
		b.since, b.read = time.Now(), 0
	}
	if on = on && left > batchTail; on == b.on {
		return
	}
	if b.on = on; on {
		wakeAfter(b.conn, batchSize)
	} else {
		wakeAfter(b.conn, 1)
	}
}

// wakeAfter makes a blocked read of conn wait for n bytes, or for the end of the stream.
func wakeAfter(conn net.Conn, n int) {
	switch conn := conn.(type) {
	case *tls.Conn:
		wakeAfter(conn.NetConn(), n)
	case syscall.Conn:
		// These fail only on a closed connection, as the next read then will.
		if socket, err := conn.SyscallConn(); err == nil {
			_ = socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, n) })
		}
	}
}
