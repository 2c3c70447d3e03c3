package stage

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// hang starts a request that sends data and then falls silent. Its result comes on the channel.
func hang(t *testing.T, s *Store, st Stage, data []byte) <-chan error {
	t.Helper()
	body, client := io.Pipe()
	result := make(chan error, 1)
	t.Cleanup(func() { _ = client.CloseWithError(errCut); <-result })
	go func() {
		defer close(result)
		_, err := send(s, st.ID, Chunk{Body: body, Length: st.Size, Interrupt: func() { _ = client.CloseWithError(errCut) }})
		result <- err
	}()
	_, err := client.Write(data)
	require.NoError(t, err)
	return result
}

func TestANewcomerMakesTheHolderSaveAndLetGo(t *testing.T) {
	w := newWorld(t)
	data := file(0, 7*mebibyte)
	st := w.open(Intent{Size: int64(len(data))})
	const sent = 5*mebibyte + 12345
	first := hang(t, w.replica(), st, data[:sent])

	writer, err := w.Acquire(ctx, st.ID)
	require.NoError(t, err)
	require.ErrorIs(t, <-first, ErrBusy)
	require.EqualValues(t, sent, writer.Stage().Offset)
	require.NoError(t, writer.Append(ctx, whole(data[sent:])))
	writer.Close(ctx)
	w.attach(t, st.ID, data)
}

func TestAHolderLetsGoAlsoWhileItReadsWhatItDoesNotStore(t *testing.T) {
	w := newWorld(t)
	data := file(0, 100)
	resumed := w.send(w.open(Intent{Size: 100}).ID, data[:50])
	segments, err := Segments(ctx, w.pool, w.open(Intent{Size: 100, Segmented: true}).ID)
	require.NoError(t, err)

	for name, request := range map[string]func(body io.Reader, interrupt func()) error{
		"the start of a PUT, which came over tus": func(body io.Reader, interrupt func()) error {
			return w.Put(ctx, resumed.ID, Chunk{Body: body, Length: 100, Interrupt: interrupt})
		},
		"the end of a segment's form": func(body io.Reader, interrupt func()) error {
			_, err := w.WriteSegment(ctx, segments[0].ID, bytes.NewReader(data), interrupt, func() error {
				_, err := io.Copy(io.Discard, body)
				return err
			})
			return err
		},
	} {
		body, client := io.Pipe()
		hangUp := func() { _ = client.CloseWithError(errCut) }
		t.Cleanup(hangUp)
		first := make(chan error, 1)
		go func() { first <- request(body, hangUp) }()
		_, err := client.Write(data[:10])
		require.NoError(t, err)

		assert.NoError(t, request(bytes.NewReader(data), nil), name)
		hangUp()
		assert.ErrorIs(t, <-first, ErrBusy, name)
	}
}

func TestADeadHolderIsOutwaitedAndFenced(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: 100})
	frozen := w.replica()
	stale, err := frozen.Acquire(ctx, st.ID)
	require.NoError(t, err)
	frozen.Close() // renews no more

	writer, err := w.Acquire(ctx, st.ID)
	require.NoError(t, err)
	require.ErrorIs(t, stale.Append(ctx, whole(file(9, 100))), ErrBusy)
	stale.Close(ctx)
	require.NoError(t, writer.Append(ctx, whole(file(0, 100))), "the stale holder cannot release its successor")
	w.attach(t, st.ID, file(0, 100))
}

func TestALongRequestRecordsItsProgress(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: 20 * mebibyte})
	hang(t, w.Store, st, file(0, 11*mebibyte))
	require.Eventually(t, func() bool { return w.get(st.ID).Offset == 10*mebibyte }, 10*time.Second, 20*time.Millisecond)
}

func TestNoByteIsWrittenMoreThanTwice(t *testing.T) {
	w := newWorld(t)
	data := file(0, 12*mebibyte)
	st := w.open(Intent{Size: int64(len(data))})
	for st.State == Open {
		st = w.send(st.ID, data[st.Offset:min(st.Offset+700_001, st.Size)])
	}
	w.attach(t, st.ID, data)
	require.EqualValues(t, 2*len(data), w.bucket.written.Load())
}

