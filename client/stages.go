package client

import (
	"context"
	"net/http"
	"time"

	"github.com/google/uuid"
)

// Object names the bytes of a stage and the device that has them. Attaching
// must repeat what staging said.
type Object struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Device string `json:"device"`
}

// Parent is what authorises a stage: a type and an organisation for a new
// document, or else a document and its lock.
type Parent struct {
	Type         string `json:"informatieobjecttype,omitempty"`
	Organisation string `json:"bronorganisatie,omitempty"`
	Document     string `json:"document,omitempty"`
	Lock         string `json:"lock,omitempty"`
}

// Stage offers the ways to send the bytes.
type Stage struct {
	ExpiresAt time.Time  `json:"expiresAt"`
	Tus       TusTarget  `json:"tus"`
	Put       *SignedPut `json:"put"` // nil for a large file
}

// SignedPut is permission to write a stage's bytes once, in one request.
type SignedPut struct {
	URL       string            `json:"url"`
	Headers   map[string]string `json:"headers"`
	ExpiresAt time.Time         `json:"expiresAt"`
}

// Attachment is where a stage's bytes go: to a new document, or else to a
// document under its lock.
type Attachment struct {
	New      *Metadata `json:"enkelvoudiginformatieobject,omitempty"`
	Document string    `json:"document,omitempty"`
	Lock     string    `json:"lock,omitempty"`
}

func stagePath(id uuid.UUID) string { return "/gateway/v1/stages/" + id.String() }

// Stage declares bytes under an ID of the caller's choosing. Repeating it is harmless.
func (c *Client) Stage(ctx context.Context, id uuid.UUID, object Object, parent Parent) (Stage, error) {
	return call[Stage](ctx, c, http.MethodPut, stagePath(id), struct {
		Object
		Parent Parent `json:"parent"`
	}{object, parent})
}

// Put writes a stage's bytes. Finding them there already counts as success.
func (c *Client) Put(ctx context.Context, put SignedPut, content Content) error {
	header := http.Header{}
	for name, value := range put.Headers {
		header.Set(name, value)
	}
	_, err := c.exchange(ctx, request{method: http.MethodPut, url: put.URL, header: header, body: content.from(0), size: content.Size})
	switch {
	case HasStatus(err, http.StatusPreconditionFailed):
		return nil
	case HasStatus(err, http.StatusForbidden, http.StatusConflict):
		// The URL has expired or another write is under way; staging again gives a new one.
		return passing{err}
	}
	return err
}

// Attach makes a stage's bytes a document's content. Repeating it returns the same document.
func (c *Client) Attach(ctx context.Context, id uuid.UUID, object Object, to Attachment) (Document, error) {
	return call[Document](ctx, c, http.MethodPost, stagePath(id)+"/attach", struct {
		Object
		Attachment
	}{object, to})
}
