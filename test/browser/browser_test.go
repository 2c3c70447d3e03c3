package browser_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/browser"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/standin"
)

var (
	grep        = flag.String("grep", ".", "run only the browser tests whose file or title matches this")
	screenshots = flag.String("screenshots", "", "save a picture of each state in this absolute `folder`")
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestPages(t *testing.T) {
	catalogi := standin.New(t)
	secretType := catalogi.DocumentType("geheim")
	catalogi.Patch(secretType, standin.Object{"omschrijving": "Investigation"})

	r := browser.Start(t, rig.Options{
		Env: []string{"SLUIS_MAX_UPLOAD_BYTES=50000000", "SLUIS_QUOTA_BYTES=100000000"},
		Configure: func(r *rig.Rig, file *config.File) {
			file.Services = []config.Service{config.Service(catalogi.Services(remote.Catalogi)[0])}
			file.Clients = append(file.Clients, config.Client{ID: "clerk", Grants: []config.Grant{{
				Type:     r.OtherType,
				MaxLevel: "beperkt_openbaar",
				Scopes:   []registry.Scope{registry.ScopeRead, registry.ScopeCreate, registry.ScopeUpdate, registry.ScopeLock},
			}}})
		},
	})
	playwright := browser.Playwright(t, r, "--project=pages", "--grep", *grep)
	playwright.Env = append(playwright.Env, "SLUIS_SCREENSHOTS="+*screenshots, "SLUIS_TEST_SECRET_TYPE="+secretType)
	require.NoError(t, playwright.Run())
}
