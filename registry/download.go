package registry

import (
	"context"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// File is the content of a version, ready to be read.
type File struct {
	*stage.Reader
	stage.Object
	Name string
}

// Download returns the file of a version, or nil if it has none. The caller closes it.
func (r *Registry) Download(ctx context.Context, caller Caller, id uuid.UUID, q VersionQuery) (*File, error) {
	d, err := r.Get(ctx, caller, id, q)
	if err != nil {
		return nil, err
	}
	return r.openFile(ctx, d)
}

func (r *Registry) openFile(ctx context.Context, d *Document) (*File, error) {
	if !d.HasFile() {
		return nil, nil
	}
	m, err := d.Metadata()
	if err != nil {
		return nil, err
	}
	object, err := r.findObject(ctx, d.ID, d.content)
	if err != nil {
		return nil, err
	}
	return &File{Reader: r.stages.Open(ctx, object), Object: object, Name: m.FileName}, nil
}
