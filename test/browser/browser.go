// Package browser runs the Playwright tests in web/test against a rig.
package browser

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// Start runs a gateway behind nginx, under a path prefix.
func Start(t testing.TB, options rig.Options) *rig.Rig {
	t.Helper()
	options.Nginx, options.Prefix = true, "/dms"
	r := rig.Start(t, options)
	require.Equal(t, http.StatusOK, r.Bearer("").Do(t, http.MethodGet, "/upload", nil).Status, "run `make pages` first")
	return r
}

// Playwright returns the command `playwright test args...`, set up to use r.
func Playwright(t testing.TB, r *rig.Rig, args ...string) *exec.Cmd {
	t.Helper()
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("SLUIS_CHROMIUM"), "chromium"))
	require.NoError(t, err, "install Chromium, or name it in SLUIS_CHROMIUM")

	// Chromium's own offline mode leaves an upload's connection open, so it gets a cable that can be pulled.
	cable := services.NewTCPProxy(t, r.Nginx.Address)
	control := httptest.NewServer(controls(t, r, cable))
	t.Cleanup(control.Close)
	gateway, err := json.Marshal(map[string]string{"url": r.URL, "documentType": r.DocumentType, "control": control.URL})
	require.NoError(t, err)
	root, err := services.Root()
	require.NoError(t, err)

	cmd := exec.Command("node", append([]string{"node_modules/@playwright/test/cli.js", "test"}, args...)...)
	cmd.Dir = filepath.Join(root, "web")
	cmd.Env = append(os.Environ(),
		"SLUIS_CHROMIUM="+chromium,
		"SLUIS_TEST_GATEWAY="+string(gateway),
		"SLUIS_TEST_OUTPUT="+t.TempDir(),
		"SLUIS_TEST_RESOLVER=MAP "+r.Nginx.Address+" "+cable.Address+", MAP sluis.test "+cable.Address,
	)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	return cmd
}

// controls lets the tests do what only the rig can.
func controls(t testing.TB, r *rig.Rig, cable *services.TCPProxy) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /kill", func(http.ResponseWriter, *http.Request) { r.Replicas[0].Kill() })
	mux.HandleFunc("POST /start", func(http.ResponseWriter, *http.Request) { r.Replicas[0].Start(t) })
	mux.HandleFunc("POST /unplug", func(http.ResponseWriter, *http.Request) { cable.Down() })
	mux.HandleFunc("POST /plug", func(http.ResponseWriter, *http.Request) { cable.Up() })
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, request *http.Request) {
		ttl, err := time.ParseDuration(request.FormValue("ttl"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		client, user := request.FormValue("client"), request.FormValue("user")
		_, _ = io.WriteString(w, auth.SignClient(client, rig.Secret(client), user, user, ttl))
	})
	return mux
}
