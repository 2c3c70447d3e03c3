package deployment

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestReadinessFollowsDatabaseAndBucket(t *testing.T) {
	t.Parallel()
	database := services.Postgres(t)
	r := rig.Start(t, rig.Options{Database: database.URL("postgres")})
	client := r.Client(rig.Admin)
	await := func(status int, database, bucket string) {
		t.Helper()
		eventually(t, "the database is "+database+" and the bucket "+bucket, func() bool {
			var ready struct {
				Checks struct{ Database, Bucket string }
			}
			answer := client.Do(t, "GET", "/readyz", nil)
			answer.Decode(t, &ready)
			return answer.Status == status && ready.Checks.Database == database && ready.Checks.Bucket == bucket
		})
		client.Do(t, "GET", "/healthz", nil).Want(t, http.StatusOK)
	}
	await(http.StatusOK, "ok", "ok")
	document, _ := client.Announce(t, 1)

	database.Crash()
	await(http.StatusServiceUnavailable, "unavailable", "ok")
	client.Do(t, "GET", document, nil).Want(t, http.StatusServiceUnavailable)
	require.Zero(t, metric(t, r, "sluis_database_up"))
	require.NoError(t, database.Resume(t.Context()))
	await(http.StatusOK, "ok", "ok")
	eventually(t, "the document is back", func() bool { return client.Do(t, "GET", document, nil).Status == http.StatusOK })

	require.NoError(t, os.Rename(r.Bucket.Dir, r.Bucket.Dir+"-away"))
	await(http.StatusServiceUnavailable, "ok", "unavailable")
	require.NoError(t, os.Rename(r.Bucket.Dir+"-away", r.Bucket.Dir))
	await(http.StatusOK, "ok", "ok")
}

func TestABadSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	r := proxied(t)
	for setting, name := range map[string]string{
		"SLUIS_SECRET=": "SLUIS_SECRET",
		"SLUIS_DATABASE_URL=postgres://u:PRIVATE%@h/d": "SLUIS_DATABASE_URL",
		"SLUIS_LISTEN=" + r.Replicas[0].Address:        "SLUIS_LISTEN",
		"OTEL_TRACES_EXPORTER=zipkin":                  "OTEL_TRACES_EXPORTER",
	} {
		cmd := r.Command(t, "serve")
		cmd.Env = append(cmd.Env, setting)
		output, err := cmd.CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), name)
		require.NotContains(t, string(output), "PRIVATE")
	}
}
