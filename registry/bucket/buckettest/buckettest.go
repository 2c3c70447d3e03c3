// Package buckettest is the behaviour that every bucket must show.
package buckettest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// Suite is the tests, and where a store is known to fall short. For each of those
// it checks that the store still does, so that the manual stays true.
type Suite struct {
	// Client reaches signed URLs.
	Client *http.Client
	// IgnoresChecksums is set for a store that takes any bytes.
	IgnoresChecksums bool
	// IgnoresConditions is set for a store that takes a second signed PUT.
	IgnoresConditions bool
	// KeepsParts is set for a store that keeps a part beside the one that
	// replaces it, and lists no parts, rather than no upload, after an abort.
	KeepsParts bool
}

// A scope is one test's corner of a shared bucket.
type scope struct {
	*testing.T
	bucket.Bucket
	Suite
	ctx    context.Context
	prefix string
}

func (suite Suite) run(t *testing.T, b bucket.Bucket, tests map[string]func(scope)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(scope{T: t, Bucket: b, Suite: suite, ctx: t.Context(), prefix: "orgs/_/documents/" + rand.Text() + "/"})
		})
	}
}

// Run checks b against the contract of bucket.Bucket, under keys of its own.
func (suite Suite) Run(t *testing.T, b bucket.Bucket) {
	suite.run(t, b, map[string]func(scope){
		"objects come back as written":         roundTrip,
		"ranges":                               ranges,
		"missing objects":                      missingObjects,
		"an object is replaced whole":          overwrite,
		"a wrong checksum stores nothing":      wrongChecksum,
		"a failing body stores nothing":        failingBody,
		"listing":                              listing,
		"writes beside deletes":                writesBesideDeletes,
		"parts join in order":                  multipart,
		"a single small part":                  singlePart,
		"a replaced part is never used":        replacedPart,
		"a missing part is noticed":            missingPart,
		"a part with a wrong checksum":         wrongPartChecksum,
		"an aborted upload":                    aborted,
		"copied parts":                         copiedParts,
		"uploads are listed by their full key": listedUploads,
	})
}

