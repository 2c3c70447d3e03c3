package stage

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

const (
	mebibyte = 1 << 20

	// A segment must fit in a ZGW client's memory, and a document's JSON lists them all.
	minSegmentSize  = 64 * mebibyte
	maxSegments     = 1000
	partsPerSegment = 8

	// Parts grow, up to a point, to keep their number down: versitygw on ext4 completes no upload of a thousand.
	fewParts     = 800
	roomiestPart = 32 * mebibyte
)

// Intent describes a file before its bytes arrive.
type Intent struct {
	Organisation string // an RSIN, or empty if not known yet
	Uploader     string
	Size         int64     // or UnknownSize
	AtMost       int64     // bounds an unknown size; zero for the store's limit
	SHA256       []byte    // if set, other bytes are never sealed
	Segmented    bool      // the bytes come as segments, in any order
	Covered      bool      // other stages hold the quota for these bytes already
	ExpiresAt    time.Time // zero for the store's TTL
}

// Create opens a stage, within the size limit and the uploader's quota. An
// empty file has all its bytes from the start, so it begins as Sealing.
func (s *Store) Create(ctx context.Context, tx DB, intent Intent) (Stage, error) {
	return s.create(ctx, tx, intent, max(intent.Size, 0), false)
}

// smallClaim is the most that each of the claims which go together may ask of the quota.
const smallClaim = 8 * mebibyte

// createAlone is Create in a transaction of its own. Small files need not wait for each other's commit.
func (s *Store) createAlone(ctx context.Context, intent Intent, charge int64) (Stage, error) {
	if charge <= smallClaim {
		if st, err := s.create(ctx, s.pool, intent, charge, true); !errors.Is(err, ErrQuota) {
			return st, err
		}
	}
	return s.create(ctx, s.pool, intent, charge, false)
}

func (s *Store) create(ctx context.Context, db DB, intent Intent, charge int64, together bool) (Stage, error) {
	if intent.Size > s.config.MaxBytes {
		return Stage{}, ErrTooLarge
	}
	st := s.plan(intent)
	var expiry *time.Time
	if !intent.ExpiresAt.IsZero() {
		expiry = &intent.ExpiresAt
	}

	claim := charge
	if together {
		claim = smallClaim
	}

	// A batch is one round trip and, on a pool, a transaction of its own.
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO stages (id, uploader, charge, organisation, state, size, max_size, part_size, segment_size,
			expected_sha256, expires_at)
		SELECT $1, $2, CASE WHEN NOT $6 THEN $3::bigint END, $7, $8, $9, $10, $11, $12, $13, coalesce($14, now() + $15)
		WHERE $6 OR within_quota($1, $2, $16, $4, $5, $17)
		RETURNING created_at, expires_at`,
		st.ID, st.Uploader, charge, s.config.QuotaStages, s.config.QuotaBytes, intent.Covered,
		st.organisation, st.State, st.Size, st.maxSize, st.partSize, st.segmentSize, st.Expected, expiry, s.config.TTL,
		claim, together,
	).QueryRow(func(row pgx.Row) error { return orQuota(row.Scan(&st.CreatedAt, &st.ExpiresAt)) })
	if intent.Segmented {
		batch.Queue(`
			INSERT INTO segments (id, stage_id, number, size)
			SELECT gen_random_uuid(), id, start / segment_size + 1, least(segment_size, size - start)
			FROM stages, generate_series(0, size - 1, segment_size) AS start WHERE id = $1`, st.ID)
	}
	return st, db.SendBatch(ctx, &batch).Close()
}

// plan lays a file out in parts: small ones, since a request waits
// for its last part and holds the others in memory.
func (s *Store) plan(intent Intent) Stage {
	st := Stage{
		ID: uuid.Must(uuid.NewV7()), Uploader: intent.Uploader, State: Open,
		Size: intent.Size, Expected: intent.SHA256, organisation: "_", maxSize: intent.Size,
	}
	// Keys carry no user text, whether or not the caller has validated it yet.
	if len(intent.Organisation) == 9 && strings.Trim(intent.Organisation, "0123456789") == "" {
		st.organisation = intent.Organisation
	}
	switch intent.Size {
	case UnknownSize:
		st.maxSize = min(cmp.Or(intent.AtMost, s.config.MaxBytes), s.config.MaxBytes)
	case 0:
		st.State = Sealing
	}
	preferred := min(wholeMebibytes(st.maxSize, fewParts), roomiestPart)
	st.partSize = max(bucket.MinPartSize, preferred, wholeMebibytes(st.maxSize, bucket.MaxParts))
	if intent.Segmented {
		st.partSize = max(minSegmentSize/partsPerSegment, wholeMebibytes(st.Size, maxSegments*partsPerSegment))
		st.segmentSize = st.partSize * partsPerSegment
		for st.partSize < preferred && 2*st.partSize <= roomiestPart {
			st.partSize *= 2
		}
	}
	return st
}

// wholeMebibytes returns the smallest round size that cuts total into at most n.
func wholeMebibytes(total, n int64) int64 {
	return ((total-1)/(n*mebibyte) + 1) * mebibyte
}

func orQuota(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrQuota
	}
	return err
}

// charge raises what a stage of unknown size holds against the quota.
func (s *Store) charge(ctx context.Context, st Stage, size int64) error {
	var batch pgx.Batch
	// The row before the quota, as in a transaction that replaces this stage with a new one.
	batch.Queue(`SELECT FROM stages WHERE id = $1 FOR NO KEY UPDATE`, st.ID)
	batch.Queue(`
		UPDATE stages SET charge = CASE WHEN charge < $3 THEN $3 ELSE charge END
		WHERE id = $1 AND (charge IS NULL OR charge >= $3 OR within_quota($1, $2, $3, $4, $5, false)) RETURNING id`,
		st.ID, st.Uploader, size, s.config.QuotaStages, s.config.QuotaBytes,
	).QueryRow(func(row pgx.Row) error { return orQuota(row.Scan(nil)) })
	return s.pool.SendBatch(ctx, &batch).Close()
}
