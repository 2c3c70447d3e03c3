package main

import (
	"context"
	"fmt"
	"os"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/internal/doctor"
)

type doctorCommand struct{}

func (doctorCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(os.Environ())
	if err != nil {
		return err
	}
	apis, err := openRemote(cfg)
	if err != nil {
		return fmt.Errorf("SLUIS_CONFIG: %w", err)
	}
	defer apis.Close()
	pool, err := openPool(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()
	objects, err := openBucket(ctx, cfg)
	if err != nil {
		return fmt.Errorf("open the bucket: %w", err)
	}
	return doctor.Run(ctx, os.Stdout, doctor.Deployment{
		Config: cfg, Pool: pool, Bucket: objects, Remote: apis, Auth: auth.New(authOptions(cfg, apis)),
	})
}
