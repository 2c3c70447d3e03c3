package rig

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/internal/child"
	"github.com/sluis-gateway/sluis/test/services"
)

// findCrash returns what in a log fails a test even though its requests went well.
func findCrash(log string) string {
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "fatal error: "} {
		if i := strings.Index(log, sign); i >= 0 {
			return log[i:min(len(log), i+4<<10)]
		}
	}
	return ""
}

// Replica is one `sluis serve`. It keeps its addresses across restarts.
type Replica struct {
	Address string // host:port
	// URL reaches this replica itself, and ends with the prefix.
	URL string
	// PrivateURL is the root of its metrics and pprof.
	PrivateURL string

	rig     *Rig
	private string
	log     string

	mu      sync.Mutex
	command *exec.Cmd
	process *child.Process
}

func newReplica(t testing.TB, r *Rig, prefix string) *Replica {
	address, private := services.FreeAddress(t), services.FreeAddress(t)
	return &Replica{
		Address: address, URL: "http://" + address + prefix, PrivateURL: "http://" + private,
		rig: r, private: private, log: filepath.Join(r.dir, "replica-"+strconv.Itoa(len(r.Replicas))+".log"),
	}
}

// Start runs a stopped or killed replica, and waits until it accepts connections.
func (p *Replica) Start(t testing.TB) {
	t.Helper()
	line := append(slices.Clone(p.rig.launcher), Binary(t), "serve")
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = append(slices.Clone(p.rig.Env), "SLUIS_LISTEN="+p.Address, "SLUIS_METRICS_LISTEN="+p.private)
	server := child.Server{Command: cmd, Log: p.log, Stop: syscall.SIGKILL, Ready: child.Listening(p.Address)}
	process, err := server.Start(context.Background())
	require.NoError(t, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.command, p.process = cmd, process
}

// Kill is kill -9.
func (p *Replica) Kill() { p.end(syscall.SIGKILL) }

// Stop asks for a graceful shutdown, waits for it and returns the exit code.
func (p *Replica) Stop() int { return p.end(syscall.SIGTERM) }

func (p *Replica) end(signal syscall.Signal) int {
	p.mu.Lock()
	command, process := p.command, p.process
	p.mu.Unlock()
	if process == nil {
		return 0
	}
	process.StopWith(signal)
	return command.ProcessState.ExitCode()
}

// Signal sends a signal, such as SIGSTOP or SIGCONT, and does not wait.
func (p *Replica) Signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	require.NoError(t, p.command.Process.Signal(signal))
}

// PID returns the ID of the latest process.
func (p *Replica) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.command.Process.Pid
}

// Metric reads one that has no labels.
func (p *Replica) Metric(t testing.TB, name string) float64 {
	t.Helper()
	metrics := p.rig.Bearer("").Do(t, http.MethodGet, p.PrivateURL+"/metrics", nil).Want(t, http.StatusOK)
	_, rest, found := strings.Cut(string(metrics.Body), "\n"+name+" ")
	require.True(t, found, name)
	value, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(t, err)
	return value
}

// Logs returns what the replica has written in all its runs.
func (p *Replica) Logs() string { return readLog(p.log) }

// ForgetLogs keeps a crash that a test has asked for from failing it.
func (p *Replica) ForgetLogs(t testing.TB) { require.NoError(t, os.Remove(p.log)) }

func readLog(path string) string {
	text, _ := os.ReadFile(path) // missing until the first start
	return string(text)
}
