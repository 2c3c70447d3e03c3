package client

import (
	"context"
	"net/http"
)

// Identity is who the gateway takes the caller to be.
type Identity struct {
	ClientID string `json:"clientId"`
	UserID   string `json:"userId"`
	UserName string `json:"userName"`
	// DocumentTypes are those that the gateway serves itself, without a Catalogi API.
	DocumentTypes []DocumentType `json:"documentTypes"`
}

// DocumentType is an informatieobjecttype.
type DocumentType struct {
	URL  string `json:"url"`
	Name string `json:"omschrijving"`
}

// Identity asks the gateway about the client's own token.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return call[Identity](ctx, c, http.MethodGet, "/gateway/v1/me", nil)
}
