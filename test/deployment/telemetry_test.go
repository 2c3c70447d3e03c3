package deployment

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func scrape(t *testing.T, r *rig.Rig) string {
	return string(r.Bearer("").Do(t, "GET", r.Replicas[0].PrivateURL+"/metrics", nil).Want(t, http.StatusOK).Body)
}

// metric returns one series of the first replica.
func metric(t *testing.T, r *rig.Rig, series string) float64 {
	t.Helper()
	_, rest, found := strings.Cut(scrape(t, r), "\n"+series+" ")
	require.True(t, found, series)
	value, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(t, err)
	return value
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Prefix: "/dms"})
	u := newUpload(t, r, 5)
	require.Positive(t, metric(t, r, "sluis_open_uploads"))
	u.client.TusPatch(t, u.url, 0, "hello").Want(t, http.StatusNoContent)
	for series, want := range map[string]float64{
		`sluis_http_requests_total{method="PATCH",route="/files/:id",status="204"}`: 1,

		"sluis_upload_bytes_total": 5, "sluis_open_uploads": 0, "sluis_buffer_bytes": 0, "sluis_sweep_lag_seconds": 0,
		"sluis_database_up": 1, "sluis_database_connections_limit": 10, "go_gc_gomemlimit_bytes": (256 + 128) << 20,
	} {
		eventually(t, series, func() bool { return metric(t, r, series) == want })
	}
	require.Positive(t, metric(t, r, `sluis_s3_calls_total{operation="PutObject",result="ok"}`))

	u.client.Do(t, "GET", r.Replicas[0].PrivateURL+"/debug/pprof/heap", nil).Want(t, http.StatusOK)
	for _, private := range []string{"/metrics", "/debug/pprof/heap"} {
		u.client.Do(t, "GET", private, nil).Want(t, http.StatusNotFound)
	}

	// Jobs have series only while there are any.
	_, err := services.Connect(t, r.Database).Exec(t.Context(), `INSERT INTO river_job (kind, queue, args, max_attempts) VALUES ('idle', 'idle', '{}', 1)`)
	require.NoError(t, err)
	require.EqualValues(t, 1, metric(t, r, `sluis_jobs{kind="idle",state="available"}`))

	exposed := scrape(t, r)
	manual, err := os.ReadFile("../../docs/monitoring.md")
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`# TYPE (sluis_\w+)`).FindAllStringSubmatch(exposed, -1) {
		assert.True(t, strings.Contains(string(manual), "`"+name[1]+"`"), "the manual lacks %s", name[1])
	}
	rules, err := os.ReadFile("../../docker/alerts.yml")
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`\bsluis_\w+`).FindAllString(string(rules)+string(manual), -1) {
		assert.True(t, strings.Contains(exposed, "# TYPE "+name+" "), "%s is not a metric", name)
	}
}

func TestTracesJoinTheCallersAndHoldNoSecrets(t *testing.T) {
	t.Parallel()
	batches := make(chan []byte, 100)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/v1/traces" {
			batches <- body
		}
	}))
	defer collector.Close()
	r := rig.Start(t, rig.Options{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL}})

	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	u := newUpload(t, r, 5)
	u.client.TusPatch(t, u.url, 0, "hello").Want(t, http.StatusNoContent)
	u.client.Do(t, "GET", u.document+"/download", nil, "Traceparent", "00-"+trace+"-00f067aa0ba902b7-01").Want(t, http.StatusOK)
	require.Zero(t, r.Replicas[0].Stop())

	var names []string
	for len(batches) > 0 {
		batch := <-batches
		require.NotContains(t, string(batch), u.lock)
		require.NotContains(t, string(batch), "besluit.bin")
		var data otlp.TracesData
		require.NoError(t, proto.Unmarshal(batch, &data))
		for _, span := range data.ResourceSpans[0].ScopeSpans[0].Spans {
			if hex.EncodeToString(span.TraceId) == trace {
				names = append(names, span.Name)
			}
		}
	}
	require.Subset(t, names, []string{"GET " + rig.Documents + "/:uuid/download", "postgresql", "S3 GetObject"})
}
