package faults

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sluis-gateway/sluis/test/rig"
)

// storyTimeout is how long a client keeps trying. Every fault ends long before.
const storyTimeout = 3 * time.Minute

// client plays one story, in a goroutine that it ends when the story does.
type client struct {
	*Story
	site *Site
	plot Plot
	ctx  context.Context
	// dice decides the story, and luck whatever depends on the gateway's answers,
	// so that a seed tells the same stories whichever faults strike.
	dice, luck *rand.Rand
	token      string

	lock     string
	file     *File
	twist    func() // runs once, when some of the file is sent and not all
	timeouts int    // in a row
}

// call is a request.
type call struct {
	method, url string
	body        any // bytes, or a value for JSON
	headers     []string
	token       string // in place of the client's own
	anonymous   bool
	// repeatable calls do no harm when they arrive after their successor, so the client may stop waiting for them.
	repeatable bool
}

// answer is a response, or with status zero the lack of one.
type answer struct {
	rig.Response
	// unsure says that an earlier attempt failed, and may have had its effect.
	unsure bool
}

func (a answer) code() string {
	var problem struct {
		Code          string
		InvalidParams []struct{ Code string }
	}
	if a.Status < http.StatusBadRequest || json.Unmarshal(a.Body, &problem) != nil {
		return map[int]string{http.StatusGone: "gone"}[a.Status] // HEAD has no body
	}
	if len(problem.InvalidParams) > 0 {
		return problem.InvalidParams[0].Code
	}
	return problem.Code
}

// passing tells whether a client would try again.
func (a answer) passing() bool {
	return a.Status == 0 || a.Status == http.StatusLocked || a.Status >= http.StatusInternalServerError
}

