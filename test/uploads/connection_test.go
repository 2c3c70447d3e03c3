package uploads

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// A connection carries requests whose every byte the test decides on.
type connection struct {
	*net.TCPConn
	answers *bufio.Reader
}

func dial(t *testing.T, address string) connection {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return connection{conn.(*net.TCPConn), bufio.NewReader(conn)}
}

// send writes a request as it is, even one that net/http would not, and body after it.
func (c connection) send(t *testing.T, request *http.Request, body []byte, headers ...string) {
	t.Helper()
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s %s HTTP/1.1\r\nHost: %s\r\n", request.Method, request.URL.RequestURI(), request.URL.Host)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	for name := range request.Header {
		fmt.Fprintf(&text, "%s: %s\r\n", name, request.Header.Get(name))
	}
	_, err := c.Write(append(append(text.Bytes(), "\r\n"...), body...))
	require.NoError(t, err)
}

// answer also tells whether the server will close the connection.
func (c connection) answer(t *testing.T, request *http.Request) (_ rig.Response, closing bool) {
	t.Helper()
	response, err := http.ReadResponse(c.answers, request)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return rig.Response{Status: response.StatusCode, Header: response.Header, Body: body}, response.Close
}

// A hanging PATCH has promised more bytes than it has sent.
type hanging struct {
	connection
	request *http.Request
}

// hang sends a replica the first bytes of a PATCH of length bytes, and returns once it reads them.
func hang(t *testing.T, c rig.Client, upload string, offset, length int, sent []byte, headers ...string) hanging {
	t.Helper()
	request, err := c.Request(t.Context(), http.MethodPatch, upload, nil, append(rig.TusHeaders(offset), headers...)...)
	require.NoError(t, err)
	h := hanging{dial(t, request.URL.Host), request}
	h.send(t, request, sent, "Content-Length", fmt.Sprint(length), "Expect", "100-continue")
	h.outcome(t).Want(t, http.StatusContinue)
	return h
}

func (h hanging) outcome(t *testing.T) rig.Response {
	t.Helper()
	answer, _ := h.answer(t, h.request)
	return answer
}

// A tripwire relays connections, and stops one right after it has passed on certain bytes.
type tripwire struct {
	address string
	trips   sync.Map // of the bytes, as a string, to a trip
}

// A trip runs while its connection stands still.
type trip func(client, server net.Conn)

const tripLength = 16

func newTripwire(t *testing.T, target string) *tripwire {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	w := &tripwire{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(client, target)
		}
	}()
	return w
}

// after sets a trip, once, at the end of sent.
func (w *tripwire) after(sent []byte, then trip) {
	w.trips.Store(string(sent[len(sent)-tripLength:]), then)
}

func (w *tripwire) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		if _, err := io.Copy(client, server); err == nil {
			_ = client.Close()
		}
	}()

	// A read goes behind the end of the previous one, since the bytes may lie across both.
	window := make([]byte, tripLength+64<<10)
	for err == nil {
		var n int
		n, err = client.Read(window[tripLength:])
		from, to := tripLength, tripLength+n
		for mark, then := range w.trips.Range {
			if at := bytes.Index(window[:to], []byte(mark.(string))); at >= 0 {
				w.trips.Delete(mark)
				_, _ = server.Write(window[from : at+tripLength])
				from = at + tripLength
				then.(trip)(client, server)
				break
			}
		}
		if _, err := server.Write(window[from:to]); err != nil {
			return
		}
		copy(window, window[n:to])
	}
}
