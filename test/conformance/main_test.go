// Package conformance takes a running gateway through every operation, and holds
// each request and answer against an OpenAPI description: the gateway's own and,
// with the build tag "conformance", the standard's.
package conformance

import (
	"net/url"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
	"github.com/sluis-gateway/sluis/test/standin"
)

var (
	apis *standin.Server

	gateway = rig.Shared(rig.Options{Prefix: "/dms", Configure: func(_ *rig.Rig, file *config.File) {
		for _, s := range apis.Services(remote.Catalogi, remote.Zaken, remote.Besluiten, remote.Verzoeken) {
			file.Services = append(file.Services, config.Service(s))
		}
	}})
)

func TestMain(m *testing.M) {
	// kin-openapi lets any string pass for these unless it is told how to check them.
	openapi3.DefineStringFormatValidator("uuid", openapi3.NewCallbackValidator(uuid.Validate))
	openapi3.DefineStringFormatValidator("uri", openapi3.NewCallbackValidator(func(text string) error {
		_, err := url.ParseRequestURI(text)
		return err
	}))
	apis = standin.Start()
	services.AtExit(apis.Close)
	rig.Main(m)
}
