package remote_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/standin"
)

const publicURL = "https://sluis.example"

func newClient(t *testing.T, config remote.Config) *remote.Client {
	t.Helper()
	config.PublicURL = publicURL
	client, err := remote.New(config)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func setup(t *testing.T) (*remote.Client, *standin.Server) {
	t.Parallel()
	apis := standin.New(t)
	return newClient(t, remote.Config{Services: apis.Services()}), apis
}

func redirectTo(address string, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", address)
		w.WriteHeader(status)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestNewRefusesBadServices(t *testing.T) {
	for want, services := range map[string][]remote.Service{
		"kind must be":  {{Kind: "klanten", URL: "https://a.example"}},
		"http or https": {{Kind: remote.Zaken, URL: "a.example/zaken"}},
		"credentials":   {{Kind: remote.Zaken, URL: "https://me:secret@a.example"}},
		"query":         {{Kind: remote.Zaken, URL: "https://a.example?x"}},
		"go together":   {{Kind: remote.Zaken, URL: "https://a.example", ClientID: "sluis"}},
		"only one":      {{Kind: remote.Notificaties, URL: "https://a.example"}, {Kind: remote.Notificaties, URL: "https://b.example"}},
	} {
		_, err := remote.New(remote.Config{Services: services})
		require.ErrorContains(t, err, want)
	}
}

func TestOnlyConfiguredServicesAreCalled(t *testing.T) {
	t.Parallel()
	var strayCalls atomic.Int32
	stray := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayCalls.Add(1) })
	other := httptest.NewServer(stray)
	t.Cleanup(other.Close)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var i int
		if _, err := fmt.Sscanf(r.RequestURI, "/api/v1/redirect/%d", &i); err != nil {
			stray(w, r)
			return
		}
		redirectTo(outside("http://"+r.Host, other.URL)[i], http.StatusFound)(w, r)
	}))
	t.Cleanup(service.Close)
	client := newClient(t, remote.Config{Services: []remote.Service{
		{Kind: remote.Catalogi, URL: service.URL + "/api/v1/"},
		{Kind: remote.Zaken, URL: service.URL + "/zaken"},
	}})

	for i, address := range outside(service.URL, other.URL) {
		_, err := client.Catalog(t.Context(), address)
		require.ErrorIs(t, err, remote.ErrUnknownService, address)
		_, err = client.Catalog(t.Context(), fmt.Sprint(service.URL, "/api/v1/redirect/", i))
		require.ErrorIs(t, err, remote.ErrUnknownService, "redirect to %s", address)
	}
	for _, address := range []string{"", "\x00", "/api/v1/x", service.URL + "/api/v1/x?expand=y", service.URL + "/api/v1/x#y"} {
		_, err := client.Catalog(t.Context(), address)
		require.ErrorIs(t, err, remote.ErrUnknownService, address)
	}
	require.Zero(t, strayCalls.Load())
}

// outside returns addresses that resemble ones under service's /api/v1.
func outside(service, other string) []string {
	addresses := []string{
		other + "/api/v1/x",
		service + "@" + strings.TrimPrefix(other, "http://") + "/api/v1/x",
		strings.Replace(service, "http://", "http://me@", 1) + "/api/v1/x",
		strings.Replace(service, "http://", "https://", 1) + "/api/v1/x",
	}
	for _, path := range []string{
		"/admin", "/zaken/x", "/api/v10/x", "/api/v1x", "/api/v1/../../admin", "/api/v1/%2e%2e/admin", "/api/v1/..%2fadmin",
		"/api/v1/%252e%252e/admin", "/api/v1/..;/admin", `/api/v1/x\..\..\admin`, "/api/v1//x", "/api%2fv1/x", "/api/v1/x%00",
	} {
		addresses = append(addresses, service+path)
	}
	return addresses
}

