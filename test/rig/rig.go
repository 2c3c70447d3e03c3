// Package rig runs real `sluis serve` processes for end-to-end tests, on real
// PostgreSQL and S3 and, if asked, behind the shipped nginx.conf.
//
// Go's test cache does not see the gateway's sources, so run these tests with -count=1.
package rig

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/test/services"
)

// Paths under a rig's URL.
const (
	API       = "/documenten/api/v1"
	Documents = API + "/enkelvoudiginformatieobjecten"
)

// Options say what to run. The zero value is one replica on S3, reached directly.
type Options struct {
	Replicas int
	// Prefix is the path of the public URL, such as "/dms".
	Prefix string
	// Directory keeps the bytes in a directory in place of S3.
	Directory bool

	Nginx bool
	// TLS makes nginx speak HTTPS and HTTP/2. Rig.HTTP trusts its certificate.
	TLS bool
	// EditNginx changes the text of nginx.conf.
	EditNginx func(string) string

	// Database is the URL of a database to use in place of a new one.
	Database string
	// Bucket is used in place of a new one.
	Bucket *services.Bucket
	// Env are further settings, as NAME=value. They win over the rig's own.
	Env []string
	// Launcher is a command, such as prlimit, that becomes a replica when given that one's command line.
	Launcher []string
	// Configure changes the YAML file. A client without a secret gets Secret(id).
	Configure func(r *Rig, file *config.File)
}

// Rig is a running deployment.
type Rig struct {
	// URL is the public URL: that of nginx, or else of the first replica.
	URL string
	// DocumentType and OtherType are the URLs of two local types of level intern.
	DocumentType, OtherType string
	Replicas                []*Replica
	Nginx                   *Nginx // nil unless asked for

	Database   string          // URL
	Bucket     services.Bucket // zero with Options.Directory
	StorageDir string          // empty without it
	// Env is the environment of replicas and commands. A change counts from the next start.
	Env []string
	// HTTP is the client behind Client.Do. It follows no redirects.
	HTTP *http.Client

	dir      string
	launcher []string
}

// Main is the body of a TestMain.
func Main(m *testing.M, options ...services.Option) { services.Main(m, options...) }

// Start runs a deployment until the test ends. If the test fails, it shows the end of the logs.
func Start(t testing.TB, options Options) *Rig {
	t.Helper()
	r := start(t, options, t.Cleanup)
	t.Cleanup(func() { r.report(t) })
	return r
}

// Shared returns a function that starts one deployment for all tests of a package that call it.
func Shared(options Options) func(testing.TB) *Rig {
	var once sync.Once
	var r *Rig
	return func(t testing.TB) *Rig {
		t.Helper()
		once.Do(func() { r = start(t, options, services.AtExit) })
		require.NotNil(t, r, "the shared gateway did not start")
		t.Cleanup(func() { r.report(t) })
		return r
	}
}

func start(t testing.TB, options Options, cleanup func(func())) *Rig {
	t.Helper()
	dir, err := os.MkdirTemp("", "sluis-rig-")
	require.NoError(t, err)
	cleanup(func() { os.RemoveAll(dir) })

	transport := &http.Transport{MaxIdleConnsPerHost: 64, ForceAttemptHTTP2: true}
	cleanup(transport.CloseIdleConnections)
	r := &Rig{dir: dir, launcher: options.Launcher, Database: options.Database, HTTP: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for range cmp.Or(options.Replicas, 1) {
		replica := newReplica(t, r, options.Prefix)
		cleanup(replica.Kill)
		r.Replicas = append(r.Replicas, replica)
	}
	r.URL = r.Replicas[0].URL
	if options.Nginx || options.TLS {
		r.Nginx = startNginx(t, r, options, transport)
		cleanup(r.Nginx.process.Stop)
		r.URL = r.Nginx.Origin + options.Prefix
	}

	if r.Database == "" {
		r.Database = services.Database(t)
	}
	r.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"SLUIS_PUBLIC_URL=" + r.URL,
		"SLUIS_DATABASE_URL=" + r.Database,
		"SLUIS_SECRET=" + SigningSecret,
		"SLUIS_CALLBACK_TOKEN=" + CallbackToken,
		"SLUIS_CONFIG=" + r.writeFile(t, options),
	}
	switch {
	case options.Directory:
		r.StorageDir = filepath.Join(dir, "files")
		r.Env = append(r.Env, "SLUIS_STORAGE_DIR="+r.StorageDir)
	case options.Bucket != nil:
		r.Bucket = *options.Bucket
		r.Env = append(r.Env, r.Bucket.Env()...)
	default:
		r.Bucket = services.S3(t)
		r.Env = append(r.Env, r.Bucket.Env()...)
	}
	r.Env = append(r.Env, options.Env...)

	for _, replica := range r.Replicas {
		replica.Start(t)
	}
	return r
}

// Logs returns all that the replicas have written.
func (r *Rig) Logs() string {
	var all string
	for _, replica := range r.Replicas {
		all += replica.Logs()
	}
	return all
}

func (r *Rig) report(t testing.TB) {
	const tail = 4 << 10
	for i, replica := range r.Replicas {
		if logs := replica.Logs(); t.Failed() {
			t.Logf("end of the log of replica %d:\n%s", i, logs[max(0, len(logs)-tail):])
		} else if crash := findCrash(logs); crash != "" {
			t.Errorf("replica %d: %s", i, crash)
		}
	}
}
