package bucket_test

import (
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	wholes, err := filepath.Glob(filepath.Join(root, ".uploads/*/*/whole*"))
	require.NoError(t, err)
	require.Len(t, wholes, 1)
	written, err := os.Stat(wholes[0])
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
