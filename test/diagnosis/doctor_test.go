package diagnosis

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
	"github.com/sluis-gateway/sluis/test/standin"
)

var healthy = rig.Shared(rig.Options{Replicas: 2, Nginx: true, Prefix: "/dms"})

var failure = regexp.MustCompile(`(?m)^FAIL .*\n.*`)

// requireFailures checks that there are exactly these failures, each matched together with its advice.
func (o outcome) requireFailures(t *testing.T, patterns ...string) {
	t.Helper()
	failures := failure.FindAllString(o.stdout, -1)
	require.Len(t, failures, len(patterns))
	for i, pattern := range patterns {
		require.Regexp(t, "(?s)"+pattern, failures[i])
	}
	require.Equal(t, min(len(patterns), 1), o.code)
}

func TestDoctorPassesAHealthyDeploymentAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]rig.Options{"S3 behind nginx": {Nginx: true, Prefix: "/dms"}, "a directory": {Directory: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, options)
			seen := sluis(t, r, "doctor")
			seen.requireFailures(t)
			require.Contains(t, seen.stdout, "bytes reach Sluis while a PATCH is still being sent")
			require.Contains(t, seen.stdout, "does not refuse a body of 1.0 TiB")

			for _, path := range files(t, r.Bucket.Dir+r.StorageDir) {
				if !strings.Contains(path, ".sgwtmp/objlock") { // versitygw's own
					require.Equal(t, "generation", filepath.Base(path), path)
				}
			}
			var rows int
			require.NoError(t, services.Connect(t, r.Database).QueryRow(t.Context(), "SELECT count(*) FROM stages").Scan(&rows))
			require.Zero(t, rows)
		})
	}
}

func TestDoctorNamesWhatIsWrongWithTheProxy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ shipped, changed, failure string }{
		"buffering":         {"proxy_request_buffering off", "proxy_request_buffering on", "buffers request bodies.*proxy_request_buffering off"},
		"a limit of 1 MB":   {"client_max_body_size +0", "client_max_body_size 1m", "2.0 MiB gets 413.*client_max_body_size 0"},
		"a stripped prefix": {"location / {", "location / { rewrite ^/dms(.*) $1 break;", "under another path.*do not strip"},
		"no Authorization":  {"proxy_redirect +off", `proxy_set_header Authorization ""`, "pass the Authorization header"},
		"no PATCH":          {"location / {", "location / { limit_except GET OPTIONS { deny all; }", "a PATCH gets 403.*Let PATCH"},
		"CORS twice":        {"location / {", "location / { add_header Access-Control-Allow-Origin *;", "SLUIS_CORS_ORIGINS=off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Options{Nginx: true, Directory: true, Prefix: "/dms", EditNginx: func(text string) string {
				return regexp.MustCompile(c.shipped).ReplaceAllLiteralString(text, c.changed)
			}})
			sluis(t, r, "doctor").requireFailures(t, c.failure)
		})
	}
}

