package registry

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Document is one version of an enkelvoudiginformatieobject.
type Document struct {
	ID           uuid.UUID
	Version      int
	RegisteredAt time.Time
	Size         *int64 // of its file, or of the one that is announced
	Type         string
	Level        Level
	Publishable  *bool

	fields      []byte // Metadata, encoded: reading never has to decode it
	content     int    // the version that brought its file; 0 for none
	outstanding bool   // that file is announced and has not arrived
	lock        string
	lockHolder  string
	parts       []Part
}

// Part is a bestandsdeel.
type Part struct {
	ID     uuid.UUID `json:"id"`
	Number int       `json:"number"`
	Size   int64     `json:"size"`
	Done   bool      `json:"done"`
}

// DocumentJSON is the shape that AppendDocument writes.
type DocumentJSON struct {
	URL string `json:"url"`
	Metadata
	Version      int        `json:"versie"`
	RegisteredAt time.Time  `json:"beginRegistratie"`
	Content      *string    `json:"inhoud"`
	Size         *int64     `json:"bestandsomvang"`
	Locked       bool       `json:"locked"`
	Parts        []PartJSON `json:"bestandsdelen"`
}

// PartJSON is a bestandsdeel on the wire.
type PartJSON struct {
	URL    string `json:"url"`
	Number int    `json:"volgnummer"`
	Size   int64  `json:"omvang"`
	Done   bool   `json:"voltooid"`
	Lock   string `json:"lock"`
}

const (
	// lockColumns are shared by all versions of documents d.
	lockColumns = `d.lock, d.lock_holder, CASE WHEN d.parts IS NOT NULL THEN (
		SELECT json_agg(s ORDER BY s.number) FROM segments s WHERE s.stage_id = d.parts) END`

	// documentColumns selects the current version from documents d, for scanDocument.
	documentColumns = `d.id, d.version, d.registered_at, d.size, d.type, d.level, d.publishable,
		d.fields, d.content, d.parts IS NOT NULL, ` + lockColumns
)

// targets are plain types where pgx would otherwise go through reflection or text.
func (d *Document) targets() []any {
	return []any{
		(*[16]byte)(&d.ID), &d.Version, &d.RegisteredAt, &d.Size, &d.Type, (*string)(&d.Level), &d.Publishable,
		&d.fields, &d.content, &d.outstanding, &d.lock, &d.lockHolder, &d.parts,
	}
}

func scanDocument(row pgx.CollectableRow) (Document, error) {
	var d Document
	err := row.Scan(d.targets()...)
	return d, err
}

var errNoDocument = NotFound("There is no such document.")

func orNoDocument(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return errNoDocument
	}
	return err
}

// Metadata decodes the version's metadata.
func (d *Document) Metadata() (Metadata, error) {
	var m Metadata
	err := json.Unmarshal(d.fields, &m)
	return m, err
}

// Locked reports whether someone holds the document's lock.
func (d *Document) Locked() bool { return d.lock != "" }

// HasFile reports whether the version has content that can be downloaded.
func (d *Document) HasFile() bool { return d.content != 0 && !d.outstanding }

// LockFor returns the lock ID to the uploader who took the lock, and "" to anyone else.
func (d *Document) LockFor(caller Caller) string {
	if d.lock == "" || d.lockHolder != caller.Uploader() {
		return ""
	}
	return d.lock
}

// authorise refuses a caller that has none of the scopes on this version.
func (d *Document) authorise(caller Caller, scopes ...Scope) error {
	if !caller.Sees(d.Publishable) {
		return errNoDocument
	}
	return permit(caller, d.Type, d.Level, scopes...)
}

// permit refuses a caller that has none of the scopes on documents of this type and level.
func permit(caller Caller, documentType string, level Level, scopes ...Scope) error {
	if slices.ContainsFunc(scopes, func(s Scope) bool { return caller.May(s, documentType, level) }) {
		return nil
	}
	return Forbidden("This needs " + scopeNames(scopes) + " for the document's informatieobjecttype and vertrouwelijkheidaanduiding.")
}

// needScope refuses a caller that has none of the scopes on any document.
func needScope(caller Caller, scopes ...Scope) error {
	if caller.HasScope(scopes...) {
		return nil
	}
	return Forbidden("This needs " + scopeNames(scopes) + ".")
}

func scopeNames(scopes []Scope) string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return "the scope " + strings.Join(names, " or ")
}

