package gateway

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// MountCatalog serves the document types of the YAML file as a Catalogi API
// would. It asks for no token: other APIs follow these URLs without one for us.
func MountCatalog(router gin.IRouter, catalog *remote.Client) {
	for _, collection := range []string{"/catalogi/api/v1/informatieobjecttypen/", "/catalogi/api/v1/catalogussen/"} {
		router.Match([]string{http.MethodGet, http.MethodHead}, collection+":uuid", func(c *gin.Context) {
			resource, ok := catalog.Local(collection + c.Param("uuid"))
			if !ok {
				problem.Write(c, registry.NotFound("The configuration lists no such resource."))
				return
			}
			c.Data(http.StatusOK, "application/json", resource)
		})
	}
}
