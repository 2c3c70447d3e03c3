package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/internal/telemetry"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/migrations"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// application is the parts of one replica, wired together.
type application struct {
	config    config.Config
	log       *slog.Logger
	telemetry *telemetry.Telemetry
	pool      *pgxpool.Pool
	bucket    bucket.Bucket
	remote    *remote.Client
	stages    *stage.Store
	auth      *auth.Authenticator
	registry  *registry.Registry

	closers []func()
}

func openApplication(ctx context.Context, cfg config.Config, log *slog.Logger) (*application, error) {
	app := &application{config: cfg, log: log}
	if err := app.open(ctx); err != nil {
		app.close()
		return nil, err
	}
	return app, nil
}

func (a *application) open(ctx context.Context) (err error) {
	if a.telemetry, err = telemetry.New(ctx, buildVersion(), a.log); err != nil {
		return err
	}
	a.closers = append(a.closers, a.telemetry.Close)
	if a.remote, err = openRemote(a.config); err != nil {
		return fmt.Errorf("SLUIS_CONFIG: %w", err)
	}
	a.closers = append(a.closers, a.remote.Close)
	a.auth = auth.New(authOptions(a.config, a.remote))

	if a.bucket, err = openObservedBucket(ctx, a.config, a.telemetry.ObserveS3); err != nil {
		return fmt.Errorf("open the bucket: %w", err)
	}
	tracers := []pgx.QueryTracer{queryTimeout(a.config.DatabaseTimeout)}
	if tracer := a.telemetry.QueryTracer(); tracer != nil {
		tracers = append(tracers, tracer)
	}
	if a.pool, err = openPool(ctx, a.config, tracers...); err != nil {
		return err
	}
	a.closers = append(a.closers, a.pool.Close)
	if err := migrations.Up(ctx, a.pool); err != nil {
		return fmt.Errorf("SLUIS_DATABASE_URL: %w", err)
	}

	a.stages = stage.New(a.pool, a.bucket, stageConfig(a.config), a.log)
	a.closers = append(a.closers, a.stages.Close)
	a.registry, err = registry.New(registry.Config{
		Pool: a.pool, Stages: a.stages, Remote: a.remote, PublicURL: string(a.config.PublicURL), Log: a.log,
	})
	if err != nil {
		return err
	}
	a.telemetry.Watch(a.pool, a.stages, a.registry)
	return nil
}

// stopJobs gives the running jobs time to end.
func (a *application) stopJobs() {
	patience, cancel := context.WithTimeout(context.Background(), a.config.ShutdownTimeout)
	defer cancel()
	if err := a.registry.Stop(patience); err != nil {
		a.log.Warn("leaving unfinished jobs to another replica", "error", err)
	}
}

func (a *application) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

func authOptions(cfg config.Config, apis *remote.Client) auth.Options {
	options := auth.Options{
		Secrets:        []string{cfg.Secret, cfg.PreviousSecret},
		CallbackTokens: []string{cfg.CallbackToken, cfg.PreviousCallbackToken},
		MaxAge:         cfg.TokenMaxAge,
		Remote:         apis,
		GrantsTTL:      cfg.GrantsTTL,
	}
	for _, client := range cfg.Clients {
		granted := auth.Application{Label: client.Label, All: client.All, OnlyPublishable: client.OnlyPublishable}
		for _, grant := range client.Grants {
			granted.Grants = append(granted.Grants, registry.Grant(grant))
		}
		options.Clients = append(options.Clients, auth.Client{
			ID: client.ID, Secrets: []string{client.Secret, client.PreviousSecret},
			Application: granted, Remote: !client.HasLocalGrants(), OmitNulls: client.OmitNulls,
		})
	}
	return options
}
