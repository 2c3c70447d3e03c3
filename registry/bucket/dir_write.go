package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// The group may read, so that a backup can run under another account.
const (
	fileMode   = 0o640
	folderMode = 0o750
)

const (
	// A scratch file that nobody has written to for this long belongs to a process that died.
	abandonedAfter = time.Hour
	tidyInterval   = 10 * time.Minute
	// maxPruneRaces is how often a write makes its folder again after a delete has pruned it.
	maxPruneRaces = 100
)

func (d *Dir) scratchPath() string { return filepath.Join(d.root, scratchFolder, rand.Text()) }

// write fills a new file at scratch, and has it moved into place once it is on disk.
func (d *Dir) write(ctx context.Context, scratch string, fill func(*os.File) error, move func(scratch string) error) error {
	d.tidy()
	f, err := os.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	if err = fill(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close(), ctx.Err()); err == nil {
		err = move(scratch)
	}
	if err != nil {
		_ = os.Remove(scratch) // or else tidy or Abort will
	}
	return err
}

// publishAt returns the function that durably moves a scratch file or folder to path.
func (d *Dir) publishAt(path string) func(scratch string) error {
	return func(scratch string) (err error) {
		folder := filepath.Dir(path)
		err = os.Rename(scratch, path)
		for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < maxPruneRaces; tries++ {
			if err = d.makeFolder(folder); err == nil {
				err = os.Rename(scratch, path)
			}
		}
		if err != nil {
			return err
		}
		return d.syncEntryTogether(folder)
	}
}

// syncEntryTogether lets the writers of one folder share a sync. One that
// is under way may have begun before our entry was made, but the next has not.
func (d *Dir) syncEntryTogether(folder string) (err error) {
	for ours, shared := false, 0; !ours && shared < 2 && err == nil; shared++ {
		_, err, _ = d.syncs.Do(folder, func() (any, error) {
			ours = true
			return nil, d.syncEntry(folder)
		})
	}
	return err
}

// syncEntry makes a new entry in folder durable, and the folders above it: whoever made those may not
// have got that far. They are spared if they were synced for the previous entry, as in a run of small files.
func (d *Dir) syncEntry(folder string) error {
	f, err := os.Open(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // what we wrote has been deleted since
	}
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		err = f.Sync()
	}
	if last := d.lastSynced.Load(); err != nil || last != nil && os.SameFile(last.info, info) {
		return errors.Join(err, f.Close())
	}
	for above := folder; above != d.root; {
		above = filepath.Dir(above)
		if err := syncFolder(above); err != nil {
			return errors.Join(err, f.Close())
		}
	}
	if last := d.lastSynced.Swap(&openFolder{f, info}); last != nil {
		return last.Close()
	}
	return nil
}

// An openFolder is held open so that no other folder can take its identity.
type openFolder struct {
	*os.File
	info fs.FileInfo
}

// makeFolder is os.MkdirAll below the root.
func (d *Dir) makeFolder(folder string) error {
	if folder == d.root {
		return nil
	}
	err := os.Mkdir(folder, folderMode)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != d.root {
		if err = d.makeFolder(parent); err == nil {
			err = os.Mkdir(folder, folderMode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func syncFolder(folder string) error {
	f, err := os.Open(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // what we wrote has been deleted since
	}
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// copyBody writes body to w and checks it, as S3 would.
func copyBody(w io.Writer, body Body) error {
	r := body.Open()
	defer r.Close()
	size, crc, err := copyWithCRC(w, io.LimitReader(r, body.Size))
	switch {
	case err != nil:
		return err
	case size != body.Size:
		return fmt.Errorf("got %d bytes of %d: %w", size, body.Size, ErrChecksum)
	case crc != body.CRC32:
		return ErrChecksum
	}
	return nil
}

func copyWithCRC(w io.Writer, r io.Reader) (int64, uint32, error) {
	sum := crc32.NewIEEE()
	size, err := copyLarge(io.MultiWriter(w, sum), r)
	return size, sum.Sum32(), err
}

// tidy now and then removes the scratch files that a crash left. What fails is left for the next time.
func (d *Dir) tidy() {
	now, due := time.Now(), d.nextTidy.Load()
	if now.Unix() < due || !d.nextTidy.CompareAndSwap(due, now.Add(tidyInterval).Unix()) {
		return
	}
	scratch := filepath.Join(d.root, scratchFolder)
	entries, _ := os.ReadDir(scratch)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(scratch, entry.Name()))
		}
	}
}
