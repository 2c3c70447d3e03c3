package client

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/google/uuid"
)

// ErrBusy means that another run is transferring the same file.
var ErrBusy = errors.New("another run is transferring this file")

// record is what a later run needs to continue an upload, or to see that it is done.
type record struct {
	Identification string    `json:"identificatie,omitempty"` // saved before the document is asked for
	Document       uuid.UUID `json:"document,omitzero"`
	Lock           string    `json:"lock,omitempty"`
	Delivered      string    `json:"delivered,omitempty"` // the SHA-256 of the finished upload
	Version        int       `json:"version,omitempty"`   // the version that the bytes go to
}

// journalEntry keeps one record on disk, for one run at a time.
type journalEntry struct {
	record
	path  string
	guard *flock.Flock
}

func openJournalEntry(dir string, key ...string) (*journalEntry, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", key))))
	guard, err := claim(name + ".lock")
	if err != nil {
		return nil, err
	}
	entry := &journalEntry{path: name + ".json", guard: guard}
	saved, err := os.ReadFile(entry.path)
	if err == nil {
		err = json.Unmarshal(saved, &entry.record)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("read %s: %w", entry.path, err), guard.Close())
	}
	return entry, nil
}

func (e *journalEntry) save() error {
	text, err := json.Marshal(e.record)
	if err != nil {
		return err
	}
	return renameio.WriteFile(e.path, text, 0o600)
}

// claim locks a file against other runs, creating it if need be.
func claim(path string, options ...flock.Option) (*flock.Flock, error) {
	guard := flock.New(path, options...)
	locked, err := guard.TryLock()
	if err == nil && !locked {
		err = ErrBusy
	}
	return guard, err
}
