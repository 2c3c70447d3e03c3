package stage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { services.Main(m, services.NoLeaks) }

var (
	errCut   = errors.New("connection cut")
	errFault = errors.New("injected fault")
	ctx      = context.Background()
)

// world is a database and a bucket, with one replica to begin with.
type world struct {
	*Store
	t      *testing.T
	pool   *pgxpool.Pool
	bucket *faultyBucket
	config Config
}

func newWorld(t *testing.T, adjust ...func(*Config)) *world {
	t.Helper()
	t.Parallel()
	dir, err := bucket.NewDir(t.TempDir())
	require.NoError(t, err)
	w := &world{t: t, pool: services.Pool(t), bucket: &faultyBucket{Bucket: dir}, config: Config{
		TTL: time.Hour, MaxBytes: 1 << 30, QuotaStages: 1000, QuotaBytes: 1 << 40, BufferBytes: 64 * mebibyte,
	}}
	for _, f := range adjust {
		f(&w.config)
	}
	w.Store = w.replica()
	return w
}

func (w *world) replica() *Store { return w.replicaOn(w.pool) }

func (w *world) replicaOn(pool *pgxpool.Pool) *Store {
	s := New(pool, w.bucket, w.config, slog.New(slog.DiscardHandler))
	w.t.Cleanup(s.Close)
	return s
}

func (w *world) open(intent Intent) Stage {
	w.t.Helper()
	intent.Uploader, intent.Organisation = "portal/anna", "002220647"
	st, err := w.Create(ctx, w.pool, intent)
	require.NoError(w.t, err)
	return st
}

func (w *world) exec(sql string, args ...any) {
	w.t.Helper()
	_, err := w.pool.Exec(ctx, sql, args...)
	require.NoError(w.t, err)
}

func (w *world) get(id uuid.UUID) Stage {
	w.t.Helper()
	st, err := Get(ctx, w.pool, id)
	require.NoError(w.t, err)
	return st
}

// send is one tus request.
func send(s *Store, id uuid.UUID, chunk Chunk) (Stage, error) {
	writer, err := s.Acquire(ctx, id)
	if err != nil {
		return Stage{}, err
	}
	defer writer.Close(ctx)
	err = writer.Append(ctx, chunk)
	return writer.Stage(), err
}

func (w *world) send(id uuid.UUID, data []byte) Stage {
	w.t.Helper()
	st, err := send(w.Store, id, whole(data))
	require.NoError(w.t, err)
	return st
}

func whole(data []byte) Chunk { return Chunk{Body: bytes.NewReader(data), Length: int64(len(data))} }

func cutAfter(data []byte, n int) io.Reader {
	return io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(errCut))
}

// attach seals and attaches a stage, and checks that it holds want.
func (w *world) attach(t require.TestingT, id uuid.UUID, want []byte) Object {
	sealed, err := w.Seal(ctx, id)
	require.NoError(t, err)
	return w.attachSealed(t, sealed, want)
}

func (w *world) attachSealed(t require.TestingT, sealed Stage, want []byte) Object {
	object, err := Attach(ctx, w.pool, sealed)
	require.NoError(t, err)
	r := w.Open(ctx, object)
	defer r.Close()
	got, err := io.ReadAll(r)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "the attached bytes differ")
	return object
}

// keys lists the objects and the unfinished multipart uploads.
func (w *world) keys() []string {
	w.t.Helper()
	keys := []string{}
	for object, err := range w.bucket.List(ctx, KeyRoot, "") {
		require.NoError(w.t, err)
		keys = append(keys, object.Key)
	}
	uploads, err := w.bucket.ListUploads(ctx, "")
	require.NoError(w.t, err)
	for _, upload := range uploads {
		keys = append(keys, "unfinished "+upload.Key)
	}
	return keys
}

func (w *world) sweep() {
	w.t.Helper()
	require.NoError(w.t, w.Sweep(ctx))
}

var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 140*mebibyte)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// file returns size bytes that differ by seed. They must not be changed.
func file(seed, size int) []byte { return noise()[seed : seed+size] }

func bodyOf(data []byte) bucket.Body {
	return bucket.Body{Size: int64(len(data)), CRC32: crcOf(data), Open: func() io.ReadCloser {
		return io.NopCloser(bytes.NewReader(data))
	}}
}

// faultyBucket is a real bucket whose writes a test can count and spoil.
type faultyBucket struct {
	bucket.Bucket
	written, copied atomic.Int64
	topSpeed        int64
	fault           atomic.Pointer[func(operation, key string, call func() error) error]
}

func (b *faultyBucket) spoil(fault func(operation, key string, call func() error) error) {
	b.fault.Store(&fault)
}

func (b *faultyBucket) TopSpeed() int64 { return b.topSpeed }

func (b *faultyBucket) heal() { b.fault.Store(nil) }

func (b *faultyBucket) do(operation, key string, call func() error) error {
	if fault := b.fault.Load(); fault != nil {
		return (*fault)(operation, key, call)
	}
	return call()
}

func (b *faultyBucket) Put(ctx context.Context, key string, body bucket.Body) error {
	b.written.Add(body.Size)
	return b.do("Put", key, func() error { return b.Bucket.Put(ctx, key, body) })
}

func (b *faultyBucket) PutPart(ctx context.Context, u bucket.Upload, n int, body bucket.Body) (part bucket.Part, err error) {
	b.written.Add(body.Size)
	err = b.do("PutPart", u.Key, func() (err error) {
		part, err = b.Bucket.PutPart(ctx, u, n, body)
		return err
	})
	return part, err
}

func (b *faultyBucket) CopyPart(ctx context.Context, u bucket.Upload, n int, key string, offset, length int64) (part bucket.Part, err error) {
	b.copied.Add(length)
	err = b.do("CopyPart", u.Key, func() (err error) {
		part, err = b.Bucket.CopyPart(ctx, u, n, key, offset, length)
		return err
	})
	return part, err
}

func (b *faultyBucket) Complete(ctx context.Context, u bucket.Upload, parts []bucket.Part) error {
	for _, part := range parts[:len(parts)-1] {
		if part.Size != parts[0].Size || parts[len(parts)-1].Size > part.Size {
			return errors.New("parts of unequal size")
		}
	}
	return b.do("Complete", u.Key, func() error { return b.Bucket.Complete(ctx, u, parts) })
}

func (b *faultyBucket) Delete(ctx context.Context, keys ...string) error {
	return b.do("Delete", keys[len(keys)-1], func() error { return b.Bucket.Delete(ctx, keys...) })
}
