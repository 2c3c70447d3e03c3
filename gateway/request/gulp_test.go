package request

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// pacedBody takes its time for each read, and notes the largest that was asked of it.
type pacedBody struct {
	io.Reader
	pause   time.Duration
	largest int
}

func (b *pacedBody) Read(p []byte) (int, error) {
	time.Sleep(b.pause)
	b.largest = max(b.largest, len(p))
	return b.Reader.Read(p)
}

func TestOnlyAFewFastBodiesGetALargeBuffer(t *testing.T) {
	const step = 16 << 10
	data := make([]byte, 3*gulpSize+7)
	rand.Read(data)
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		largestRead := func(ctx context.Context, pause time.Duration) int {
			body := &pacedBody{Reader: io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrClosedPipe)), pause: pause}
			var got bytes.Buffer
			_, err := io.CopyBuffer(struct{ io.Writer }{&got}, Gulp(ctx, body), make([]byte, step))
			require.ErrorIs(t, err, io.ErrClosedPipe)
			require.True(t, bytes.Equal(data, got.Bytes()))
			return body.largest
		}
		require.Equal(t, step, largestRead(ctx, time.Millisecond), "a slow body")
		for range maxGulpers {
			require.Equal(t, gulpSize, largestRead(ctx, 0))
		}
		require.Equal(t, step, largestRead(ctx, 0), "one too many")
		end()
		synctest.Wait()
		require.Equal(t, gulpSize, largestRead(t.Context(), 0), "after the others have ended")
	})
}
