package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

// A contender is a running tus server.
type contender struct {
	process
	name     string
	endpoint string
	client   link
	// prepare does what comes before an upload. It returns the metadata to send,
	// and a way to read back the file that went to an upload's URL.
	prepare func(size int64) (metadata string, stored func(location string) io.ReadCloser)
}

func startGateway(b *testing.B, options rig.Options) (*rig.Rig, process) {
	scratch := newScratch(b)
	options.Env = append(options.Env, "TMPDIR="+scratch)
	r := rig.Start(b, options)
	if *profiles != "" {
		go profile(r)
	}
	return r, process{r.Replicas[0].PID(), scratch}
}

// profile saves a CPU profile of each second, until the gateway stops. `go tool pprof` merges them.
func profile(r *rig.Rig) {
	for {
		answer, err := r.Bearer("").Try(background, http.MethodGet, r.Replicas[0].PrivateURL+"/debug/pprof/profile?seconds=1", nil)
		if err != nil || os.WriteFile(filepath.Join(*profiles, fmt.Sprint(time.Now().UnixNano(), ".pprof")), answer.Body, 0o600) != nil {
			return
		}
	}
}

func startSluis(b *testing.B, options rig.Options) contender {
	r, p := startGateway(b, options)
	return contender{
		process: p, name: "Sluis", endpoint: r.URL + "/files/", client: admin,
		prepare: func(size int64) (string, func(string) io.ReadCloser) {
			document, lock := r.Bearer(admin.token).Announce(b, int(size))
			return underLock(document, lock), func(string) io.ReadCloser { return download(b, r, document) }
		},
	}
}

func buildTusd(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "tusd")
	output, err := exec.CommandContext(background, "go", "build", "-o", binary, "./tusd").CombinedOutput()
	require.NoError(b, err, "%s", output)
	return binary
}

func startTusd(b *testing.B, binary string, direct, via services.Bucket, tuned bool) contender {
	address, scratch := services.FreeAddress(b), newScratch(b)
	command := exec.CommandContext(background, binary,
		"-listen", address, "-endpoint", via.Endpoint, "-bucket", via.Name, "-tuned="+strconv.FormatBool(tuned))
	command.Env = append(via.Env(), "TMPDIR="+scratch)
	services.Start(b, child.Server{
		Command: command, Log: filepath.Join(b.TempDir(), "log"), Stop: syscall.SIGKILL, Ready: child.Listening(address),
	})
	objects := direct.Open(b)
	return contender{
		process: process{command.Process.Pid, scratch}, endpoint: "http://" + address + "/files/",
		name: map[bool]string{false: "tusd", true: "tusd tuned"}[tuned],
		prepare: func(size int64) (string, func(string) io.ReadCloser) {
			return "", func(location string) io.ReadCloser {
				name, _, _ := strings.Cut(path.Base(location), "+")
				body, err := objects.Get(background, "tusd/"+name, 0, size)
				require.NoError(b, err)
				return body
			}
		},
	}
}