// Random returns n random bytes.
func Random(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

// Read returns a whole object.
func Read(t testing.TB, b bucket.Bucket, key string) []byte {
	t.Helper()
	object, err := b.Stat(context.Background(), key)
	require.NoError(t, err)
	data, err := readRange(b, key, 0, object.Size)
	require.NoError(t, err)
	return data
}

// Keys returns the keys under prefix that come after the key after.
func Keys(t testing.TB, b bucket.Bucket, prefix, after string) []string {
	t.Helper()
	var keys []string
	for object, err := range b.List(context.Background(), prefix, after) {
		require.NoError(t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

func readRange(b bucket.Bucket, key string, offset, length int64) ([]byte, error) {
	r, err := b.Get(context.Background(), key, offset, length)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (s scope) put(name string, data []byte) string {
	s.Helper()
	require.NoError(s, s.Put(s.ctx, s.prefix+name, bucket.Bytes(data)))
	return s.prefix + name
}

func (s scope) requireContent(key string, want []byte) {
	s.Helper()
	got := Read(s.T, s.Bucket, key)
	require.True(s, bytes.Equal(want, got), "wrote %d bytes, and read %d others", len(want), len(got))
}

func (s scope) requireAbsent(key string) {
	s.Helper()
	_, err := s.Stat(s.ctx, key)
	require.ErrorIs(s, err, bucket.ErrNotFound)
}

func roundTrip(s scope) {
	require.NoError(s, bucket.Ping(s.ctx, s.Bucket))
	for _, size := range []int{0, 1, 4096, 1<<20 + 1} {
		data := Random(size)
		key := s.put(fmt.Sprint(size), data)
		s.requireContent(key, data)
		object, err := s.Stat(s.ctx, key)
		require.NoError(s, err)
		require.WithinDuration(s, time.Now(), object.Modified, 10*time.Minute)
		require.Nil(s, object.SHA256, "nobody verified one")
	}
}

func ranges(s scope) {
	data := Random(100_000)
	key := s.put("object", data)
	for _, r := range [][2]int64{{0, 1}, {0, 100_000}, {99_999, 1}, {12_345, 54_321}, {500, 0}, {100_000, 0}} {
		got, err := readRange(s.Bucket, key, r[0], r[1])
		require.NoError(s, err, r)
		require.True(s, bytes.Equal(data[r[0]:r[0]+r[1]], got), r)
	}
	for _, r := range [][2]int64{{0, 100_001}, {99_999, 2}, {100_000, 1}, {200_000, 1}} {
		_, err := readRange(s.Bucket, key, r[0], r[1])
		require.ErrorIs(s, err, io.ErrUnexpectedEOF, r)
	}
}

func missingObjects(s scope) {
	deleted, kept := s.put("deleted", Random(10)), s.put("kept", Random(10))
	require.NoError(s, s.Delete(s.ctx, deleted, s.prefix+"never"))
	require.NoError(s, s.Delete(s.ctx))
	for _, key := range []string{deleted, s.prefix + "never", s.prefix + "no/folder"} {
		s.requireAbsent(key)
		for _, length := range []int64{0, 1} {
			_, err := s.Get(s.ctx, key, 0, length)
			require.ErrorIs(s, err, bucket.ErrNotFound)
		}
	}
	require.Equal(s, []string{kept}, Keys(s.T, s.Bucket, s.prefix, ""))
}

func overwrite(s scope) {
	s.put("marker", Random(2000))
	second := Random(1000)
	s.requireContent(s.put("marker", second), second)
}

func wrongChecksum(s scope) {
	first := Random(1000)
	key := s.put("object", first)
	body := bucket.Bytes(Random(1000))
	body.CRC32++
	if s.IgnoresChecksums {
		require.NoError(s, s.Put(s.ctx, key, body))
		return
	}
	require.ErrorIs(s, s.Put(s.ctx, key, body), bucket.ErrChecksum)
	require.ErrorIs(s, s.Put(s.ctx, s.prefix+"new", body), bucket.ErrChecksum)
	s.requireContent(key, first)
	s.requireAbsent(s.prefix + "new")
}

func failingBody(s scope) {
	data, broken := Random(300_000), errors.New("the source broke")
	body := bucket.Bytes(data)
	body.Open = func() io.ReadCloser {
		return io.NopCloser(io.MultiReader(bytes.NewReader(data[:100_000]), iotest.ErrReader(broken)))
	}
	require.ErrorIs(s, s.Put(s.ctx, s.prefix+"broken", body), broken)
	body.Open = bucket.Bytes(data[:100_000]).Open
	require.Error(s, s.Put(s.ctx, s.prefix+"short", body))
	require.Empty(s, Keys(s.T, s.Bucket, s.prefix, ""))
}

func listing(s scope) {
	var keys []string
	for _, name := range []string{"a/1", "a/2", "b/deep/1", "b/e", "c", "d/1"} {
		keys = append(keys, s.put(name, []byte(name)))
	}
	require.Equal(s, keys, Keys(s.T, s.Bucket, s.prefix, ""))
	for i, key := range keys {
		require.Equal(s, keys[i+1:], append([]string{}, Keys(s.T, s.Bucket, s.prefix, key)...), "after %s", key)
	}
	require.Equal(s, keys[2:], Keys(s.T, s.Bucket, s.prefix, s.prefix+"a/gone"))
	require.Equal(s, keys[2:4], Keys(s.T, s.Bucket, s.prefix+"b/", ""))
	require.Empty(s, Keys(s.T, s.Bucket, s.prefix+"nothing/", ""))
	for object, err := range s.List(s.ctx, s.prefix, "") {
		require.NoError(s, err)
		require.EqualValues(s, len(strings.TrimPrefix(object.Key, s.prefix)), object.Size)
		require.WithinDuration(s, time.Now(), object.Modified, 10*time.Minute)
		break
	}
}

// Stores that keep folders remove the empty ones, under the feet of other writers.
func writesBesideDeletes(s scope) {
	var writers errgroup.Group
	for writer := range 4 {
		writers.Go(func() error {
			for round := range 15 {
				key := fmt.Sprint(s.prefix, "shared/", writer, "-", round)
				if err := s.Put(s.ctx, key, bucket.Bytes([]byte(key))); err != nil {
					return err
				}
				if _, err := readRange(s.Bucket, key, 0, int64(len(key))); err != nil {
					return err
				}
				if err := s.Delete(s.ctx, key); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(s, writers.Wait())
	require.Empty(s, Keys(s.T, s.Bucket, s.prefix, ""))
}
