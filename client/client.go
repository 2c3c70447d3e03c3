// Package client speaks to a Sluis gateway over its public API.
//
// Methods that are named after one HTTP call make that call once. [Client.Upload],
// [Client.Download] and [Client.Tus] carry on through lost answers and outages.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// A TokenSource gives the bearer token for a request. It is asked before each
// one, so a job may outlast any single token.
type TokenSource func() (string, error)

// StaticToken always gives the same token.
func StaticToken(token string) TokenSource {
	return func() (string, error) { return token, nil }
}

// Credentials are those of a ZGW client. The user is optional.
type Credentials struct{ ClientID, Secret, UserID, UserName string }

// Token signs a new client token. It is a [TokenSource].
func (c Credentials) Token() (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"iss": c.ClientID, "iat": time.Now().Unix(), "client_id": c.ClientID,
		"user_id": c.UserID, "user_representation": c.UserName,
	}).SignedString([]byte(c.Secret))
}

// Config says where the gateway is and how patient to be with it.
type Config struct {
	URL   string // the gateway's public URL, with its path prefix
	Token TokenSource
	HTTP  *http.Client // default http.DefaultClient

	Attempts uint                       // tries without progress before giving up; default 15, about four minutes
	Pause    time.Duration              // the first wait between tries, which grows; default half a second
	Stall    time.Duration              // a request in which no byte moves for this long has failed; default two minutes
	OnRetry  func(error, time.Duration) // told of each failed try and the wait that follows
}

// Client is safe for concurrent use.
type Client struct{ config Config }

// New checks the configuration. It makes no call.
func New(config Config) (*Client, error) {
	if u, err := url.Parse(config.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the gateway's URL must begin with https:// or http://, and %q does not", config.URL)
	}
	config.URL = strings.TrimSuffix(strings.TrimRight(config.URL, "/"), documentsAPI)
	config.HTTP = cmp.Or(config.HTTP, http.DefaultClient)
	config.Attempts = cmp.Or(config.Attempts, 15)
	config.Pause = cmp.Or(config.Pause, 500*time.Millisecond)
	config.Stall = cmp.Or(config.Stall, 2*time.Minute)
	return &Client{config}, nil
}

type request struct {
	method, url string
	token       TokenSource // nil for a signed URL
	header      http.Header
	body        io.Reader
	size        int64
}

// send returns a successful response, whose body must be closed, or an error.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	ctx, dog := newWatchdog(ctx, c.config.Stall)
	response, err := c.roundTrip(ctx, r, dog)
	if err != nil {
		dog.stop()
		return nil, err
	}
	response.Body = &watchedResponse{response.Body, dog}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, readError(response)
	}
	return response, nil
}

func (c *Client) roundTrip(ctx context.Context, r request, dog *watchdog) (*http.Response, error) {
	var body io.Reader
	if r.size > 0 {
		body = &tap{r.body, func(int) { dog.feed() }}
	}
	out, err := http.NewRequestWithContext(ctx, r.method, r.url, body)
	if err != nil {
		return nil, err
	}
	out.ContentLength = r.size
	if r.header != nil {
		out.Header = r.header
	}
	if r.token != nil {
		token, err := r.token()
		if err != nil {
			return nil, fmt.Errorf("get a token: %w", err)
		}
		out.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.config.HTTP.Do(out)
	if err != nil {
		return nil, linkFailure(err)
	}
	return response, nil
}

// exchange is send for calls whose answer is all in the headers.
func (c *Client) exchange(ctx context.Context, r request) (http.Header, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxErrorBody) // Lets the connection be used again.
	return response.Header, nil
}

// call sends in, if any, as JSON to a path of the gateway and decodes the answer.
func call[Out any](ctx context.Context, c *Client, method, path string, in any) (Out, error) {
	var out Out
	r := request{method: method, url: c.config.URL + path, token: c.config.Token}
	if in != nil {
		body, err := json.Marshal(in)
		if err != nil {
			return out, err
		}
		r.header = http.Header{"Content-Type": {"application/json"}}
		r.body, r.size = bytes.NewReader(body), int64(len(body))
	}
	response, err := c.send(ctx, r)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusNoContent {
		return out, err
	}
	if err := json.Unmarshal(body, &out); err != nil {
		return out, fmt.Errorf("%s does not answer like a Sluis gateway: %w", c.config.URL, err)
	}
	return out, nil
}
