// Package loopback tunes connections that stay on this machine, such as those of an nginx in front.
package loopback

import "net"

// Unpace lets a connection to this machine send without pauses. Where BBR is the system's
// congestion control, its timers take a quarter of a download's CPU time, to spare a network that is not there.
func Unpace(conn *net.TCPConn) {
	if peer, ok := conn.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() {
		useReno(conn)
	}
}
