package api

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/registry"
)

// Me tells a client what its token allows.
type Me struct {
	ClientID      string           `json:"clientId"`
	UserID        string           `json:"userId"`
	UserName      string           `json:"userName"`
	All           bool             `json:"all"`
	Grants        []registry.Grant `json:"grants"`
	DocumentTypes []DocumentType   `json:"documentTypes"`
	MaxSize       int64            `json:"maxSize"`
}

// DocumentType is a type from the gateway's own configuration.
type DocumentType struct {
	URL         string `json:"url"`
	Description string `json:"omschrijving"`
	Level       string `json:"vertrouwelijkheidaanduiding"`
}

func (a api) me(c *gin.Context, caller registry.Caller) error {
	if !caller.HasScope(registry.Scopes...) {
		return registry.Forbidden("This client has no grants on documents.")
	}
	me := Me{
		ClientID: caller.ClientID, UserID: caller.UserID, UserName: caller.UserName, All: caller.All,
		Grants: append([]registry.Grant{}, caller.Grants...), DocumentTypes: []DocumentType{}, MaxSize: a.Stages.Config().MaxBytes,
	}
	for _, t := range a.Remote.LocalTypes() {
		if caller.All || slices.ContainsFunc(caller.Grants, func(g registry.Grant) bool { return g.Type == t.URL }) {
			me.DocumentTypes = append(me.DocumentTypes, DocumentType{t.URL, t.Description, t.Level})
		}
	}
	c.JSON(http.StatusOK, me)
	return nil
}
