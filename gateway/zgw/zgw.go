// Package zgw serves the Documenten API. Its handlers translate between HTTP and
// the registry, which holds the rules.
package zgw

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// Version is that of the standard.
const Version = "1.7.0"

// Roots are the paths that the API answers under. Its URLs use the first.
var Roots = []string{registry.APIPath, registry.ShortAPIPath}

// Options are what the API is served from.
type Options struct {
	Registry *registry.Registry
	Auth     *auth.Authenticator
	Remote   *remote.Client
}

type api struct {
	registry *registry.Registry
	auth     *auth.Authenticator
	remote   *remote.Client
}

var getAndHead = []string{http.MethodGet, http.MethodHead}

// Mount adds the Documenten API and the local document types to router.
func Mount(router gin.IRouter, options Options) {
	a := &api{registry: options.Registry, auth: options.Auth, remote: options.Remote}
	for _, root := range Roots {
		a.mount(router.Group(root, func(c *gin.Context) { c.Header("API-version", Version) }))
	}
	router.Match(getAndHead, "/catalogi/api/v1/:collection/:uuid", a.getLocalType)
}

func (a *api) mount(root gin.IRouter) {
	documents := root.Group("/enkelvoudiginformatieobjecten")
	documents.GET("", a.handle(a.listDocuments))
	documents.POST("/_zoek", a.handle(a.searchDocuments))
	documents.POST("", a.handle(a.createDocument))
	documents.Match(getAndHead, "/:uuid", a.handle(a.getDocument))
	documents.PUT("/:uuid", a.handle(a.updateDocument))
	documents.PATCH("/:uuid", a.handle(a.updateDocument))
	documents.DELETE("/:uuid", a.handle(a.deleteDocument))
	documents.Match(getAndHead, "/:uuid/download", a.handle(a.download))
	documents.POST("/:uuid/lock", a.handle(a.lock))
	documents.POST("/:uuid/unlock", a.handle(a.unlock))
	documents.GET("/:uuid/audittrail", a.handle(a.getAuditTrail))
	documents.GET("/:uuid/audittrail/:entry", a.handle(a.getAuditEntry))
	root.PUT("/bestandsdelen/:uuid", a.handle(a.putPart))
	for _, collection := range registry.Collections {
		relatedAPI{a, collection}.mount(root.Group("/" + collection.Name))
	}
}

// handle authenticates the request, and answers with the error that fn returns.
func (a *api) handle(fn func(*gin.Context, registry.Caller) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		caller, err := a.auth.Client(c.Request.Context(), c.Request)
		if err == nil {
			err = fn(c, caller)
		} else if p := registry.AsProblem(err); p.Status == http.StatusUnauthorized {
			// ZGW clients renew their token on 403 only.
			err = registry.NewProblem(http.StatusForbidden, p.Code, p.Detail)
		}
		if err != nil {
			problem.Write(c, err)
		}
	}
}

// getLocalType needs no token: other components fetch a document's type with credentials that we do not know.
func (a *api) getLocalType(c *gin.Context) {
	body, ok := a.remote.Local("/catalogi/api/v1/" + c.Param("collection") + "/" + c.Param("uuid"))
	if !ok {
		problem.Write(c, registry.NotFound("The configuration has no such document type."))
		return
	}
	writeTagged(c, body)
}