func TestRedirectsWithinAService(t *testing.T) {
	client, apis := setup(t)
	documentType := apis.DocumentType("intern")
	got, err := client.DocumentType(t.Context(), apis.Handle(remote.Catalogi, "/moved", redirectTo(documentType, http.StatusMovedPermanently)))
	require.NoError(t, err)
	require.Equal(t, documentType, got.URL)

	_, err = client.DocumentType(t.Context(), apis.Handle(remote.Catalogi, "/loop", redirectTo("loop", http.StatusFound)))
	require.ErrorIs(t, err, remote.ErrRefused)
}

func TestEachServiceGetsItsOwnCredentials(t *testing.T) {
	t.Parallel()
	apis := standin.New(t)
	open := remote.Service{Kind: remote.Catalogi, URL: apis.Root(remote.Catalogi) + "/open"}
	client := newClient(t, remote.Config{Services: append(apis.Services(), open)})
	// No more than GPP's publicatiebank serves.
	bare := apis.Handle(remote.Catalogi, "/open/type", answer(http.StatusOK,
		`{"url": "u", "catalogus": "c", "concept": false, "vertrouwelijkheidaanduiding": "openbaar"}`))

	got, err := client.DocumentType(t.Context(), apis.Handle(remote.Catalogi, "/moved", redirectTo(bare, http.StatusFound)))
	require.NoError(t, err)
	require.Equal(t, "openbaar", got.Level)
	calls := apis.Calls(remote.Catalogi)
	require.NotEmpty(t, calls[0].Request.Header.Get("Authorization"))
	require.Empty(t, calls[1].Request.Header.Get("Authorization"))
}

func TestFailuresAreClassified(t *testing.T) {
	client, apis := setup(t)
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		want    error
	}{
		"missing":    {answer(http.StatusNotFound, ""), remote.ErrRefused},
		"forbidden":  {answer(http.StatusForbidden, "{}"), remote.ErrRefused},
		"broken":     {answer(http.StatusBadGateway, "<html>"), remote.ErrUnavailable},
		"throttled":  {answer(http.StatusTooManyRequests, ""), remote.ErrUnavailable},
		"empty":      {answer(http.StatusOK, ""), remote.ErrMalformed},
		"html":       {answer(http.StatusOK, "<html>"), remote.ErrMalformed},
		"null":       {answer(http.StatusOK, "null"), remote.ErrMalformed},
		"incomplete": {answer(http.StatusOK, `{"url": "u", "catalogus": "c", "concept": false}`), remote.ErrMalformed},
		"zaaktype": {answer(http.StatusOK,
			`{"url": "u", "catalogus": "c", "concept": false, "vertrouwelijkheidaanduiding": "intern", "doel": ""}`), remote.ErrMalformed},
	} {
		_, err := client.DocumentType(t.Context(), apis.Handle(remote.Catalogi, "/"+name, tc.handler))
		require.ErrorIs(t, err, tc.want, name)
	}
}

func TestAnswersAreBoundedInSizeAndTime(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		spaces := []byte(strings.Repeat(" ", 1<<16))
		for r.URL.Path == "/endless" && r.Context().Err() == nil {
			_, _ = w.Write(spaces)
		}
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(service.Close)
	services := []remote.Service{{Kind: remote.Catalogi, URL: service.URL}}

	_, err := newClient(t, remote.Config{Services: services}).Catalog(t.Context(), service.URL+"/endless")
	require.ErrorIs(t, err, remote.ErrMalformed)
	_, err = newClient(t, remote.Config{Services: services, Timeout: 50 * time.Millisecond}).Catalog(t.Context(), service.URL+"/stalls")
	require.ErrorIs(t, err, remote.ErrUnavailable)
}

func TestPing(t *testing.T) {
	client, apis := setup(t)
	for _, service := range client.Services() {
		require.NoError(t, client.Ping(t.Context(), service), service.Kind)
	}
	wrong := apis.Services(remote.Zaken)
	wrong[0].Secret = "not the one"
	err := newClient(t, remote.Config{Services: wrong}).Ping(t.Context(), wrong[0])
	require.ErrorContains(t, err, `403 ["permission_denied"]`)
}
