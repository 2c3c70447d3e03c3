package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
)

// Upload describes a file to store.
type Upload struct {
	Path string
	// Document gets the file as a new version. If it is zero, a document is created.
	Document uuid.UUID
	// Metadata is that of the new document, or what changes in the new version.
	// A new document without an identificatie gets a random UUID as one.
	Metadata Metadata
	// Journal is the directory in which runs leave word for later ones. It holds lock IDs.
	Journal  string
	Progress Progress
}

// Result describes a finished transfer.
type Result struct {
	URL       string `json:"url"` // the document's
	Version   int    `json:"version"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	Unchanged bool   `json:"unchanged"` // the file was there already
}

// Upload stores a file over tus and unlocks its document. Run again with the
// same journal, it continues where it stopped and makes no second document.
func (c *Client) Upload(ctx context.Context, u Upload) (Result, error) {
	path, err := filepath.Abs(u.Path)
	if err != nil {
		return Result{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	m := u.Metadata
	entry, err := openJournalEntry(u.Journal, c.config.URL, path, u.Document.String(), m.Organisation, m.Type, m.Identification)
	if err != nil {
		return Result{}, err
	}
	defer entry.guard.Close()
	content, err := Measure(ctx, file, u.Progress)
	if err != nil {
		return Result{}, err
	}
	m.Integrity = &Integrity{Algorithm: "sha_256", Value: content.SHA256, Date: time.Now().Format(time.DateOnly)}

	job := uploadJob{client: c, entry: entry, content: content, metadata: m, target: u.Document}
	if err := job.run(ctx); err != nil {
		return Result{}, err
	}
	return Result{job.document.URL, entry.Version, content.Size, content.SHA256, !job.changed}, nil
}

// uploadJob takes each step from what the gateway says of the document, so any
// step may be repeated after its answer was lost.
type uploadJob struct {
	client   *Client
	entry    *journalEntry
	content  Content
	metadata Metadata
	target   uuid.UUID

	document Document
	stored   bool // the document has the content
	changed  bool
}

func (j *uploadJob) run(ctx context.Context) error {
	if err := j.client.Retry(ctx, func() error { return j.prepare(ctx) }); err != nil {
		return err
	}
	if !j.stored {
		j.changed, j.entry.Version = true, j.document.Version
		if err := j.entry.save(); err != nil {
			return err
		}
		err := j.client.Tus(ctx, TusTarget{
			Endpoint: j.client.config.URL + "/files/",
			Metadata: map[string]string{"document": j.entry.Document.String(), "lock": j.entry.Lock, "unlock": "true"},
		}, j.content)
		if err != nil {
			return err
		}
	}
	if j.entry.Delivered != "" {
		return nil
	}
	j.entry.Lock, j.entry.Delivered, j.entry.Version = "", j.content.SHA256, j.document.Version
	return j.entry.save()
}

// prepare ends with the content stored, or else announced under our lock.
func (j *uploadJob) prepare(ctx context.Context) (err error) {
	// A finished upload says nothing about a changed file, nor about a document's latest version.
	if j.entry.Delivered != "" && (j.entry.Delivered != j.content.SHA256 || j.target != uuid.Nil) {
		j.entry.record = record{}
	}
	if j.entry.Document = cmp.Or(j.target, j.entry.Document); j.entry.Document == uuid.Nil {
		return j.create(ctx)
	}

	j.document, err = j.client.Document(ctx, j.entry.Document, 0)
	switch {
	case HasCode(err, "not_found") && j.target == uuid.Nil:
		j.entry.record = record{}
		return j.create(ctx)
	case err != nil:
		return err
	case j.entry.Delivered != "":
		j.stored = true
		return nil
	}
	return j.update(ctx)
}

func (j *uploadJob) create(ctx context.Context) (err error) {
	m := j.metadata
	askedBefore := j.entry.Identification != ""
	m.Identification = cmp.Or(j.entry.Identification, m.Identification, uuid.NewString())
	j.entry.Identification = m.Identification
	if err := j.entry.save(); err != nil {
		return err
	}

	j.document, j.entry.Lock, err = j.client.Create(ctx, m, j.content.Size)
	if askedBefore && HasCode(err, "identificatie-niet-uniek") {
		return j.adopt(ctx, err)
	}
	if err != nil {
		return err
	}
	j.entry.Document, j.stored, j.changed = j.document.ID(), j.content.Size == 0, true
	return nil
}

// adopt continues with the document of a create whose answer was lost.
func (j *uploadJob) adopt(ctx context.Context, duplicate error) error {
	document, found, err := j.client.Find(ctx, j.metadata.Organisation, j.entry.Identification)
	if err != nil {
		return err
	}
	j.document = document
	// An identificatie that the user chose may be that of someone else's document.
	if !found || j.metadata.Identification != "" && !j.announced() {
		return duplicate
	}
	j.entry.Document, j.changed = document.ID(), true
	if len(document.Parts) > 0 {
		j.entry.Lock = document.Parts[0].Lock
	}
	if err := j.entry.save(); err != nil {
		return err
	}
	return j.update(ctx)
}

// announced reports whether the latest version describes our content.
func (j *uploadJob) announced() bool {
	note := j.document.Integrity
	return j.document.Size == j.content.Size && note != nil && note.Value == j.content.SHA256
}

// update is prepare for a document that exists.
func (j *uploadJob) update(ctx context.Context) (err error) {
	if !j.document.Locked {
		j.entry.Lock = ""
	}
	if err := j.lookForContent(ctx); err != nil {
		return err
	}
	if !j.stored {
		if err := j.announce(ctx); err != nil {
			return err
		}
		j.stored = j.content.Size == 0
	}
	if !j.stored || j.entry.Lock == "" {
		return nil
	}
	if err := j.client.Unlock(ctx, j.entry.Document, j.entry.Lock); !HasCode(err, "incorrect-lock-id") {
		return err
	}
	return nil // Ours is gone, and this lock is someone else's.
}

// lookForContent checks the latest version, and the one that an earlier run was
// sending to. If that run finished unheard, we must not undo what others did since.
func (j *uploadJob) lookForContent(ctx context.Context) (err error) {
	j.stored, err = j.holdsContent(ctx, j.document)
	if err != nil || j.stored || j.entry.Version == 0 || j.entry.Version == j.document.Version {
		return err
	}
	ours, err := j.client.Document(ctx, j.entry.Document, j.entry.Version)
	if err != nil {
		return err
	}
	if j.stored, err = j.holdsContent(ctx, ours); j.stored {
		j.document = ours
	}
	return err
}

func (j *uploadJob) holdsContent(ctx context.Context, version Document) (bool, error) {
	if version.ContentURL == "" || version.Size != j.content.Size {
		return false, nil
	}
	digest, err := j.client.digest(ctx, version)
	return digest == j.content.SHA256, err
}

func (j *uploadJob) announce(ctx context.Context) (err error) {
	if j.entry.Lock == "" {
		j.entry.Lock, err = j.client.Lock(ctx, j.entry.Document)
		if HasCode(err, "existing-lock") {
			return errors.Join(err, errors.New("if nobody is working on the document, force its unlock"))
		}
		if err != nil {
			return err
		}
		if err := j.entry.save(); err != nil {
			return err
		}
	}
	if j.announced() && j.document.ContentURL == "" {
		return nil
	}
	j.changed = true
	j.document, err = j.client.Announce(ctx, j.entry.Document, j.entry.Lock, j.metadata, j.content.Size)
	if HasStatus(err, http.StatusBadRequest, http.StatusForbidden) {
		// Leave no lock on a document that we cannot change. It stays if bytes are outstanding.
		_ = j.client.Unlock(ctx, j.entry.Document, j.entry.Lock)
	}
	return err
}
