package bench

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// usage is what a process spent on one run.
type usage struct {
	seconds, cpu       float64
	peakRSS, temporary int64
}

// A process is a server under measurement, with a TMPDIR of its own.
type process struct {
	pid     int
	scratch string
}

// newScratch returns a TMPDIR in memory, which is the kindest to a server that uses it.
func newScratch(b *testing.B) string {
	dir, err := os.MkdirTemp("/dev/shm", "sluis-bench-") //nolint:usetesting // TempDir is on disk.
	require.NoError(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

var peakRSS = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func (p process) measure(b *testing.B, run func()) usage {
	warmMemory(b)
	require.NoError(b, os.WriteFile(p.path("clear_refs"), []byte("5"), 0)) // resets the peak
	stop, peak := make(chan struct{}), make(chan int64, 1)
	go func() {
		var most int64
		for ticks := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-ticks:
				most = max(most, p.temporaryBytes())
			case <-stop:
				peak <- most
				return
			}
		}
	}()
	before := p.cpuSeconds(b)
	u := usage{seconds: seconds(func() { defer close(stop); run() })}
	u.cpu, u.temporary = p.cpuSeconds(b)-before, <-peak
	kibibytes, err := strconv.ParseInt(peakRSS.FindStringSubmatch(p.read(b, "status"))[1], 10, 64)
	require.NoError(b, err)
	u.peakRSS = kibibytes * KiB
	return u
}

func (p process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

func (p process) read(b *testing.B, name string) string {
	text, err := os.ReadFile(p.path(name))
	require.NoError(b, err)
	return string(text)
}

func (p process) cpuSeconds(b *testing.B) float64 {
	const ticksPerSecond = 100
	_, afterName, _ := strings.Cut(p.read(b, "stat"), ") ")
	var user, system float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(afterName)[11:13], " "), &user, &system)
	require.NoError(b, err)
	return (user + system) / ticksPerSecond
}

func (p process) temporaryBytes() (total int64) {
	entries, _ := os.ReadDir(p.scratch)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

// countRoundTrips returns another URL of a database, and how often it has said "ready for query" there.
func countRoundTrips(b *testing.B, database string) (string, *atomic.Int64) {
	u, err := url.Parse(database)
	require.NoError(b, err)
	listener, err := new(net.ListenConfig).Listen(background, "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	target, count := u.Host, new(atomic.Int64)
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(background, "tcp", target)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		messages := bufio.NewReader(io.TeeReader(server, client))
		for head := make([]byte, 5); err == nil; {
			if _, err = io.ReadFull(messages, head); err == nil {
				_, err = messages.Discard(int(binary.BigEndian.Uint32(head[1:])) - 4)
			}
			if err == nil && head[0] == 'Z' {
				count.Add(1)
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	query := u.Query()
	query.Set("sslmode", "disable")
	u.Host, u.RawQuery = listener.Addr().String(), query.Encode()
	return u.String(), count
}
