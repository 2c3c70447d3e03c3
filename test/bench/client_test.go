package bench

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/test/rig"
)

var background = context.Background()

// A link is one client's connection. It writes bodies straight from memory, since
// the load generator shares its processors with what it measures.
type link struct {
	token string
	rate  int64 // bytes a second; zero for no cap

	conn    net.Conn
	answers *bufio.Reader
}

func (l *link) close() {
	if l.conn != nil {
		_ = l.conn.Close()
	}
}

// send makes a request that must succeed. Headers are names and values in turn.
func (l *link) send(method, target string, body payload, headers ...string) (rig.Response, error) {
	u, err := url.Parse(target)
	if err != nil {
		return rig.Response{}, err
	}
	if l.conn == nil {
		if l.conn, err = new(net.Dialer).DialContext(background, "tcp", u.Host); err != nil {
			return rig.Response{}, err
		}
		l.answers = bufio.NewReader(l.conn)
	}
	head := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", method, u.RequestURI(), u.Host, body.size)
	if l.token != "" {
		headers = append(headers, "Authorization", "Bearer "+l.token)
	}
	for i := 0; i < len(headers); i += 2 {
		head += headers[i] + ": " + headers[i+1] + "\r\n"
	}

	due := time.Now()
	for run := range body.between(head+"\r\n", "").runs {
		if l.rate > 0 {
			// Sleeps overshoot, so a little lost time may be made up.
			if floor := time.Now().Add(-4 * time.Millisecond); due.Before(floor) {
				due = floor
			}
			due = due.Add(time.Duration(int64(len(run)) * int64(time.Second) / l.rate))
			time.Sleep(time.Until(due))
		}
		if _, err := l.conn.Write(run); err != nil {
			break // the answer says why
		}
	}
	answer, err := http.ReadResponse(l.answers, nil)
	if err != nil {
		return rig.Response{}, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %d %s", method, answer.StatusCode, text)
	}
	return rig.Response{Status: answer.StatusCode, Header: answer.Header, Body: text}, err
}

var nothing = file{}.payload()

// create is a tus POST.
func (l *link) create(endpoint, metadata string, headers ...string) (string, error) {
	created, err := l.send(http.MethodPost, endpoint, nothing, append(headers, "Tus-Resumable", "1.0.0", "Upload-Metadata", metadata)...)
	return created.Header.Get("Location"), err
}

// upload sends a file over tus as tus-js-client would, and returns the upload's URL.
func (l *link) upload(endpoint, metadata string, f file, chunk int64, headers ...string) (string, error) {
	location, err := l.create(endpoint, metadata, append(headers, "Upload-Length", strconv.FormatInt(f.size, 10))...)
	for offset := int64(0); offset < f.size && err == nil; offset += chunk {
		_, err = l.send(http.MethodPatch, location, f.slice(offset, chunk).payload(), "Tus-Resumable", "1.0.0",
			"Content-Type", "application/offset+octet-stream", "Upload-Offset", strconv.FormatInt(offset, 10))
	}
	return location, err
}

func underLock(document, lock string) string {
	encode := base64.StdEncoding.EncodeToString
	return "document " + encode([]byte(document)) + ",lock " + encode([]byte(lock))
}

// each does n tasks over a number of links like the given one, at once.
func each(b *testing.B, n, links int, like link, task func(l *link, i int) error) {
	tasks := make(chan int, n)
	for i := range n {
		tasks <- i
	}
	close(tasks)
	var group errgroup.Group
	for range links {
		group.Go(func() error {
			l := like
			defer l.close()
			for i := range tasks {
				if err := task(&l, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(b, group.Wait())
}

var admin = link{token: rig.Token(rig.Admin)}

// download returns the content of a document, or a range of it, as a stream.
func download(b *testing.B, r *rig.Rig, document string, headers ...string) io.ReadCloser {
	request, err := r.Bearer(admin.token).Request(background, http.MethodGet, document+"/download", nil, headers...)
	require.NoError(b, err)
	answer, err := r.HTTP.Do(request)
	require.NoError(b, err)
	require.Contains(b, []int{http.StatusOK, http.StatusPartialContent}, answer.StatusCode)
	return answer.Body
}
