package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
)

// Ticket is a caller's claim to upload under one lock, or to one stage.
type Ticket struct {
	Caller   Caller
	Document uuid.UUID
	LockTag  string
	Stage    uuid.UUID
	Unlock   bool // when the upload finishes

	// Delegated marks the ticket of an upload token, which is good for nothing else.
	Delegated bool
	ExpiresAt time.Time
}

// How long an upload token lasts.
const (
	defaultTicketLife = 24 * time.Hour
	maxTicketLife     = 90 * 24 * time.Hour
)

var (
	errNotLocked   = NewProblem(http.StatusBadRequest, "unlocked", "The document must be locked first.")
	errForeignLock = NewProblem(http.StatusForbidden, "incorrect-lock-id", "The document is not locked with this lock ID.")
)

// TicketFor reads a claim to a document, named by its UUID or URL, and its lock.
func (r *Registry) TicketFor(caller Caller, document, lock string) (Ticket, error) {
	input := Input{}
	for name, value := range map[string]string{"document": document, "lock": lock} {
		if value != "" {
			input[name], _ = json.Marshal(value) // a string cannot fail
		}
	}
	f := newForm(input, false)
	t := r.readTicket(f, caller)
	return t, f.err()
}

// readDocumentID reads the member document.
func (r *Registry) readDocumentID(f *form) (id uuid.UUID) {
	const reason = "This must be the UUID or the URL of a document on this gateway."
	f.parsed("document", new(string), required, 1000, "invalid", reason, func(s string) (_ string, ok bool) {
		if id, ok = r.ParseDocumentURL(s); ok {
			return s, true
		}
		var err error
		id, err = uuid.Parse(s)
		return s, err == nil
	})
	return id
}

// readTicket reads the members document and lock.
func (r *Registry) readTicket(f *form, caller Caller) Ticket {
	var lock string
	id := r.readDocumentID(f)
	f.text("lock", &lock, required, 100)
	return Ticket{Caller: caller, Document: id, LockTag: LockTag(lock)}
}

// ParseSHA256 reads a digest that a client wrote in hex.
func ParseSHA256(name, text string) ([]byte, error) {
	digest, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(digest) != sha256.Size {
		return nil, Invalid(name, "invalid", badSHA256)
	}
	return digest, nil
}

const badSHA256 = "This must be a SHA-256 as 64 hexadecimal digits."

// authorise checks the ticket's grants on a document.
func (t Ticket) authorise(d *Document) error {
	if err := d.authorise(t.Caller, ScopeUpdate); err != nil || !t.Unlock {
		return err
	}
	return d.authorise(t.Caller, ScopeLock)
}

// checkTag refuses a lock tag that is not of the document's present lock.
func (d *Document) checkTag(tag string) error {
	switch {
	case !d.Locked():
		return errNotLocked
	case LockTag(d.lock) != tag:
		return errForeignLock
	}
	return nil
}

// admit checks the ticket's grants and its lock.
func (t Ticket) admit(d *record) error {
	if err := t.authorise(&d.Document); err != nil {
		return err
	}
	return d.checkTag(t.LockTag)
}

// IssueTicket checks a request for an upload token, and returns what the token should stand for.
func (r *Registry) IssueTicket(ctx context.Context, caller Caller, input Input) (Ticket, error) {
	if err := needScope(caller, ScopeUpdate); err != nil {
		return Ticket{}, err
	}
	f := newForm(input, false)
	t, life := r.readTicket(f, caller), defaultTicketLife
	f.flag("unlock", &t.Unlock)
	var seconds *int64
	if f.nullableCount("expiresIn", &seconds, 1, int64(maxTicketLife.Seconds())) && seconds != nil {
		life = time.Duration(*seconds) * time.Second
	}
	if err := f.err(); err != nil {
		return t, err
	}
	d, err := readDocument(ctx, r.pool, t.Document)
	if err != nil {
		return t, err
	}
	// Tokens tell time in whole seconds.
	t.Delegated, t.ExpiresAt = true, time.Now().Add(life+time.Second-1).Truncate(time.Second)
	return t, t.admit(d)
}

// ReceiptState is how far the upload of an upload token has come.
type ReceiptState string

// The states of a receipt.
const (
	ReceiptWaiting   ReceiptState = "waiting"
	ReceiptUploading ReceiptState = "uploading"
	ReceiptComplete  ReceiptState = "complete"
	ReceiptRevoked   ReceiptState = "revoked"
)

// Receipt is all that the bearer of an upload token may know.
type Receipt struct {
	State    ReceiptState
	Title    string
	Size     *int64
	Offset   int64
	SHA256   []byte
	FileName string
}

// Receipt tells what a delegated ticket is for, and how its upload stands.
func (r *Registry) Receipt(ctx context.Context, t Ticket) (Receipt, error) {
	if t.Stage != uuid.Nil {
		u, err := r.Upload(ctx, t, t.Stage)
		if errors.Is(err, stage.ErrGone) || errors.Is(err, stage.ErrNotFound) {
			return Receipt{State: ReceiptRevoked}, nil
		}
		return u.receipt(Receipt{Size: &u.Stage.Size}), err
	}

	d, err := readDocument(ctx, r.pool, t.Document)
	if errors.Is(err, errNoDocument) {
		return Receipt{State: ReceiptRevoked}, nil
	}
	if err == nil {
		err = t.authorise(&d.Document)
	}
	if err != nil {
		return Receipt{}, err
	}
	u, err := d.latestUpload(ctx, r.pool, t)
	if err != nil {
		return Receipt{}, err
	}
	if u != nil && !u.complete() && u.Err() != nil {
		u = nil
	}
	receipt := Receipt{State: ReceiptWaiting, Title: d.meta.Title}
	if d.outstanding {
		receipt.Size = d.Size
	}
	switch {
	case u == nil && (d.checkTag(t.LockTag) != nil || d.overdue()):
		return Receipt{State: ReceiptRevoked}, nil
	case u == nil:
		return receipt.withPartials(ctx, r.pool, t)
	case u.Stage.State == stage.Attached && u.Stage.SHA256 == nil:
		// A joined file is hashed afterwards, by a job.
		err = r.pool.QueryRow(ctx, `
			SELECT sha256 FROM contents WHERE document_id = $1 AND key = (SELECT object_key FROM stages WHERE id = $2)`,
			d.ID, u.Stage.ID).Scan(&u.Stage.SHA256)
		if errors.Is(err, pgx.ErrNoRows) {
			err = nil
		}
	}
	return u.receipt(receipt), err
}

// withPartials counts what has arrived in partial uploads that are not joined yet.
func (receipt Receipt) withPartials(ctx context.Context, db stage.DB, t Ticket) (Receipt, error) {
	partials, err := findUploads(ctx, db, `
		document_id = $1 AND lock_tag = $2 AND door = $3 AND uploader = $4 AND state <> 'discarded' AND stages.expires_at > now()`,
		t.Document, t.LockTag, DoorPartial, t.Caller.Uploader())
	for _, partial := range partials {
		receipt.State, receipt.Offset = ReceiptUploading, receipt.Offset+partial.Stage.Offset
	}
	return receipt, err
}

func (u Upload) receipt(receipt Receipt) Receipt {
	receipt.State, receipt.Offset = ReceiptUploading, u.Stage.Offset
	if u.Door == DoorStaged && u.Stage.Offset == 0 {
		receipt.State = ReceiptWaiting
	}
	if u.complete() {
		receipt.State, receipt.Size = ReceiptComplete, &u.Stage.Size
		receipt.SHA256, receipt.FileName = u.Stage.SHA256, u.File.Name
	}
	return receipt
}
