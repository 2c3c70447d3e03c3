package zgw

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
)

// CreatedDocument is the shape of the answer to a create.
type CreatedDocument struct {
	registry.DocumentJSON
	Lock string `json:"lock"`
}

// LockBody is the answer to a lock, and the body of an unlock.
type LockBody struct {
	Lock string `json:"lock"`
}

// usualDocumentSize is room for a document's JSON.
const usualDocumentSize = 1536

func (a *api) render(d *registry.Document, caller registry.Caller) []byte {
	return a.registry.AppendDocument(make([]byte, 0, usualDocumentSize), d, caller)
}

func (a *api) createDocument(c *gin.Context, caller registry.Caller) error {
	d, err := a.registry.Create(c.Request.Context(), caller, submission(c))
	if err != nil {
		return err
	}
	body := a.render(d, caller)
	body = append(body[:len(body)-1], `,"lock":"`+d.LockFor(caller)+`"}`...)
	writeCreated(c, a.registry.DocumentURL(d.ID), body)
	return nil
}

func (a *api) getDocument(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, "versie", "registratieOp", "expand")
	if err != nil {
		return err
	}
	version, err := registry.ParseVersionQuery(query)
	if err != nil {
		return err
	}
	d, err := a.registry.Get(c.Request.Context(), caller, pathID(c), version)
	if err != nil {
		return err
	}
	body, err := a.registry.ExpandedDocument(c.Request.Context(), caller, d, query)
	if err == nil {
		writeTagged(c, body)
	}
	return err
}

func (a *api) updateDocument(c *gin.Context, caller registry.Caller) error {
	partial := c.Request.Method == http.MethodPatch
	d, err := a.registry.Update(c.Request.Context(), caller, pathID(c), submission(c), partial)
	if err != nil {
		return err
	}
	writeJSON(c, http.StatusOK, a.render(d, caller))
	return nil
}

func (a *api) deleteDocument(c *gin.Context, caller registry.Caller) error {
	if err := a.registry.Delete(c.Request.Context(), caller, pathID(c)); err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return nil
}

// lock ignores the body: some clients send none, and some a lock ID of their own making.
func (a *api) lock(c *gin.Context, caller registry.Caller) error {
	lock, err := a.registry.Lock(c.Request.Context(), caller, pathID(c))
	if err != nil {
		return err
	}
	return writeValue(c, LockBody{Lock: lock})
}

func (a *api) unlock(c *gin.Context, caller registry.Caller) error {
	input, err := request.Input(c)
	if err != nil {
		return err
	}
	if err := a.registry.Unlock(c.Request.Context(), caller, pathID(c), input); err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return nil
}