func (c *client) note(format string, args ...any) {
	c.Log = append(c.Log, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (c *client) surprise(format string, args ...any) {
	c.Surprises = append(c.Surprises, fmt.Sprintf(format, args...))
}

func (c *client) end() { runtime.Goexit() }

// try makes one attempt.
func (c *client) try(q call) answer {
	if c.ctx.Err() != nil {
		c.surprise("no progress in %s", storyTimeout)
		c.end()
	}
	sender := c.site.Bearer(c.token)
	if q.token != "" || q.anonymous {
		sender.Token = q.token
	}
	request, err := sender.Request(c.ctx, q.method, q.url, q.body, q.headers...)
	if err != nil {
		c.surprise("%s %s: %v", q.method, q.url, err)
		c.end()
	}
	var patience <-chan time.Time
	if q.repeatable && c.plot.Rough {
		patience = time.After((1500*time.Millisecond + time.Duration(request.ContentLength>>20)*100*time.Millisecond) << c.timeouts)
	}
	mishap, walkedOff := c.roughen(request, q.repeatable)

	// A request that the client stops waiting for carries on, as it would on a bad network.
	answered := make(chan rig.Response, 1)
	go func() { answered <- exchange(c.site.HTTP, request) }()
	var a answer
	select {
	case a.Response = <-answered:
		c.timeouts = 0
	case <-walkedOff:
	case <-patience:
		c.timeouts, mishap = c.timeouts+1, mishap+" (timed out)"
	}
	path, _, _ := strings.Cut(strings.TrimPrefix(q.url, c.site.URL), "?")
	c.note("%s %.120s, %d bytes at %q %s: %d %s %s %s", q.method, path, request.ContentLength, request.Header.Get("Upload-Offset"),
		mishap, a.Status, a.code(), a.Header.Get("Upload-Offset"), a.Header.Get("X-Request-Id"))

	switch ours := strings.HasPrefix(request.URL.String(), c.site.URL); {
	case ours && a.Status == http.StatusInternalServerError:
		c.surprise("%s %s: 500, request %s", q.method, path, a.Header.Get("X-Request-Id"))
		c.end()
	case q.method == http.MethodHead && a.Status > http.StatusInternalServerError:
		c.surprise("HEAD %s: %d makes tus-js-client start over", path, a.Status)
	}
	if a.passing() && c.plot.Deserter {
		c.end()
	}
	return a
}

func exchange(client *http.Client, request *http.Request) rig.Response {
	response, err := client.Do(request)
	if err != nil {
		return rig.Response{}
	}
	defer response.Body.Close()
	var body bytes.Buffer
	body.Grow(int(max(response.ContentLength, 0)) + bytes.MinRead)
	if _, err := body.ReadFrom(response.Body); err != nil {
		return rig.Response{}
	}
	return rig.Response{Status: response.StatusCode, Header: response.Header, Body: body.Bytes()}
}

// insist repeats a call until its answer is final.
func (c *client) insist(q call) answer {
	for unsure := false; ; unsure = true {
		if a := c.try(q); !a.passing() {
			a.unsure = unsure
			return a
		}
		c.backOff()
	}
}

func (c *client) backOff() { time.Sleep(time.Duration(20+c.luck.IntN(200)) * time.Millisecond) }

// want ends the story unless the answer has one of the statuses.
func (c *client) want(a answer, statuses ...int) answer {
	if slices.Contains(statuses, a.Status) {
		return a
	}
	if c.file.Revoked {
		c.look()
	} else {
		c.file.Refusal = &Refusal{a.Status, a.code()}
	}
	c.end()
	return a
}

func (c *client) decode(a answer, into any) {
	if err := json.Unmarshal(a.Body, into); err != nil {
		c.surprise("unreadable answer %.200q: %v", a.Body, err)
		c.end()
	}
}

// look downloads the document's content and notes what it was.
func (c *client) look() {
	var seen Digest
	if a := c.insist(call{method: http.MethodGet, url: c.URL + "/download", repeatable: true}); a.Status == http.StatusOK {
		seen = sha256.Sum256(a.Body)
	}
	if c.file.Complete {
		c.file.After = append(c.file.After, seen)
	} else {
		c.file.Before = append(c.file.Before, seen)
	}
}

// The faults of a client.
const (
	faultCut   = "client: cut"
	faultCrawl = "client: crawls"
	faultHang  = "client: hangs, then goes on beside its successor"
)

var errCut = errors.New("cut by the test")

// roughen may make a request's body misbehave. The channel closes if the client walks away from it.
func (c *client) roughen(request *http.Request, repeatable bool) (mishap string, walkedOff chan struct{}) {
	size := request.ContentLength
	if !c.plot.Rough || size < 2*kibibyte {
		return "", nil
	}
	body := &roughBody{ReadCloser: request.Body, left: c.luck.Int64N(size)}
	switch roll := c.luck.IntN(100); {
	case roll < 10:
		mishap, body.pause = faultCut, func() (int64, error) { return 0, errCut }
	case roll < 15:
		body.left = size / 16
		mishap, body.pause = faultCrawl, func() (int64, error) {
			time.Sleep(80 * time.Millisecond)
			return size / 16, nil
		}
	case roll < 19 && repeatable:
		walkedOff = make(chan struct{})
		nap := time.Duration(c.luck.IntN(1500)) * time.Millisecond
		mishap, body.pause = faultHang, func() (int64, error) {
			time.Sleep(50 * time.Millisecond)
			close(walkedOff)
			time.Sleep(nap)
			return size, nil
		}
	default:
		return "", nil
	}
	c.site.count(mishap)
	request.Body, request.GetBody = body, nil
	return mishap, walkedOff
}

// roughBody calls pause after so many bytes, which says how many more until the next time.
type roughBody struct {
	io.ReadCloser
	left  int64
	pause func() (int64, error)
}

func (b *roughBody) Read(p []byte) (n int, err error) {
	if b.left == 0 {
		if b.left, err = b.pause(); err != nil {
			return 0, err
		}
	}
	n, err = b.ReadCloser.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	return n, err
}
