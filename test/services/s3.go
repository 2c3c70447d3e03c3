package services

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/registry/bucket"
)

// The account on every S3 server that tests start. The keys have the shape that Garage demands.
const (
	AccessKey = "GK5105105105105105105105aa"
	SecretKey = "5105105105105105105105105105105105105105105105105105105105105bbb"
	Region    = "us-east-1"
)

var awsEnv = []string{
	"AWS_ACCESS_KEY_ID=" + AccessKey,
	"AWS_SECRET_ACCESS_KEY=" + SecretKey,
	"AWS_REGION=" + Region,
	"AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull,
	"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// Bucket is a bucket on an S3 server.
type Bucket struct {
	Endpoint string
	Name     string
	Dir      string // where versitygw keeps the objects, each a plain file
}

// Env returns the settings, as NAME=value, that point a gateway at the bucket.
func (b Bucket) Env() []string {
	return append([]string{"SLUIS_S3_ENDPOINT=" + b.Endpoint, "SLUIS_S3_BUCKET=" + b.Name}, awsEnv...)
}

// Config returns the settings of a client of the bucket.
func (b Bucket) Config() bucket.S3Config {
	return bucket.S3Config{Bucket: b.Name, Endpoint: b.Endpoint}
}

// Open returns a client of the bucket.
func (b Bucket) Open(t testing.TB) *bucket.S3 {
	t.Helper()
	client, err := bucket.NewS3(context.Background(), b.Config())
	require.NoError(t, err)
	return client
}

var buckets atomic.Int64

// S3 returns a new, empty bucket on versitygw.
func S3(t testing.TB) Bucket {
	t.Helper()
	server, err := sharedS3()
	require.NoError(t, err)
	return server.newBucket(t)
}

// S3OverTLS returns a bucket on a versitygw of its own, which presents the certificate and key in the given files.
func S3OverTLS(t testing.TB, certificate, key string) Bucket {
	t.Helper()
	server, err := startVersitygw("https", "--cert", certificate, "--key", key)
	require.NoError(t, err)
	return server.newBucket(t)
}

type versitygw struct{ endpoint, dir string }

func (v versitygw) newBucket(t testing.TB) Bucket {
	t.Helper()
	name := fmt.Sprint("test", buckets.Add(1))
	b := Bucket{Endpoint: v.endpoint, Name: name, Dir: filepath.Join(v.dir, name)}
	require.NoError(t, os.Mkdir(b.Dir, 0o700))
	return b
}

var sharedS3 = sync.OnceValues(func() (versitygw, error) { return startVersitygw("http") })

// versitygwBinary builds the server the first time; after that it is in Go's build cache.
var versitygwBinary = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	return output(exec.Command("go", "-C", filepath.Join(root, "tools"), "tool", "-n", "versitygw"))
})

func startVersitygw(scheme string, flags ...string) (versitygw, error) {
	binary, err := versitygwBinary()
	if err != nil {
		return versitygw{}, err
	}
	var parent string
	if _, err := os.Stat("/dev/shm"); err == nil && slices.Contains(process.options, InMemory) {
		parent = "/dev/shm"
	}
	dir, err := scratch(parent)
	if err != nil {
		return versitygw{}, err
	}
	address, err := child.FreeAddress()
	if err != nil {
		return versitygw{}, err
	}
	cmd := exec.Command(binary, "--port", address, "--access", AccessKey, "--secret", SecretKey, "--region", Region, "--keep-alive", "--quiet")
	cmd.Args = append(append(cmd.Args, flags...), "posix", dir)
	server, err := child.Server{Command: cmd, Log: filepath.Join(dir, "log"), Stop: syscall.SIGKILL, Ready: child.Listening(address)}.Start(context.Background())
	if err != nil {
		return versitygw{}, err
	}
	AtExit(server.Stop)
	return versitygw{endpoint: scheme + "://" + address, dir: dir}, nil
}
