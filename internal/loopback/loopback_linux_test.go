package loopback_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/sluis-gateway/sluis/internal/loopback"
)

func TestAConnectionToThisMachineIsNotPaced(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	conn, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	defer conn.Close()

	loopback.Unpace(conn)
	socket, err := conn.File()
	require.NoError(t, err)
	defer socket.Close()
	control, err := unix.GetsockoptString(int(socket.Fd()), unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	require.NoError(t, err)
	require.Equal(t, "reno", control)
}
