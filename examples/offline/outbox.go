package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/client"
)

// outbox is a directory with two files for each item, named after its stage's ID.
//
// The ciphertext is kept because encrypting again would give other bytes, and a
// stage takes only the bytes that it was made for.
type outbox string

func (o outbox) ciphertextPath(id uuid.UUID) string {
	return filepath.Join(string(o), id.String()+".age")
}
func (o outbox) metadataPath(id uuid.UUID) string {
	return filepath.Join(string(o), id.String()+".json")
}

// add writes the metadata last, so that an item is there whole or not at all.
func (o outbox) add(plain io.Reader, recipient age.Recipient, metadata client.Metadata) (uuid.UUID, error) {
	id := uuid.New()
	text, err := json.Marshal(metadata)
	if err != nil {
		return id, err
	}
	if err := os.MkdirAll(string(o), 0o700); err != nil {
		return id, err
	}
	if err := encrypt(o.ciphertextPath(id), plain, recipient); err != nil {
		return id, err
	}
	return id, renameio.WriteFile(o.metadataPath(id), text, 0o600)
}

func encrypt(path string, plain io.Reader, recipient age.Recipient) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // Only a failed write leaves something to clean up.
	cipher, err := age.Encrypt(file, recipient)
	if err != nil {
		return err
	}
	if _, err := io.Copy(cipher, plain); err != nil {
		return err
	}
	if err := cipher.Close(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (o outbox) waiting() (ids []uuid.UUID, err error) {
	entries, err := os.ReadDir(string(o))
	for _, entry := range entries {
		if id, err := uuid.Parse(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (o outbox) metadata(id uuid.UUID) (metadata client.Metadata, err error) {
	text, err := os.ReadFile(o.metadataPath(id))
	if err != nil {
		return metadata, err
	}
	err = json.Unmarshal(text, &metadata)
	return metadata, err
}

func (o outbox) remove(id uuid.UUID) error {
	return errors.Join(os.Remove(o.metadataPath(id)), os.Remove(o.ciphertextPath(id)))
}
