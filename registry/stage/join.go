package stage

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Join makes a stage of sealed stages laid end to end. Sealing it copies their
// bytes, inside the store where a part lies within one of them.
func (s *Store) Join(ctx context.Context, tx pgx.Tx, intent Intent, sources []Stage) (Stage, error) {
	intent.Size = 0
	for _, source := range sources {
		if err := source.Err(); err != nil {
			return Stage{}, err
		}
		if source.State != Sealed {
			return Stage{}, ErrNoObject
		}
		intent.Size += source.Size
	}
	st, err := s.Create(ctx, tx, intent)
	if err != nil {
		return st, err
	}
	var pieces []piece
	for _, source := range sources {
		for taken := int64(0); taken < source.Size; {
			_, partEnd := st.window(st.Offset)
			size := min(source.Size-taken, partEnd-st.Offset)
			pieces = append(pieces, piece{Start: st.Offset, Size: size, Key: source.objectKey, KeyOffset: taken})
			taken, st.Offset = taken+size, st.Offset+size
		}
	}
	st.State = Sealing
	_, err = tx.Exec(ctx, `
		WITH stage AS (UPDATE stages SET state = 'sealing', received = size WHERE id = $1 RETURNING id)
		`+insertPieces+`$2) AS p`, st.ID, pieces)
	return st, err
}
