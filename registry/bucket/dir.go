package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/singleflight"
)

// No key has a name that begins with a dot, so these are out of its reach.
const (
	scratchFolder = ".tmp"
	uploadsFolder = ".uploads"
)

// Dir is a bucket in a directory. An object is the plain file whose path is its
// key, so ordinary tools can copy it to and from S3. Processes may share a Dir.
type Dir struct {
	root       string
	nextTidy   atomic.Int64 // Unix time
	lastSynced atomic.Pointer[openFolder]
	syncs      singleflight.Group
}

var _ Bucket = (*Dir)(nil)

// NewDir opens the bucket at path, which it makes if needed.
func NewDir(path string) (*Dir, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{root: root}
	for _, folder := range []string{scratchFolder, uploadsFolder} {
		if err := os.MkdirAll(filepath.Join(root, folder), folderMode); err != nil {
			return nil, fmt.Errorf("open the storage directory: %w", err)
		}
	}
	if err := syncFolder(root); err != nil {
		return nil, fmt.Errorf("open the storage directory: %w", err)
	}
	d.tidy()
	return d, nil
}

func validKey(key string) bool {
	return fs.ValidPath(key) && key[0] != '.' && !strings.Contains(key, "/.") && !strings.ContainsAny(key, "\\\x00")
}

func (d *Dir) path(key string) (string, error) {
	if !validKey(key) {
		return "", fmt.Errorf("invalid key %q", key)
	}
	return filepath.Join(d.root, key), nil
}

func notExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// orMissing turns the error for a file that does not exist into missing, unless
// the whole directory is gone: an unmounted volume has lost nothing.
func (d *Dir) orMissing(err, missing error) error {
	if !notExist(err) {
		return err
	}
	if _, err := os.Stat(filepath.Join(d.root, scratchFolder)); err != nil {
		return fmt.Errorf("the storage directory is unavailable: %w", err)
	}
	return missing
}

// Put stores an object.
func (d *Dir) Put(ctx context.Context, key string, body Body) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	return d.write(ctx, d.scratchPath(), func(f *os.File) error { return copyBody(f, body) }, d.publishAt(path))
}

// Get opens a range of an object. Its reader's WriteTo lets the kernel send the file.
func (d *Dir) Get(_ context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	path, err := d.path(key)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, d.orMissing(err, ErrNotFound)
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = ErrNotFound
	case length > 0 && length > info.Size()-offset:
		err = fmt.Errorf("object %s has only %d bytes: %w", key, info.Size(), io.ErrUnexpectedEOF)
	case offset != 0:
		_, err = f.Seek(offset, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &fileRange{Closer: f, rest: io.LimitedReader{R: f, N: length}}, nil
}

type fileRange struct {
	io.Closer
	rest io.LimitedReader // the one wrapper that sendfile and copy_file_range see through
}

func (r *fileRange) Read(p []byte) (int, error) {
	n, err := r.rest.Read(p)
	if errors.Is(err, io.EOF) && r.rest.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *fileRange) WriteTo(w io.Writer) (int64, error) {
	n, err := io.Copy(w, &r.rest)
	if err == nil && r.rest.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Stat describes an object.
func (d *Dir) Stat(_ context.Context, key string) (Object, error) {
	path, err := d.path(key)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Object{}, d.orMissing(err, ErrNotFound)
	}
	if info.IsDir() {
		return Object{}, ErrNotFound
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

// Delete removes objects, and the folders that they leave empty.
func (d *Dir) Delete(_ context.Context, keys ...string) error {
	var failures []error
	for _, key := range keys {
		path, err := d.path(key)
		if err == nil {
			err = d.orMissing(os.Remove(path), nil)
			prune(filepath.Dir(path), d.root)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// prune removes folder and those above it, short of top, for as long as they are empty.
func prune(folder, top string) {
	for folder != top && syscall.Rmdir(folder) == nil {
		folder = filepath.Dir(folder)
	}
}
