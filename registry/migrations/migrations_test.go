package migrations_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/migrations"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { services.Main(m, services.NoLeaks) }

func TestReplicasStartTogether(t *testing.T) {
	url := services.EmptyDatabase(t) + "&pool_max_conns=1"
	var replicas errgroup.Group
	for range 5 {
		pool := services.Connect(t, url)
		replicas.Go(func() error { return migrations.Up(t.Context(), pool) })
	}
	require.NoError(t, replicas.Wait())

	_, err := services.Connect(t, url).Exec(t.Context(), "SELECT FROM river_job, stages")
	require.NoError(t, err)
}
