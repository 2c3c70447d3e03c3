package api

import (
	"encoding/hex"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/gateway/tus"
	"github.com/sluis-gateway/sluis/registry"
)

// UploadToken is the answer to a request for one.
type UploadToken struct {
	Token     string    `json:"token"`
	Endpoint  string    `json:"endpoint"`
	Page      string    `json:"page"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// TokenStatus is what the bearer of an upload token may know.
type TokenStatus struct {
	State     registry.ReceiptState `json:"state"`
	Title     string                `json:"titel"`
	Size      *int64                `json:"size"`
	MaxSize   int64                 `json:"maxSize"`
	Offset    int64                 `json:"offset"`
	Endpoint  string                `json:"endpoint"`
	ExpiresAt time.Time             `json:"expiresAt"`
	SHA256    string                `json:"sha256,omitempty"`
	FileName  string                `json:"filename,omitempty"`
}

// endpoint differs per lock or stage. Browsers file the uploads that they can
// resume under it, so they never resume one that was for another document.
func (a api) endpoint(t registry.Ticket) string {
	scope := t.LockTag
	if t.Stage != uuid.Nil {
		scope = t.Stage.String()
	}
	return a.PublicURL + tus.Path + "?for=" + scope
}

func (a api) issueToken(c *gin.Context, caller registry.Caller, input registry.Input) error {
	ticket, err := a.Registry.IssueTicket(c.Request.Context(), caller, input)
	if err != nil {
		return err
	}
	token := a.Auth.Delegate(ticket, ticket.ExpiresAt)
	c.JSON(http.StatusCreated, UploadToken{
		Token: token, Endpoint: a.endpoint(ticket), Page: a.PublicURL + "/upload#token=" + token, ExpiresAt: ticket.ExpiresAt.UTC(),
	})
	return nil
}

func (a api) currentToken(c *gin.Context) error {
	ticket, err := a.Auth.Ticket(c.Request.Context(), c.Request)
	if err != nil {
		return err
	}
	if !ticket.Delegated {
		return registry.Unauthorized("permission_denied", "This call takes an upload token.")
	}
	receipt, err := a.Registry.Receipt(c.Request.Context(), ticket)
	if err != nil {
		return err
	}
	c.JSON(http.StatusOK, TokenStatus{
		State: receipt.State, Title: receipt.Title, Size: receipt.Size, MaxSize: a.Stages.Config().MaxBytes,
		Offset: receipt.Offset, Endpoint: a.endpoint(ticket), ExpiresAt: ticket.ExpiresAt.UTC(),
		SHA256: hex.EncodeToString(receipt.SHA256), FileName: receipt.FileName,
	})
	return nil
}
