package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/test/rig"
)

// TestAReplicaLeavesNoGoroutineBehind runs one inside this process, where TestMain looks for leaks.
func TestAReplicaLeavesNoGoroutineBehind(t *testing.T) {
	r := rig.Start(t, rig.Options{})
	r.Replicas[0].Kill()
	cfg, err := config.Load(append(r.Env, "SLUIS_LISTEN="+r.Replicas[0].Address, "SLUIS_LOG_LEVEL=error"))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()

	require.NoError(t, serve(ctx, cfg, func() error {
		defer stop()
		admin, data := r.Client(rig.Admin), make([]byte, 6<<20)
		admin.Create(t, rig.Object{"inhoud": data})
		document, lock := admin.Announce(t, len(data))
		upload := admin.TusCreate(t, len(data), "document", document, "lock", lock)
		admin.TusPatch(t, upload, 0, data[:100]).Want(t, http.StatusNoContent)
		admin.TusPatch(t, upload, 100, data[100:]).Want(t, http.StatusNoContent)
		require.Len(t, admin.Do(t, http.MethodGet, document+"/download", nil).Body, len(data))
		return nil
	}))
}
