package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// replacedParts are recorded parts that a stale writer has overwritten with other bytes.
type replacedParts []piece

func (r replacedParts) Error() string { return fmt.Sprintf("%d parts were replaced", len(r)) }

// maxMends is how often a store may refuse the very parts that it lists before they count as lost.
const maxMends = 3

var errCopiesRefused = errors.New("the store keeps refusing the parts of a join")

// complete makes the stage's multipart upload into its object.
func (s *Store) complete(ctx context.Context, st Stage, pieces []piece) error {
	upload, err := s.multipart(ctx, st)
	if err != nil {
		return err
	}
	parts := make([]bucket.Part, len(pieces))
	for i, p := range pieces {
		parts[i] = st.asPart(p)
	}
	err = s.bucket.Complete(ctx, upload, parts)
	for mends := 0; mends < maxMends && errors.Is(err, bucket.ErrInvalidPart); mends++ {
		if err = s.mend(ctx, st, upload, pieces, parts); err == nil {
			err = s.bucket.Complete(ctx, upload, parts)
		}
	}
	if err == nil {
		return nil
	}
	// Only this upload writes the key, so an object there is an earlier try's success.
	switch object, statErr := s.bucket.Stat(ctx, upload.Key); {
	case statErr == nil && object.Size == st.Size:
		return nil
	case statErr != nil && !errors.Is(statErr, bucket.ErrNotFound):
		return storeFault(statErr)
	case errors.Is(err, bucket.ErrInvalidPart) && slices.ContainsFunc(pieces, piece.isCopy):
		return storeFault(errCopiesRefused) // nothing is lost while the sources last
	}
	return storeFault(err)
}

// mend brings parts and the store back in step after writes that landed late.
// It takes over the ETag of a part that was sent again with the same bytes. A
// late copy may leave a checksum that the store itself refuses, so such a part
// is sent anew from its source.
func (s *Store) mend(ctx context.Context, st Stage, upload bucket.Upload, pieces []piece, parts []bucket.Part) error {
	listed, err := s.bucket.ListParts(ctx, upload)
	if err != nil {
		return err
	}
	actual := make(map[int]bucket.Part, len(listed))
	for _, part := range listed {
		actual[part.Number] = part
	}
	var replaced replacedParts
	resends, ctx := errgroup.WithContext(ctx)
	resends.SetLimit(parallelFolds)
	for i, want := range parts {
		switch got := actual[want.Number]; {
		case pieces[i].isCopy() && got != want:
			resends.Go(func() (err error) {
				parts[i], err = s.streamPart(ctx, st, upload, pieces[i:i+1])
				return err
			})
		case got.ETag == want.ETag:
		case got.Size == want.Size && got.CRC32 == want.CRC32 && got.CRC32 != 0:
			parts[i].ETag = got.ETag
		default:
			replaced = append(replaced, pieces[i])
		}
	}
	if err := resends.Wait(); err != nil || replaced == nil {
		return err
	}
	return replaced
}
