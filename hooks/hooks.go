// Package hooks is Sluis's upload policy in the shape of tusd's blocking hooks:
// pre-create gates, pre-finish attaches, pre-terminate releases.
//
// tusd's post-* hooks are not used. They are sent on channels, and lost in a crash.
package hooks

import (
	"context"

	"github.com/google/uuid"
	"github.com/tus/tusd/v2/pkg/handler"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// Request is what the hooks know of the request that runs them, and tell it back.
type Request struct {
	Ticket   registry.Ticket
	Metadata Metadata // of a POST
	Concat   string   // its Upload-Concat header
	Upload   registry.Upload
	// Resumed is set when a POST led to an upload that existed already.
	Resumed bool
}

// Policy holds the hooks.
type Policy struct{ Registry *registry.Registry }

// PreCreate checks grant, lock and size, and opens the upload in the same transaction.
func (p Policy) PreCreate(ctx context.Context, request *Request, info handler.FileInfo) error {
	metadata := request.Metadata
	ticket, wish := request.Ticket, registry.UploadWish{
		Size: info.Size, Partial: info.IsPartial, SHA256: metadata.SHA256,
		Fingerprint: metadata.Fingerprint, File: metadata.File, Metadata: metadata.Echo, Concat: request.Concat,
	}
	if info.SizeIsDeferred {
		wish.Size = stage.UnknownSize
	}
	for _, id := range info.PartialUploads {
		partial, err := uuid.Parse(id)
		if err != nil {
			return stage.ErrNotFound
		}
		wish.Partials = append(wish.Partials, partial)
	}
	var err error
	// An upload token alone decides document, lock and unlock.
	if !ticket.Delegated {
		if ticket, err = p.Registry.TicketFor(ticket.Caller, metadata.Document, metadata.Lock); err != nil {
			return err
		}
		ticket.Unlock = metadata.Unlock
	}
	request.Upload, request.Resumed, err = p.Registry.OpenUpload(ctx, ticket, wish)
	return err
}

// PreFinish seals an upload that has all its bytes and attaches it to its locked
// document. tusd calls it once; whoever finds a finish cut short calls it again.
func (p Policy) PreFinish(ctx context.Context, request *Request) error {
	finished, err := p.Registry.Finish(ctx, request.Upload)
	if err == nil {
		request.Upload = finished
	}
	return err
}

// PreTerminate releases an upload's bytes and quota, unless they are attached.
func (p Policy) PreTerminate(ctx context.Context, request *Request) error {
	return p.Registry.CancelUpload(ctx, request.Upload)
}
