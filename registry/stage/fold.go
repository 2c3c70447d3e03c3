package stage

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// Folding turns the fragments of a part into that part. Recorded fragments never
// change, so anyone may fold them at any time, with no lease. The fragments stay
// in the bucket until the stage is swept.

const (
	backgroundFolds = 16 // per process
	maxStreams      = 64 // per process, of folds and seals together: each holds several connections
	parallelFolds   = 8  // per request
)

var errCorrupt = errors.New("a stored fragment has changed")

// foldLater folds the parts that the given pieces complete, off the request's path.
func (s *Store) foldLater(st Stage, pieces []piece) {
	for _, p := range pieces {
		from, to := st.window(p.Start)
		if !p.isFragment() || p.end() != to {
			continue
		}
		s.spawn(func(ctx context.Context) {
			select {
			case s.foldSlots <- struct{}{}:
				defer func() { <-s.foldSlots }()
			case <-ctx.Done():
				return
			}
			if err := s.failIfPurged(ctx, st, s.fold(ctx, st, from)); err != nil {
				s.log.DebugContext(ctx, "fold left to the seal", "stage", st.ID, "error", err)
			}
		})
	}
}

// foldAll folds every part of which pieces holds the first fragment.
func (s *Store) foldAll(ctx context.Context, st Stage, pieces []piece) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFolds)
	for _, p := range pieces {
		if p.isFragment() && p.Start%st.partSize == 0 && ctx.Err() == nil {
			group.Go(func() error { return s.fold(ctx, st, p.Start) })
		}
	}
	return group.Wait()
}

// fold makes the part that begins at from, unless it exists.
func (s *Store) fold(ctx context.Context, st Stage, from int64) error {
	_, err := share(ctx, s, fmt.Sprint("fold ", st.ID, " ", from), func(ctx context.Context) (any, error) {
		_, to := st.window(from)
		fragments, err := loadPieces(ctx, s.pool, st.ID, from, to)
		if err != nil || !covers(fragments, from, to) || !fragments[0].isFragment() {
			return nil, err
		}
		part, err := s.partFrom(ctx, st, fragments)
		if err != nil {
			return nil, err
		}
		var source piece
		if st.copiable(fragments) {
			source = fragments[0]
		}
		_, err = s.pool.Exec(ctx, `
			WITH part AS (
				UPDATE pieces SET size = $3::bigint - $2, etag = $5, crc32 = $6, key = $7, key_offset = $8
				WHERE stage_id = $1 AND start = $2 AND key = $4 AND etag = '' RETURNING start
			)
			DELETE FROM pieces WHERE stage_id = $1 AND start > $2 AND start < $3 AND EXISTS (SELECT FROM part)`,
			st.ID, from, to, fragments[0].Key, part.ETag, part.CRC32, source.Key, source.KeyOffset)
		return nil, err
	})
	return err
}

func (s *Store) partFrom(ctx context.Context, st Stage, fragments []piece) (bucket.Part, error) {
	upload, err := s.multipart(ctx, st)
	if err != nil {
		return bucket.Part{}, err
	}
	if first := fragments[0]; st.copiable(fragments) {
		part, err := s.bucket.CopyPart(ctx, upload, st.partNumber(first.Start), first.Key, first.KeyOffset, first.Size)
		if !errors.Is(err, bucket.ErrUnsupported) {
			return part, storeFault(err)
		}
	}
	return s.streamPart(ctx, st, upload, fragments)
}

func (s *Store) streamPart(ctx context.Context, st Stage, upload bucket.Upload, fragments []piece) (part bucket.Part, err error) {
	err = s.stream(ctx, st, fragments, func(body bucket.Body) (err error) {
		part, err = s.bucket.PutPart(ctx, upload, st.partNumber(fragments[0].Start), body)
		part.CRC32 = body.CRC32
		return err
	})
	return part, err
}

// stream gives write the fragments as one body, read from the bucket as it is
// written. Their checksum is the one taken when the bytes first came in.
func (s *Store) stream(ctx context.Context, st Stage, fragments []piece, write func(bucket.Body) error) error {
	select {
	case s.streamSlots <- struct{}{}:
		defer func() { <-s.streamSlots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	body := bucket.Body{CRC32: joinedCRC(fragments)}
	for _, p := range fragments {
		body.Size += p.Size
	}
	if slices.ContainsFunc(fragments, st.borrows) {
		var err error
		if body.CRC32, err = s.readCRC(ctx, fragments); err != nil {
			return err
		}
	}
	sent := crc32.NewIEEE()
	body.Open = func() io.ReadCloser {
		sent.Reset()
		r := s.concatenate(ctx, fragments)
		return struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r, sent), r}
	}
	err := write(body)
	if err == nil && sent.Sum32() == body.CRC32 {
		return nil
	}
	if err == nil {
		err = bucket.ErrChecksum // on a store that does not check
	}
	// Tell a damaged or missing fragment from a failed write.
	switch sum, readErr := s.readCRC(ctx, fragments); {
	case readErr != nil:
		return readErr
	case sum != body.CRC32:
		return errCorrupt
	}
	return storeFault(err)
}

func (s *Store) readCRC(ctx context.Context, fragments []piece) (uint32, error) {
	r := s.concatenate(ctx, fragments)
	defer r.Close()
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, r)
	// A broken connection ends early too, so only the store's word counts.
	if errors.Is(err, io.ErrUnexpectedEOF) && slices.ContainsFunc(fragments, func(p piece) bool {
		object, err := s.bucket.Stat(ctx, p.Key)
		return err == nil && object.Size < p.KeyOffset+p.Size
	}) {
		err = errCorrupt
	}
	return sum.Sum32(), err
}