func TestChunksOfOneSizeAreWrittenOnce(t *testing.T) {
	w := newWorld(t)
	w.bucket.topSpeed = distantRate
	for _, chunk := range []int64{6 * mebibyte, 7_000_003, 12_000_000} {
		data, before := file(0, 25*mebibyte), w.bucket.written.Load()
		st := w.open(Intent{Size: int64(len(data))})
		for st.State == Open {
			st = w.send(st.ID, data[st.Offset:min(st.Offset+chunk, st.Size)])
		}
		w.attach(t, st.ID, data)
		require.EqualValues(t, len(data), w.bucket.written.Load()-before, chunk)
	}
}

func TestAChunkForADistantStoreLeavesWhileItArrives(t *testing.T) {
	w := newWorld(t)
	w.bucket.topSpeed = 1000
	data, stored := file(0, 12*mebibyte), make(chan struct{}, 99)
	st := w.open(Intent{Size: int64(len(data))})
	w.bucket.spoil(func(_, _ string, call func() error) error { stored <- struct{}{}; return call() })

	body, client := io.Pipe()
	go func() {
		_, _ = client.Write(data[:2*mebibyte])
		select {
		case <-stored:
			_, _ = client.Write(data[2*mebibyte : 6*mebibyte])
		case <-time.After(maxHold / 2):
		}
		_ = client.Close()
	}()
	st, err := send(w.Store, st.ID, Chunk{Body: body, Length: 6 * mebibyte})
	require.NoError(t, err)
	require.EqualValues(t, 6*mebibyte, st.Offset, "nothing left before the chunk had ended")
	w.send(st.ID, data[st.Offset:])
	w.attach(t, st.ID, data)
	require.EqualValues(t, 18*mebibyte, w.bucket.written.Load(), "the last chunk is written once")
}

func TestAStaleWriterWithAnotherChunkSizeSpoilsNothing(t *testing.T) {
	w := newWorld(t)
	data := file(0, 15*mebibyte)
	for _, staleChunk := range []int{5 * mebibyte, 6 * mebibyte} {
		st := w.open(Intent{Size: int64(len(data))})
		stale, err := w.replica().Acquire(ctx, st.ID)
		require.NoError(t, err)
		w.exec(`DELETE FROM leases`)

		w.send(st.ID, data[:7*mebibyte])
		require.ErrorIs(t, stale.Append(ctx, whole(data[:staleChunk])), ErrBusy)
		w.send(st.ID, data[7*mebibyte:])
		w.attach(t, st.ID, data)
	}
}

func TestManyWritersShareASmallBudget(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.BufferBytes = 2 * mebibyte })
	for i := range 8 { // clients that fall silent must not keep the memory
		hang(t, w.Store, w.open(Intent{Size: 9 * mebibyte}), file(i, 300_000))
	}
	var writers sync.WaitGroup
	var stages [8]Stage
	for i := range stages {
		stages[i] = w.open(Intent{Size: 6 * mebibyte})
		writers.Go(func() {
			_, err := send(w.Store, stages[i].ID, whole(file(i, 6*mebibyte)))
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	for i, st := range stages {
		w.attach(t, st.ID, file(i, 6*mebibyte))
	}
}

func TestTransfersPastTheLimitAreRefused(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.BufferBytes = 8 * blockSize })
	for range 4 {
		hang(t, w.Store, w.open(Intent{Size: 10}), file(0, 1))
	}
	_, err := send(w.Store, w.open(Intent{Size: 10}).ID, whole(file(0, 10)))
	require.ErrorIs(t, err, ErrCrowded)
}

func TestABodyThatIsTooLongCompletesNothing(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: 1000})
	_, err := send(w.Store, st.ID, Chunk{Body: bytes.NewReader(file(0, 1001)), Length: UnknownSize})
	require.ErrorIs(t, err, ErrTooLarge)
	require.Equal(t, Open, w.get(st.ID).State)
}

func TestAChunkThatFailsItsCheckLeavesNothing(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: 4 * mebibyte})
	chunk := whole(file(0, 3*mebibyte))
	chunk.Verify = func() error { return errFault }
	after, err := send(w.Store, st.ID, chunk)
	require.ErrorIs(t, err, errFault)
	require.Zero(t, after.Offset)
	require.Empty(t, w.keys())
}

