// Package child runs servers that must not outlive this process.
package child

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
	readyPoll    = 20 * time.Millisecond
	logTail      = 2 << 10
)

// Server describes a program to run.
type Server struct {
	Command *exec.Cmd
	Log     string                      // file that receives its output
	Stop    syscall.Signal              // ends it, and its own children, promptly
	Ready   func(context.Context) error // polled until it returns nil
}

// Process is a running Server.
type Process struct {
	server Server
	exited chan struct{}
}

// Start runs the server and waits until it is ready. An error quotes the end of its log.
func (s Server) Start(ctx context.Context) (*Process, error) {
	log, err := os.OpenFile(s.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s.Command.Stdout, s.Command.Stderr = log, log
	if s.Command.SysProcAttr == nil {
		s.Command.SysProcAttr = &syscall.SysProcAttr{}
	}
	s.Command.SysProcAttr.Setpgid = true // Ctrl-C is ours to handle: we stop children last
	signalWhenOrphaned(s.Command.SysProcAttr, s.Stop)

	p := &Process{server: s, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To the kernel the parent is this thread, so it has to last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := s.Command.Start()
		started <- err
		if err == nil {
			_ = s.Command.Wait() // the log tells why it ended
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	if err := p.awaitReady(ctx); err != nil {
		p.Stop()
		output, _ := os.ReadFile(s.Log)
		return nil, fmt.Errorf("start %s: %w\n%s", filepath.Base(s.Command.Path), err, output[max(0, len(output)-logTail):])
	}
	return p, nil
}

func (p *Process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := p.server.Ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(readyPoll):
		case <-p.exited:
			return errors.New(p.server.Command.ProcessState.String())
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

// Stop ends the process and waits for that. It may be called again.
func (p *Process) Stop() { p.StopWith(p.server.Stop) }

// StopWith is Stop with another signal.
func (p *Process) StopWith(signal syscall.Signal) {
	process := p.server.Command.Process
	_ = process.Signal(signal) // fails only if it has ended already
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = process.Kill()
		<-p.exited
	}
}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Listening is a Ready check that passes once address accepts connections.
func Listening(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
