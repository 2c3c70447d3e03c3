//go:build providers

package providers

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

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

func minio(t *testing.T) services.Bucket { return services.MinIO(t, t.TempDir(), "http", t.TempDir()) }
func minioOverTLS(t *testing.T) services.Bucket {
	return services.MinIO(t, t.TempDir(), "https", certificates)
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
	cmd := services.Command(dir, "weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.port="+port(address), "-s3.port.iceberg=0", "-s3.localSocket=s3.sock")
	for _, flag := range []string{
		"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc",
	} {
		cmd.Args = append(cmd.Args, "-"+flag+"="+port(services.FreeAddress(t)))
	}
	services.Serve(t, cmd, address)
	return services.MakeBucket(t, "http://"+address)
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
	services.Serve(t, services.Command(dir, "garage", "-c", "garage.toml", "server"), address)

	run := func(args ...string) string {
		var stderr strings.Builder
		cmd := services.Command(dir, "garage", append([]string{"-c", "garage.toml"}, args...)...)
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		require.NoError(t, err, "%v: %s", args, &stderr)
		return string(output)
	}
	node, _, _ := strings.Cut(run("node", "id", "--quiet"), "@")
	run("layout", "assign", "--zone", "here", "--capacity", "10G", node)
	run("layout", "apply", "--version", "1")
	run("key", "import", "--yes", services.AccessKey, services.SecretKey)
	run("bucket", "create", services.OtherBucket)
	run("bucket", "allow", "--read", "--write", "--owner", services.OtherBucket, "--key", services.AccessKey)
	return services.MakeBucket(t, "http://"+address)
}
