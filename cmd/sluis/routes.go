package main

import (
	"context"

	"github.com/sluis-gateway/sluis/gateway"
	"github.com/sluis-gateway/sluis/registry"
)

// gateway returns the edge with every API mounted on it.
func (a *application) gateway() (*gateway.Gateway, error) {
	edge := gateway.New(gateway.Options{
		Prefix:          a.config.PublicURL.Path(),
		Origins:         a.config.CORSOrigins,
		IdleTimeout:     a.config.IdleTimeout,
		ShutdownTimeout: a.config.ShutdownTimeout,
		Checks: map[string]func(context.Context) error{
			"database": a.pool.Ping,
			"bucket":   func(ctx context.Context) error { return pingBucket(ctx, a.bucket) },
		},
		Log: a.log,
	})

	gateway.MountCatalog(edge.Routes, a.remote)
	callback := a.auth.Callback(registry.GrantChanges{Pool: a.pool}.Announce)
	edge.Routes.POST("/documenten/api/v1/callbacks", callback)
	edge.Routes.POST("/api/v1/callbacks", callback)
	return edge, nil
}
