package services

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// S3Proxy stands before a bucket, counts the calls to it and applies faults to them.
type S3Proxy struct {
	// Bucket is the same bucket, reached through the proxy.
	Bucket

	forward http.Handler

	mu     sync.Mutex
	faults []*Fault
	counts map[string]int
}

// A Fault answers a call in the store's place, or passes it on to store, which
// includes the faults that were added later.
type Fault func(w http.ResponseWriter, call Call, store http.Handler)

// Call is a request to S3.
type Call struct {
	*http.Request
	Operation string // as AWS names it, such as "UploadPart"
	Key       string
}

// NewS3Proxy starts a proxy without faults.
func NewS3Proxy(t testing.TB, b Bucket) *S3Proxy {
	t.Helper()
	target, err := url.Parse(b.Endpoint)
	require.NoError(t, err)
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	p := &S3Proxy{Bucket: b, counts: map[string]int{}, forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host // the Host header is signed, and stays
		},
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}}
	server := httptest.NewServer(p)
	p.Endpoint = server.URL
	t.Cleanup(func() {
		_ = server.Config.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Add applies a fault to every call from now until remove is called.
func (p *S3Proxy) Add(fault Fault) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, &fault)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(f *Fault) bool { return f == &fault })
	}
}

// Counts returns how often each operation was called, whatever came of it.
func (p *S3Proxy) Counts() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.counts)
}

// Reset removes all faults and forgets the counts.
func (p *S3Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = nil
	clear(p.counts)
}

func (p *S3Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	name := operation(r, key)
	handler := p.forward
	p.mu.Lock()
	p.counts[name]++
	for _, fault := range slices.Backward(p.faults) {
		store := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			(*fault)(w, Call{Request: r, Operation: name, Key: key}, store)
		})
	}
	p.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// operations names requests by their method and by the query parameter, if any, that sets them apart.
var operations = []struct{ method, parameter, name string }{
	{http.MethodPost, "uploads", "CreateMultipartUpload"},
	{http.MethodPut, "uploadId", "UploadPart"},
	{http.MethodGet, "uploadId", "ListParts"},
	{http.MethodPost, "uploadId", "CompleteMultipartUpload"},
	{http.MethodDelete, "uploadId", "AbortMultipartUpload"},
	{http.MethodGet, "uploads", "ListMultipartUploads"},
	{http.MethodGet, "list-type", "ListObjectsV2"},
	{http.MethodPost, "delete", "DeleteObjects"},
	{http.MethodGet, "lifecycle", "GetBucketLifecycleConfiguration"},
	{http.MethodPut, "", "PutObject"},
	{http.MethodGet, "", "GetObject"},
	{http.MethodHead, "", "HeadObject"},
	{http.MethodDelete, "", "DeleteObject"},
	{http.MethodOptions, "", "Preflight"},
}

func operation(r *http.Request, key string) string {
	query := r.URL.Query()
	for _, op := range operations {
		if op.method == r.Method && (query.Has(op.parameter) || op.parameter == "" && key != "") {
			if op.name == "UploadPart" && r.Header.Get("X-Amz-Copy-Source") != "" {
				return "UploadPartCopy"
			}
			return op.name
		}
	}
	return "Other"
}
