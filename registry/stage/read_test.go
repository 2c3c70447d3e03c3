package stage

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// distantBucket caps the speed of each read, and fails those that start from failFrom.
type distantBucket struct {
	bucket.Bucket
	gets     atomic.Int64
	failFrom int64
}

type slowBody struct{ io.ReadCloser }

func (b slowBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	time.Sleep(time.Duration(n) * time.Second / (distantRate / 2))
	return n, err
}

func (b *distantBucket) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if b.gets.Add(1); offset >= b.failFrom {
		return nil, errFault
	}
	body, err := b.Bucket.Get(ctx, key, offset, length)
	return slowBody{body}, err
}

func distantObject(t *testing.T, data []byte, failFrom int64) (*world, *distantBucket, *Reader) {
	w := newWorld(t)
	require.NoError(t, w.bucket.Put(ctx, "orgs/x", bodyOf(data)))
	distant := &distantBucket{Bucket: w.bucket.Bucket, failFrom: failFrom}
	w.bucket.Bucket = distant
	return w, distant, w.Open(ctx, Object{Key: "orgs/x", Size: int64(len(data))})
}

func TestAnyRangeIsReadRightFromADistantStore(t *testing.T) {
	data := file(0, 30*mebibyte+3)
	w, distant, r := distantObject(t, data, int64(len(data)))
	var got bytes.Buffer
	_, err := io.Copy(&got, r)
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, got.Bytes()))
	require.Greater(t, distant.gets.Load(), int64(1), "it takes several connections")

	rapid.Check(t, func(t *rapid.T) {
		from := sizes(len(data)).Draw(t, "from")
		want := data[from:][:sizes(len(data)-from).Draw(t, "length")]
		_, err := r.Seek(int64(from), io.SeekStart)
		require.NoError(t, err)
		r.Limit(int64(len(want)))
		got.Reset()
		_, err = io.Copy(&got, r)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got.Bytes()))
	})
	require.NoError(t, r.Close())
	require.Zero(t, w.Stats().BufferedBytes)
}

// nearBucket answers at once, and not with a file that the kernel could send.
type nearBucket struct {
	bucket.Bucket
	data []byte
}

func (b nearBucket) Get(_ context.Context, _ string, offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(io.LimitReader(bytes.NewReader(b.data[offset:]), length)), nil
}

// pacedClient takes its time from slowFrom on, and notes the memory that its download holds.
type pacedClient struct {
	store    *Store
	slowFrom int
	got      []byte
	held     []int64
}

func (c *pacedClient) Write(p []byte) (int, error) {
	if len(c.got) >= c.slowFrom {
		time.Sleep(time.Duration(len(p)) * time.Microsecond)
	}
	c.got, c.held = append(c.got, p...), append(c.held, c.store.Stats().BufferedBytes)
	return len(p), nil
}

func TestADownloadHoldsALargeBufferOnlyWhileItIsFast(t *testing.T) {
	data := file(0, 12*mebibyte+5)
	synctest.Test(t, func(t *testing.T) {
		s := &Store{bucket: nearBucket{data: data}, budget: newBudget(64 * mebibyte)}
		client := &pacedClient{store: s, slowFrom: 6 * mebibyte}
		_, err := s.Open(ctx, Object{Size: int64(len(data))}).WriteTo(client)
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, client.got))
		require.Equal(t, []int64{0, strideSize, 0}, slices.Compact(client.held))
	})
}

func TestAFailedStripeEndsTheReadWithAnError(t *testing.T) {
	data := file(0, 40*mebibyte)
	w, _, r := distantObject(t, data, 30*mebibyte)
	var got bytes.Buffer
	_, err := io.Copy(&got, r)
	require.ErrorIs(t, err, ErrStore)
	require.True(t, bytes.HasPrefix(data, got.Bytes()))
	require.NoError(t, r.Close())
	require.Zero(t, w.Stats().BufferedBytes)
}
