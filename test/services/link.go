package services

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link is a client's connection to the gateway and the store alike, with faults
// on it. The Operation of its calls is their HTTP method.
type Link struct {
	// HTTP sends every request over the link.
	HTTP *http.Client

	mu       sync.Mutex
	answered []Exchange
}

// Exchange is a request that a server has answered, whether or not the answer arrived.
type Exchange struct {
	*http.Request
	Status int
}

func (e Exchange) String() string { return fmt.Sprint(e.Method, " ", e.Status) }

// NewLink starts a proxy that applies the faults, the first one outermost.
func NewLink(t testing.TB, faults ...Fault) *Link {
	t.Helper()
	link, outward := &Link{}, &http.Transport{DisableCompression: true}
	var handler http.Handler = &httputil.ReverseProxy{
		Rewrite:   func(*httputil.ProxyRequest) {}, // a request to a proxy names its own server
		Transport: outward,
		ErrorLog:  log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			link.mu.Lock()
			defer link.mu.Unlock()
			link.answered = append(link.answered, Exchange{r.Request, r.StatusCode})
			return nil
		},
	}
	for _, fault := range slices.Backward(faults) {
		next := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault(w, Call{Request: r, Operation: r.Method}, next) })
	}
	server := httptest.NewServer(handler)
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	inward := &http.Transport{Proxy: http.ProxyURL(address)}
	link.HTTP = &http.Client{Transport: inward}
	t.Cleanup(func() {
		_ = server.Config.Close()
		inward.CloseIdleConnections()
		outward.CloseIdleConnections()
	})
	return link
}

// Answered returns the exchanges with this method so far.
func (l *Link) Answered(method string) []Exchange {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.answered), func(e Exchange) bool { return e.Method != method })
}

// CutRequest passes on n bytes of a request's body, and then hangs up on both sides.
func CutRequest(n int64) Fault {
	return func(_ http.ResponseWriter, call Call, server http.Handler) {
		call.Body = io.NopCloser(io.LimitReader(call.Body, n))
		server.ServeHTTP(httptest.NewRecorder(), call.Request)
		panic(http.ErrAbortHandler)
	}
}
