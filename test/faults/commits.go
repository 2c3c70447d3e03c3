package faults

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// WatchCommits starts a proxy before a database, and returns the URL that leads
// through it. After each commit that changed a row it calls committed, and only
// then does the client hear of it. A commit is named after its statements.
func WatchCommits(t testing.TB, direct string, committed func(name string)) string {
	u, err := url.Parse(direct)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	target := u.Host
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go (&session{prepared: map[string]string{}, committed: committed}).relay(client, target)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String()
}

// session follows one unencrypted connection in PostgreSQL's wire protocol.
type session struct {
	committed func(name string)

	mu       sync.Mutex
	prepared map[string]string // SQL by statement name
	running  []string          // sent and not answered yet
	writes   []string          // of the transaction
}

func (s *session) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		var length uint32 // of the first message, which alone has no type
		if binary.Read(client, binary.BigEndian, &length) == nil && binary.Write(server, binary.BigEndian, length) == nil {
			_, _ = io.CopyN(server, client, int64(length)-4)
			pass(server, client, s.asked)
		}
	}()
	pass(client, server, s.answered)
}

// pass shows each message to see before it goes on, until the connection ends.
func pass(to io.Writer, from io.Reader, see func(kind byte, body []byte)) {
	in, out := bufio.NewReader(from), bufio.NewWriter(to)
	for {
		head, err := in.Peek(5)
		if err != nil {
			return
		}
		message := make([]byte, 1+binary.BigEndian.Uint32(head[1:]))
		if _, err := io.ReadFull(in, message); err != nil {
			return
		}
		see(message[0], message[5:])
		if _, err := out.Write(message); err != nil || in.Buffered() == 0 && out.Flush() != nil {
			return
		}
	}
}

func (s *session) asked(kind byte, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch fields := bytes.SplitN(body, []byte{0}, 3); kind {
	case 'P': // Parse
		s.prepared[string(fields[0])] = string(fields[1])
	case 'B': // Bind
		s.running = append(s.running, s.prepared[string(fields[1])])
	}
}

var (
	writesTable = regexp.MustCompile(`(?:INSERT INTO|DELETE FROM) ([a-z_]+)|UPDATE ([a-z_]+) SET`)
	// routine statements go by the clock, and belong to no upload.
	routine = regexp.MustCompile(`river_|sweep_generation|renewed AS`)
)

func (s *session) answered(kind byte, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch text := strings.TrimSuffix(string(body), "\x00"); {
	case kind == 'E', kind == 'C' && text == "ROLLBACK":
		s.running, s.writes = nil, nil
	case kind == 'C' && len(s.running) > 0: // CommandComplete, which ends in the number of rows
		sql := s.running[0]
		if s.running = s.running[1:]; writesTable.MatchString(sql) && !routine.MatchString(sql) && !strings.HasSuffix(text, " 0") {
			s.writes = append(s.writes, sql)
		}
	case kind == 'Z' && text == "I" && s.writes != nil: // ReadyForQuery, outside any transaction
		s.committed(commitName(strings.Join(s.writes, ";")))
		s.writes = nil
	}
}

func commitName(sql string) string {
	var tables []string
	for _, match := range writesTable.FindAllStringSubmatch(sql, -1) {
		tables = append(tables, match[1]+match[2])
	}
	slices.Sort(tables)
	return fmt.Sprintf("commit %08x (%s)", crc32.ChecksumIEEE([]byte(sql)), strings.Join(slices.Compact(tables), ", "))
}
