package registry

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// Metadata is what a client says about a version of a document, apart from its content.
type Metadata struct {
	Identification  string     `json:"identificatie"`
	Organisation    string     `json:"bronorganisatie"`
	CreatedOn       string     `json:"creatiedatum"`
	Title           string     `json:"titel"`
	Level           Level      `json:"vertrouwelijkheidaanduiding"`
	Publishable     *bool      `json:"isGereedVoorPublicatie"`
	ShowToInitiator bool       `json:"tonenAanInitiator"`
	Author          string     `json:"auteur"`
	Status          string     `json:"status"`
	Obsolete        *bool      `json:"inhoudIsVervallen"`
	Format          string     `json:"formaat"`
	Language        string     `json:"taal"`
	FileName        string     `json:"bestandsnaam"`
	Link            string     `json:"link"`
	Description     string     `json:"beschrijving"`
	ReceivedOn      *string    `json:"ontvangstdatum"`
	SentOn          *string    `json:"verzenddatum"`
	UsageRestricted *bool      `json:"indicatieGebruiksrecht"`
	Appearance      string     `json:"verschijningsvorm"`
	Signature       *Signature `json:"ondertekening"`
	Integrity       *Integrity `json:"integriteit"`
	Type            string     `json:"informatieobjecttype"`
	Keywords        []string   `json:"trefwoorden"`
}

// Signature says how and when a document was signed.
type Signature struct {
	Kind string `json:"soort"`
	Date string `json:"datum"`
}

// Integrity is the client's own note of a checksum. It is not enforced.
type Integrity struct {
	Algorithm string `json:"algoritme"`
	Value     string `json:"waarde"`
	Date      string `json:"datum"`
}

// The values that the enumerated fields may have.
var (
	Statuses       = []string{"in_bewerking", "ter_vaststelling", "definitief", "gearchiveerd"}
	SignatureKinds = []string{"analoog", "digitaal", "pki"}
	Algorithms     = []string{
		"crc_16", "crc_32", "crc_64", "fletcher_4", "fletcher_8", "fletcher_16", "fletcher_32",
		"hmac", "md5", "sha_1", "sha_256", "sha_512", "sha_3",
	}
	levelNames = func() (names []string) {
		for _, level := range Levels {
			names = append(names, string(level))
		}
		return names
	}()
)

const (
	maxFileName = 255
	maxKeywords = 1000
)

// The standard sets no length for these. Without one, a page of a list could fill the memory.
const (
	maxFreeText = 20_000
	maxKeyword  = 200
)

// encode returns the form in which metadata is both stored and sent.
func (m Metadata) encode() []byte {
	if m.Keywords == nil {
		m.Keywords = []string{}
	}
	encoded, _ := json.Marshal(m) //nolint:errchkjson // Strings and booleans always encode.
	return encoded
}

// keptByPut returns what a PUT leaves alone unless it is sent: what the server
// filled in, and what clients of older versions of the API cannot send.
func (m Metadata) keptByPut() Metadata {
	return Metadata{
		Identification: m.Identification, Level: m.Level, UsageRestricted: m.UsageRestricted,
		Publishable: m.Publishable, ShowToInitiator: m.ShowToInitiator, Obsolete: m.Obsolete,
	}
}