func TestDoctorNamesAWrongSetting(t *testing.T) {
	t.Parallel()
	r := healthy(t)
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	database := func(change func(*url.URL)) string {
		u, err := url.Parse(r.Database)
		require.NoError(t, err)
		change(u)
		return "SLUIS_DATABASE_URL=" + u.String()
	}
	closed, _ := services.ProxyURL(t, r.Database)
	closed.Down()
	selfSigned := httptest.NewTLSServer(nil)
	t.Cleanup(selfSigned.Close)

	const public = "SLUIS_PUBLIC_URL="
	for name, c := range map[string]struct{ setting, failure string }{
		"a dead public URL":    {public + "http://" + closed.Address, "does not answer.*SLUIS_PUBLIC_URL"},
		"another site":         {public + serve(http.NotFoundHandler()), "not from Sluis.*SLUIS_PUBLIC_URL"},
		"a redirect":           {public + serve(http.RedirectHandler(r.URL, http.StatusMovedPermanently)), "redirects to " + r.URL},
		"no prefix":            {public + r.Nginx.Origin, "under another path.*SLUIS_PUBLIC_URL"},
		"one replica's URL":    {public + r.Replicas[0].URL, "has SLUIS_PUBLIC_URL=" + r.URL},
		"a bad certificate":    {public + selfSigned.URL, "SSL_CERT_FILE"},
		"another secret":       {"SLUIS_SECRET=" + strings.Repeat("x", 32), "same SLUIS_SECRET"},
		"another bucket":       {"SLUIS_S3_BUCKET=" + services.S3(t).Name, "writes to another bucket"},
		"no such bucket":       {"SLUIS_S3_BUCKET=absent", "NoSuchBucket.*SLUIS_S3_BUCKET"},
		"a wrong S3 key":       {"AWS_SECRET_ACCESS_KEY=guess", "AWS_SECRET_ACCESS_KEY"},
		"a wrong region":       {"AWS_REGION=eu-west-1", "Set AWS_REGION"},
		"a dead store":         {"SLUIS_S3_ENDPOINT=http://" + closed.Address, "Check SLUIS_S3_ENDPOINT"},
		"a dead database":      {database(func(u *url.URL) { u.Host = closed.Address }), "host, port and sslmode"},
		"no such database":     {database(func(u *url.URL) { u.Path = "absent" }), "Create that database"},
		"a wrong password":     {database(func(u *url.URL) { u.User = url.UserPassword("sluis", "guess") }), "role and password"},
		"a read-only database": {database(func(u *url.URL) { u.RawQuery += "&default_transaction_read_only=on" }), "at the primary"},
		"another database":     {"SLUIS_DATABASE_URL=" + services.Database(t), "sluis verify"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := sluis(t, r, "doctor", c.setting)
			seen.requireFailures(t, c.failure)
			require.NotContains(t, seen.stdout+seen.stderr, "guess")
		})
	}
}

func TestDoctorDoesNotMigrate(t *testing.T) {
	t.Parallel()
	empty := services.EmptyDatabase(t)
	seen := sluis(t, healthy(t), "doctor", "SLUIS_DATABASE_URL="+services.PgBouncer(t, empty))
	seen.requireFailures(t)
	require.Contains(t, seen.stdout, "will migrate it")
	tables, err := services.Connect(t, empty).Exec(t.Context(), "SELECT FROM pg_tables WHERE schemaname = 'public'")
	require.NoError(t, err)
	require.Zero(t, tables.RowsAffected())
}

// Whether a pooler carries prepared statements over depends on its version, so the test first tries that itself.
func TestDoctorKnowsWhetherAPoolerNeedsASetting(t *testing.T) {
	t.Parallel()
	r := healthy(t)
	pooled := strings.Replace(services.PgBouncer(t, r.Database), "cache_describe", "cache_statement", 1)
	_, err := services.Connect(t, pooled).Exec(t.Context(), "SELECT $1::int", 1)
	require.NoError(t, err)
	_, err = services.Connect(t, pooled).Exec(t.Context(), "SELECT $1::int", 1)
	t.Log("a second client that prepares the same statement gets:", err)

	var failures []string
	if err != nil {
		failures = append(failures, "cache_describe")
	}
	sluis(t, r, "doctor", "SLUIS_DATABASE_URL="+pooled).requireFailures(t, failures...)
}

func TestAnInterruptedDoctorLeavesNothing(t *testing.T) {
	t.Parallel()
	proxy := services.NewS3Proxy(t, services.S3(t))
	reached := make(chan struct{})
	proxy.Add(services.Fault(func(_ http.ResponseWriter, call services.Call, _ http.Handler) {
		close(reached)
		<-call.Context().Done()
	}).Times(1).On("ListParts"))
	cmd := healthy(t).Command(t, "doctor")
	var output strings.Builder
	cmd.Env, cmd.Stdout = append(cmd.Env, proxy.Env()...), &output
	require.NoError(t, cmd.Start())
	<-reached
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())

	require.NotContains(t, output.String(), "FAIL")
	objects := proxy.Open(t)
	require.Empty(t, buckettest.Keys(t, objects, "sluis/", ""))
	uploads, err := objects.ListUploads(t.Context(), "")
	require.NoError(t, err)
	require.Empty(t, uploads)
}

// behind runs the doctor with a fault between it and the store.
func behind(t *testing.T, fault services.Fault) outcome {
	t.Helper()
	r := healthy(t)
	proxy := services.NewS3Proxy(t, r.Bucket)
	proxy.Add(fault)
	return sluis(t, r, "doctor", "SLUIS_S3_ENDPOINT="+proxy.Endpoint, "SLUIS_S3_PUBLIC_ENDPOINT="+proxy.Endpoint)
}

