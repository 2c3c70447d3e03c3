package api

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/request"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// UploadList is a page of open uploads, newest first.
type UploadList struct {
	Results []OpenUpload `json:"results"`
	Next    *string      `json:"next"`
}

// OpenUpload is an upload that has not become a document's content yet.
type OpenUpload struct {
	ID        uuid.UUID `json:"id"`
	Door      string    `json:"door"`
	Document  *string   `json:"document"`
	Title     string    `json:"titel"`
	ClientID  string    `json:"clientId"`
	UserID    string    `json:"userId"`
	Size      *int64    `json:"size"`
	Received  int64     `json:"received"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// listUploads only reads rows. Unlike a tus HEAD, it interrupts no upload.
func (a api) listUploads(c *gin.Context, caller registry.Caller) error {
	query, err := request.Params(c, "document", "before")
	if err != nil {
		return err
	}
	ids := map[string]uuid.UUID{}
	for name := range query {
		if ids[name], err = uuid.Parse(query.Get(name)); err != nil {
			return registry.Invalid(name, "invalid", "This must be a UUID.")
		}
	}
	page, more, err := a.Registry.OpenUploads(c.Request.Context(), caller, ids["document"], ids["before"])
	if err != nil {
		return err
	}

	list := UploadList{Results: make([]OpenUpload, len(page))}
	for i, u := range page {
		st := u.Stage
		list.Results[i] = OpenUpload{
			ID: st.ID, Door: u.Door, Title: u.Title, ClientID: u.Caller.ClientID, UserID: u.Caller.UserID,
			Received: st.Offset, CreatedAt: st.CreatedAt.UTC(), ExpiresAt: st.ExpiresAt.UTC(),
		}
		if u.Document != uuid.Nil {
			list.Results[i].Document = new(a.Registry.DocumentURL(u.Document))
		}
		if st.Size != stage.UnknownSize {
			list.Results[i].Size = &st.Size
		}
	}
	if more {
		query.Set("before", page[len(page)-1].Stage.ID.String())
		list.Next = new(a.PublicURL + Root + "/uploads?" + query.Encode())
	}
	c.JSON(http.StatusOK, list)
	return nil
}