// AppendDocument appends d as a DocumentJSON, the way the caller may see it. A
// page of a list spends most of its time here, so the stored metadata is copied as it is.
func (r *Registry) AppendDocument(buf []byte, d *Document, caller Caller) []byte {
	id := d.ID.String()
	buf = append(append(append(buf, `{"url":"`...), r.documentsRoot...), id...)
	buf = append(append(buf, `",`...), d.fields[1:len(d.fields)-1]...)
	buf = strconv.AppendInt(append(buf, `,"versie":`...), int64(d.Version), 10)
	buf = d.RegisteredAt.UTC().AppendFormat(append(buf, `,"beginRegistratie":"`...), time.RFC3339Nano)
	buf = strconv.AppendBool(append(buf, `","locked":`...), d.Locked())

	if d.HasFile() {
		buf = append(append(append(buf, `,"inhoud":"`...), r.documentsRoot...), id...)
		buf = append(strconv.AppendInt(append(buf, `/download?versie=`...), int64(d.Version), 10), '"')
	} else if !caller.OmitNulls {
		buf = append(buf, `,"inhoud":null`...)
	}
	if d.Size != nil {
		buf = strconv.AppendInt(append(buf, `,"bestandsomvang":`...), *d.Size, 10)
	} else if !caller.OmitNulls {
		buf = append(buf, `,"bestandsomvang":null`...)
	}

	if len(d.parts) == 0 {
		return append(buf, `,"bestandsdelen":[]}`...)
	}
	parts, lock := make([]PartJSON, len(d.parts)), d.LockFor(caller)
	for i, part := range d.parts {
		parts[i] = r.partJSON(part, lock)
	}
	encoded, _ := json.Marshal(parts) //nolint:errchkjson // Strings, numbers and booleans always encode.
	return append(append(append(buf, `,"bestandsdelen":`...), encoded...), '}')
}

func (r *Registry) partJSON(p Part, lock string) PartJSON {
	return PartJSON{URL: r.resourceURL("bestandsdelen", p.ID), Number: p.Number, Size: p.Size, Done: p.Done, Lock: lock}
}

// VersionQuery picks a version of a document. The zero value picks the current one.
type VersionQuery struct {
	Version *int64     // exactly this one
	At      *time.Time // the last one registered by then
}

// ParseVersionQuery reads the parameters versie and registratieOp, either of which may be empty.
func ParseVersionQuery(versie, registratieOp string) (VersionQuery, error) {
	var q VersionQuery
	if versie != "" {
		// A number that is out of range is still a number: it just matches no version.
		n, err := strconv.ParseInt(strings.TrimSpace(versie), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return q, Invalid("versie", "invalid", "This must be a whole number.")
		}
		q.Version = &n
	}
	if registratieOp != "" {
		at, ok := parseDateTime(registratieOp)
		if !ok {
			return q, Invalid("registratieOp", "invalid", badDateTime)
		}
		q.At = &at
	}
	return q, nil
}

// Get returns a version of a document, in one query.
func (r *Registry) Get(ctx context.Context, caller Caller, id uuid.UUID, q VersionQuery) (*Document, error) {
	if err := needScope(caller, ScopeRead); err != nil {
		return nil, err
	}
	d, current, err := r.findVersion(ctx, id, q)
	if err == nil {
		err = d.authorise(caller, ScopeRead)
	}
	if err == nil {
		// Making a document more secret must cover its earlier versions too.
		err = permit(caller, current.Type, current.Level, ScopeRead)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// findVersion returns the version that q picks, and the type and level of the current one.
func (r *Registry) findVersion(ctx context.Context, id uuid.UUID, q VersionQuery) (d, current *Document, err error) {
	d = new(Document)
	if q == (VersionQuery{}) {
		err := r.pool.QueryRow(ctx, `SELECT `+documentColumns+` FROM documents d WHERE d.id = $1`, [16]byte(id)).Scan(d.targets()...)
		return d, d, orNoDocument(err)
	}
	current = new(Document)
	err = r.pool.QueryRow(ctx, `
		SELECT d.id, v.version, v.registered_at, v.size, v.fields ->> 'informatieobjecttype',
			v.fields ->> 'vertrouwelijkheidaanduiding', (v.fields ->> 'isGereedVoorPublicatie')::boolean,
			v.fields, v.content, d.parts IS NOT NULL AND v.content = d.content, `+lockColumns+`, d.type, d.level
		FROM documents d, LATERAL (
			SELECT * FROM (
				SELECT d.version, d.registered_at, d.size, d.fields, d.content
				UNION ALL
				SELECT version, registered_at, size, fields, content FROM earlier_versions WHERE document_id = d.id
			) versions
			WHERE version BETWEEN coalesce($2::bigint, 1) AND coalesce($2, d.version)
				AND registered_at <= coalesce($3::timestamptz, 'infinity')
			ORDER BY version DESC LIMIT 1
		) v
		WHERE d.id = $1`, id, q.Version, q.At).Scan(append(d.targets(), &current.Type, &current.Level)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = NotFound("There is no such document, or no such version of it.")
	}
	return d, current, err
}
