package services

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	paceStep = 256 << 10
	// paceSlack is how much lost time a connection may make up, since every sleep overshoots.
	paceSlack = 4 * time.Millisecond
)

// Remote returns the bucket as if it were far away: each request takes latency
// longer, and each connection carries at most bytesPerSecond each way. Bodies
// pass from socket to socket inside the kernel, so a benchmark loses little
// processor time to it. Requests must state their length.
func Remote(t testing.TB, b Bucket, latency time.Duration, bytesPerSecond int64) Bucket {
	t.Helper()
	p := &TCPProxy{target: strings.TrimPrefix(b.Endpoint, "http://")}
	p.relay = func(dst, src *net.TCPConn, toServer bool) (err error) {
		link := pacedLink{dst: dst, src: src, rate: bytesPerSecond}
		if toServer {
			err = link.requests(latency)
		} else {
			err = link.answers()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	p.listen(t)
	b.Endpoint = "http://" + p.Address
	return b
}

type pacedLink struct {
	dst, src *net.TCPConn
	rate     int64
	free     time.Time // when the bytes so far have had their time on the link
}

func (l *pacedLink) pace(n int64) {
	if floor := time.Now().Add(-paceSlack); l.free.Before(floor) {
		l.free = floor
	}
	l.free = l.free.Add(time.Duration(n * int64(time.Second) / l.rate))
	time.Sleep(time.Until(l.free))
}

func (l *pacedLink) requests(latency time.Duration) error {
	var read bytes.Buffer // the head, and whatever of the body came with it
	heads := bufio.NewReader(io.TeeReader(l.src, &read))
	for {
		request, err := http.ReadRequest(heads)
		if err != nil {
			return err
		}
		if request.ContentLength < 0 {
			return errors.New("a request of unknown length")
		}
		early, _ := heads.Discard(heads.Buffered())
		time.Sleep(latency)
		if _, err := read.WriteTo(l.dst); err != nil {
			return err
		}
		l.free = time.Now()
		for left := request.ContentLength - int64(early); left > 0; left -= paceStep {
			l.pace(min(left, paceStep))
			if _, err := io.CopyN(l.dst, l.src, min(left, paceStep)); err != nil {
				return err
			}
		}
	}
}

func (l *pacedLink) answers() error {
	for {
		if _, err := io.CopyN(l.dst, l.src, paceStep); err != nil {
			return err
		}
		l.pace(paceStep)
	}
}
