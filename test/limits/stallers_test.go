//go:build linux && faults && !race

package limits

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

var stallers = map[string]staller{
	"unfinished headers": inItsHeaders,
	"unfinished JSON": func(_ *testing.T, r *rig.Rig, admin rig.Client) func(*testing.T) {
		return func(t *testing.T) {
			begin(t, r, admin.Token, http.MethodPost, rig.Documents, mebibyte).send(`{"titel":"` + padding[:15*kibibyte])
		}
	},
	"unfinished forms": func(t *testing.T, r *rig.Rig, admin rig.Client) func(*testing.T) {
		_, _, parts := announceParts(t, admin, 10)
		head := "--edge\r\nX-Long: " + padding
		return func(t *testing.T) {
			begin(t, r, admin.Token, http.MethodPut, parts[0], mebibyte, "Content-Type", formType).send(head)
		}
	},
	"unread downloads": func(t *testing.T, r *rig.Rig, admin rig.Client) func(*testing.T) {
		return unread(r, admin, admin.Create(t, rig.Object{"inhoud": make([]byte, 8*mebibyte)})["inhoud"].(string))
	},
	"unread lists": func(t *testing.T, r *rig.Rig, admin rig.Client) func(*testing.T) {
		for range 10 {
			admin.Create(t, rig.Object{"titel": "Long", "trefwoorden": slices.Repeat([]string{padding[:200]}, 200)})
		}
		return unread(r, admin, rig.Documents+"?titel=Long")
	},
}

// unread asks in small packets, which keeps the kernel from taking megabytes off the replica's hands.
func unread(r *rig.Rig, admin rig.Client, url string) func(*testing.T) {
	dialer := net.Dialer{Control: smallWindow}
	return func(t *testing.T) {
		conn, err := dialer.Dial("tcp", r.Replicas[0].Address)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		rawRequest{conn}.send(fmt.Sprintf("GET %s HTTP/1.1\r\nHost: sluis\r\nAuthorization: Bearer %s\r\n\r\n", strings.TrimPrefix(url, r.URL), admin.Token))
	}
}

func smallWindow(_, _ string, socket syscall.RawConn) (err error) {
	return errors.Join(socket.Control(func(fd uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4*kibibyte),
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 536))
	}), err)
}

// TestCrowdsThatStandStill brings more clients than a replica takes.
func TestCrowdsThatStandStill(t *testing.T) {
	const clients = 5000
	for name, kind := range stallers {
		t.Run(name, func(t *testing.T) { standStill(t, clients, kind) })
	}
	t.Run("all kinds", func(t *testing.T) { standStill(t, clients, slices.Collect(maps.Values(stallers))...) })
}
