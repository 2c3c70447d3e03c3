package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/registry/stage"
)

const (
	defaultConnections    = 10
	defaultConnectTimeout = 5 * time.Second
)

// openPool connects only when the pool is first used.
func openPool(ctx context.Context, cfg config.Config, tracers ...pgx.QueryTracer) (*pgxpool.Pool, error) {
	settings, err := pgxpool.ParseConfig(cfg.DatabaseURL)
	if err != nil {
		// pgx quotes the text, and cannot find the password in one that it cannot parse.
		return nil, errors.New("SLUIS_DATABASE_URL: must be like postgres://user:password@host:5432/name?sslmode=require, " +
			"with special characters in the password percent-encoded and any files that it names readable")
	}
	if !strings.Contains(cfg.DatabaseURL, "pool_max_conns") {
		settings.MaxConns = defaultConnections
	}
	if settings.ConnConfig.ConnectTimeout == 0 {
		settings.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	if settings.PingTimeout == 0 {
		settings.PingTimeout = settings.ConnConfig.ConnectTimeout
	}
	settings.AfterConnect = encodeUUIDs
	settings.ConnConfig.Tracer = multitracer.New(tracers...)
	return pgxpool.NewWithConfig(ctx, settings)
}

func openBucket(ctx context.Context, cfg config.Config) (bucket.Bucket, error) {
	return openObservedBucket(ctx, cfg, nil)
}

func openObservedBucket(ctx context.Context, cfg config.Config, observe func(context.Context, string, time.Duration, error)) (bucket.Bucket, error) {
	if cfg.StorageDir != "" {
		return bucket.NewDir(cfg.StorageDir)
	}
	return bucket.NewS3(ctx, bucket.S3Config{
		Bucket: cfg.S3Bucket, Endpoint: string(cfg.S3Endpoint), PublicEndpoint: string(cfg.S3PublicEndpoint),
		NoChecksums: !cfg.S3Checksums, Observe: observe,
	})
}

func stageConfig(cfg config.Config) stage.Config {
	return stage.Config{
		TTL: cfg.StageTTL, Grace: cfg.StageGrace, MaxBytes: int64(cfg.MaxUploadBytes),
		QuotaStages: cfg.QuotaStages, QuotaBytes: int64(cfg.QuotaBytes), BufferBytes: int64(cfg.BufferBytes),
	}
}

func openRemote(cfg config.Config) (*remote.Client, error) {
	settings := remote.Config{PublicURL: string(cfg.PublicURL), Types: localTypes(cfg)}
	for _, service := range cfg.Services {
		settings.Services = append(settings.Services, remote.Service(service))
	}
	return remote.New(settings)
}

func localTypes(cfg config.Config) []remote.LocalType {
	var types []remote.LocalType
	for _, t := range cfg.DocumentTypes {
		types = append(types, remote.LocalType{UUID: uuid.MustParse(t.UUID), Description: t.Description, Level: string(t.Level)})
	}
	return types
}
