//go:build !linux

package loopback

import "net"

func useReno(*net.TCPConn) {}
