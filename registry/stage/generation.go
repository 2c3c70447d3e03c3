package stage

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// A database that was restored, or that never belonged to the bucket, would take
// good objects for litter. So each sweep advances a generation, first in the
// database and then in a marker object, and deletes nothing if the marker is ahead.

// MarkerKey names the marker object.
const MarkerKey = "sluis/generation"

// The marker has a fixed length, so that it can be read without asking its size.
const (
	markerFormat = "%s %019d\n"
	markerSize   = 36 + 1 + 19 + 1
)

// ErrForeignBucket stops the sweep until the operator accepts the database.
var ErrForeignBucket = errors.New("the bucket was last used with a later or another database: " +
	"nothing is deleted until `sluis verify --accept`")

type generation struct {
	database uuid.UUID
	number   int64
}

// readMarker returns the bucket's generation, which is zero if it has none.
func (s *Store) readMarker(ctx context.Context) (generation, error) {
	var marker generation
	body, err := s.bucket.Get(ctx, MarkerKey, 0, markerSize)
	if errors.Is(err, bucket.ErrNotFound) {
		return marker, nil
	}
	if err != nil {
		return marker, storeFault(err)
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return marker, storeFault(err)
	}
	var id string
	if _, err = fmt.Sscanf(string(text), "%s %d", &id, &marker.number); err == nil {
		marker.database, err = uuid.Parse(id)
	}
	if err != nil {
		return marker, fmt.Errorf("%w (its marker is unreadable)", ErrForeignBucket)
	}
	return marker, nil
}

// followsMarker tells whether the database knows all that marker ($1, $2) does.
const followsMarker = `($2::bigint = 0 OR database_id = $1 AND generation >= $2)`

// CheckGeneration returns ErrForeignBucket if the sweep would refuse to run.
func (s *Store) CheckGeneration(ctx context.Context) error {
	marker, err := s.readMarker(ctx)
	if err != nil {
		return err
	}
	var follows bool
	err = s.pool.QueryRow(ctx, `SELECT `+followsMarker+` FROM sweep_generation`, marker.database, marker.number).Scan(&follows)
	if err == nil && !follows {
		return ErrForeignBucket
	}
	return err
}

// Advance moves on to the next generation, after which no earlier copy of the
// database may delete anything.
func (s *Store) Advance(ctx context.Context) error {
	marker, err := s.readMarker(ctx)
	if err == nil {
		err = s.publish(ctx, s.pool.QueryRow(ctx, `
			UPDATE sweep_generation SET generation = generation + 1 WHERE `+followsMarker+`
			RETURNING database_id, generation`, marker.database, marker.number))
	}
	if foreign := errors.Is(err, ErrForeignBucket); foreign || err == nil {
		s.sweepBlocked.Store(foreign)
	}
	return err
}

// Accept makes this database the bucket's owner. It takes a new identity, which
// shuts out every other copy of it.
func (s *Store) Accept(ctx context.Context) error {
	return s.publish(ctx, s.pool.QueryRow(ctx, `
		UPDATE sweep_generation SET database_id = gen_random_uuid(), generation = generation + 1
		RETURNING database_id, generation`))
}

func (s *Store) publish(ctx context.Context, row pgx.Row) error {
	var next generation
	if err := row.Scan(&next.database, &next.number); errors.Is(err, pgx.ErrNoRows) {
		return ErrForeignBucket
	} else if err != nil {
		return err
	}
	text := fmt.Appendf(nil, markerFormat, next.database, next.number)
	return storeFault(s.bucket.Put(ctx, MarkerKey, bucket.Bytes(text)))
}
