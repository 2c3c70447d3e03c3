package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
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
