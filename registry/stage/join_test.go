package stage

import (
	"bytes"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/test/services"
)

// join lays files end to end, and returns the join and its sources.
func (w *world) join(files ...[]byte) (joined Stage, sources []Stage) {
	for _, data := range files {
		sealed, err := w.Seal(ctx, w.send(w.open(Intent{Size: int64(len(data))}).ID, data).ID)
		require.NoError(w.t, err)
		sources = append(sources, sealed)
	}
	require.NoError(w.t, InTx(ctx, w.pool, func(tx pgx.Tx) (err error) {
		joined, err = w.Join(ctx, tx, Intent{Uploader: "a"}, sources)
		return err
	}))
	return joined, sources
}

// versitygw gives a copied part the checksum of its whole source. If that was a
// multipart upload, the checksum is one that Complete does not take.
func TestAJoinOutlastsACopyThatLandsLate(t *testing.T) {
	for name, onePut := range map[string]bool{"from a multipart upload": false, "from one PUT": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			store := services.S3(t)
			w.bucket.Bucket = store.Open(t)
			large, small := file(0, 17*mebibyte), file(1, mebibyte)
			joined, sources := w.join(large, small)
			source, size := sources[0].objectKey, joined.partSize
			if onePut {
				require.NoError(t, w.bucket.Put(ctx, source, bodyOf(large)))
			}
			// The second part is sent, since its copy seems to fail. That copy lands just before Complete.
			w.bucket.spoil(func(operation, _ string, call func() error) error {
				switch operation {
				case "CopyPart":
					return bucket.ErrUnsupported
				case "Complete":
					w.bucket.heal()
					_, _ = store.Open(t).CopyPart(ctx, w.upload(joined), 2, source, size, size)
					err := call()
					require.ErrorIs(t, err, bucket.ErrInvalidPart)
					return err
				}
				return call()
			})
			w.attach(t, joined.ID, bytes.Join([][]byte{large, small}, nil))
		})
	}
}

func TestAJoinThatTheStoreKeepsRefusingIsNotLost(t *testing.T) {
	w := newWorld(t)
	large, small := file(0, 11*mebibyte), file(1, mebibyte)
	joined, _ := w.join(large, small)
	w.bucket.spoil(func(operation, _ string, call func() error) error {
		if operation == "Complete" {
			return bucket.ErrInvalidPart
		}
		return call()
	})
	_, err := w.Seal(ctx, joined.ID)
	require.ErrorIs(t, err, ErrStore)
	w.bucket.heal()
	w.attach(t, joined.ID, bytes.Join([][]byte{large, small}, nil))
}
