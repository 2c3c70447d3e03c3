package zgw

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
)

// relatedAPI serves gebruiksrechten, objectinformatieobjecten or verzendingen.
type relatedAPI struct {
	*api
	collection *registry.Collection
}

func (a relatedAPI) mount(router gin.IRouter) {
	router.GET("", a.handle(a.list))
	router.POST("", a.handle(a.create))
	router.Match(getAndHead, "/:uuid", a.handle(a.get))
	router.DELETE("/:uuid", a.handle(a.delete))
	if a.collection.Editable {
		router.PUT("/:uuid", a.handle(a.update))
		router.PATCH("/:uuid", a.handle(a.update))
	}
}

func (a relatedAPI) list(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, a.collection.Params()...)
	if err != nil {
		return err
	}
	body, err := a.registry.ListRelated(c.Request.Context(), caller, a.collection, query)
	if err == nil {
		writeJSON(c, http.StatusOK, body)
	}
	return err
}

func (a relatedAPI) get(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, "expand")
	if err != nil {
		return err
	}
	body, err := a.registry.GetRelated(c.Request.Context(), caller, a.collection, pathID(c), query)
	if err == nil {
		writeTagged(c, body)
	}
	return err
}

func (a relatedAPI) create(c *gin.Context, caller registry.Caller) error {
	input, err := request.Input(c)
	if err != nil {
		return err
	}
	url, body, err := a.registry.CreateRelated(c.Request.Context(), caller, a.collection, input)
	if err == nil {
		writeCreated(c, url, body)
	}
	return err
}

func (a relatedAPI) update(c *gin.Context, caller registry.Caller) error {
	input, err := request.Input(c)
	if err != nil {
		return err
	}
	partial := c.Request.Method == http.MethodPatch
	body, err := a.registry.UpdateRelated(c.Request.Context(), caller, a.collection, pathID(c), input, partial)
	if err == nil {
		writeJSON(c, http.StatusOK, body)
	}
	return err
}

func (a relatedAPI) delete(c *gin.Context, caller registry.Caller) error {
	err := a.registry.DeleteRelated(c.Request.Context(), caller, a.collection, pathID(c))
	if err == nil {
		c.Status(http.StatusNoContent)
	}
	return err
}
