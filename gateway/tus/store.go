package tus

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/tus/tusd/v2/pkg/handler"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// store is tusd's DataStore and Locker on top of the write path. It acts on the
// upload that the guard or the pre-create hook has put in the exchange.
type store struct{ *server }

var (
	_ handler.DataStore               = store{}
	_ handler.Locker                  = store{}
	_ handler.TerminaterDataStore     = store{}
	_ handler.ConcaterDataStore       = store{}
	_ handler.LengthDeferrerDataStore = store{}
)

// NewUpload returns the upload that the pre-create hook opened.
func (s store) NewUpload(ctx context.Context, _ handler.FileInfo) (handler.Upload, error) {
	x := exchangeOf(ctx)
	return upload{s.server, x, &x.Upload}, nil
}

// GetUpload returns the request's own upload or, during a concatenation, a partial.
func (s store) GetUpload(ctx context.Context, id string) (handler.Upload, error) {
	x := exchangeOf(ctx)
	if id == x.request.URL.Path {
		return upload{s.server, x, &x.Upload}, nil
	}
	partial, err := s.find(x.ctx, x.Ticket, id)
	return upload{s.server, x, &partial}, x.note(err)
}

func (store) AsTerminatableUpload(u handler.Upload) handler.TerminatableUpload { return u.(upload) }
func (store) AsConcatableUpload(u handler.Upload) handler.ConcatableUpload     { return u.(upload) }
func (store) AsLengthDeclarableUpload(u handler.Upload) handler.LengthDeclarableUpload {
	return u.(upload)
}

func (s store) NewLock(string) (handler.Lock, error) { return &lock{stages: s.stages}, nil }

// lock is the lease on an upload that still takes bytes. tusd's way to ask for it
// back can get lost, so the write path interrupts the body itself.
type lock struct {
	stages *stage.Store
	x      *exchange
}

func (l *lock) Lock(ctx context.Context, _ func()) (err error) {
	x := exchangeOf(ctx)
	if l.x = x; x.Upload.Stage.State != stage.Open || x.body == nil {
		return nil
	}
	if x.writer, err = l.stages.Acquire(x.ctx, x.Upload.Stage.ID); err != nil {
		return x.note(err)
	}
	x.Upload.Stage = x.writer.Stage()
	return x.note(x.Upload.Err())
}

func (l *lock) Unlock() error {
	l.x.releaseLease()
	return nil
}

type upload struct {
	*server
	x *exchange
	*registry.Upload
}

// GetInfo never shows the last byte before the finish is done, since a client
// takes that for success.
func (u upload) GetInfo(context.Context) (handler.FileInfo, error) {
	if u.Stage.Offset == u.Stage.Size && u.x.request.Method != http.MethodDelete {
		u.x.releaseLease()
		finished, err := u.registry.Finish(u.x.ctx, *u.Upload)
		if err != nil {
			return handler.FileInfo{}, u.x.note(err)
		}
		*u.Upload = finished
	}
	return handler.FileInfo{
		ID: u.Stage.ID.String(), Offset: u.Stage.Offset, Size: max(u.Stage.Size, 0), SizeIsDeferred: u.Stage.Size == stage.UnknownSize,
	}, nil
}

// WriteChunk reads the exchange's body and not tusd's, which hides every error.
func (u upload) WriteChunk(_ context.Context, offset int64, _ io.Reader) (int64, error) {
	x := u.x
	// A POST takes the lease after GetInfo, and may find its twin's bytes there. It answers with
	// their offset, but not if they are all and the finish is not done.
	if u.Stage.Offset != offset {
		if x.request.Method == http.MethodPost {
			_, err := u.GetInfo(x.ctx)
			return 0, err
		}
		return 0, handler.ErrMismatchOffset
	}
	if x.writer == nil || u.Stage.State != stage.Open {
		return 0, nil
	}
	err := x.writer.Append(x.ctx, x.body.chunk())
	u.Stage = x.writer.Stage()
	if err == nil && x.declared != nil {
		err = u.declare(*x.declared)
	}
	x.releaseLease()
	return u.Stage.Offset - offset, x.note(err)
}

func (u upload) DeclareLength(_ context.Context, length int64) error {
	x := u.x
	// tusd would find that out only after the length is fixed.
	if x.body.length > length-u.Stage.Offset {
		return x.note(stage.ErrTooLarge)
	}
	if x.body.checksum != nil {
		x.declared = &length
		return nil
	}
	return x.note(u.declare(length))
}

func (u upload) declare(length int64) error {
	err := u.registry.DeclareSize(u.x.ctx, *u.Upload, u.x.writer, length)
	u.Stage = u.x.writer.Stage()
	return err
}

// The hooks that tusd runs around these three do their work, each in one transaction.

func (upload) FinishUpload(context.Context) error                    { return nil }
func (upload) ConcatUploads(context.Context, []handler.Upload) error { return nil }
func (upload) Terminate(context.Context) error                       { return nil }

func (upload) GetReader(context.Context) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }
