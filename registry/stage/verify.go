package stage

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// Put stands in for the signed PUT where clients cannot reach the store. Like that,
// it takes the declared bytes, all at once, and only once: then it is ErrClosed.
func (s *Store) Put(ctx context.Context, id uuid.UUID, chunk Chunk) error {
	w, err := s.Acquire(ctx, id)
	if err != nil {
		return err
	}
	defer w.Close(ctx)
	st := w.stage
	if chunk.Length != st.Size {
		return ErrWrongSize
	}
	if st.Size == 0 {
		return st.Err() // an empty file is complete from the start
	}
	if err := st.writable(); err != nil {
		return err
	}
	sum := sha256.New()
	body := io.TeeReader(chunk.Body, sum)
	// The first bytes may have come over tus.
	if err := readUntil(w.wanted, chunk.Interrupt, func() error {
		_, err := io.CopyN(io.Discard, body, st.Offset)
		return err
	}); err != nil {
		return err
	}
	err = w.Append(ctx, Chunk{Body: body, Length: st.Size - st.Offset, Interrupt: chunk.Interrupt, Verify: func() error {
		if !st.accepts(sum.Sum(nil)) {
			return ErrDigest
		}
		return nil
	}})
	if err == nil && w.stage.State == Sealing {
		_, err = s.Seal(ctx, id)
	}
	return err
}

// Verify checks a stage against what the bucket holds now, and returns it sealed.
// The bytes may have come through the gateway or by the signed PUT. It returns
// ErrNoObject while there are none, and ErrWrongSize or ErrDigest, with the stage
// unchanged, if they are not the declared ones.
func (s *Store) Verify(ctx context.Context, st Stage) (Stage, error) {
	if err := st.Err(); err != nil {
		return st, err
	}
	if st.State == Sealing {
		return s.Seal(ctx, st.ID)
	}
	key := st.objectKey
	if st.State == Open {
		key = st.SignedKey()
	}
	stored, err := s.bucket.Stat(ctx, key)
	if errors.Is(err, bucket.ErrNotFound) {
		return st, ErrNoObject
	}
	if err != nil {
		return st, storeFault(err)
	}
	if stored.Size != st.Size {
		return st, ErrWrongSize
	}
	digest := stored.SHA256
	if digest == nil {
		digest = st.SHA256
	}
	if digest == nil {
		if digest, err = s.Digest(ctx, Object{Key: key, Size: st.Size}); err != nil {
			return st, err
		}
	}
	if !st.accepts(digest) {
		return st, ErrDigest
	}
	if st.State != Open {
		return st, nil
	}

	sealed, err := scan(s.pool.QueryRow(ctx, `
		UPDATE stages SET state = 'sealed', received = size, object_key = $2, sha256 = $3
		WHERE id = $1 AND state = 'open' RETURNING `+Columns, st.ID, key, digest))
	if !errors.Is(err, ErrNotFound) {
		return sealed, err
	}
	if st, err = Get(ctx, s.pool, st.ID); err != nil {
		return st, err
	}
	return s.Verify(ctx, st) // it is no longer open, so this ends
}
