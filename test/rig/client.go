package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/registry"
)

// Object is a JSON object.
type Object = map[string]any

// Client sends requests with one bearer token.
type Client struct {
	Token string // empty for none

	rig  *Rig
	base string
}

// Token returns a client token, with a user if one is given.
func Token(clientID string, user ...string) string {
	name := strings.Join(user, "")
	return auth.SignClient(clientID, Secret(clientID), name, name, 24*time.Hour)
}

// Client returns a client that has Token(clientID, user...).
func (r *Rig) Client(clientID string, user ...string) Client {
	return r.Bearer(Token(clientID, user...))
}

// Bearer returns a client with any token, or with none.
func (r *Rig) Bearer(token string) Client { return Client{Token: token, rig: r, base: r.URL} }

// At returns a client that sends what is meant for the public URL straight to one replica.
func (c Client) At(replica *Replica) Client {
	c.base = replica.URL
	return c
}

// Do sends a request to a URL, or to a path under the public URL. A body of
// type []byte, string or io.Reader goes as it is, and any other but nil as
// JSON. Headers are names and values in turn; Content-Type is JSON unless they say otherwise.
func (c Client) Do(t testing.TB, method, target string, body any, headers ...string) Response {
	t.Helper()
	response, err := c.Try(t.Context(), method, target, body, headers...)
	require.NoError(t, err)
	return response
}

// Try is Do for other goroutines, and for requests that may get no answer.
func (c Client) Try(ctx context.Context, method, target string, body any, headers ...string) (Response, error) {
	request, err := c.Request(ctx, method, target, body, headers...)
	if err != nil {
		return Response{}, err
	}
	response, err := c.rig.HTTP.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: text}, err
}

// Request returns the request that Do would send.
func (c Client) Request(ctx context.Context, method, target string, body any, headers ...string) (*http.Request, error) {
	var reader io.Reader
	switch body := body.(type) {
	case nil:
	case io.Reader:
		reader = body
	case []byte:
		reader = bytes.NewReader(body)
	case string:
		reader = strings.NewReader(body)
	default:
		text, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		reader = bytes.NewReader(text)
	}
	if path := strings.TrimPrefix(target, c.rig.URL); !strings.HasPrefix(path, "http") {
		target = c.base + path
	}
	request, err := http.NewRequestWithContext(ctx, method, target, reader)
	if err != nil {
		return nil, err
	}
	if reader != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request, nil
}

// NewDocument returns the least that a create request needs, with fields laid over it.
func (r *Rig) NewDocument(fields Object) Object {
	document := Object{
		"bronorganisatie": "000000000", "creatiedatum": "2026-01-15", "titel": "Besluit", "auteur": "Archief",
		"taal": "nld", "informatieobjecttype": r.DocumentType,
	}
	maps.Copy(document, fields)
	return document
}

// Create makes NewDocument(fields), and returns the answer.
func (c Client) Create(t testing.TB, fields Object) Object {
	t.Helper()
	return c.Do(t, http.MethodPost, Documents, c.rig.NewDocument(fields)).Want(t, http.StatusCreated).JSON(t)
}

// Announce creates a locked document that awaits size bytes.
func (c Client) Announce(t testing.TB, size int) (url, lock string) {
	t.Helper()
	document := c.Create(t, Object{"bestandsomvang": size, "bestandsnaam": "besluit.bin"})
	return document["url"].(string), document["lock"].(string)
}

// Response is an answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Want fails the test on another status.
func (r Response) Want(t testing.TB, status int) Response {
	t.Helper()
	require.Equal(t, status, r.Status, "%.2000s", r.Body)
	return r
}

// Decode reads the body as JSON.
func (r Response) Decode(t testing.TB, into any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.Body, into), "%d: %.2000s", r.Status, r.Body)
}

// JSON returns the body, which must be an object.
func (r Response) JSON(t testing.TB) (object Object) {
	t.Helper()
	r.Decode(t, &object)
	return object
}

// Code returns a problem's code or, if it has invalid parameters, the first one's "name: code".
func (r Response) Code(t testing.TB) string {
	t.Helper()
	var problem struct {
		Code          string
		InvalidParams []registry.InvalidParam
	}
	r.Decode(t, &problem)
	if len(problem.InvalidParams) > 0 {
		return problem.InvalidParams[0].Name + ": " + problem.InvalidParams[0].Code
	}
	return problem.Code
}
