// Package api serves what Sluis adds to the standards: upload tokens, stages,
// download links and the list of open uploads.
package api

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// Root is where the API lives under the public URL.
const Root = "/gateway/v1"

// linkLife is how long a signed URL lasts, whether the store or the gateway answers it.
const linkLife = 5 * time.Minute

// Options are what the API is served from.
type Options struct {
	PublicURL string
	Registry  *registry.Registry
	Stages    *stage.Store
	Auth      *auth.Authenticator
	Remote    *remote.Client
	// Signer is nil if clients cannot reach the store. Signed URLs then point at the gateway.
	Signer bucket.Signer
}

type api struct{ Options }

// Mount adds the routes.
func Mount(router gin.IRouter, options Options) {
	a := api{options}
	root := router.Group(Root, func(c *gin.Context) { c.Header("Cache-Control", "no-store") })
	root.GET("/me", a.forClient(a.me))
	root.GET("/uploads", a.forClient(a.listUploads))
	root.POST("/upload-tokens", a.withBody(a.issueToken))
	root.GET("/upload-tokens/current", handle(a.currentToken))
	root.PUT("/stages/:uuid", a.withBody(a.stage))
	root.POST("/stages/:uuid/attach", a.withBody(a.attach))
	root.POST("/download-links", a.withBody(a.issueLink))

	root.PUT(putPath+":link", handle(a.putObject))
	root.Match([]string{http.MethodGet, http.MethodHead}, downloadPath+":link", handle(a.download))
}

func handle(fn func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := fn(c); err != nil {
			problem.Write(c, err)
		}
	}
}

func (a api) forClient(fn func(*gin.Context, registry.Caller) error) gin.HandlerFunc {
	return handle(func(c *gin.Context) error {
		caller, err := a.Auth.Client(c.Request.Context(), c.Request)
		if err != nil {
			return err
		}
		return fn(c, caller)
	})
}

func (a api) withBody(fn func(*gin.Context, registry.Caller, registry.Input) error) gin.HandlerFunc {
	return a.forClient(func(c *gin.Context, caller registry.Caller) error {
		input, err := request.Input(c)
		if err != nil {
			return err
		}
		return fn(c, caller, input)
	})
}
