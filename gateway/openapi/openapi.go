// Package openapi describes the Documenten API and the gateway's own API. The
// schemas are generated from the types that the handlers write, and the filters
// from the lists that they accept; this package adds the words.
package openapi

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/gin-gonic/gin"
	"go.yaml.in/yaml/v3"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/gateway/problem"
	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/registry"
)

// Mount serves each description under its API's root. They need no token.
func Mount(router gin.IRouter, publicURL string) {
	documenten := sync.OnceValues(func() (*openapi3.T, error) { return describeDocumenten(publicURL) })
	for _, root := range zgw.Roots {
		group := router.Group(root, func(c *gin.Context) { c.Header("API-version", zgw.Version) })
		serve(group, documenten)
		// Clients test their connection by asking for the root.
		group.GET("", index(publicURL))
		group.GET("/", index(publicURL))
	}
	serve(router.Group(api.Root), sync.OnceValues(func() (*openapi3.T, error) { return describeGateway(publicURL) }))
}

// serve uses both the place where ZGW clients look and that of the Dutch API design rules.
func serve(root gin.IRouter, describe func() (*openapi3.T, error)) {
	root.GET("/schema/openapi.yaml", encoded("application/yaml", yaml.Marshal, describe))
	root.GET("/openapi.json", encoded("application/json", json.Marshal, describe))
}

func encoded(contentType string, marshal func(any) ([]byte, error), describe func() (*openapi3.T, error)) gin.HandlerFunc {
	text := sync.OnceValues(func() ([]byte, error) {
		description, err := describe()
		if err != nil {
			return nil, err
		}
		return marshal(description)
	})
	return func(c *gin.Context) {
		body, err := text()
		if err != nil {
			problem.Write(c, err)
			return
		}
		c.Data(http.StatusOK, contentType, body)
	}
}

func index(publicURL string) gin.HandlerFunc {
	root := publicURL + registry.APIPath
	links := map[string]string{strings.TrimPrefix(documents, "/"): root + documents}
	for _, collection := range registry.Collections {
		links[collection.Name] = root + "/" + collection.Name
	}
	return func(c *gin.Context) { c.JSON(http.StatusOK, links) }
}
