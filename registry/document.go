package registry

import (
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/stage"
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
	object      *stage.Object // its file, if the query asked for that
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
