package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// File is the YAML file.
type File struct {
	Clients       []Client       `yaml:"clients" doc:"The applications that may call Sluis."`
	DocumentTypes []DocumentType `yaml:"documentTypes" doc:"Types for use without a Catalogi API, served at /catalogi/api/v1/informatieobjecttypen/{uuid}."`
	Services      []Service      `yaml:"services" doc:"Other ZGW APIs. Sluis calls no other address, not even after a redirect."`
}

// Client is an application that may call us.
type Client struct {
	ID              string  `yaml:"id" doc:"Required. The client_id in its tokens."`
	Secret          string  `yaml:"secret" doc:"Required. The key of its tokens."`
	PreviousSecret  string  `yaml:"previousSecret" doc:"A second key that is accepted, for rotation."`
	Label           string  `yaml:"label" doc:"Its name in the audit trail. By default the label in the Autorisaties API, or else the id."`
	All             bool    `yaml:"all" doc:"Gives every scope on every document."`
	Grants          []Grant `yaml:"grants" doc:"What it may do. Without all or grants, the Autorisaties API decides."`
	OnlyPublishable bool    `yaml:"alleenIsGereedVoorPublicatie" doc:"Hides every document that is not ready for publication."`
	OmitNulls       bool    `yaml:"omitNulls" doc:"Leaves a null inhoud or bestandsomvang out of documents. Open Zaak needs this."`
}

// HasLocalGrants reports whether the file, and not the Autorisaties API, says what the client may do.
func (c Client) HasLocalGrants() bool { return c.All || c.Grants != nil }

// Grant gives scopes on one type of document.
type Grant struct {
	Scopes   []registry.Scope `yaml:"scopes" doc:"Required. Scopes of the Documenten API, such as documenten.lezen."`
	Type     string           `yaml:"informatieobjecttype" doc:"Required. The type's URL, exactly as documents name it."`
	MaxLevel registry.Level   `yaml:"maxVertrouwelijkheidaanduiding" doc:"Required. The most confidential level that the grant reaches."`
}

// DocumentType is an informatieobjecttype that we serve ourselves.
type DocumentType struct {
	UUID        string         `yaml:"uuid" doc:"Required. The last part of the type's URL."`
	Description string         `yaml:"omschrijving" doc:"Required. The type's name."`
	Level       registry.Level `yaml:"vertrouwelijkheidaanduiding" doc:"Required. The level of documents that state none."`
}

// Service is another ZGW API, and who we are to it.
type Service struct {
	Kind     remote.Kind `yaml:"kind" doc:"Required. One of catalogi, zaken, besluiten, verzoeken, autorisaties and notificaties; of the last two, one each at most."`
	URL      string      `yaml:"url" doc:"Required. The API's root."`
	ClientID string      `yaml:"clientId" doc:"The client_id of Sluis at that API. Leave it and the secret out for an API that asks for no token."`
	Secret   string      `yaml:"secret" doc:"The secret that goes with it."`
}

func readFile(path string, vars variables) (File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return File{}, fmt.Errorf("SLUIS_CONFIG: %w", err)
	}
	file, err := decodeFile(text)
	if err == nil {
		err = file.resolve(vars)
	}
	if err != nil {
		return File{}, fmt.Errorf("SLUIS_CONFIG: in %s:\n%w", path, err)
	}
	return file, nil
}

func decodeFile(text []byte) (File, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var file File
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return File{}, err
	}
	for {
		var rest any
		if err := decoder.Decode(&rest); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil || rest != nil {
			return File{}, errors.New("a second YAML document follows the first: remove the --- between them")
		}
	}
}

// resolve fills in secrets, normalises addresses and checks every entry.
func (f *File) resolve(vars variables) error {
	r := resolver{vars: vars, seen: map[string]bool{}}
	r.unless(len(f.Clients) > 0, "clients", "lists nobody, so every request would be refused")
	for i := range f.Services {
		r.service(fmt.Sprintf("services[%d]", i), &f.Services[i])
	}
	for i := range f.Clients {
		r.client(fmt.Sprintf("clients[%d]", i), &f.Clients[i])
	}
	for i := range f.DocumentTypes {
		r.documentType(fmt.Sprintf("documentTypes[%d]", i), &f.DocumentTypes[i])
	}
	return r.err()
}

func (f *File) weakSecrets() []string {
	var warnings []string
	for _, client := range f.Clients {
		if len(client.Secret) < minSecretBytes {
			warnings = append(warnings, fmt.Sprintf(
				"the secret of client %q is under %d bytes, so whoever sees one of its tokens may guess it", client.ID, minSecretBytes))
		}
	}
	return warnings
}

type resolver struct {
	faults
	vars variables
	seen map[string]bool
}

func (r *resolver) service(at string, s *Service) {
	r.unless(slices.Contains(remote.Kinds, s.Kind), at+".kind", "%q is not one of %v", s.Kind, remote.Kinds)
	if s.Kind == remote.Autorisaties || s.Kind == remote.Notificaties {
		r.once(at+".kind", "service", string(s.Kind))
	}
	s.URL = string(r.url(at+".url", s.URL))
	r.unless((s.ClientID == "") == (s.Secret == ""), at, "give both clientId and secret, or neither")
	r.secret(at+".secret", &s.Secret)
}

func (r *resolver) client(at string, c *Client) {
	r.unless(c.ID != "", at+".id", "is required")
	r.once(at+".id", "client", c.ID)
	r.unless(c.Secret != "", at+".secret", "is required")
	r.secret(at+".secret", &c.Secret)
	r.secret(at+".previousSecret", &c.PreviousSecret)
	r.unless(!c.All || len(c.Grants) == 0, at, "all: true would override the grants; keep one of the two")
	r.unless(c.HasLocalGrants() || r.seen["service autorisaties"], at,
		"needs all: true or grants, as no service of kind autorisaties is listed")
	for i, grant := range c.Grants {
		at := fmt.Sprintf("%s.grants[%d]", at, i)
		r.unless(len(grant.Scopes) > 0, at+".scopes", "is required")
		for _, scope := range grant.Scopes {
			r.unless(slices.Contains(registry.Scopes, scope), at+".scopes", "%q is not one of %v", scope, registry.Scopes)
		}
		r.url(at+".informatieobjecttype", grant.Type)
		r.level(at+".maxVertrouwelijkheidaanduiding", grant.MaxLevel)
	}
}

func (r *resolver) documentType(at string, t *DocumentType) {
	id, err := uuid.Parse(t.UUID)
	r.unless(err == nil, at+".uuid", "%q is not a UUID", t.UUID)
	if err == nil {
		t.UUID = id.String()
		r.once(at+".uuid", "type", t.UUID)
	}
	r.unless(t.Description != "", at+".omschrijving", "is required")
	r.level(at+".vertrouwelijkheidaanduiding", t.Level)
}

func (r *resolver) once(at, kind, value string) {
	key := kind + " " + value
	r.unless(!r.seen[key], at, "%q is listed twice", value)
	r.seen[key] = true
}

func (r *resolver) secret(at string, secret *string) {
	expanded, err := r.vars.expand(*secret)
	r.unless(err == nil, at, "%v", err)
	*secret = expanded
}

func (r *resolver) url(at, text string) URL {
	var address URL
	err := address.UnmarshalText([]byte(text))
	r.unless(err == nil, at, "%v", err)
	return address
}

func (r *resolver) level(at string, level registry.Level) {
	r.unless(level.Valid(), at, "%q is not one of %v", level, registry.Levels)
}
