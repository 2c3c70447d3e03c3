// Package remote calls the other ZGW APIs, and only at the addresses that the operator has named.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"
)

// Every error of a call is one of these.
var (
	ErrUnknownService = errors.New("not the address of a configured service")
	ErrRefused        = errors.New("the service refused the request")
	ErrMalformed      = errors.New("the answer is not what the standard describes")
	ErrUnavailable    = errors.New("the service is unavailable")
)

const (
	// defaultTimeout lets us explain a silent service before clients give up on us, which many do after ten seconds.
	defaultTimeout   = 8 * time.Second
	maxAnswerBytes   = 16 << 20
	maxRedirects     = 5
	idleConnsPerHost = 32
)

// Config says what a Client may call.
type Config struct {
	Services []Service
	// Types are document types that we serve ourselves, under PublicURL.
	Types     []LocalType
	PublicURL string
	// Timeout bounds one call, redirects and body included. Zero means eight seconds.
	Timeout time.Duration
}

// Client calls the configured services. It is safe for concurrent use.
type Client struct {
	config    Config
	transport *http.Transport
	apis      map[Kind]api
	local     map[string]catalogResource
	catalog   *otter.Cache[string, catalogResource]
}

// New checks the configuration and calls nothing yet.
func New(config Config) (*Client, error) {
	config.PublicURL = strings.TrimRight(config.PublicURL, "/")
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	c := &Client{config: config, transport: http.DefaultTransport.(*http.Transport).Clone(), apis: map[Kind]api{}}
	c.transport.MaxIdleConnsPerHost = idleConnsPerHost

	for i, service := range config.Services {
		r, err := newRoot(service)
		if err != nil {
			return nil, fmt.Errorf("services[%d]: %w", i, err)
		}
		if (r.Kind == Autorisaties || r.Kind == Notificaties) && c.Has(r.Kind) {
			return nil, fmt.Errorf("services[%d]: there can be only one service of kind %s", i, r.Kind)
		}
		roots := append(c.apis[r.Kind].roots, r)
		slices.SortStableFunc(roots, func(a, b root) int { return len(b.path) - len(a.path) })
		c.apis[r.Kind] = api{roots: roots, next: c.transport}
	}

	var err error
	if c.local, err = localCatalog(config.PublicURL, config.Types); err != nil {
		return nil, err
	}
	c.catalog = newCatalogCache()
	return c, nil
}

// Close lets go of idle connections and the cache.
func (c *Client) Close() {
	c.catalog.StopAllGoroutines()
	c.transport.CloseIdleConnections()
}

// Has reports whether a service of this kind is configured.
func (c *Client) Has(kind Kind) bool { return len(c.apis[kind].roots) > 0 }

// Services returns the configured services.
func (c *Client) Services() []Service { return slices.Clone(c.config.Services) }

// Ping makes a harmless call that needs the same rights as the real ones.
func (c *Client) Ping(ctx context.Context, service Service) error {
	root := strings.TrimRight(service.URL, "/")
	// Without a filter, a list of links would hold every link there is.
	nothing := url.Values{"informatieobject": {
		c.config.PublicURL + "/documenten/api/v1/enkelvoudiginformatieobjecten/00000000-0000-4000-8000-000000000000",
	}}.Encode()
	path := map[Kind]string{
		Catalogi:     "/informatieobjecttypen",
		Zaken:        "/zaakinformatieobjecten?" + nothing,
		Besluiten:    "/besluitinformatieobjecten?" + nothing,
		Verzoeken:    "/verzoekinformatieobjecten?" + nothing,
		Autorisaties: "/applicaties?" + url.Values{"clientIds": {service.ClientID}}.Encode(),
		Notificaties: "/kanaal",
	}[service.Kind]
	return c.get(ctx, service.Kind, root+path, new(json.RawMessage))
}

// StatusError is an answer other than success. It is ErrUnavailable or ErrRefused.
type StatusError struct {
	Status int
	// Codes are the error codes that the service gave, if any.
	Codes []string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%v: status %d %.60q", e.Unwrap(), e.Status, e.Codes)
}

func (e *StatusError) Unwrap() error {
	if e.Status >= http.StatusInternalServerError ||
		e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout {
		return ErrUnavailable
	}
	return ErrRefused
}

// hasStatus reports whether err is an answer with one of these statuses.
func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

func newStatusError(status int, body []byte) *StatusError {
	var problem struct {
		Code          string
		InvalidParams []struct{ Code string }
	}
	e := &StatusError{Status: status}
	if json.Unmarshal(body, &problem) == nil && problem.Code != "" {
		e.Codes = append(e.Codes, problem.Code)
		for _, param := range problem.InvalidParams[:min(len(problem.InvalidParams), 5)] {
			e.Codes = append(e.Codes, param.Code)
		}
	}
	return e
}

// locate finds the service that a resource's URL, as a client gave it, belongs to.
func (c *Client) locate(address string, kinds ...Kind) (root, error) {
	// A query would let a client make requests of its own design with our credentials.
	if u, err := url.Parse(address); err == nil && !strings.ContainsAny(address, "?#") {
		for _, kind := range kinds {
			if r, ok := c.apis[kind].find(u); ok {
				return r, nil
			}
		}
	}
	return root{}, ErrUnknownService
}

// only returns the root of a kind that has one service at most.
func (c *Client) only(kind Kind) (string, error) {
	if !c.Has(kind) {
		return "", ErrUnknownService
	}
	return c.apis[kind].roots[0].URL, nil
}

func (c *Client) get(ctx context.Context, kind Kind, address string, into any) error {
	body, err := c.call(ctx, kind, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s: %w: %w", kind, ErrMalformed, err)
	}
	return nil
}

func (c *Client) post(ctx context.Context, kind Kind, address string, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		_, err = c.call(ctx, kind, http.MethodPost, address, body)
	}
	return err
}

func (c *Client) call(ctx context.Context, kind Kind, method, address string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kind, ErrUnknownService)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "sluis")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if kind == Zaken {
		request.Header.Set("Accept-Crs", "EPSG:4326")
	}

	client := http.Client{Transport: c.apis[kind], Timeout: c.config.Timeout, CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if errors.Is(err, ErrUnknownService) {
		return nil, fmt.Errorf("%s: %w", kind, ErrUnknownService)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", kind, ErrUnavailable, err)
	}
	defer response.Body.Close()

	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("%s: %w", kind, newStatusError(response.StatusCode, answer))
	case err != nil:
		return nil, fmt.Errorf("%s: %w: %w", kind, ErrUnavailable, err)
	case len(answer) > maxAnswerBytes:
		return nil, fmt.Errorf("%s: %w: it is over %d bytes", kind, ErrMalformed, maxAnswerBytes)
	}
	return answer, nil
}

// checkRedirect stops at a redirect that turns a POST into a GET, whose success would pass for a delivery.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if next.Method != earlier[0].Method || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
