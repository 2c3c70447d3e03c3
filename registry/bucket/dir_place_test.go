package bucket_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
)

const partSize = 64 << 10

// The property is seeded by default; -rapid.seed and -rapid.checks explore further.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

func begin(t *testing.T, d *bucket.Dir) bucket.Upload {
	upload, err := d.CreateUpload(t.Context(), "k/joined")
	require.NoError(t, err)
	upload.PartSize = partSize
	return upload
}

// freeze begins to write a part, and stops before its first byte. thaw lets it run to its end.
func freeze(t *testing.T, d *bucket.Dir, upload bucket.Upload, number int, data []byte) (thaw func() (bucket.Part, error)) {
	var (
		part               bucket.Part
		err                error
		frozen, goOn, done = make(chan struct{}), make(chan struct{}), make(chan struct{})
	)
	body := bucket.Bytes(data)
	open := body.Open
	body.Open = func() io.ReadCloser {
		close(frozen)
		<-goOn
		return open()
	}
	go func() {
		defer close(done)
		part, err = d.PutPart(t.Context(), upload, number, body)
	}()
	<-frozen
	return func() (bucket.Part, error) {
		close(goOn)
		<-done
		return part, err
	}
}

func TestPartsWrittenOnceAreNotCopied(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	upload, data := begin(t, d), buckettest.Random(2*partSize+7)
	damaged := bucket.Bytes(data[:partSize])
	damaged.CRC32++
	_, err := d.PutPart(t.Context(), upload, 1, damaged)
	require.ErrorIs(t, err, bucket.ErrChecksum, "which leaves the place free")
	parts := make([]bucket.Part, 3)
	for i, chunk := range slices.Backward(slices.Collect(slices.Chunk(data, partSize))) {
		parts[i], err = d.PutPart(t.Context(), upload, i+1, bucket.Bytes(chunk))
		require.NoError(t, err)
	}
	written, err := os.Stat(wholeOf(t, root))
	require.NoError(t, err)

	require.NoError(t, d.Complete(t.Context(), upload, parts))
	object, err := os.Stat(filepath.Join(root, upload.Key))
	require.NoError(t, err)
	require.True(t, os.SameFile(written, object))
	require.True(t, bytes.Equal(data, buckettest.Read(t, d, upload.Key)))
	require.NoError(t, d.Delete(t.Context(), upload.Key))
	requireBare(t, root)
}

func TestABodyThatRunsOnLeavesTheNextPartAlone(t *testing.T) {
	t.Parallel()
	d, _ := newDir(t)
	upload, data := begin(t, d), buckettest.Random(2*partSize)
	second, err := d.PutPart(t.Context(), upload, 2, bucket.Bytes(data[partSize:]))
	require.NoError(t, err)
	body := bucket.Bytes(data[:partSize])
	body.Open = bucket.Bytes(append(data[:partSize:partSize], "more"...)).Open
	first, err := d.PutPart(t.Context(), upload, 1, body)
	require.NoError(t, err)
	require.NoError(t, d.Complete(t.Context(), upload, []bucket.Part{first, second}))
	require.True(t, bytes.Equal(data, buckettest.Read(t, d, upload.Key)))
}

// Stale writers freeze with other bytes for any part, also one past the end, and wake before or after Complete.
func TestNoStaleWriterChangesAnObject(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	rapid.Check(t, func(r *rapid.T) {
		upload, data := begin(t, d), buckettest.Random(rapid.IntRange(1, 3*partSize).Draw(r, "size"))
		chunks := slices.Collect(slices.Chunk(data, partSize))
		var thaws []func() (bucket.Part, error)
		meddle := func() {
			for _, number := range rapid.SliceOfN(rapid.IntRange(1, len(chunks)+1), 0, 1).Draw(r, "stale") {
				thaws = append(thaws, freeze(t, d, upload, number, buckettest.Random(partSize)))
			}
			if len(thaws) > 0 && rapid.Bool().Draw(r, "wake") {
				_, err := thaws[0]()
				require.NoError(r, err)
				thaws = thaws[1:]
			}
		}
		parts := make([]bucket.Part, len(chunks))
		send := func(i int) {
			var err error
			parts[i], err = d.PutPart(t.Context(), upload, i+1, bucket.Bytes(chunks[i]))
			require.NoError(r, err)
		}
		for i := range chunks {
			meddle()
			send(i)
		}
		meddle()
		if err := d.Complete(t.Context(), upload, parts); err != nil {
			require.ErrorIs(r, err, bucket.ErrInvalidPart)
			for i := range chunks {
				send(i)
			}
			require.NoError(r, d.Complete(t.Context(), upload, parts))
		}
		for _, thaw := range thaws {
			_, err := thaw()
			require.ErrorIs(r, err, bucket.ErrNoUpload)
		}
		stored, err := os.ReadFile(filepath.Join(root, upload.Key))
		require.NoError(r, err)
		require.True(r, bytes.Equal(data, stored))
	})
}

func putParts(t *testing.T, d *bucket.Dir, upload bucket.Upload, data []byte) (parts []bucket.Part) {
	for chunk := range slices.Chunk(data, partSize) {
		part, err := d.PutPart(t.Context(), upload, len(parts)+1, bucket.Bytes(chunk))
		require.NoError(t, err)
		parts = append(parts, part)
	}
	return parts
}

