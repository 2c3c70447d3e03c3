package loopback

import (
	"net"
	"syscall"
)

// useReno picks the one congestion control that every Linux has, and lets every user pick.
func useReno(conn *net.TCPConn) {
	// If this fails, the connection works as it did.
	if socket, err := conn.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptString(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CONGESTION, "reno")
		})
	}
}
