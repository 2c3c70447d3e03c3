package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A folder of a million documents is listed in stretches, so that memory stays
// small. Each stretch reads the folder again, which is why they grow.
const (
	firstStretch = 2 << 10
	maxStretch   = 128 << 10
	entryBatch   = 1 << 10
)

var errListingEnded = errors.New("the caller has seen enough")

// List yields objects in key order.
func (d *Dir) List(ctx context.Context, prefix, after string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		if prefix != "" && !validKey(prefix+"name") {
			yield(Object{}, fmt.Errorf("invalid prefix %q", prefix))
			return
		}
		if err := d.walk(ctx, prefix, after, yield); err != nil && !errors.Is(err, errListingEnded) {
			yield(Object{}, err)
		}
	}
}

func (d *Dir) walk(ctx context.Context, prefix, after string, yield func(Object, error) bool) error {
	var last string
	for limit := firstStretch; ; limit = min(limit*8, maxStretch) {
		keys, err := d.children(prefix, limit, func(key string) bool {
			return key > last && (key > after || isFolder(key) && strings.HasPrefix(after, key))
		})
		if err != nil {
			return d.orMissing(err, nil)
		}
		for _, last = range keys {
			if err := d.visit(ctx, last, after, yield); err != nil {
				return err
			}
		}
		if last == "" {
			prune(filepath.Join(d.root, prefix), d.root) // a crash may have left it empty
		}
		if len(keys) < limit {
			return nil
		}
	}
}

func (d *Dir) visit(ctx context.Context, key, after string, yield func(Object, error) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if isFolder(key) {
		return d.walk(ctx, key, after, yield)
	}
	switch object, err := d.Stat(ctx, key); {
	case errors.Is(err, ErrNotFound): // deleted meanwhile
	case err != nil:
		return err
	case !yield(object, nil):
		return errListingEnded
	}
	return nil
}

func isFolder(key string) bool { return strings.HasSuffix(key, "/") }

// children returns in order the first limit wanted keys in one folder. Those of
// folders end in a slash, which sorts them as S3 sorts what is in them.
func (d *Dir) children(prefix string, limit int, wanted func(key string) bool) ([]string, error) {
	folder, err := os.Open(filepath.Join(d.root, prefix))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var keys []string
	var ceiling string // once set, limit smaller keys are known
	for {
		entries, err := folder.ReadDir(entryBatch)
		for _, entry := range entries {
			key := prefix + entry.Name()
			if entry.IsDir() {
				key += "/"
			}
			if (ceiling == "" || key < ceiling) && wanted(key) && validKey(entry.Name()) {
				keys = append(keys, key)
			}
		}
		if errors.Is(err, io.EOF) {
			slices.Sort(keys)
			return keys[:min(len(keys), limit)], nil
		}
		if err != nil {
			return nil, err
		}
		if len(keys) > 2*limit {
			slices.Sort(keys)
			keys, ceiling = keys[:limit], keys[limit]
		}
	}
}
