package stage

import (
	"bytes"
	"crypto/sha256"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

func (w *world) upload(st Stage) bucket.Upload {
	return bucket.Upload{Key: st.multipartKey(), ID: w.get(st.ID).multipartID, PartSize: st.partSize}
}

func requireGone(t *testing.T, reason Reason, err error) {
	t.Helper()
	var gone *GoneError
	require.ErrorAs(t, err, &gone)
	require.Equal(t, reason, gone.Reason)
}

func TestALostAnswerToCompleteIsNoFailure(t *testing.T) {
	w := newWorld(t)
	data := file(0, 6*mebibyte)
	st := w.send(w.open(Intent{Size: int64(len(data))}).ID, data)
	w.bucket.spoil(func(_, _ string, call func() error) error { _ = call(); return errFault })
	w.attach(t, st.ID, data)
}

func TestOtherBytesThanDeclaredAreNeverSealed(t *testing.T) {
	w := newWorld(t)
	for _, size := range []int{0, 100, 6 * mebibyte} {
		sum := sha256.Sum256(file(1, size+1))
		st := w.open(Intent{Size: int64(size), SHA256: sum[:]})
		if size > 0 {
			w.send(st.ID, file(0, size))
		}
		_, err := w.Seal(ctx, st.ID)
		require.ErrorIs(t, err, ErrDigest)
		_, err = Attach(ctx, w.pool, st)
		requireGone(t, DigestMismatch, err)
	}
}

func TestAPurgedUploadFailsAloud(t *testing.T) {
	w := newWorld(t)
	open := w.send(w.open(Intent{Size: 11 * mebibyte}).ID, file(0, 5*mebibyte))
	require.NoError(t, w.bucket.Abort(ctx, w.upload(open)))
	_, err := send(w.Store, open.ID, whole(file(0, 6*mebibyte)))
	requireGone(t, Lost, err)

	full := w.send(w.open(Intent{Size: 6 * mebibyte}).ID, file(0, 6*mebibyte))
	require.NoError(t, w.bucket.Abort(ctx, w.upload(full)))
	_, err = w.Seal(ctx, full.ID)
	requireGone(t, Lost, err)
}

func TestALargeUploadThatCannotHaveBeenCompletedFailsWithoutTheWaitForThat(t *testing.T) {
	const size = 1 << 30 // whose Complete would get longer than Seal waits
	w := newWorld(t)
	st := w.send(w.open(Intent{Size: size}).ID, file(0, 5*mebibyte))
	// As if all parts were there, but for the last bytes.
	w.exec(`UPDATE pieces SET size = $1::bigint - $1 % $2`, size, st.partSize)
	w.exec(`UPDATE stages SET received = size - size % part_size`)
	w.send(st.ID, file(0, 10))
	w.send(st.ID, file(0, int(size%st.partSize)-10))
	require.NoError(t, w.bucket.Abort(ctx, w.upload(st)))
	_, err := w.Seal(ctx, st.ID)
	requireGone(t, Lost, err)
}

func TestALongFoldThatAStaleSealerOvertakesLosesNothing(t *testing.T) {
	w := newWorld(t)
	data := file(0, 6*mebibyte)
	st := w.open(Intent{Size: int64(len(data))})
	w.send(st.ID, data[:5*mebibyte])
	w.send(st.ID, data[5*mebibyte:][:10]) // leaves the last part to be folded
	st = w.send(st.ID, data[5*mebibyte+10:])
	stale := w.replica()
	w.bucket.spoil(func(_, _ string, call func() error) error {
		w.bucket.heal()
		time.Sleep(5 * time.Second) // all the patience that a seal has
		if _, err := stale.assemble(ctx, st); err != nil {
			return err
		}
		return call()
	})
	w.attach(t, st.ID, data)
}

func TestADamagedFragmentIsNeverSealed(t *testing.T) {
	w := newWorld(t)
	for _, damaged := range [][]byte{file(1, 100), file(0, 99)} {
		st := w.send(w.open(Intent{Size: 200}).ID, file(0, 100))
		pieces, err := loadPieces(ctx, w.pool, st.ID, 0, 100)
		require.NoError(t, err)
		require.NoError(t, w.bucket.Put(ctx, pieces[0].Key, bodyOf(damaged)))
		w.send(st.ID, file(100, 100))
		_, err = w.Seal(ctx, st.ID)
		requireGone(t, Lost, err)
	}
}

func TestALoneFragmentIsLookedAtBeforeItIsSealed(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: 100, Segmented: true})
	segments, err := Segments(ctx, w.pool, st.ID)
	require.NoError(t, err)
	require.NoError(t, w.put(segments[0], file(0, 100), nil))
	require.NoError(t, w.bucket.Put(ctx, w.keys()[0], bodyOf(file(0, 99))))
	require.NoError(t, BeginSeal(ctx, w.pool, st.ID))
	_, err = w.Seal(ctx, st.ID)
	requireGone(t, Lost, err)
}

func TestAPartSentAgainWithTheSameBytesIsAdopted(t *testing.T) {
	w := newWorld(t)
	data := file(0, 6*mebibyte)
	st := w.send(w.open(Intent{Size: int64(len(data))}).ID, data)
	// An encrypting store gives the same bytes another ETag.
	w.exec(`UPDATE pieces SET etag = '"0123456789abcdef0123456789abcdef"' WHERE start = 0`)
	w.attach(t, st.ID, data)
}

func TestAPartReplacedByOtherBytesFailsTheUpload(t *testing.T) {
	w := newWorld(t)
	st := w.send(w.open(Intent{Size: 6 * mebibyte}).ID, file(0, 6*mebibyte))
	_, err := w.bucket.PutPart(ctx, w.upload(st), 1, bodyOf(file(1, 5*mebibyte)))
	require.NoError(t, err)
	_, err = w.Seal(ctx, st.ID)
	requireGone(t, Lost, err)
}

