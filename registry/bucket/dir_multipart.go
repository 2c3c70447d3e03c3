package bucket

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// An upload is the folder .uploads/<escaped key>/<ID>. A part lies in its place in the whole, or
// loose in a file of its own. That file ends in the part's CRC32, so that one rename replaces both.

func (d *Dir) uploadsPath() string { return filepath.Join(d.root, uploadsFolder) }

func (d *Dir) uploadPath(upload Upload) (string, error) {
	if !validKey(upload.Key) || !validKey(upload.ID) || strings.Contains(upload.ID, "/") {
		return "", fmt.Errorf("invalid upload %q of key %q", upload.ID, upload.Key)
	}
	return filepath.Join(d.uploadsPath(), url.PathEscape(upload.Key), upload.ID), nil
}

func loosePath(folder string, number int) string {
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
	return d.writePart(ctx, upload, number, body.Size, func(w io.Writer) (uint32, error) {
		return body.CRC32, copyBody(w, body)
	})
}

// CopyPart makes a part of a range of another object.
func (d *Dir) CopyPart(ctx context.Context, upload Upload, number int, key string, offset, length int64) (Part, error) {
	source, err := d.Get(ctx, key, offset, length)
	if err != nil {
		return Part{}, err
	}
	defer source.Close()
	return d.writePart(ctx, upload, number, length, func(w io.Writer) (uint32, error) {
		_, crc, err := copyWithCRC(w, source)
		return crc, err
	})
}

// A partFiller writes all the bytes of a part and no more, or fails.
type partFiller func(io.Writer) (crc uint32, err error)

func (d *Dir) writePart(ctx context.Context, upload Upload, number int, size int64, fill partFiller) (Part, error) {
	folder, err := d.uploadPath(upload)
	if err != nil {
		return Part{}, err
	}
	part, err := place(ctx, folder, number, receipt{PartSize: upload.PartSize, Size: size}, fill)
	if !errors.Is(err, errNoPlace) {
		if _, statErr := os.Stat(folder); err == nil && statErr != nil { // aborted meanwhile
			err = d.orMissing(statErr, ErrNoUpload)
		}
		return part, err
	}
	err = d.write(ctx, d.scratchPath(), func(f *os.File) error {
		crc, err := fill(f)
		if err != nil {
			return err
		}
		part = newPart(number, size, crc)
		return binary.Write(f, binary.BigEndian, crc)
	}, func(scratch string) error {
		if err := os.Rename(scratch, loosePath(folder, number)); err != nil {
			return d.orMissing(err, ErrNoUpload)
		}
		return syncFolder(folder)
	})
	return part, err
}

// openPart returns a part, and a file that stands at its first byte.
func openPart(folder string, number int) (Part, *os.File, error) {
	loose, err := os.Open(loosePath(folder, number))
	if errors.Is(err, fs.ErrNotExist) {
		r, err := readReceipt(folder, number)
		if err != nil {
			return Part{}, nil, err
		}
		whole, err := r.open(folder, number)
		return r.part(number), whole, err
	}
	if err != nil {
		return Part{}, nil, err
	}
	part, err := readTrailer(loose, number)
	if err != nil {
		return Part{}, nil, errors.Join(err, loose.Close())
	}
	return part, loose, nil
}

func readTrailer(loose *os.File, number int) (Part, error) {
	info, err := loose.Stat()
	if err != nil {
		return Part{}, err
	}
	var crc [crc32.Size]byte
	size := info.Size() - crc32.Size
	_, err = loose.ReadAt(crc[:], size)
	return newPart(number, size, binary.BigEndian.Uint32(crc[:])), err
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
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), receiptSuffix))
		if err != nil {
			continue
		}
		switch part, f, err := openPart(folder, number); {
		case err == nil:
			parts = append(parts, part)
			_ = f.Close()
		case !notExist(err):
			return nil, err
		}
	}
	if _, err := os.Stat(folder); err != nil { // or those that went with it would seem lost
		return nil, d.orMissing(err, ErrNoUpload)
	}
	return slices.Compact(parts), nil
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
