package gateway_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway"
	"github.com/sluis-gateway/sluis/gateway/problem"
)

func things(router gin.IRouter) { router.GET("/things/:id", echo) }

func TestUnknownPathsAndMethodsAreProblems(t *testing.T) {
	t.Parallel()
	e := start(t, gateway.Options{Prefix: "/dms"}, things)

	require.Equal(t, http.StatusOK, e.do(t, "GET", "/dms/things/1").status)
	for _, path := range []string{"/things/1", "/dms/things/1/", "/dms/%00"} {
		missing := e.do(t, "GET", path)
		require.Equal(t, problem.ContentType, missing.header.Get("Content-Type"), path)
		require.JSONEq(t, `{"type": "about:blank", "code": "not_found", "title": "Not Found", "status": 404,
			"detail": "Nothing is served at this path.", "instance": "urn:uuid:`+missing.header.Get("X-Request-Id")+`"}`, missing.body)
	}
	wrong := e.do(t, "DELETE", "/dms/things/1")
	require.Equal(t, http.StatusMethodNotAllowed, wrong.status)
	require.Equal(t, "GET", wrong.header.Get("Allow"))
	require.Contains(t, wrong.body, `"method_not_allowed"`)

	require.Equal(t, "/dms/", e.do(t, "GET", "/dms", "X-Forwarded-Prefix", "/elsewhere").header.Get("Location"))
}

func TestLogAndMetricsHoldNothingThatTheClientWrote(t *testing.T) {
	t.Parallel()
	metrics := prometheus.NewRegistry()
	e := start(t, gateway.Options{Metrics: metrics}, things)

	e.do(t, "GET", "/things/PRIVATE?q=PRIVATE", "Authorization", "Bearer PRIVATE", "X-Request-Id", "PRIVATE")
	e.do(t, "PRIVATE", "/PRIVATE")
	thing, request := uuid.NewString(), uuid.NewString()
	require.Equal(t, request, e.do(t, "GET", "/things/"+thing, "X-Request-Id", request).header.Get("X-Request-Id"))

	log := e.finalLog(t)
	require.NotContains(t, log, "PRIVATE")
	require.Contains(t, log, `"method":"GET","route":"/things/:id","status":200`)
	require.Contains(t, log, `"method":"OTHER","route":"unmatched","status":404`)
	require.Contains(t, log, `"id":"`+thing+`","request":"`+request+`"`)

	families, err := metrics.Gather()
	require.NoError(t, err)
	require.NotEmpty(t, families)
	for _, family := range families {
		require.NotContains(t, family.String(), "PRIVATE")
	}
}

func TestAPanicIsA500OrABrokenAnswer(t *testing.T) {
	t.Parallel()
	e := start(t, gateway.Options{}, func(router gin.IRouter) {
		router.GET("/before", func(*gin.Context) { panic("internal text") })
		router.GET("/during", func(c *gin.Context) {
			c.String(http.StatusOK, "half")
			c.Writer.Flush()
			panic("internal text")
		})
	})

	before := e.do(t, "GET", "/before")
	require.Equal(t, http.StatusInternalServerError, before.status)
	require.NotContains(t, before.body, "internal text")

	during, err := http.Get("http://" + e.address + "/during")
	require.NoError(t, err)
	defer during.Body.Close()
	_, err = io.ReadAll(during.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestOversizedHeadersAreRefused(t *testing.T) {
	t.Parallel()
	e := start(t, gateway.Options{}, things)
	require.Equal(t, http.StatusOK, e.do(t, "GET", "/things/1", "Cookie", strings.Repeat("a", 60<<10)).status)
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, e.do(t, "GET", "/things/1", "Cookie", strings.Repeat("a", 80<<10)).status)
}

func TestReadinessNamesWhatIsDown(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	e := start(t, gateway.Options{Prefix: "/dms", Checks: map[string]func(context.Context) error{
		"bucket": func(context.Context) error { return nil },
		"database": func(context.Context) error {
			if down.Load() {
				return errors.New("internal text")
			}
			return nil
		},
	}}, things)

	for _, root := range []string{"", "/dms"} {
		down.Store(false)
		require.Equal(t, http.StatusOK, e.do(t, "GET", root+"/readyz").status)
		down.Store(true)
		ready := e.do(t, "GET", root+"/readyz")
		require.Equal(t, http.StatusServiceUnavailable, ready.status)
		require.JSONEq(t, `{"status": "unavailable", "checks": {"bucket": "ok", "database": "unavailable"}}`, ready.body)
		require.Equal(t, http.StatusOK, e.do(t, "HEAD", root+"/healthz").status)
	}
}

func TestCrossOrigin(t *testing.T) {
	t.Parallel()
	const portal, stranger = "https://portal.example", "https://portal.example.other.example"
	for name, test := range map[string]struct {
		origins                        []string
		origin, allowed, allowsCookies string
	}{
		"any origin":        {[]string{"*"}, portal, "*", ""},
		"a listed origin":   {[]string{portal}, portal, portal, "true"},
		"a similar origin":  {[]string{portal}, stranger, "", ""},
		"switched off here": {nil, portal, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := start(t, gateway.Options{Origins: test.origins}, func(router gin.IRouter) {
				router.OPTIONS("/files/", func(c *gin.Context) { c.Header("Tus-Version", "1.0.0") })
			})
			const asked = "authorization,upload-checksum,x-http-method-override"
			preflight := e.do(t, "OPTIONS", "/files/1", "Origin", test.origin,
				"Access-Control-Request-Method", "PATCH", "Access-Control-Request-Headers", asked)
			refusal := e.do(t, "PATCH", "/files/1", "Origin", test.origin)
			for _, answer := range []answer{preflight, refusal} {
				require.Equal(t, test.allowed, strings.Join(answer.header.Values("Access-Control-Allow-Origin"), ","))
				require.Equal(t, test.allowsCookies, answer.header.Get("Access-Control-Allow-Credentials"))
			}
			if test.allowed != "" {
				require.Equal(t, http.StatusNoContent, preflight.status)
				require.Equal(t, asked, preflight.header.Get("Access-Control-Allow-Headers"))
				require.Subset(t, strings.Split(refusal.header.Get("Access-Control-Expose-Headers"), ", "),
					[]string{"Location", "Upload-Offset", "Upload-Expires", "Tus-Checksum-Algorithm", "Repr-Digest"})
			}
			require.Equal(t, "1.0.0", e.do(t, "OPTIONS", "/files/", "Origin", test.origin).header.Get("Tus-Version"))
		})
	}
}
