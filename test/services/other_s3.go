package services

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/registry/bucket"
)

// OtherBucket names the one bucket on any S3 server but versitygw.
const OtherBucket = "documents"

// Command prepares a program that sees nothing of the developer's environment.
func Command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// Serve runs a Command that listens on address until the test ends.
func Serve(t testing.TB, cmd *exec.Cmd, address string) {
	Start(t, child.Server{Command: cmd, Log: filepath.Join(cmd.Dir, "log"), Stop: syscall.SIGKILL, Ready: child.Listening(address)})
}

// SDK returns a client for what Sluis itself never does to a bucket.
func SDK(t testing.TB, b Bucket) *s3.Client {
	config, err := awsconfig.LoadDefaultConfig(t.Context(), awsconfig.WithBaseEndpoint(b.Endpoint))
	require.NoError(t, err)
	return s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true })
}

// MakeBucket returns once the server takes objects, which is some time after it listens.
func MakeBucket(t testing.TB, endpoint string) Bucket {
	b := Bucket{Endpoint: endpoint, Name: OtherBucket}
	admin, objects := SDK(t, b), b.Open(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for {
		_, createErr := admin.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &b.Name})
		err := objects.Put(ctx, "ready", bucket.Bytes(make([]byte, 1<<20)))
		if err == nil {
			return b
		}
		require.NoError(t, ctx.Err(), "%v\n%v", createErr, err)
		time.Sleep(200 * time.Millisecond)
	}
}

// MinIO returns a bucket on the minio from PATH, which keeps it under dir.
func MinIO(t testing.TB, dir, scheme, certificates string) Bucket {
	address := FreeAddress(t)
	cmd := Command(dir, "minio", "server", "--quiet", "--address", address, "--certs-dir", certificates, "data")
	cmd.Env = append(cmd.Env, "MINIO_ROOT_USER="+AccessKey, "MINIO_ROOT_PASSWORD="+SecretKey,
		"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off")
	Serve(t, cmd, address)
	return MakeBucket(t, scheme+"://"+address)
}
