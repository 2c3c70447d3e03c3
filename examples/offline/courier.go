package main

import (
	"context"
	"os"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/client"
)

// putLimit is as much as we care to send twice: a signed PUT cannot resume.
const putLimit = 4 << 20

// courier turns the items of an outbox into documents.
type courier struct {
	gateway *client.Client
	device  string
}

// deliver keeps the item until the gateway has answered with its document.
func (c courier) deliver(ctx context.Context, box outbox, id uuid.UUID) (document client.Document, err error) {
	metadata, err := box.metadata(id)
	if err != nil {
		return document, err
	}
	file, err := os.Open(box.ciphertextPath(id))
	if err != nil {
		return document, err
	}
	defer file.Close()
	content, err := client.Measure(ctx, file, nil)
	if err != nil {
		return document, err
	}
	object := client.Object{Size: content.Size, SHA256: content.SHA256, Device: c.device}

	attach := func() (err error) {
		document, err = c.gateway.Attach(ctx, id, object, client.Attachment{New: &metadata})
		return err
	}
	err = c.gateway.Retry(ctx, func() error {
		// Attach comes first: an earlier try may have got further than we heard,
		// and a stage that is attached cannot be staged again.
		if err := attach(); !client.HasCode(err, client.ObjectPending) {
			return err
		}
		stage, err := c.gateway.Stage(ctx, id, object, client.Parent{Type: metadata.Type, Organisation: metadata.Organisation})
		if err != nil {
			return err
		}
		if stage.Put != nil && content.Size <= putLimit {
			err = c.gateway.Put(ctx, *stage.Put, content)
		} else {
			err = c.gateway.Tus(ctx, stage.Tus, content)
		}
		if err != nil {
			return err
		}
		return attach()
	})
	if err != nil {
		return document, err
	}
	return document, box.remove(id)
}
