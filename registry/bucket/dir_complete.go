package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

const (
	// outlet is the folder in which Complete makes the object. An upload that has one is closed.
	outlet         = "outlet"
	parallelChecks = 4
)

// Complete gives the whole the object's name, or else has the kernel join the parts.
func (d *Dir) Complete(ctx context.Context, upload Upload, parts []Part) error {
	folder, err := d.uploadPath(upload)
	if err != nil {
		return err
	}
	if err := d.makeObject(ctx, upload, folder, parts); err != nil {
		if _, statErr := os.Stat(folder); statErr != nil {
			return d.orMissing(statErr, ErrNoUpload)
		}
		return err
	}
	return d.Abort(ctx, upload)
}

func (d *Dir) makeObject(ctx context.Context, upload Upload, folder string, parts []Part) error {
	object, err := takeOutlet(folder)
	if err != nil {
		return err
	}
	checks, checking := errgroup.WithContext(ctx)
	checks.SetLimit(parallelChecks)
	for _, part := range parts {
		checks.Go(func() error {
			if err := checking.Err(); err != nil {
				return err
			}
			return checkReceipt(folder, part.Number)
		})
	}
	if err := checks.Wait(); err != nil {
		return err
	}

	// Either way the object is in the outlet before its parts are looked at, so the next Complete can take it away.
	publish := d.publishAt(filepath.Join(d.root, upload.Key))
	if os.Link(wholePath(folder, upload.PartSize), object) == nil {
		if wholeIs(parts, folder, upload.PartSize) {
			return publish(object)
		}
		if err := os.Remove(object); err != nil {
			return err
		}
	}
	return d.write(ctx, object, func(f *os.File) error {
		for _, part := range parts {
			if err := errors.Join(appendPart(f, folder, part), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	}, publish)
}

// takeOutlet closes an upload and returns a path for its object. It removes what earlier
// calls were making: one that froze must not wake up and publish parts that have since been replaced.
func takeOutlet(folder string) (string, error) {
	folder = filepath.Join(folder, outlet)
	if err := os.Mkdir(folder, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	earlier, err := os.ReadDir(folder)
	for _, entry := range earlier {
		err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
	}
	return filepath.Join(folder, rand.Text()), err
}

func appendPart(object *os.File, folder string, want Part) error {
	got, f, err := openPart(folder, want.Number)
	if notExist(err) {
		return ErrInvalidPart
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if got.ETag != want.ETag {
		return ErrInvalidPart
	}
	_, err = io.CopyN(object, f, got.Size) // copy_file_range, which shares blocks on XFS and Btrfs
	return err
}
