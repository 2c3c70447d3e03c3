package stage

import (
	"bytes"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/services"
)

func (w *world) expireAll() { w.exec(`UPDATE stages SET expires_at = now() - interval '1 second'`) }

func TestTheSweepLeavesExactlyTheAttachedObjects(t *testing.T) {
	w := newWorld(t)
	data := file(0, 6*mebibyte)
	kept := w.open(Intent{Size: int64(len(data))})
	w.send(kept.ID, data[:100])
	w.send(kept.ID, data[100:])
	object := w.attach(t, kept.ID, data)
	unfinished := w.send(w.open(Intent{Size: 20 * mebibyte}).ID, data)
	w.send(unfinished.ID, data[:100])
	w.send(w.open(Intent{Size: 100}).ID, data[:100])

	w.sweep()
	require.Len(t, w.keys(), 4, "the attached object, and an upload, a fragment and a file that have not expired")
	w.expireAll()
	w.sweep()
	require.Equal(t, []string{object.Key}, w.keys())

	require.NoError(t, Release(ctx, w.pool, object.Key))
	w.sweep()
	require.Empty(t, w.keys())
}

func TestAnExpiredStageKeepsItsBytesAndQuotaThroughTheGracePeriod(t *testing.T) {
	w := newWorld(t, func(c *Config) { c.Grace, c.QuotaStages = time.Hour, 1 })
	st := w.send(w.open(Intent{Size: 200}).ID, file(0, 100))
	w.expireAll()
	_, err := send(w.Store, st.ID, whole(file(0, 100)))
	requireGone(t, Expired, err)
	require.NoError(t, Discard(ctx, w.pool, Expired, st.ID))

	w.sweep()
	require.Len(t, w.keys(), 1)
	_, err = w.Create(ctx, w.pool, Intent{Uploader: st.Uploader, Size: 1})
	require.ErrorIs(t, err, ErrQuota)

	w.exec(`UPDATE stages SET expires_at = now() - interval '2 hours'`)
	w.sweep()
	require.Empty(t, w.keys())
	w.open(Intent{Size: 1})
}

func TestAWriteThatLandsAfterTheSweepIsCaught(t *testing.T) {
	w := newWorld(t)
	abandoned := w.open(Intent{Size: 6 * mebibyte})
	attached := w.send(w.open(Intent{Size: 10}).ID, file(0, 10))
	object := w.attach(t, attached.ID, file(0, 10))
	w.expireAll()
	w.sweep()
	w.sweep()

	const stranger = "orgs/002220647/documents/3f2b8c1e-0000-4000-8000-000000000000/content"
	for _, key := range []string{abandoned.SignedKey(), attached.freshKey(), stranger} {
		require.NoError(t, w.bucket.Put(ctx, key, bodyOf(file(0, 10))))
	}
	w.sweep()
	w.sweep()
	_, err := w.bucket.CreateUpload(ctx, abandoned.multipartKey())
	require.NoError(t, err)
	w.sweep()
	w.sweep()
	require.ElementsMatch(t, []string{object.Key, stranger}, w.keys())
	require.Positive(t, w.Stats().UnknownObjects)
}

func TestAnUploadThatWasNeverRecordedIsAborted(t *testing.T) {
	w := newWorld(t)
	st := w.open(Intent{Size: UnknownSize})
	_, err := w.bucket.CreateUpload(ctx, st.multipartKey())
	require.NoError(t, err)
	writer, err := w.Acquire(ctx, st.ID)
	require.NoError(t, err)
	require.NoError(t, writer.Declare(ctx, 10))
	writer.Close(ctx)

	w.expireAll()
	w.sweep()
	require.Empty(t, w.keys())
}

func TestAKeyThatKeepsFailingHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	var stubborn Stage
	for range 5 {
		stubborn = w.send(w.open(Intent{Size: 10}).ID, file(0, 10))
	}
	w.bucket.spoil(func(operation, key string, call func() error) error {
		if operation == "Delete" && strings.HasPrefix(key, stubborn.prefix()) {
			return errFault
		}
		return call()
	})
	w.expireAll()
	w.sweep()
	w.sweep()
	require.Equal(t, []string{stubborn.objectKey}, w.keys())
	require.EqualValues(t, 1, w.Stats().SweepFailures, "it is backed off")

	w.bucket.heal()
	w.exec(`UPDATE stages SET sweep_at = sweep_at - $1::interval`, sweepBackoff)
	w.sweep()
	require.Empty(t, w.keys())
}

func TestARestoredOrEmptyDatabaseDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.sweep()
	st := w.send(w.open(Intent{Size: 10}).ID, file(0, 10))
	w.exec(`CREATE TABLE old_stages AS TABLE stages; CREATE TABLE old_generation AS TABLE sweep_generation`)
	object := w.attach(t, st.ID, file(0, 10))
	w.sweep()

	require.ErrorIs(t, w.replicaOn(services.Pool(t)).Sweep(ctx), ErrForeignBucket)

	w.exec(`DELETE FROM stages; INSERT INTO stages TABLE old_stages;
		DELETE FROM sweep_generation; INSERT INTO sweep_generation TABLE old_generation`)
	w.expireAll()
	for range 3 { // and it never catches up with the marker
		require.ErrorIs(t, w.Sweep(ctx), ErrForeignBucket)
	}
	require.ErrorIs(t, w.CheckGeneration(ctx), ErrForeignBucket)
	require.True(t, w.Stats().SweepBlocked)
	require.Equal(t, []string{object.Key}, w.keys())

	require.NoError(t, w.Accept(ctx))
	w.sweep()
	require.False(t, w.Stats().SweepBlocked)
	require.Empty(t, w.keys())
}

func TestAttachRacingTheSweepGetsItsObjectOrNothing(t *testing.T) {
	w := newWorld(t)
	other := w.replica()
	attached, refused := []string{}, 0
	for range 10 {
		stages := make([]Stage, 100)
		for i := range stages {
			var err error
			stages[i], err = w.Receive(ctx, Intent{Uploader: "a", Size: 10}, bytes.NewReader(file(i, 10)), 10)
			require.NoError(t, err)
		}
		var sweeps sync.WaitGroup
		for i, st := range stages {
			if i == 10 {
				w.expireAll()
				sweeps.Go(func() { assert.NoError(t, w.Sweep(ctx)) })
				sweeps.Go(func() { assert.NoError(t, other.Sweep(ctx)) })
			}
			if i == 90 {
				sweeps.Wait()
			}
			if object, err := Attach(ctx, w.pool, st); err == nil {
				attached = append(attached, object.Key)
			} else {
				requireGone(t, Expired, err)
				refused++
			}
		}
	}
	w.sweep()
	require.Positive(t, refused)
	require.ElementsMatch(t, attached, w.keys())
}
