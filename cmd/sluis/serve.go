package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// memoryHeadroom is for everything but upload buffers.
const memoryHeadroom = 128 << 20

const heapFloor = 16 << 20

func memoryNeeded(cfg config.Config) int64 { return int64(cfg.BufferBytes) + memoryHeadroom }

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(os.Environ())
	if err != nil {
		return err
	}
	return serve(ctx, cfg, func() error { return nil })
}

// serve runs a replica until ctx ends. It calls ready once connections are accepted.
func serve(ctx context.Context, cfg config.Config, ready func() error) error {
	log := slog.New(problem.WithRequestIDs(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cfg.LogLevel})))
	slog.SetDefault(log)
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryNeeded(cfg))
	}

	// Never touched, so never resident. It keeps the collector from running every few requests on a tiny heap.
	defer runtime.KeepAlive(make([]byte, heapFloor))

	app, err := openApplication(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer app.close()
	edge, err := app.gateway()
	if err != nil {
		return err
	}

	// The last step that needs the database: a replica that listens outlives any outage.
	if err := app.registry.Start(ctx); err != nil {
		return fmt.Errorf("start jobs: %w", err)
	}
	stopJobs := sync.OnceFunc(app.stopJobs)
	defer stopJobs()

	// Not before the migrations: a proxy moves on from a closed port, but waits at a silent one.
	listener, err := net.Listen("tcp", string(cfg.Listen))
	if err != nil {
		return fmt.Errorf("SLUIS_LISTEN: %w", err)
	}
	defer listener.Close()

	running, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, stopJobs)
	if cfg.MetricsListen != "" {
		private, err := net.Listen("tcp", string(cfg.MetricsListen))
		if err != nil {
			return fmt.Errorf("SLUIS_METRICS_LISTEN: %w", err)
		}
		running.Go(func() error { return app.telemetry.Serve(ctx, private) })
	}
	running.Go(func() error { return edge.Serve(ctx, listener.(*net.TCPListener)) })
	running.Go(func() error {
		app.registry.SweepEvery(ctx, cfg.SweepInterval)
		return nil
	})
	if app.remote.Has(remote.Autorisaties) {
		running.Go(func() error {
			registry.GrantChanges{Pool: app.pool}.Watch(ctx, app.auth.ForgetGrants)
			return nil
		})
	}
	log.Info("serving", "version", buildVersion(), "listen", listener.Addr().String(), "url", cfg.PublicURL)
	running.Go(ready)
	err = running.Wait()
	log.Info("stopped")
	return err
}
