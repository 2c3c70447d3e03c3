package registry

import (
	"context"
	"fmt"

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
	q.withObject = true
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
	if d.object == nil {
		return nil, fmt.Errorf("version %d of document %s has no row for its file", d.Version, d.ID)
	}
	return &File{Reader: r.stages.Open(ctx, *d.object), Object: *d.object, Name: m.FileName}, nil
}
