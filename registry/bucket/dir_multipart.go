package bucket

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// An upload is the folder .uploads/<escaped key>/<ID>, with a file per part. The
// file ends in the part's CRC32, so that one rename replaces both.

func (d *Dir) uploadsPath() string { return filepath.Join(d.root, uploadsFolder) }

func (d *Dir) uploadPath(upload Upload) (string, error) {
	if !validKey(upload.Key) || !validKey(upload.ID) || strings.Contains(upload.ID, "/") {
		return "", fmt.Errorf("invalid upload %q of key %q", upload.ID, upload.Key)
	}
	return filepath.Join(d.uploadsPath(), url.PathEscape(upload.Key), upload.ID), nil
}

func partPath(folder string, number int) string {
	return filepath.Join(folder, fmt.Sprintf("%05d", number))
}

func newPart(number int, size int64, crc uint32) Part {
	return Part{Number: number, Size: size, CRC32: crc, ETag: fmt.Sprintf("%08x-%d", crc, size)}
}

// CreateUpload begins a multipart upload.
func (d *Dir) CreateUpload(_ context.Context, key string) (Upload, error) {
	upload := Upload{Key: key, ID: rand.Text()}
	folder, err := d.uploadPath(upload)
	if err != nil {
		return Upload{}, err
	}
	scratch := d.scratchPath()
	if err := os.Mkdir(scratch, folderMode); err != nil {
		return Upload{}, err
	}
	return upload, d.publishAt(folder)(scratch)
}

// PutPart stores a part, in place of any earlier one with its number.
func (d *Dir) PutPart(ctx context.Context, upload Upload, number int, body Body) (Part, error) {
	return d.writePart(ctx, upload, number, func(w io.Writer) (int64, uint32, error) {
		return body.Size, body.CRC32, copyBody(w, body)
	})
}

// CopyPart makes a part of a range of another object.
func (d *Dir) CopyPart(ctx context.Context, upload Upload, number int, key string, offset, length int64) (Part, error) {
	source, err := d.Get(ctx, key, offset, length)
	if err != nil {
		return Part{}, err
	}
	defer source.Close()
	return d.writePart(ctx, upload, number, func(w io.Writer) (int64, uint32, error) { return copyWithCRC(w, source) })
}

func (d *Dir) writePart(ctx context.Context, upload Upload, number int, fill func(io.Writer) (int64, uint32, error)) (part Part, err error) {
	folder, err := d.uploadPath(upload)
	if err != nil {
		return part, err
	}
	err = d.write(ctx, func(f *os.File) error {
		size, crc, err := fill(f)
		if err != nil {
			return err
		}
		part = newPart(number, size, crc)
		return binary.Write(f, binary.BigEndian, crc)
	}, func(scratch string) error {
		if err := os.Rename(scratch, partPath(folder, number)); err != nil {
			return d.orMissing(err, ErrNoUpload)
		}
		return syncFolder(folder)
	})
	return part, err
}

// readPart calls use with a part and its open file.
func readPart(folder string, number int, use func(Part, *os.File) error) error {
	f, err := os.Open(partPath(folder, number))
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var crc [crc32.Size]byte
	size := info.Size() - crc32.Size
	if _, err := f.ReadAt(crc[:], size); err != nil {
		return err
	}
	return use(newPart(number, size, binary.BigEndian.Uint32(crc[:])), f)
}

// ListParts returns an upload's parts in order.
func (d *Dir) ListParts(_ context.Context, upload Upload) ([]Part, error) {
	folder, err := d.uploadPath(upload)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, d.orMissing(err, ErrNoUpload)
	}
	var parts []Part
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue // not ours
		}
		err = readPart(folder, number, func(part Part, _ *os.File) error {
			parts = append(parts, part)
			return nil
		})
		if err != nil {
			return nil, d.orMissing(err, ErrNoUpload)
		}
	}
	return parts, nil
}

// Complete has the kernel join the parts. On XFS and Btrfs it shares their blocks and copies nothing.
func (d *Dir) Complete(ctx context.Context, upload Upload, parts []Part) error {
	folder, err := d.uploadPath(upload)
	if err != nil {
		return err
	}
	err = d.write(ctx, func(object *os.File) error {
		for _, want := range parts {
			err := readPart(folder, want.Number, func(got Part, f *os.File) error {
				if got.ETag != want.ETag {
					return ErrInvalidPart
				}
				_, err := io.CopyN(object, f, got.Size) // copy_file_range
				return err
			})
			if notExist(err) {
				err = ErrInvalidPart
				if _, statErr := os.Stat(folder); statErr != nil {
					err = d.orMissing(statErr, ErrNoUpload)
				}
			}
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	}, d.publishAt(filepath.Join(d.root, upload.Key)))
	if err != nil {
		return err
	}
	return d.Abort(ctx, upload)
}

// Abort first moves the upload away, so that nobody sees half of it or adds to it.
func (d *Dir) Abort(_ context.Context, upload Upload) error {
	folder, err := d.uploadPath(upload)
	if err != nil {
		return err
	}
	scratch := d.scratchPath()
	if err := os.Rename(folder, scratch); err != nil {
		return d.orMissing(err, nil)
	}
	prune(filepath.Dir(folder), d.uploadsPath())
	return os.RemoveAll(scratch)
}

// ListUploads lists unfinished uploads.
func (d *Dir) ListUploads(ctx context.Context, key string) ([]Upload, error) {
	if key == "" {
		return d.listAllUploads(ctx)
	}
	if _, err := d.path(key); err != nil {
		return nil, err
	}
	folder := filepath.Join(d.uploadsPath(), url.PathEscape(key))
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, d.orMissing(err, nil)
	}
	if len(entries) == 0 {
		prune(folder, d.uploadsPath())
	}
	var uploads []Upload
	for _, entry := range entries {
		if entry.IsDir() {
			uploads = append(uploads, Upload{Key: key, ID: entry.Name()})
		}
	}
	return uploads, nil
}

func (d *Dir) listAllUploads(ctx context.Context) ([]Upload, error) {
	entries, err := os.ReadDir(d.uploadsPath())
	if err != nil {
		return nil, d.orMissing(err, nil)
	}
	var all []Upload
	for _, entry := range entries {
		key, err := url.PathUnescape(entry.Name())
		if err != nil || !validKey(key) {
			continue // not ours
		}
		uploads, err := d.ListUploads(ctx, key)
		if err != nil {
			return nil, err
		}
		all = append(all, uploads...)
	}
	return all, nil
}