func TestVerifyLeavesAStageWithWrongBytesUnchanged(t *testing.T) {
	w := newWorld(t)
	sum := sha256.Sum256(file(0, 100))
	st := w.open(Intent{Size: 100, SHA256: sum[:]})
	_, err := w.Verify(ctx, st)
	require.ErrorIs(t, err, ErrNoObject)
	for want, data := range map[error][]byte{ErrWrongSize: file(0, 99), ErrDigest: file(1, 100)} {
		require.NoError(t, w.bucket.Put(ctx, st.SignedKey(), bodyOf(data)))
		_, err = w.Verify(ctx, st)
		require.ErrorIs(t, err, want)
		require.Equal(t, Open, w.get(st.ID).State)
	}
	require.NoError(t, w.bucket.Put(ctx, st.SignedKey(), bodyOf(file(0, 100))))
	_, err = w.Verify(ctx, st)
	require.NoError(t, err)
	w.attach(t, st.ID, file(0, 100))
}

// segmented opens a stage of two segments and returns the bytes of each.
func (w *world) segmented() (Stage, []Segment, [][]byte) {
	data := file(0, minSegmentSize+mebibyte)
	st := w.open(Intent{Size: int64(len(data)), Segmented: true})
	segments, err := Segments(ctx, w.pool, st.ID)
	require.NoError(w.t, err)
	require.Len(w.t, segments, 2)
	return st, segments, [][]byte{data[:minSegmentSize], data[minSegmentSize:]}
}

func (w *world) put(segment Segment, data []byte, verdict error) error {
	_, err := w.WriteSegment(ctx, segment.ID, bytes.NewReader(data), nil, func() error { return verdict })
	return err
}

func TestSegmentsInOrderAreHashedOnTheWay(t *testing.T) {
	w := newWorld(t)
	st, segments, data := w.segmented()
	require.NoError(t, w.put(segments[0], data[0], nil))
	require.NoError(t, w.put(segments[1], data[1], nil))
	require.NoError(t, BeginSeal(ctx, w.pool, st.ID))
	require.ErrorIs(t, w.put(segments[1], data[1], nil), ErrClosed)

	want := bytes.Join(data, nil)
	sum := sha256.Sum256(want)
	require.Equal(t, sum[:], w.attach(t, st.ID, want).SHA256)
	require.EqualValues(t, len(want), w.bucket.written.Load(), "joined with no copy")
}

func TestOnlyAnAcceptedSegmentReplacesAnother(t *testing.T) {
	w := newWorld(t)
	st, segments, data := w.segmented()
	require.ErrorIs(t, w.put(segments[1], data[1], errFault), errFault)
	var incomplete *IncompleteError
	require.ErrorAs(t, BeginSeal(ctx, w.pool, st.ID), &incomplete)
	require.Equal(t, segments, incomplete.Missing, "a refused request starts nothing")

	require.NoError(t, w.put(segments[0], data[0], nil))
	require.NoError(t, w.put(segments[1], file(7, mebibyte), nil))
	require.NoError(t, w.put(segments[1], data[1], nil))
	require.ErrorIs(t, w.put(segments[1], file(8, mebibyte), errFault), errFault)
	require.ErrorIs(t, w.put(segments[1], file(9, mebibyte-1), nil), ErrWrongSize)
	require.ErrorIs(t, w.put(segments[1], file(9, mebibyte+1), nil), ErrWrongSize)

	require.NoError(t, BeginSeal(ctx, w.pool, st.ID))
	require.Nil(t, w.attach(t, st.ID, bytes.Join(data, nil)).SHA256, "the digest of the replaced bytes is forgotten")
}

func TestARetriedSegmentTakesOverFromAHangingOne(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: 100, Segmented: true})
	segments, err := Segments(ctx, w.pool, st.ID)
	require.NoError(t, err)
	body, client := io.Pipe()
	first := make(chan error, 1)
	go func() {
		_, err := w.replica().WriteSegment(ctx, segments[0].ID, body, func() { _ = client.CloseWithError(errCut) }, nil)
		first <- err
	}()
	_, err = client.Write(file(5, 50))
	require.NoError(t, err)

	require.ErrorIs(t, w.put(segments[0], file(1, 100), errFault), errFault)
	require.Empty(t, first, "an unchecked request disturbs nobody")
	require.NoError(t, w.put(segments[0], file(0, 100), nil))
	require.ErrorIs(t, <-first, ErrBusy)
	require.NoError(t, BeginSeal(ctx, w.pool, st.ID))
	w.attach(t, st.ID, file(0, 100))
}

func TestASegmentThatAStaleWriterSpoiledIsAskedForAgain(t *testing.T) {
	w := newWorld(t)
	st, segments, data := w.segmented()
	require.NoError(t, w.put(segments[1], data[1], nil))
	require.NoError(t, w.put(segments[0], data[0], nil))
	_, err := w.bucket.PutPart(ctx, w.upload(st), partsPerSegment+1, bodyOf(file(3, mebibyte)))
	require.NoError(t, err)

	require.NoError(t, BeginSeal(ctx, w.pool, st.ID))
	_, err = w.Seal(ctx, st.ID)
	var incomplete *IncompleteError
	require.ErrorAs(t, err, &incomplete)
	require.Len(t, incomplete.Missing, 1)
	require.NoError(t, w.put(incomplete.Missing[0], data[1], nil))
	require.NoError(t, BeginSeal(ctx, w.pool, st.ID))
	w.attach(t, st.ID, bytes.Join(data, nil))
}