// read lays the form's members over m. A blank identificatie or level counts as absent.
func (m *Metadata) read(f *form, hasUsageRights bool) {
	var identification, level string
	if f.text("identificatie", &identification, optional, 40) && identification != "" {
		m.Identification = identification
	}
	if f.text("bronorganisatie", &m.Organisation, required, rsinLength) {
		checkRSIN(f, "bronorganisatie", m.Organisation)
	}
	f.date("creatiedatum", &m.CreatedOn, required)
	f.text("titel", &m.Title, required, 200)
	if f.choice("vertrouwelijkheidaanduiding", &level, optional, levelNames...) && level != "" {
		m.Level = Level(level)
	}
	f.nullableFlag("isGereedVoorPublicatie", &m.Publishable)
	f.flag("tonenAanInitiator", &m.ShowToInitiator)
	f.text("auteur", &m.Author, required, 200)
	f.choice("status", &m.Status, optional, Statuses...)
	f.nullableFlag("inhoudIsVervallen", &m.Obsolete)
	f.text("formaat", &m.Format, optional, 255)
	if f.text("taal", &m.Language, required, 3) && len([]rune(m.Language)) < 3 {
		f.fail("taal", "min_length", "This field must be an ISO 639-2/B code of 3 letters, such as dut.")
	}
	f.text("bestandsnaam", &m.FileName, optional, maxFileName)
	f.url("link", &m.Link, optional, 200)
	f.text("beschrijving", &m.Description, optional, 1000)
	f.nullableDate("ontvangstdatum", &m.ReceivedOn)
	f.nullableDate("verzenddatum", &m.SentOn)
	if f.nullableFlag("indicatieGebruiksrecht", &m.UsageRestricted) {
		checkUsageRestricted(f, m.UsageRestricted != nil && *m.UsageRestricted, hasUsageRights)
	}
	f.text("verschijningsvorm", &m.Appearance, optional, maxFreeText)
	group(f, "ondertekening", &m.Signature, func(f *form, s *Signature) {
		f.choice("soort", &s.Kind, required, SignatureKinds...)
		f.date("datum", &s.Date, required)
	})
	group(f, "integriteit", &m.Integrity, func(f *form, i *Integrity) {
		f.choice("algoritme", &i.Algorithm, required, Algorithms...)
		f.text("waarde", &i.Value, required, 128)
		f.date("datum", &i.Date, required)
	})
	readType(f, &m.Type)
	if f.texts("trefwoorden", &m.Keywords, optional, maxKeyword) && len(m.Keywords) > maxKeywords {
		f.fail("trefwoorden", "max_length", "A document may have at most "+strconv.Itoa(maxKeywords)+" trefwoorden.")
	}
}

func readType(f *form, dst *string) bool { return f.url("informatieobjecttype", dst, required, 200) }

const rsinLength = 9

func checkRSIN(f *form, name, rsin string) {
	if strings.Trim(rsin, "0123456789") != "" {
		f.fail(name, "only-digits", "An RSIN has only digits.")
		return
	}
	if len(rsin) != rsinLength {
		f.fail(name, "invalid-length", "An RSIN has 9 digits.")
		return
	}
	sum := -int(rsin[rsinLength-1] - '0')
	for i := range rsinLength - 1 {
		sum += (rsinLength - i) * int(rsin[i]-'0')
	}
	if sum%11 != 0 {
		f.fail(name, "invalid", "This is not an RSIN: it fails the eleven-test.")
	}
}

func checkUsageRestricted(f *form, restricted, hasUsageRights bool) {
	switch {
	case restricted && !hasUsageRights:
		f.fail("indicatieGebruiksrecht", "missing-gebruiksrechten",
			"This becomes true by creating gebruiksrechten for the document.")
	case !restricted && hasUsageRights:
		f.fail("indicatieGebruiksrecht", "existing-gebruiksrechten",
			"This stays true until the document's gebruiksrechten are deleted.")
	}
}

func (m Metadata) checkStatus() error {
	if m.ReceivedOn != nil && (m.Status == "in_bewerking" || m.Status == "ter_vaststelling") {
		return Invalid("status", "invalid_for_received",
			"A document with an ontvangstdatum cannot be in_bewerking or ter_vaststelling.")
	}
	return nil
}

// lookUpType fetches a document type, and records in f why it cannot be used.
func (r *Registry) lookUpType(ctx context.Context, f *form, url string) remote.DocumentType {
	const name = "informatieobjecttype"
	documentType, err := r.remote.DocumentType(ctx, url)
	switch {
	case errors.Is(err, remote.ErrUnknownService):
		f.fail(name, "bad-url", "This URL is not under a Catalogi API that the gateway is configured to call.")
	case errors.Is(err, remote.ErrRefused):
		f.fail(name, "bad-url", "The Catalogi API did not answer 200 for this URL.")
	case errors.Is(err, remote.ErrMalformed), err == nil && !Level(documentType.Level).Valid():
		f.fail(name, "invalid-resource", "This URL does not lead to an informatieobjecttype.")
	case err != nil:
		r.log.WarnContext(ctx, "document type not checked", "error", err)
		f.outage = err
		f.fail(name, "bad-url", "The Catalogi API did not answer. Try again later.")
	case documentType.Concept:
		f.fail(name, "not-published", "This informatieobjecttype is still a concept.")
	}
	return documentType
}
