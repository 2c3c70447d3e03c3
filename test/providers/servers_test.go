//go:build providers

package providers

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/services"
)

const bucketName = "documents"

// certificates is a folder with a certificate for 127.0.0.1, under the names that MinIO wants.
var certificates string

// trusting is an HTTP client that accepts that certificate.
var trusting *http.Client

// writeCertificate borrows httptest's, and has the AWS SDK trust it here.
func writeCertificate() (err error) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	trusting = server.Client()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		return err
	}
	if certificates, err = os.MkdirTemp("", "sluis-test-"); err != nil {
		return err
	}
	services.AtExit(func() { os.RemoveAll(certificates) })
	for name, block := range map[string]*pem.Block{
		"public.crt":  {Type: "CERTIFICATE", Bytes: server.Certificate().Raw},
		"private.key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		if err := os.WriteFile(filepath.Join(certificates, name), pem.EncodeToMemory(block), 0o600); err != nil {
			return err
		}
	}
	return os.Setenv("AWS_CA_BUNDLE", filepath.Join(certificates, "public.crt"))
}

// command prepares a program that sees nothing of the developer's environment.
func command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func serve(t *testing.T, cmd *exec.Cmd, address string) {
	services.Start(t, child.Server{Command: cmd, Log: filepath.Join(cmd.Dir, "log"), Stop: syscall.SIGKILL, Ready: child.Listening(address)})
}

// sdk returns a client for what Sluis itself never does to a bucket.
func sdk(t *testing.T, b services.Bucket) *s3.Client {
	config, err := awsconfig.LoadDefaultConfig(t.Context(), awsconfig.WithBaseEndpoint(b.Endpoint))
	require.NoError(t, err)
	return s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true })
}

// makeBucket returns once the server takes objects, which is some time after it listens.
func makeBucket(t *testing.T, endpoint string) services.Bucket {
	b := services.Bucket{Endpoint: endpoint, Name: bucketName}
	admin, objects := sdk(t, b), b.Open(t)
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

func versitygwOverTLS(t *testing.T) services.Bucket {
	return services.S3OverTLS(t, filepath.Join(certificates, "public.crt"), filepath.Join(certificates, "private.key"))
}

// equalParts is versitygw with the rules that Cloudflare R2 and older stores add.
func equalParts(t *testing.T) services.Bucket {
	proxy := services.NewS3Proxy(t, services.S3(t))
	proxy.Add(services.RefuseChunked())
	proxy.Add(services.EqualParts())
	return proxy.Bucket
}

func minio(t *testing.T) services.Bucket        { return startMinIO(t, "http", t.TempDir()) }
func minioOverTLS(t *testing.T) services.Bucket { return startMinIO(t, "https", certificates) }

func startMinIO(t *testing.T, scheme, certificates string) services.Bucket {
	address := services.FreeAddress(t)
	cmd := command(t.TempDir(), "minio", "server", "--quiet", "--address", address, "--certs-dir", certificates, "data")
	cmd.Env = append(cmd.Env, "MINIO_ROOT_USER="+services.AccessKey, "MINIO_ROOT_PASSWORD="+services.SecretKey,
		"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off")
	serve(t, cmd, address)
	return makeBucket(t, scheme+"://"+address)
}

func seaweedFS(t *testing.T) services.Bucket {
	dir, address := t.TempDir(), services.FreeAddress(t)
	identities := fmt.Sprintf(`{"identities": [{"name": "sluis", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "List", "Write"]}]}`, services.AccessKey, services.SecretKey)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	port := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return port
	}
	cmd := command(dir, "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.port="+port(address), "-s3.port.iceberg=0", "-s3.localSocket=s3.sock")
	for _, flag := range []string{
		"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc",
	} {
		cmd.Args = append(cmd.Args, "-"+flag+"="+port(services.FreeAddress(t)))
	}
	serve(t, cmd, address)
	return makeBucket(t, "http://"+address)
}

const garageConfig = `
metadata_dir = "meta"
data_dir = "data"
replication_factor = 1
rpc_bind_addr = %[1]q
rpc_public_addr = %[1]q
rpc_secret = %[2]q

[s3_api]
api_bind_addr = %[3]q
s3_region = %[4]q
`

func garage(t *testing.T) services.Bucket {
	dir, address := t.TempDir(), services.FreeAddress(t)
	config := fmt.Appendf(nil, garageConfig, services.FreeAddress(t), services.SecretKey, address, services.Region)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "garage.toml"), config, 0o600))
	serve(t, command(dir, "garage", "-c", "garage.toml", "server"), address)

	run := func(args ...string) string {
		var stderr strings.Builder
		cmd := command(dir, "garage", append([]string{"-c", "garage.toml"}, args...)...)
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		require.NoError(t, err, "%v: %s", args, &stderr)
		return string(output)
	}
	node, _, _ := strings.Cut(run("node", "id", "--quiet"), "@")
	run("layout", "assign", "--zone", "here", "--capacity", "10G", node)
	run("layout", "apply", "--version", "1")
	run("key", "import", "--yes", services.AccessKey, services.SecretKey)
	run("bucket", "create", bucketName)
	run("bucket", "allow", "--read", "--write", "--owner", bucketName, "--key", services.AccessKey)
	return makeBucket(t, "http://"+address)
}
