package bucket_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/bucket/buckettest"
)

func newDir(t *testing.T) (*bucket.Dir, string) {
	root := filepath.Join(t.TempDir(), "files")
	d, err := bucket.NewDir(root)
	require.NoError(t, err)
	return d, root
}

// requireBare checks that nothing lies in or beside root but its own two folders.
func requireBare(t *testing.T, root string) {
	t.Helper()
	var paths []string
	require.NoError(t, fs.WalkDir(os.DirFS(filepath.Dir(root)), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	require.Equal(t, []string{".", "files", "files/.tmp", "files/.uploads"}, paths)
}

func TestDir(t *testing.T) {
	t.Parallel()
	d, _ := newDir(t)
	buckettest.Suite{}.Run(t, d)
}

func TestDirLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	exercise(t, d)
	requireBare(t, root)
}

func TestKeysStayInsideTheDir(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	ctx, body := t.Context(), bucket.Bytes([]byte("text"))
	for _, key := range []string{"..", "../beside", "a/../../beside", root + "/absolute", "a//b", "a/", ".", ".tmp/x", "a/.b", `a\b`, "a\x00"} {
		require.ErrorContains(t, d.Put(ctx, key, body), "invalid", key)
		require.ErrorContains(t, d.Delete(ctx, key), "invalid", key)
		_, err := d.Get(ctx, key, 0, 1)
		require.ErrorContains(t, err, "invalid", key)
		_, err = d.CreateUpload(ctx, key)
		require.ErrorContains(t, err, "invalid", key)
		_, err = d.ListUploads(ctx, key)
		require.ErrorContains(t, err, "invalid", key)
		require.ErrorContains(t, d.Abort(ctx, bucket.Upload{Key: "k", ID: key}), "invalid", key)
		for _, err = range d.List(ctx, key+"/", "") {
			require.ErrorContains(t, err, "invalid prefix", key)
		}
		require.ErrorContains(t, err, "invalid prefix", key)
	}
	requireBare(t, root)
}

func TestWhatACrashLeftIsRemoved(t *testing.T) {
	t.Parallel()
	_, root := newDir(t)
	for _, folder := range []string{".tmp/aborted", ".uploads/key", "orgs/_/documents/id"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, folder), 0o700))
	}
	for _, file := range []string{".tmp/aborted/00001", ".tmp/old", ".tmp/in-use"} {
		require.NoError(t, os.WriteFile(filepath.Join(root, file), []byte("half"), 0o600))
	}
	yesterday := time.Now().Add(-24 * time.Hour)
	for _, old := range []string{".tmp/aborted", ".tmp/old"} {
		require.NoError(t, os.Chtimes(filepath.Join(root, old), yesterday, yesterday))
	}

	d, err := bucket.NewDir(root)
	require.NoError(t, err)
	require.Empty(t, buckettest.Keys(t, d, "orgs/", ""))
	uploads, err := d.ListUploads(t.Context(), "")
	require.NoError(t, err)
	require.Empty(t, uploads)
	require.NoError(t, os.Remove(filepath.Join(root, ".tmp/in-use")), "another process may be writing it")
	requireBare(t, root)
}

// Not parallel: the limit that stands in for a full disk holds for the whole process.
func TestFullDisk(t *testing.T) {
	d, root := newDir(t)
	ctx, data := t.Context(), buckettest.Random(3<<20)
	upload, err := d.CreateUpload(ctx, "k/joined")
	require.NoError(t, err)
	part, err := d.PutPart(ctx, upload, 1, bucket.Bytes(data))
	require.NoError(t, err)

	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: limit.Max}))
	_, partErr := d.PutPart(ctx, upload, 1, bucket.Bytes(data[1:]))
	failures := []error{partErr, d.Put(ctx, "k/plain", bucket.Bytes(data)), d.Complete(ctx, upload, []bucket.Part{part})}
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	for _, err := range failures {
		require.ErrorIs(t, err, syscall.EFBIG)
	}
	require.Empty(t, buckettest.Keys(t, d, "k/", ""))
	require.NoError(t, d.Complete(ctx, upload, []bucket.Part{part}), "once there is room")
	require.True(t, bytes.Equal(data, buckettest.Read(t, d, upload.Key)))
	require.NoError(t, d.Delete(ctx, upload.Key))
	requireBare(t, root)
}

func TestAnUnmountedDirHasLostNothing(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	ctx := t.Context()
	upload, err := d.CreateUpload(ctx, "k/joined")
	require.NoError(t, err)
	require.NoError(t, os.Rename(root, root+"-away"))
	require.NoError(t, os.Mkdir(root, 0o700))

	_, statErr := d.Stat(ctx, "k/plain")
	_, listErr := d.ListParts(ctx, upload)
	for _, err := range []error{statErr, listErr, d.Delete(ctx, "k/plain"), d.Abort(ctx, upload), bucket.Ping(ctx, d)} {
		require.ErrorContains(t, err, "unavailable")
	}
	require.Error(t, d.Put(ctx, "k/plain", bucket.Bytes(nil)))
}

func TestAFileCutShortWhileItIsRead(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	for _, hide := range []func(io.Reader) io.Reader{
		func(r io.Reader) io.Reader { return r },
		func(r io.Reader) io.Reader { return struct{ io.Reader }{r} },
	} {
		require.NoError(t, d.Put(t.Context(), "k", bucket.Bytes(buckettest.Random(1000))))
		r, err := d.Get(t.Context(), "k", 0, 1000)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(filepath.Join(root, "k"), 500))
		_, err = io.Copy(io.Discard, hide(r))
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.NoError(t, r.Close())
	}
}

func TestALargeFolderIsListedInKeyOrder(t *testing.T) {
	t.Parallel()
	d, root := newDir(t)
	// A dash sorts before the slash, and a digit after it.
	keys := []string{"k/a-b", "k/a/b", "k/a0"}
	require.NoError(t, os.MkdirAll(filepath.Join(root, "k/a"), 0o700))
	for i := range 6000 {
		keys = append(keys, fmt.Sprint("k/", i))
	}
	seed := filepath.Join(root, "seed")
	require.NoError(t, os.WriteFile(seed, nil, 0o600))
	for _, key := range keys {
		require.NoError(t, os.Link(seed, filepath.Join(root, key)))
	}
	slices.Sort(keys)
	require.Equal(t, keys, buckettest.Keys(t, d, "k/", ""))
	require.Equal(t, keys[101:], buckettest.Keys(t, d, "k/", keys[100]))
}