func TestDoctorNamesAMissingRight(t *testing.T) {
	t.Parallel()
	for operation, right := range map[string]string{
		"ListObjectsV2": "s3:ListBucket", "PutObject": "s3:PutObject", "GetObject": "s3:GetObject", "DeleteObject": "s3:DeleteObject",
		"CreateMultipartUpload": "s3:PutObject", "ListParts": "s3:ListMultipartUploadParts",
		"ListMultipartUploads": "s3:ListBucketMultipartUploads", "AbortMultipartUpload": "s3:AbortMultipartUpload",
	} {
		t.Run(operation, func(t *testing.T) {
			t.Parallel()
			behind(t, services.Deny().On(operation)).requireFailures(t, operation+".*Grant "+right+" ")
		})
	}
	t.Run("403 for a missing key", func(t *testing.T) {
		t.Parallel()
		behind(t, services.ForbidMissing()).requireFailures(t, "403, not 404.*Grant s3:ListBucket")
	})
}

func TestDoctorNamesAStoreThatMisbehaves(t *testing.T) {
	t.Parallel()
	signed := func(call services.Call) bool { return call.URL.Query().Has("X-Amz-Signature") }
	lateClock := func(w http.ResponseWriter, _ services.Call, _ http.Handler) {
		w.Header().Set("Date", time.Now().Add(-5*time.Minute).UTC().Format(http.TimeFormat))
		fmt.Fprint(w, "<ListBucketResult/>")
	}
	for failure, fault := range map[string]services.Fault{
		"SLUIS_S3_CHECKSUMS=false": services.Answer(http.StatusBadRequest, "InvalidArgument").On("PutObject"),
		"accepts other bytes":      services.Answer(http.StatusOK, "").When(signed),
		"Host header unchanged":    services.Answer(http.StatusForbidden, "SignatureDoesNotMatch").When(signed),
		"apart.*NTP":               services.Fault(lateClock).On("ListObjectsV2"),
	} {
		t.Run(failure, func(t *testing.T) {
			t.Parallel()
			behind(t, fault).requireFailures(t, failure)
		})
	}
}

func TestCORSAndExpiryAreOnlyWarnings(t *testing.T) {
	t.Parallel()
	rule := func(id, prefix, action string) string {
		return fmt.Sprintf("<Rule><ID>%s</ID><Status>Enabled</Status><Filter><Prefix>%s</Prefix></Filter>%s</Rule>", id, prefix, action)
	}
	const abort = "<AbortIncompleteMultipartUpload><DaysAfterInitiation>%d</DaysAfterInitiation></AbortIncompleteMultipartUpload>"
	const expire = "<Expiration><Days>30</Days></Expiration>"
	seen := behind(t, services.Fault(func(w http.ResponseWriter, _ services.Call, _ http.Handler) {
		fmt.Fprint(w, "<LifecycleConfiguration>", rule("hasty", "", fmt.Sprintf(abort, 7)), rule("patient", "", fmt.Sprintf(abort, 8)),
			rule("harmful", "orgs/1", expire), rule("elsewhere", "logs/", expire), "</LifecycleConfiguration>")
	}).On("GetBucketLifecycleConfiguration"))
	seen.requireFailures(t)
	for _, line := range []string{`warn .*"hasty".*sooner`, `ok .*"patient"`, `warn .*"harmful" expires objects`, `warn .*CORS rules do not let`} {
		require.Regexp(t, line, seen.stdout)
	}
	require.NotContains(t, seen.stdout, "elsewhere")
}

func TestDoctorAsksEveryService(t *testing.T) {
	t.Parallel()
	apis := standin.New(t)
	r := rig.Start(t, rig.Options{Directory: true, Configure: func(_ *rig.Rig, file *config.File) {
		for _, service := range apis.Services(remote.Catalogi, remote.Zaken, remote.Besluiten) {
			if service.Kind == remote.Zaken {
				service.Secret = "not the one"
			}
			file.Services = append(file.Services, config.Service(service))
		}
	}})
	apis.Down(remote.Besluiten)
	seen := sluis(t, r, "doctor")
	seen.requireFailures(t, "zaken at.*clientId and secret", "besluiten at.*that it runs")
	require.Regexp(t, "ok +services +catalogi", seen.stdout)
}
