package faults

import (
	"context"
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/internal/localpg"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
	"github.com/sluis-gateway/sluis/test/standin"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20

	// bufferBytes is small, so that uploads compete for it.
	bufferBytes = 32 * mebibyte
	// headroom is all that a replica may use beside its buffers.
	headroom = 200 * mebibyte
)

var pooled = flag.Bool("pgbouncer", false, "put PgBouncer before the database of each site that has no route of its own")

// Layout says how a Site is put together.
type Layout struct {
	Replicas int // behind nginx, if more than one
	// Directory keeps the bytes in this directory in place of S3.
	Directory string
	// OwnPostgres gives the site a server that it may stop.
	OwnPostgres bool
	// Route, if set, returns the URL by which the gateways reach the database at direct.
	Route func(direct string) string
	Env   []string
}

// Site is a deployment with a proxy before everything that it depends on.
type Site struct {
	*rig.Rig
	Postgres    *localpg.Server // nil unless it is the site's own
	Link        *services.TCPProxy
	S3          *services.S3Proxy // nil on a directory
	Subscribers *standin.Server

	// The checker's own ways in, past the proxies.
	pool  *pgxpool.Pool
	store bucket.Bucket
	route string // to the database, as the gateways go but for Link

	mu      sync.Mutex
	stories []*Story
	faults  map[string]int
	struck  map[string]int // by S3 operation
	purged  []string       // keys whose multipart upload was taken away
	late    []string       // keys of parts that may have landed after their writer gave up
	peak    int64          // the most memory that a replica has held
}

// NewSite runs a deployment until the test ends.
func NewSite(t testing.TB, layout Layout) *Site {
	t.Helper()
	s := &Site{Subscribers: standin.New(t), faults: map[string]int{}, struck: map[string]int{}}
	var database string
	if layout.OwnPostgres {
		s.Postgres = services.Postgres(t)
		database = s.Postgres.URL("postgres")
	} else {
		database = services.Database(t)
	}
	s.pool = services.Connect(t, database)
	if layout.Route != nil {
		database = layout.Route(database)
	} else if *pooled {
		database = services.PgBouncer(t, database)
	}
	s.route = database
	s.Link, database = services.ProxyURL(t, database)

	options := rig.Options{
		Replicas: layout.Replicas, Nginx: layout.Replicas > 1, Database: database,
		Env: []string{"SLUIS_SWEEP_INTERVAL=1s", "SLUIS_STAGE_GRACE=2s", "SLUIS_BUFFER_BYTES=" + strconv.Itoa(bufferBytes)},
		Configure: func(_ *rig.Rig, file *config.File) {
			file.Services = []config.Service{config.Service(s.Subscribers.Services(remote.Notificaties)[0])}
		},
	}
	if layout.Directory != "" {
		var err error
		s.store, err = bucket.NewDir(layout.Directory)
		require.NoError(t, err)
		options.Directory, options.Env = true, append(options.Env, "SLUIS_STORAGE_DIR="+layout.Directory)
	} else {
		direct := services.S3(t)
		s.store, s.S3 = direct.Open(t), services.NewS3Proxy(t, direct)
		options.Bucket, options.Env = &s.S3.Bucket, append(options.Env, "SLUIS_S3_PUBLIC_ENDPOINT="+s.S3.Endpoint)
	}
	options.Env = append(options.Env, layout.Env...)
	s.Rig = rig.Start(t, options)
	return s
}

func (s *Site) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// count notes a fault that has struck.
func (s *Site) count(fault string) { s.locked(func() { s.faults[fault]++ }) }

// Faults returns how often each kind of fault has struck.
func (s *Site) Faults() (counts map[string]int) {
	s.locked(func() { counts = maps.Clone(s.faults) })
	return counts
}

// Stories returns the stories that have ended.
func (s *Site) Stories() (stories []*Story) {
	s.locked(func() { stories = slices.Clone(s.stories) })
	return stories
}

// weigh notes the peak memory of a replica, which its end would erase.
func (s *Site) weigh(t testing.TB, replica *rig.Replica) {
	peak := PeakMemory(t, replica)
	s.locked(func() { s.peak = max(s.peak, peak) })
}

// PeakMemory returns the most resident memory that a running replica has held, as Linux counts it.
func PeakMemory(t testing.TB, replica *rig.Replica) int64 {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(replica.PID()) + "/status")
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	require.True(t, found, "the replica has died")
	kibibytes, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
	require.NoError(t, err)
	return kibibytes * kibibyte
}

// exec runs statements on the database, past the proxy.
func (s *Site) exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := s.pool.Exec(context.Background(), statement)
		require.NoError(t, err, statement)
	}
}
