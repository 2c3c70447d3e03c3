package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Kind names one of the ZGW APIs.
type Kind string

// The APIs that we call.
const (
	Catalogi     Kind = "catalogi"
	Zaken        Kind = "zaken"
	Besluiten    Kind = "besluiten"
	Verzoeken    Kind = "verzoeken"
	Autorisaties Kind = "autorisaties"
	Notificaties Kind = "notificaties"
)

// Kinds lists every Kind.
var Kinds = []Kind{Catalogi, Zaken, Besluiten, Verzoeken, Autorisaties, Notificaties}

// Service is the root of an API that we may call. Without a ClientID it is called without a token.
type Service struct {
	Kind     Kind
	URL      string
	ClientID string
	Secret   string
}

// tokenLife allows for a receiver whose clock runs ahead.
const tokenLife = 10 * time.Minute

func (s Service) token() (string, error) {
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"iss":                 s.ClientID,
		"client_id":           s.ClientID,
		"iat":                 now.Unix(),
		"exp":                 now.Add(tokenLife).Unix(),
		"user_id":             s.ClientID,
		"user_representation": "Sluis",
	}).SignedString([]byte(s.Secret))
}

// root is a Service with its URL taken apart.
type root struct {
	Service
	origin string
	path   string
}

func newRoot(s Service) (root, error) {
	if !slices.Contains(Kinds, s.Kind) {
		return root{}, fmt.Errorf("kind must be one of %v", Kinds)
	}
	s.URL = strings.TrimRight(s.URL, "/")
	u, err := url.Parse(s.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil ||
		strings.ContainsAny(s.URL, "?#") {
		return root{}, errors.New("url must be an http or https URL without credentials, query or fragment")
	}
	if (s.ClientID == "") != (s.Secret == "") {
		return root{}, errors.New("clientId and secret go together")
	}
	return root{Service: s, origin: origin(u), path: u.EscapedPath()}, nil
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

// plainPath leaves no room for what a server might read as a step up: no dot segments, escapes, backslashes or
// path parameters.
var plainPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*/?$`)

func (r root) contains(u *url.URL) bool {
	rest, ok := strings.CutPrefix(u.EscapedPath(), r.path)
	return ok && u.User == nil && origin(u) == r.origin && plainPath.MatchString(rest)
}

// api holds the services of one kind, longest root first. As a RoundTripper it sees each request, redirects included,
// so nothing else is ever called and no service gets another's token.
type api struct {
	roots []root
	next  http.RoundTripper
}

func (a api) find(u *url.URL) (root, bool) {
	for _, r := range a.roots {
		if r.contains(u) {
			return r, true
		}
	}
	return root{}, false
}

func (a api) RoundTrip(request *http.Request) (*http.Response, error) {
	service, ok := a.find(request.URL)
	if !ok {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, ErrUnknownService
	}
	if service.ClientID != "" {
		token, err := service.token()
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return a.next.RoundTrip(request)
}
