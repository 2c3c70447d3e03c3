package main

import (
	"context"
	"net/url"
	"runtime/debug"

	"github.com/sluis-gateway/sluis/gateway"
	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/gateway/openapi"
	"github.com/sluis-gateway/sluis/gateway/probe"
	"github.com/sluis-gateway/sluis/gateway/tus"
	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/web"
)

// gateway returns the edge with every API mounted on it.
func (a *application) gateway() (*gateway.Gateway, error) {
	edge := gateway.New(gateway.Options{
		Prefix:          a.config.PublicURL.Path(),
		Origins:         a.config.CORSOrigins,
		IdleTimeout:     a.config.IdleTimeout,
		ShutdownTimeout: a.config.ShutdownTimeout,
		MaxConnections:  a.config.MaxConnections,
		MaxMemory:       max(debug.SetMemoryLimit(-1), memoryNeeded(a.config)), // a low GOMEMLIMIT costs no client its connection
		Checks: map[string]func(context.Context) error{
			"database": a.pool.Ping,
			"bucket":   func(ctx context.Context) error { return bucket.Ping(ctx, a.bucket) },
		},
		Metrics: a.telemetry.Metrics,
		Tracer:  a.telemetry.Tracer,
		Log:     a.log,
	})
	public, err := url.Parse(string(a.config.PublicURL))
	if err != nil {
		return nil, err
	}

	web.Mount(edge.Routes, public)
	zgw.Mount(edge.Routes, zgw.Options{Registry: a.registry, Auth: a.auth, Remote: a.remote})
	for _, root := range zgw.Roots {
		edge.Routes.POST(root+"/callbacks", a.auth.Callback(registry.GrantChanges{Pool: a.pool}.Announce))
		edge.LabelUnmatched(root, "API-version", zgw.Version)
	}
	openapi.Mount(edge.Routes, string(a.config.PublicURL))
	api.Mount(edge.Routes, api.Options{
		PublicURL: string(a.config.PublicURL), Registry: a.registry, Stages: a.stages, Auth: a.auth, Remote: a.remote,
		Signer: a.signer(),
	})
	probe.Mount(edge.Routes, string(a.config.PublicURL), a.auth, a.bucket)
	return edge, tus.Mount(edge.Routes, string(a.config.PublicURL), a.auth, a.registry, a.stages)
}

// signer returns nil unless clients can reach the store themselves.
func (a *application) signer() bucket.Signer {
	if signer, ok := a.bucket.(bucket.Signer); ok && a.config.S3PublicEndpoint != "" {
		return signer
	}
	return nil
}
