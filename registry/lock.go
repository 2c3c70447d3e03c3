package registry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

var (
	errUnlocked    = Invalid(NonField, "unlocked", "The document must be locked first.")
	errMissingLock = Invalid(NonField, "missing-lock-id", "The document is locked: send its lock ID as lock.")
	errWrongLock   = Invalid(NonField, "incorrect-lock-id", "This is not the document's lock ID.")
)

// LockTag returns a name for a lock that does not give its ID away.
func LockTag(lock string) string {
	digest := sha256.Sum256([]byte("lock " + lock))
	return hex.EncodeToString(digest[:16])
}

// Lock locks a document and returns the lock ID.
func (r *Registry) Lock(ctx context.Context, caller Caller, id uuid.UUID) (string, error) {
	var lock string
	err := r.change(ctx, caller, id, []Scope{ScopeLock}, func(tx pgx.Tx, d *record) error {
		if d.Locked() {
			return Invalid(NonField, "existing-lock", "The document is locked already.")
		}
		d.takeLock(caller)
		lock = d.lock
		return d.save(ctx, tx, new(pgx.Batch))
	})
	return lock, err
}

func (d *record) takeLock(caller Caller) {
	var id [16]byte
	rand.Read(id[:])
	d.lock, d.lockHolder = hex.EncodeToString(id[:]), caller.Uploader()
}

// checkLock refuses anything but the document's lock ID.
func (d *record) checkLock(lock string) error {
	switch {
	case !d.Locked():
		return errUnlocked
	case lock == "":
		return errMissingLock
	case subtle.ConstantTimeCompare([]byte(lock), []byte(d.lock)) == 0:
		return errWrongLock
	}
	return nil
}

// releaseLock unlocks a document that has no content outstanding. Its uploads that
// are not attached end for the given reason, and the held notifications go out.
func (r *Registry) releaseLock(ctx context.Context, tx pgx.Tx, d *record, reason stage.Reason) error {
	if err := d.discardUploads(ctx, tx, reason); err != nil {
		return err
	}
	for _, action := range d.heldActions {
		if err := r.notifyDocument(ctx, tx, d, action); err != nil {
			return err
		}
	}
	d.lock, d.lockHolder, d.expiresAt, d.heldActions = "", "", nil, nil
	return d.save(ctx, tx, new(pgx.Batch))
}

// abandon is a forced unlock or an expiry: it brings back the earlier file in
// place of one that is outstanding. Content that is attached stays.
func (r *Registry) abandon(ctx context.Context, tx pgx.Tx, caller Caller, d *record, reason stage.Reason) error {
	before, announced := r.snapshot(d), d.expiresAt != nil
	if err := d.withdraw(ctx, tx, restoreDescription); err != nil {
		return err
	}
	if err := r.releaseLock(ctx, tx, d, reason); err != nil || !announced {
		return err
	}
	var batch pgx.Batch
	r.auditDocument(&batch, caller, actionPatch, before, d)
	return tx.SendBatch(ctx, &batch).Close()
}
