package stage

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// multipart returns the stage's one multipart upload, creating it on first use.
// A stale writer whose parts have another size than the stage's is refused.
func (s *Store) multipart(ctx context.Context, st Stage) (bucket.Upload, error) {
	upload := bucket.Upload{Key: st.multipartKey(), ID: st.multipartID, PartSize: st.partSize}
	if upload.ID != "" {
		return upload, nil
	}
	shared, err := share(ctx, s, fmt.Sprint("multipart ", st.ID, " ", st.partSize), func(ctx context.Context) (bucket.Upload, error) {
		err := s.pool.QueryRow(ctx, `
			SELECT multipart_id FROM stages WHERE id = $1 AND part_size = $2`, st.ID, st.partSize).Scan(&upload.ID)
		if err != nil || upload.ID != "" {
			return upload, err
		}
		created, err := s.bucket.CreateUpload(ctx, upload.Key)
		if err != nil {
			return upload, storeFault(err)
		}
		// If another replica was first, ours stays empty until the sweep aborts it.
		err = s.pool.QueryRow(ctx, `
			UPDATE stages SET multipart_id = coalesce(nullif(multipart_id, ''), $2)
			WHERE id = $1 AND part_size = $3 RETURNING multipart_id`, st.ID, created.ID, st.partSize).Scan(&upload.ID)
		return upload, err
	})
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrBusy
	}
	return shared, err
}

// failIfPurged fails an open stage whose multipart upload the store has dropped.
// On any later stage the same error means that the upload was completed.
func (s *Store) failIfPurged(ctx context.Context, st Stage, err error) error {
	if !errors.Is(err, bucket.ErrNoUpload) {
		return err
	}
	ctx, cancel := saving(ctx)
	defer cancel()
	if err := discard(ctx, s.pool, Lost, []State{Open}, st.ID); err != nil {
		return err
	}
	return whyNot(ctx, s.pool, st.ID, ErrBusy)
}
