package deployment

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/standin"
)

func TestGrantsFromTheAutorisatiesAPI(t *testing.T) {
	t.Parallel()
	apis := standin.New(t)
	r := rig.Start(t, rig.Options{
		Replicas: 2, Directory: true, Env: []string{"SLUIS_GRANTS_TTL=1h"},
		Configure: func(_ *rig.Rig, file *config.File) {
			file.Clients = append(file.Clients, config.Client{ID: "zac"})
			file.Services = append(file.Services, config.Service(apis.Services(remote.Autorisaties)[0]))
		},
	})
	document, _ := r.Client(rig.Admin).Announce(t, 1)
	read := func(replica int) int {
		return r.Client("zac").At(r.Replicas[replica]).Do(t, "GET", document, nil).Status
	}
	notify := func(authorization, channel string) int {
		return r.Bearer("").Do(t, "POST", rig.API+"/callbacks", rig.Object{"kanaal": channel}, "Authorization", authorization).Status
	}

	apis.Down(remote.Autorisaties)
	require.Equal(t, http.StatusServiceUnavailable, read(0), "an outage is no refusal")
	apis.Up(remote.Autorisaties)
	require.Equal(t, http.StatusForbidden, read(0))

	apis.SetApplication(remote.Application{ClientIDs: []string{"zac"}, Grants: []remote.Grant{
		{Scopes: []string{"documenten.lezen"}, Type: r.DocumentType, MaxLevel: "intern"},
	}})
	require.Equal(t, []int{200, 200}, []int{read(0), read(1)}, "a miss is not remembered")

	apis.RemoveApplication("zac")
	require.Equal(t, http.StatusForbidden, notify("", "autorisaties"))
	require.Equal(t, http.StatusNoContent, notify(rig.CallbackToken, "test"))
	require.Equal(t, []int{200, 200}, []int{read(0), read(1)}, "a hit is remembered")

	require.Equal(t, http.StatusNoContent, notify("Bearer "+rig.CallbackToken, "autorisaties"))
	require.Equal(t, http.StatusForbidden, read(0))
	eventually(t, "the other replica forgets too", func() bool { return read(1) == http.StatusForbidden })
}

func TestTheMaximumAgeOfATokenCanBeRaised(t *testing.T) {
	t.Parallel()
	r := proxied(t)
	document, _ := r.Client(rig.Admin).Announce(t, 1)
	for _, age := range []time.Duration{-3 * time.Second, 2 * time.Hour} {
		r.Bearer(tokenOfAge(t, age)).Do(t, "GET", document, nil).Want(t, http.StatusOK)
	}
	refusal := r.Bearer(tokenOfAge(t, 4*time.Hour)).Do(t, "GET", document, nil).Want(t, http.StatusForbidden)
	require.Equal(t, "jwt-expired", refusal.Code(t))
}
