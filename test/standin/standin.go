// Package standin plays the other ZGW APIs in tests: Catalogi, Zaken, Besluiten, Verzoeken, Autorisaties and
// Notificaties. Each checks our token, records its calls and can go down.
package standin

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// ClientID is the name under which the stand-ins know the gateway.
const ClientID = "sluis"

// Object is a JSON object.
type Object = map[string]any

// Call is one request and its answer.
type Call struct {
	Kind         remote.Kind
	Request      *http.Request
	RequestBody  []byte
	Status       int
	Header       http.Header
	ResponseBody []byte
}

// Server is all stand-ins on one loopback address, each under /{kind}/api/v1. It is safe for concurrent use.
type Server struct {
	server *httptest.Server
	routes *http.ServeMux

	mu            sync.Mutex
	calls         []Call
	down          map[remote.Kind]bool
	handlers      map[string]http.HandlerFunc // by path
	resources     map[string]Object           // by URL
	catalogus     string
	links         []link
	applications  []remote.Application
	channels      []Object
	notifications []remote.Notification
}

// New starts the stand-ins for the length of a test.
func New(t testing.TB) *Server {
	s := Start()
	t.Cleanup(s.Close)
	return s
}

// Start starts the stand-ins until Close, for TestMain and benchmarks.
func Start() *Server {
	s := &Server{
		routes: http.NewServeMux(), down: map[remote.Kind]bool{},
		handlers: map[string]http.HandlerFunc{}, resources: map[string]Object{},
	}
	s.route("GET /{kind}/api/v1/{collection}/{uuid}", s.getResource)
	s.route("GET /catalogi/api/v1/informatieobjecttypen", s.listDocumentTypes)
	for objectType, kind := range objectKinds {
		s.route("GET /"+string(kind)+"/api/v1/"+string(objectType)+"informatieobjecten", s.listLinks(objectType))
	}
	s.route("GET /autorisaties/api/v1/applicaties", s.listApplications)
	s.route("GET /notificaties/api/v1/kanaal", s.listChannels)
	s.route("POST /notificaties/api/v1/kanaal", s.createChannel)
	s.route("POST /notificaties/api/v1/notificaties", s.publish)
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.catalogus = s.newCatalogus()
	return s
}

// Close stops the stand-ins.
func (s *Server) Close() { s.server.Close() }

// Root returns the root URL of one API.
func (s *Server) Root(kind remote.Kind) string { return s.server.URL + "/" + string(kind) + "/api/v1" }

// Services returns how to reach the APIs of these kinds, or of all kinds if none is named.
func (s *Server) Services(kinds ...remote.Kind) []remote.Service {
	if len(kinds) == 0 {
		kinds = remote.Kinds
	}
	services := make([]remote.Service, len(kinds))
	for i, kind := range kinds {
		services[i] = remote.Service{Kind: kind, URL: s.Root(kind), ClientID: ClientID, Secret: secret(kind)}
	}
	return services
}

// secret differs per API, so a token sent to the wrong one is refused.
func secret(kind remote.Kind) string { return "the secret that Sluis shares with " + string(kind) }

// Down makes an API answer 503 to everything, until Up.
func (s *Server) Down(kind remote.Kind) { s.locked(func() { s.down[kind] = true }) }

// Up ends Down.
func (s *Server) Up(kind remote.Kind) { s.locked(func() { delete(s.down, kind) }) }

// Handle lets a handler answer at a path under an API's root, with or without a token, and returns its URL.
// A nil handler restores the usual behaviour.
func (s *Server) Handle(kind remote.Kind, path string, handler http.HandlerFunc) string {
	address := s.Root(kind) + path
	s.locked(func() { s.handlers[strings.TrimPrefix(address, s.server.URL)] = handler })
	return address
}

// Calls returns the calls that an API has answered, oldest first.
func (s *Server) Calls(kind remote.Kind) (calls []Call) {
	s.locked(func() {
		calls = slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return c.Kind != kind })
	})
	return calls
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// route serves an endpoint, which runs with the lock held.
func (s *Server) route(pattern string, endpoint func(*http.Request) (status int, body any)) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.locked(func() {
			status, body := endpoint(r)
			reply(w, status, body)
		})
	})
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	kind := remote.Kind(first)

	var (
		down    bool
		handler http.HandlerFunc
	)
	s.locked(func() { down, handler = s.down[kind], s.handlers[r.URL.Path] })
	answer := httptest.NewRecorder()
	switch {
	case down:
		answer.WriteHeader(http.StatusServiceUnavailable)
	case handler != nil:
		handler(answer, r)
	case !authorised(r, kind):
		reply(answer, http.StatusForbidden, problem(http.StatusForbidden, "permission_denied"))
	default:
		s.routes.ServeHTTP(answer, r)
	}

	s.locked(func() {
		s.calls = append(s.calls, Call{kind, r, body, answer.Code, answer.Header(), answer.Body.Bytes()})
	})
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

func authorised(r *http.Request, kind remote.Kind) bool {
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return []byte(secret(kind)), nil },
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithIssuer(ClientID), jwt.WithIssuedAt())
	return ok && err == nil && claims["client_id"] == ClientID && claims["iat"] != nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	if status >= http.StatusBadRequest {
		w.Header().Set("Content-Type", "application/problem+json")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func problem(status int, code string) Object {
	text := http.StatusText(status)
	return Object{"code": code, "title": text, "status": status, "detail": text, "instance": uuid.New().URN()}
}

func invalid(name, code string) (int, any) {
	body := problem(http.StatusBadRequest, "invalid")
	body["invalidParams"] = []Object{{"name": name, "code": code, "reason": code}}
	return http.StatusBadRequest, body
}

func page[T any](results []T) Object {
	return Object{"count": len(results), "next": nil, "previous": nil, "results": append([]T{}, results...)}
}
