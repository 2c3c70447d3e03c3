package stage

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"hash/crc32"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// The properties are seeded and short by default; -rapid.seed and -rapid.checks explore further.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "25")
	_ = flag.Set("rapid.nofailfile", "true")
}

func crcOf(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

// sizes favours the edges of blocks, fragments and parts.
func sizes(limit int) *rapid.Generator[int] {
	return rapid.Custom(func(t *rapid.T) int {
		unit := rapid.SampledFrom([]int{bucket.MinPartSize, mebibyte, 777_777, blockSize, 1}).Draw(t, "unit")
		n := unit*rapid.SampledFrom([]int{2, 1, 3, 0}).Draw(t, "units") + rapid.IntRange(-1, 1).Draw(t, "off by")
		return min(max(n, 0), limit)
	})
}

func TestAnySequenceOfRequestsStoresTheFile(t *testing.T) {
	w := newWorld(t)
	replicas := []*Store{w.Store, w.replica()}
	rapid.Check(t, func(t *rapid.T) {
		data := file(rapid.IntRange(0, 999).Draw(t, "seed"), sizes(16*mebibyte).Draw(t, "size"))
		sum := sha256.Sum256(data)
		intent := Intent{Size: int64(len(data)), SHA256: sum[:]}
		if rapid.Bool().Draw(t, "deferred") {
			intent.Size = UnknownSize
		}
		st := w.open(intent)
		w.bucket.topSpeed = rapid.SampledFrom([]int64{distantRate, 1000}).Draw(t, "the store's speed")

		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "faults"), 0))
		w.bucket.spoil(func(_, _ string, call func() error) error {
			mu.Lock()
			roll := dice.IntN(12)
			mu.Unlock()
			switch roll {
			case 0:
				return errFault
			case 1:
				_ = call() // the answer is lost
				return errFault
			}
			return call()
		})
		for range rapid.IntRange(0, 8).Draw(t, "requests") {
			if st.State != Open {
				break
			}
			rest := data[st.Offset:]
			sent := rest[:sizes(len(rest)).Draw(t, "length")]
			chunk, arrives := whole(sent), len(sent)
			if rapid.Bool().Draw(t, "cut") {
				arrives = rapid.IntRange(0, len(sent)).Draw(t, "arrives")
				chunk.Body = cutAfter(sent, arrives)
			}
			if rapid.Bool().Draw(t, "chunked") {
				chunk.Length = UnknownSize
			}
			after, err := send(replicas[rapid.IntRange(0, 1).Draw(t, "replica")], st.ID, chunk)
			require.Equal(t, after.Offset, w.get(st.ID).Offset, "only durable bytes are acknowledged")
			require.GreaterOrEqual(t, after.Offset, st.Offset)
			if err == nil || err == errCut { //nolint:errorlint // The body's error comes back as it is.
				require.EqualValues(t, int(st.Offset)+arrives, after.Offset, "all that arrived is saved")
			} else {
				require.ErrorIs(t, err, errFault)
			}
			st = after
		}
		if st.State == Sealing {
			_, _ = w.Seal(ctx, st.ID)
		}

		w.bucket.heal()
		if st.State == Open {
			writer, err := w.Acquire(ctx, st.ID)
			require.NoError(t, err)
			require.NoError(t, writer.Append(ctx, whole(data[st.Offset:])))
			if st.Size == UnknownSize {
				require.NoError(t, writer.Declare(ctx, int64(len(data))))
			}
			writer.Close(ctx)
		}
		_, _ = w.Seal(ctx, st.ID) // may share a fold that began before the healing
		require.Equal(t, sum[:], w.attach(t, st.ID, data).SHA256)
	})
	for _, replica := range replicas {
		require.Zero(t, replica.Stats().BufferedBytes)
	}
}

func TestReceiveStoresAFileOfAnySize(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		data := file(1, sizes(16*mebibyte).Draw(t, "size"))
		size := rapid.SampledFrom([]int64{UnknownSize, int64(len(data))}).Draw(t, "declared")
		atMost := rapid.SampledFrom([]int64{UnknownSize, int64(len(data)), int64(len(data)) + 100}).Draw(t, "at most")
		before := w.bucket.written.Load()

		st, err := w.Receive(ctx, Intent{Uploader: "a", Size: size}, bytes.NewReader(data), atMost)
		require.NoError(t, err)
		sum := sha256.Sum256(data)
		require.Equal(t, sum[:], w.attachSealed(t, st, data).SHA256)
		require.EqualValues(t, len(data), w.bucket.written.Load()-before, "each byte is written once")
	})
}

func TestJoinLaysFilesOfAnySizeEndToEnd(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		var (
			want    []byte
			sources []Stage
		)
		for i, size := range rapid.SliceOfN(sizes(11*mebibyte), 1, 3).Draw(t, "sizes") {
			source, err := w.Receive(ctx, Intent{Uploader: "a", Size: int64(size)}, bytes.NewReader(file(i, size)), UnknownSize)
			require.NoError(t, err)
			want, sources = append(want, file(i, size)...), append(sources, source)
		}
		sum := sha256.Sum256(want)
		var joined Stage
		require.NoError(t, InTx(ctx, w.pool, func(tx pgx.Tx) (err error) {
			joined, err = w.Join(ctx, tx, Intent{Uploader: "a", SHA256: sum[:]}, sources)
			return err
		}))
		object := w.attach(t, joined.ID, want)
		require.Equal(t, sum[:], object.SHA256)
		require.Contains(t, object.Key, joined.ID.String())
	})
	require.Positive(t, w.bucket.copied.Load(), "large runs are copied inside the store")
}

func TestJoinedCRC(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pieces []piece
		offset := 0
		for _, size := range rapid.SliceOfN(sizes(mebibyte), 0, 5).Draw(t, "sizes") {
			pieces = append(pieces, piece{Size: int64(size), CRC32: crcOf(file(offset, size))})
			offset += size
		}
		require.Equal(t, crcOf(file(0, offset)), joinedCRC(pieces))
	})
}
