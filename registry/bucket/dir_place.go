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
	"slices"
)

// To join files is to copy them, on most file systems. So the first writer of a part puts it
// straight in its place in one file, the whole, to which Complete only has to give a name.
//
// Nobody may write to the whole once it is an object. A writer claims its place by creating the
// file for its receipt, and fills that in when it is done. Whoever finds the place taken, or the
// upload closed, writes a loose part instead. That one counts, and makes Complete copy after all.

const (
	receiptSuffix = ".placed"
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
func (r receipt) part(number int) Part    { return newPart(number, r.Size, r.CRC32) }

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
	// The claim comes before this look, as Complete closes the upload before its look at the claims.
	for _, obstacle := range []string{filepath.Join(folder, outlet), loosePath(folder, number)} {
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
	return r.part(number), err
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

// open returns the whole, standing at the part's first byte.
func (r receipt) open(folder string, number int) (*os.File, error) {
	whole, err := os.Open(wholePath(folder, r.PartSize))
	if err != nil {
		return nil, err
	}
	if _, err := whole.Seek(r.offset(number), io.SeekStart); err != nil {
		return nil, errors.Join(err, whole.Close())
	}
	return whole, nil
}

// checkReceipt removes a part's receipt if its bytes are not in their place. A receipt can outlive
// them, as in a backup of a busy directory, and the hole that is left would read as zeroes.
func checkReceipt(folder string, number int) error {
	r, err := readReceipt(folder, number)
	if notExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	whole, err := r.open(folder, number)
	if err == nil {
		defer whole.Close()
		size, crc, err := copyWithCRC(io.Discard, io.LimitReader(whole, r.Size))
		if err != nil || size == r.Size && crc == r.CRC32 {
			return err
		}
	} else if !notExist(err) {
		return err
	}
	return os.Remove(receiptPath(folder, number))
}

// wholeIs tells whether the whole of a closed upload is exactly these parts, with no writer left.
func wholeIs(parts []Part, folder string, partSize int64) bool {
	expected := []string{filepath.Join(folder, outlet), wholePath(folder, partSize)}
	var size int64
	for _, want := range parts {
		r, err := readReceipt(folder, want.Number)
		if err != nil || r.PartSize != partSize || r.offset(want.Number) != size || r.part(want.Number).ETag != want.ETag {
			return false
		}
		size, expected = size+r.Size, append(expected, receiptPath(folder, want.Number))
	}
	// Anything else is a loose part or another claim.
	slices.Sort(expected)
	entries, err := os.ReadDir(folder)
	if err != nil || !slices.EqualFunc(entries, expected, func(e fs.DirEntry, path string) bool { return e.Name() == filepath.Base(path) }) {
		return false
	}
	info, err := os.Stat(wholePath(folder, partSize))
	return err == nil && info.Size() == size
}
