package registry

import (
	"net/url"
	"slices"
	"strings"
)

// Scope names something that a grant allows.
type Scope string

// The scopes of the Documenten API.
const (
	ScopeRead        Scope = "documenten.lezen"
	ScopeCreate      Scope = "documenten.aanmaken"
	ScopeUpdate      Scope = "documenten.bijwerken"
	ScopeForceUpdate Scope = "documenten.geforceerd-bijwerken"
	ScopeDelete      Scope = "documenten.verwijderen"
	ScopeLock        Scope = "documenten.lock"
	ScopeForceUnlock Scope = "documenten.geforceerd-unlock"
	ScopeAudit       Scope = "audittrails.lezen"
)

// Scopes lists every scope that means something here.
var Scopes = []Scope{
	ScopeRead, ScopeCreate, ScopeUpdate, ScopeForceUpdate, ScopeDelete, ScopeLock, ScopeForceUnlock, ScopeAudit,
}

// Level is a vertrouwelijkheidaanduiding: how confidential a document is.
type Level string

// Levels lists the levels from public to most secret.
var Levels = []Level{
	"openbaar", "beperkt_openbaar", "intern", "zaakvertrouwelijk",
	"vertrouwelijk", "confidentieel", "geheim", "zeer_geheim",
}

// Valid reports whether l is one of Levels.
func (l Level) Valid() bool { return slices.Contains(Levels, l) }

// Covers reports whether clearance for l is enough for other. An unknown level covers nothing and is never covered.
func (l Level) Covers(other Level) bool {
	return other.Valid() && slices.Index(Levels, other) <= slices.Index(Levels, l)
}

// Grant gives scopes on the documents of one type, up to a level.
type Grant struct {
	Scopes   []Scope `json:"scopes"`
	Type     string  `json:"informatieobjecttype"`
	MaxLevel Level   `json:"maxVertrouwelijkheidaanduiding"`
}

// Caller is an authenticated client, and the user it acts for. An upload keeps one as JSON, to be finished in its name.
type Caller struct {
	ClientID string `json:"clientId"`
	UserID   string `json:"userId,omitempty"`
	UserName string `json:"userName,omitempty"`
	// Application is the client's label in the audit trail.
	Application string `json:"application,omitempty"`
	// AuditNote is the reason that the caller gives for this request.
	AuditNote string `json:"auditNote,omitempty"`

	// All stands for every scope on every document.
	All    bool    `json:"all,omitempty"`
	Grants []Grant `json:"grants,omitempty"`
	// OnlyPublishable hides every document that is not marked ready for publication.
	OnlyPublishable bool `json:"onlyPublishable,omitempty"`
	// OmitNulls leaves a null inhoud or bestandsomvang out of documents, as Open Zaak's shape check demands.
	OmitNulls bool `json:"omitNulls,omitempty"`
}

// Uploader identifies client and user together. Escaping keeps two different pairs from ever being equal.
func (c Caller) Uploader() string {
	return url.PathEscape(c.ClientID) + "/" + url.PathEscape(c.UserID)
}

// callerOf is the inverse of Uploader.
func callerOf(uploader string) (c Caller) {
	client, user, _ := strings.Cut(uploader, "/")
	c.ClientID, _ = url.PathUnescape(client)
	c.UserID, _ = url.PathUnescape(user)
	return c
}

// HasScope reports whether the caller has any of the scopes, on whatever document.
func (c Caller) HasScope(scopes ...Scope) bool {
	return c.All || slices.ContainsFunc(c.Grants, func(g Grant) bool {
		return slices.ContainsFunc(scopes, func(s Scope) bool { return slices.Contains(g.Scopes, s) })
	})
}

// May reports whether the caller has the scope on documents of this type and level.
func (c Caller) May(scope Scope, documentType string, level Level) bool {
	return c.All || slices.ContainsFunc(c.Grants, func(g Grant) bool {
		return g.Type == documentType && g.MaxLevel.Covers(level) && slices.Contains(g.Scopes, scope)
	})
}

// Sees reports whether a document with this isGereedVoorPublicatie exists as far as the caller is concerned.
func (c Caller) Sees(publishable *bool) bool {
	return !c.OnlyPublishable || publishable != nil && *publishable
}
