package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/test/services"
)

// Nginx is nginx with the shipped configuration, changed only in its addresses, paths and number of workers.
type Nginx struct {
	Address string // host:port
	Origin  string // scheme and address

	dir     string
	process *child.Process
}

// Logs returns the access log, which lags by a second, and the error log.
func (n *Nginx) Logs() string {
	return readLog(filepath.Join(n.dir, "access.log")) + readLog(filepath.Join(n.dir, "error.log"))
}

var upstreamServers = regexp.MustCompile(`(?:\s*server sluis-\d:8080( [^;]*;))+`)

func startNginx(t testing.TB, r *Rig, options Options, transport *http.Transport) *Nginx {
	t.Helper()
	root, err := services.Root()
	require.NoError(t, err)
	shipped, err := os.ReadFile(filepath.Join(root, "docker", "nginx.conf"))
	require.NoError(t, err)

	n := &Nginx{Address: services.FreeAddress(t), dir: r.dir}
	n.Origin = "http://" + n.Address
	listen := n.Address
	trusted := writeCertificate(t, n.dir)
	if options.TLS {
		n.Origin, listen = "https://"+n.Address, n.Address+" ssl http2"
		transport.TLSClientConfig = &tls.Config{RootCAs: trusted}
	}
	var servers, temporary string
	for _, replica := range r.Replicas {
		servers += "\nserver " + replica.Address + "${1}"
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		temporary += fmt.Sprintf("%s_temp_path %s/%[1]s;\n", kind, n.dir)
	}
	text := strings.NewReplacer(
		"listen 443 ssl http2", "listen "+listen,
		"/etc/nginx/tls", n.dir,
		"/var/log/nginx", n.dir,
		"worker_processes auto", "worker_processes 1",
		"\nhttp {\n", "\nhttp {\n"+temporary,
	).Replace(upstreamServers.ReplaceAllString(string(shipped), servers))
	if options.EditNginx != nil {
		text = options.EditNginx(text)
	}
	path := filepath.Join(n.dir, "nginx.conf")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	require.NoError(t, os.Chmod(n.dir, 0o711)) // root's nginx has unprivileged workers

	binary, err := exec.LookPath("nginx")
	if err != nil {
		binary = "/usr/sbin/nginx" // not on an ordinary user's PATH on Debian
	}
	n.process, err = child.Server{
		Command: exec.Command(binary, "-e", "stderr", "-c", path, "-g", "daemon off; pid "+n.dir+"/nginx.pid;"),
		Log:     filepath.Join(n.dir, "error.log"), Stop: syscall.SIGTERM, Ready: child.Listening(n.Address),
	}.Start(context.Background())
	require.NoError(t, err, "make test installs nginx")
	return n
}

// writeCertificate borrows httptest's certificate for 127.0.0.1.
func writeCertificate(t testing.TB, dir string) *x509.CertPool {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	for name, block := range map[string]*pem.Block{
		"fullchain.pem": {Type: "CERTIFICATE", Bytes: server.Certificate().Raw},
		"privkey.pem":   {Type: "PRIVATE KEY", Bytes: key},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	return trusted
}