func wholeOf(t *testing.T, root string) string {
	wholes, err := filepath.Glob(filepath.Join(root, ".uploads/*/*/whole*"))
	require.NoError(t, err)
	require.Len(t, wholes, 1)
	return wholes[0]
}

func TestBytesThatLeftTheirPlaceAreMissed(t *testing.T) {
	t.Parallel()
	cutTo := func(size int64) func(string) error { return func(path string) error { return os.Truncate(path, size) } }
	for name, c := range map[string]struct {
		harm   func(whole string) error
		midway bool // the last part comes afterwards, and leaves a hole before it
		left   []int
	}{
		"removed":        {os.Remove, false, nil},
		"removed midway": {os.Remove, true, []int{3}},
		"cut":            {cutTo(2*partSize + 1), false, []int{1, 2}},
		"cut midway":     {cutTo(partSize + 1), true, []int{1, 3}},
		"overwritten":    {func(path string) error { return os.WriteFile(path, make([]byte, 3*partSize), 0) }, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			d, root := newDir(t)
			upload, data := begin(t, d), buckettest.Random(3*partSize)
			parts := putParts(t, d, upload, data[:2*partSize])
			if c.midway {
				require.NoError(t, c.harm(wholeOf(t, root)))
			}
			last, err := d.PutPart(t.Context(), upload, 3, bucket.Bytes(data[2*partSize:]))
			require.NoError(t, err)
			if !c.midway {
				require.NoError(t, c.harm(wholeOf(t, root)))
			}

			require.ErrorIs(t, d.Complete(t.Context(), upload, append(parts, last)), bucket.ErrInvalidPart)
			listed, err := d.ListParts(t.Context(), upload)
			require.NoError(t, err)
			var left []int
			for _, part := range listed {
				left = append(left, part.Number)
			}
			require.Equal(t, c.left, left)
			require.NoError(t, d.Complete(t.Context(), upload, putParts(t, d, upload, data)))
			require.True(t, bytes.Equal(data, buckettest.Read(t, d, upload.Key)))
		})
	}
}

func TestAnUploadGoesOnFromWhereverAProcessDied(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(whole, object string) error{
		"before a receipt": func(whole, _ string) error { return os.Truncate(filepath.Join(whole, "../00002.placed"), 0) },
		"within a receipt": func(whole, _ string) error { return os.Truncate(filepath.Join(whole, "../00002.placed"), 9) },
		"before it published": func(whole, _ string) error {
			return errors.Join(os.Mkdir(filepath.Join(whole, "../outlet"), 0o700), os.Link(whole, filepath.Join(whole, "../outlet/x")))
		},
		"after it published": func(whole, object string) error {
			return errors.Join(os.Mkdir(filepath.Join(whole, "../outlet"), 0o700), os.Mkdir(filepath.Dir(object), 0o700), os.Link(whole, object))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, root := newDir(t)
			upload, data := begin(t, d), buckettest.Random(2*partSize)
			parts := putParts(t, d, upload, data)
			require.NoError(t, leave(wholeOf(t, root), filepath.Join(root, upload.Key)))
			listed, err := d.ListParts(t.Context(), upload)
			require.NoError(t, err)
			if strings.HasSuffix(name, "receipt") {
				require.Equal(t, parts[:1], listed)
				_, err = d.PutPart(t.Context(), upload, 2, bucket.Bytes(data[partSize:]))
				require.NoError(t, err)
			}
			require.NoError(t, d.Complete(t.Context(), upload, parts))
			require.True(t, bytes.Equal(data, buckettest.Read(t, d, upload.Key)))
			require.NoError(t, d.Delete(t.Context(), upload.Key))
			requireBare(t, root)
		})
	}
}

// stalling is a context that holds up the one who asks for its error for the nth time.
type stalling struct {
	context.Context
	n            atomic.Int64
	frozen, thaw chan struct{}
}

func (c *stalling) Err() error {
	if c.n.Add(-1) == 0 {
		close(c.frozen)
		<-c.thaw
	}
	return nil
}

func TestACompleteThatFrozePublishesNothing(t *testing.T) {
	t.Parallel()
	// It asks after its one part, and again just before it publishes.
	for n := range int64(2) {
		d, _ := newDir(t)
		upload := begin(t, d)
		putParts(t, d, upload, []byte("loose"))
		first := putParts(t, d, upload, []byte("first"))
		ctx, stale := &stalling{Context: context.WithoutCancel(t.Context()), frozen: make(chan struct{}), thaw: make(chan struct{})}, make(chan error)
		ctx.n.Store(n + 1)
		go func() { stale <- d.Complete(ctx, upload, first) }()
		<-ctx.frozen

		again := putParts(t, d, upload, []byte("again"))
		require.ErrorIs(t, d.Complete(t.Context(), upload, first), bucket.ErrInvalidPart)
		close(ctx.thaw)
		require.Error(t, <-stale)
		require.Empty(t, buckettest.Keys(t, d, "k/", ""))
		require.NoError(t, d.Complete(t.Context(), upload, again))
		require.Equal(t, "again", string(buckettest.Read(t, d, upload.Key)))
	}
}
