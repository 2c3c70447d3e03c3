package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

const (
	documentsAPI  = "/documenten/api/v1"
	documentsPath = documentsAPI + "/enkelvoudiginformatieobjecten"
)

// Metadata is what a client says about a document. Empty fields are not sent.
type Metadata struct {
	Identification string     `json:"identificatie,omitempty"`
	Organisation   string     `json:"bronorganisatie,omitempty"`
	Type           string     `json:"informatieobjecttype,omitempty"`
	CreatedOn      string     `json:"creatiedatum,omitempty"`
	Title          string     `json:"titel,omitempty"`
	Author         string     `json:"auteur,omitempty"`
	Language       string     `json:"taal,omitempty"`
	Level          string     `json:"vertrouwelijkheidaanduiding,omitempty"`
	Status         string     `json:"status,omitempty"`
	Description    string     `json:"beschrijving,omitempty"`
	Keywords       []string   `json:"trefwoorden,omitempty"`
	FileName       string     `json:"bestandsnaam,omitempty"`
	Format         string     `json:"formaat,omitempty"`
	Integrity      *Integrity `json:"integriteit,omitempty"`
}

// Integrity is a client's note of a checksum. The gateway does not enforce it.
type Integrity struct {
	Algorithm string `json:"algoritme"`
	Value     string `json:"waarde"`
	Date      string `json:"datum"`
}

// Document is one version of an enkelvoudiginformatieobject.
type Document struct {
	Metadata
	URL        string `json:"url"`
	Version    int    `json:"versie"`
	ContentURL string `json:"inhoud"` // empty while there is no file
	Size       int64  `json:"bestandsomvang"`
	Locked     bool   `json:"locked"`
	Parts      []Part `json:"bestandsdelen"`
}

// Part is a bestandsdeel. Only the uploader who took the lock sees its ID here.
type Part struct {
	Lock string `json:"lock"`
}

// ID returns the document's UUID.
func (d Document) ID() uuid.UUID {
	id, _, _ := ParseReference(d.URL)
	return id
}

// ParseReference reads a document's UUID, its URL or its download URL. The
// version is 0 unless the URL names one.
func ParseReference(reference string) (id uuid.UUID, version int, err error) {
	address, err := url.Parse(strings.TrimSpace(reference))
	if err == nil {
		id, err = uuid.Parse(path.Base(strings.TrimSuffix(address.Path, "/download")))
	}
	versioned := err == nil && address.Query().Has("versie")
	if versioned {
		version, err = strconv.Atoi(address.Query().Get("versie"))
	}
	if err != nil || id == uuid.Nil || versioned && version < 1 {
		return id, 0, fmt.Errorf("%q is neither the UUID nor the URL of a document", reference)
	}
	return id, version, nil
}

func documentPath(id uuid.UUID) string { return documentsPath + "/" + id.String() }

func versionQuery(version int) string {
	if version == 0 {
		return ""
	}
	return fmt.Sprint("?versie=", version)
}

// Document reads a version of a document; 0 is the latest.
func (c *Client) Document(ctx context.Context, id uuid.UUID, version int) (Document, error) {
	return call[Document](ctx, c, http.MethodGet, documentPath(id)+versionQuery(version), nil)
}

// Find returns the document with an identificatie, if the caller can see one.
func (c *Client) Find(ctx context.Context, organisation, identification string) (_ Document, found bool, _ error) {
	query := url.Values{"bronorganisatie": {organisation}, "identificatie": {identification}}
	page, err := call[struct{ Results []Document }](ctx, c, http.MethodGet, documentsPath+"?"+query.Encode(), nil)
	if err != nil || len(page.Results) == 0 {
		return Document{}, false, err
	}
	return page.Results[0], true, nil
}

// announcement promises content of a size.
type announcement struct {
	Metadata
	Content *string `json:"inhoud"`
	Size    int64   `json:"bestandsomvang"`
	Lock    string  `json:"lock,omitempty"`
}

type lockID struct {
	Lock string `json:"lock"`
}

// Create makes a document that stays locked until size bytes have arrived. With
// size 0 it has an empty file and no lock.
func (c *Client) Create(ctx context.Context, m Metadata, size int64) (_ Document, lock string, _ error) {
	created, err := call[struct {
		Document
		lockID
	}](ctx, c, http.MethodPost, documentsPath, announcement{Metadata: m, Size: size})
	return created.Document, created.Lock, err
}

// Announce makes a new version of a locked document, which waits for size bytes.
func (c *Client) Announce(ctx context.Context, id uuid.UUID, lock string, changes Metadata, size int64) (Document, error) {
	return call[Document](ctx, c, http.MethodPatch, documentPath(id), announcement{Metadata: changes, Size: size, Lock: lock})
}

// Lock locks a document and returns the lock's ID.
func (c *Client) Lock(ctx context.Context, id uuid.UUID) (string, error) {
	answer, err := call[lockID](ctx, c, http.MethodPost, documentPath(id)+"/lock", nil)
	return answer.Lock, err
}

// Unlock releases a lock. Without an ID it forces the unlock.
func (c *Client) Unlock(ctx context.Context, id uuid.UUID, lock string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, documentPath(id)+"/unlock", lockID{lock})
	return err
}
