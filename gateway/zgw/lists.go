package zgw

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
)

func (a *api) listDocuments(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, registry.DocumentParams...)
	if err != nil {
		return err
	}
	page, err := a.registry.ListDocuments(c.Request.Context(), caller, query)
	if err == nil {
		writeJSON(c, http.StatusOK, page)
	}
	return err
}

func (a *api) searchDocuments(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, registry.DocumentParams...)
	if err != nil {
		return err
	}
	input, err := request.Input(c)
	if err != nil {
		return err
	}
	page, err := a.registry.SearchDocuments(c.Request.Context(), caller, query, input)
	if err == nil {
		writeJSON(c, http.StatusOK, page)
	}
	return err
}

func (a *api) getAuditTrail(c *gin.Context, caller registry.Caller) error {
	if _, err := request.Params(c); err != nil {
		return err
	}
	entries, err := a.registry.AuditTrail(c.Request.Context(), caller, pathID(c))
	if err != nil {
		return err
	}
	return writeValue(c, entries)
}

func (a *api) getAuditEntry(c *gin.Context, caller registry.Caller) error {
	if _, err := request.Params(c); err != nil {
		return err
	}
	id, _ := uuid.Parse(c.Param("entry")) // what is not a UUID names no entry
	entry, err := a.registry.AuditEntry(c.Request.Context(), caller, pathID(c), id)
	if err != nil {
		return err
	}
	return writeValue(c, entry)
}