func TestReceiveRefusesAnotherSizeAndFreesItsQuota(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.QuotaStages = 1 })
	for _, c := range []struct{ declared, sent int }{{10, 9}, {10, 11}, {0, 1}, {10, 0}} {
		_, err := w.Receive(ctx, Intent{Uploader: "a", Size: int64(c.declared)}, bytes.NewReader(file(0, c.sent)), UnknownSize)
		require.ErrorIs(t, err, ErrWrongSize, "%+v", c)
	}
	_, err := w.Receive(ctx, Intent{Uploader: "a", Size: UnknownSize}, cutAfter(file(0, 10), 10), UnknownSize)
	require.ErrorIs(t, err, errCut)
	w.sweep()
	require.Empty(t, w.keys())
}

func TestSmallFilesAtOnceFillTheQuotaExactly(t *testing.T) {
	const quota = 600 // more than the database has connections, so the first go together
	w := newWorld(t, func(c *Config) { c.QuotaStages = quota })
	var (
		claims   sync.WaitGroup
		admitted atomic.Int64
	)
	for range quota + 50 {
		claims.Go(func() {
			if _, err := w.createAlone(ctx, Intent{Uploader: "a", Size: 10}, 10); err == nil {
				admitted.Add(1)
			} else {
				assert.ErrorIs(t, err, ErrQuota)
			}
		})
	}
	claims.Wait()
	require.EqualValues(t, quota, admitted.Load())
}

func TestAnUnknownSizeIsChargedAsItArrives(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.QuotaBytes = 1000 })
	st := w.open(Intent{Size: UnknownSize})
	w.send(st.ID, file(0, 600))
	_, err := send(w.Store, st.ID, whole(file(0, 600)))
	require.ErrorIs(t, err, ErrQuota)
	require.Len(t, w.keys(), 1, "refused bytes are not stored")

	writer, err := w.Acquire(ctx, st.ID)
	require.NoError(t, err)
	defer writer.Close(ctx)
	require.ErrorIs(t, writer.Declare(ctx, 1001), ErrQuota)
	require.NoError(t, writer.Declare(ctx, 1000))
}

func TestAChunkThatCountsOnlyAtItsEndIsChargedFirst(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.QuotaBytes = 100 })
	st := w.open(Intent{Size: UnknownSize})
	for _, length := range []int64{101, UnknownSize} {
		_, err := send(w.Store, st.ID, Chunk{Body: bytes.NewReader(file(0, 101)), Length: length, Verify: func() error { return nil }})
		require.ErrorIs(t, err, ErrQuota)
		require.Empty(t, w.keys())
	}
}

func TestKeysCarryNoUserText(t *testing.T) {
	w := newWorld(t)
	for organisation, want := range map[string]string{"002220647": "002220647", "../geheim": "_", "": "_"} {
		st, err := w.Create(ctx, w.pool, Intent{Organisation: organisation, Size: 1})
		require.NoError(t, err)
		require.Equal(t, "orgs/"+want+"/documents/"+st.ID.String()+"/", st.prefix())
	}
}

func TestEveryAllowedSizeFitsTheLimitsOfS3(t *testing.T) {
	s := Store{config: Config{MaxBytes: 5 << 40}}
	for _, size := range []int64{1, 5 << 30, 7 << 30, 24 << 30, 50_000 * mebibyte, 50_000*mebibyte + 1, 64_000*mebibyte + 1, 1 << 40, 5 << 40} {
		for _, segmented := range []bool{false, true} {
			st := s.plan(Intent{Size: size, Segmented: segmented})
			require.LessOrEqual(t, st.partNumber(size-1), bucket.MaxParts)
			require.GreaterOrEqual(t, st.partSize, int64(bucket.MinPartSize))
			if size <= 24<<30 {
				require.LessOrEqual(t, st.partNumber(size-1), fewParts)
			}
			if segmented {
				require.Zero(t, st.segmentSize%st.partSize)
				require.Less(t, (size-1)/st.segmentSize, int64(maxSegments))
			}
		}
	}
}
