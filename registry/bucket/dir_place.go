package bucket

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// To join files is to copy them, on most file systems. So the first writer of a part puts it
// straight in its place in one file, the whole, to which Complete only has to give a name.
//
// Nobody may write to the whole once it is an object. A writer claims its place by creating the
// file for its receipt, and fills that in when it is done. Whoever finds the place taken, or the
// whole closed, writes a loose part instead. That one counts, and makes Complete copy after all.

const (
	receiptSuffix = ".placed"
	closedMark    = "closed"
	// placeAlign keeps two writers off one page, which a network file system may write back whole.
	placeAlign = 64 << 10
)

var errNoPlace = errors.New("the part cannot be put in place")

// A receipt says that a part lies in its place, on disk.
type receipt struct {
	PartSize, Size int64
	CRC32          uint32
}

func receiptPath(folder string, number int) string { return loosePath(folder, number) + receiptSuffix }

func wholePath(folder string, partSize int64) string {
	return filepath.Join(folder, fmt.Sprint("whole-by-", partSize))
}

func (r receipt) offset(number int) int64 { return int64(number-1) * r.PartSize }

// place writes a part into the whole, or gives errNoPlace before it has called fill.
func place(ctx context.Context, folder string, number int, r receipt, fill partFiller) (part Part, err error) {
	if r.Size == 0 || r.Size > r.PartSize || r.PartSize%placeAlign != 0 {
		return part, errNoPlace
	}
	claim, err := os.OpenFile(receiptPath(folder, number), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return part, errNoPlace
	}
	defer func() {
		if err = errors.Join(err, claim.Close()); err != nil {
			_ = os.Remove(claim.Name())
		}
	}()
	// The claim comes before this look, as Complete's mark comes before its look at the claims.
	for _, obstacle := range []string{filepath.Join(folder, closedMark), loosePath(folder, number)} {
		if _, err := os.Stat(obstacle); !errors.Is(err, fs.ErrNotExist) {
			return part, errNoPlace
		}
	}

	whole, err := os.OpenFile(wholePath(folder, r.PartSize), os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return part, errNoPlace
	}
	if r.CRC32, err = fill(io.NewOffsetWriter(whole, r.offset(number))); err == nil {
		err = whole.Sync()
	}
	if err = errors.Join(err, whole.Close(), ctx.Err()); err == nil {
		err = binary.Write(claim, binary.BigEndian, r)
	}
	if err == nil {
		err = errors.Join(claim.Sync(), syncFolder(folder))
	}
	return newPart(number, r.Size, r.CRC32), err
}

// readReceipt gives fs.ErrNotExist also for a place that is only claimed.
func readReceipt(folder string, number int) (r receipt, err error) {
	text, err := os.ReadFile(receiptPath(folder, number))
	if err != nil {
		return r, err
	}
	if _, err := binary.Decode(text, binary.BigEndian, &r); err != nil || r.Size == 0 {
		return r, fs.ErrNotExist
	}
	return r, nil
}

// closeWhole ends all writing in place. It returns the whole's path if that file is exactly these parts.
func closeWhole(folder string, partSize int64, parts []Part) (path string, ok bool) {
	if os.WriteFile(filepath.Join(folder, closedMark), nil, fileMode) != nil {
		return "", false
	}
	// Beside the mark, the whole and the receipts, there could only be a loose part or another claim.
	if entries, err := os.ReadDir(folder); err != nil || len(entries) != 2+len(parts) {
		return "", false
	}
	var size int64
	for _, want := range parts {
		r, err := readReceipt(folder, want.Number)
		if err != nil || r.PartSize != partSize || r.offset(want.Number) != size || newPart(want.Number, r.Size, r.CRC32).ETag != want.ETag {
			return "", false
		}
		size += r.Size
	}
	path = wholePath(folder, partSize)
	info, err := os.Stat(path)
	return path, err == nil && info.Size() == size
}
