//go:build linux

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

func TestShortStorm(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{Replicas: 3, OwnPostgres: true})
	v := weather(t, site, Storm{
		Clients: 16, Plot: Plot{Size: Sizes(150, 0), Rough: true}, Uploads: 100, Faults: 50, Limit: 12 * time.Second,
		Lanes: []Lane{
			{time.Second, []Fault{Kill, Kill, Freeze, Roll}},
			{2 * time.Second, []Fault{DropConnections, DropConnections, RestartPostgres, CrashPostgres}},
			{100 * time.Millisecond, S3Deck(S3Operations...)},
			{2 * time.Second, []Fault{Purge, SilenceSubscribers}},
		},
	})
	require.Positive(t, v.Complete)
}

func TestShortStormOnADirectoryThroughPgBouncer(t *testing.T) {
	t.Parallel()
	site := NewSite(t, Layout{
		Replicas: 2, Directory: t.TempDir(), Route: func(direct string) string { return services.PgBouncer(t, direct) },
	})
	v := weather(t, site, Storm{
		Clients: 6, Plot: Plot{Size: Sizes(100, 0), Rough: true}, Uploads: 60, Faults: 4, Limit: 10 * time.Second,
		Lanes: []Lane{{time.Second, []Fault{Kill, Roll, DropConnections}}},
	})
	require.Positive(t, v.Complete)
}
