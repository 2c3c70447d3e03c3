package stage

import (
	"context"
	"hash/crc32"
	"math"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

// A piece is a run of a stage's bytes that the bucket holds: a whole part of the
// multipart upload, or a fragment of one in an immutable object. No piece
// crosses a part boundary. A part that the store was asked to copy keeps the
// key of its source.
type piece struct {
	Start     int64  `json:"start"`
	Size      int64  `json:"size"`
	ETag      string `json:"etag"`
	Key       string `json:"key"`
	KeyOffset int64  `json:"key_offset"`
	CRC32     uint32 `json:"crc32"` // not known for a fragment borrowed from another stage
}

func (p piece) end() int64       { return p.Start + p.Size }
func (p piece) isFragment() bool { return p.Key != "" && p.ETag == "" }
func (p piece) isCopy() bool     { return p.Key != "" && p.ETag != "" }

// insertPieces is completed by an expression for the pieces as JSON. It inserts
// them for the stage, if any, that a preceding CTE named stage yields.
const insertPieces = `
	INSERT INTO pieces (stage_id, start, size, etag, key, key_offset, crc32)
	SELECT stage.id, p.start, p.size, p.etag, p.key, p.key_offset, p.crc32
	FROM stage, json_populate_recordset(NULL::pieces, `

// loadPieces returns the pieces that start in [from, to), in order.
func loadPieces(ctx context.Context, db DB, id uuid.UUID, from, to int64) ([]piece, error) {
	rows, _ := db.Query(ctx, `
		SELECT start, size, etag, key, key_offset, crc32 FROM pieces
		WHERE stage_id = $1 AND start >= $2 AND start < $3 ORDER BY start`, id, from, to)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[piece])
}

// covers tells whether pieces hold exactly the bytes [from, to).
func covers(pieces []piece, from, to int64) bool {
	for _, p := range pieces {
		if p.Start != from {
			return false
		}
		from = p.end()
	}
	return from == to
}

// window returns the bounds of the part that holds the byte at offset.
func (st Stage) window(offset int64) (from, to int64) {
	from = offset - offset%st.partSize
	if st.Size == UnknownSize {
		return from, from + st.partSize
	}
	return from, min(from+st.partSize, st.Size)
}

func (st Stage) partNumber(offset int64) int { return int(offset/st.partSize) + 1 }

// fitsOnePart tells whether the file needs no multipart upload.
func (st Stage) fitsOnePart() bool { return st.Size != UnknownSize && st.Size <= st.partSize }

// borrows tells whether a piece's bytes lie in another stage's object.
func (st Stage) borrows(p piece) bool {
	id, _ := owner(p.Key)
	return p.Key != "" && id != st.ID
}

// copiable tells whether the store can be asked to make a part of these fragments by itself.
// S3 copies a range only out of an object that is larger than its smallest part.
func (st Stage) copiable(fragments []piece) bool {
	first := fragments[0]
	return len(fragments) == 1 && st.borrows(first) && first.KeyOffset+first.Size > bucket.MinPartSize
}

func (st Stage) asPart(p piece) bucket.Part {
	return bucket.Part{Number: st.partNumber(p.Start), Size: p.Size, ETag: p.ETag, CRC32: p.CRC32}
}

var zeroes [blockSize]byte

// joinedCRC returns the CRC of the pieces' bytes without reading them: crc(a‖b)
// is crc(a), shifted through as many zeroes as b has bytes, XOR crc(b).
func joinedCRC(pieces []piece) uint32 {
	var sum uint32
	for _, p := range pieces {
		// Update inverts its state on the way in and out, which a shift must not.
		shifted := sum ^ math.MaxUint32
		for left := p.Size; left > 0; left -= blockSize {
			shifted = crc32.Update(shifted, crc32.IEEETable, zeroes[:min(left, blockSize)])
		}
		sum = shifted ^ math.MaxUint32 ^ p.CRC32
	}
	return sum
}
