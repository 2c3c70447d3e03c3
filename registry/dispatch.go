package registry

import (
	"regexp"
	"strings"
)

// Dispatches are the verzendingen.
var Dispatches = &Collection{
	Name: "verzendingen", Editable: true, resource: "verzending", announced: true, index: &dispatchIndex,
	table: "dispatches", columns: []string{"party", "role"},
	blank: func() details { return new(Dispatch) },
	filters: []filter{
		ofDocument,
		{name: "aardRelatie", read: asChoice(DispatchRoles...), condition: `x.role = $`, queries: equalTo("role")},
		{name: "betrokkene", read: asURL, condition: `x.party = $`},
	},
}

// The values of aardRelatie and postadresType.
var (
	DispatchRoles = []string{"afzender", "geadresseerde"}
	PostBoxKinds  = []string{"antwoordnummer", "postbusnummer"}
)

// Dispatch records that a document came from someone or went to someone, and by what way.
type Dispatch struct {
	Party       string  `json:"betrokkene"`
	Role        string  `json:"aardRelatie"`
	Note        string  `json:"toelichting"`
	ReceivedOn  *string `json:"ontvangstdatum"`
	SentOn      *string `json:"verzenddatum"`
	Contact     string  `json:"contactPersoon"`
	ContactName string  `json:"contactpersoonnaam"`

	Domestic     *DomesticAddress `json:"binnenlandsCorrespondentieadres"`
	Foreign      *ForeignAddress  `json:"buitenlandsCorrespondentieadres"`
	PostBox      *PostBox         `json:"correspondentiePostadres"`
	Fax          string           `json:"faxnummer"`
	Email        string           `json:"emailadres"`
	MijnOverheid bool             `json:"mijnOverheid"`
	Phone        string           `json:"telefoonnummer"`
}

// DomesticAddress is a street address in the Netherlands.
type DomesticAddress struct {
	Letter   string `json:"huisletter"`
	Number   int64  `json:"huisnummer"`
	Addition string `json:"huisnummerToevoeging"`
	Street   string `json:"naamOpenbareRuimte"`
	Postcode string `json:"postcode"`
	Town     string `json:"woonplaatsnaam"`
}

// ForeignAddress is an address abroad.
type ForeignAddress struct {
	Line1   string `json:"adresBuitenland1"`
	Line2   string `json:"adresBuitenland2"`
	Line3   string `json:"adresBuitenland3"`
	Country string `json:"landPostadres"`
}

// PostBox is a postbus or an antwoordnummer.
type PostBox struct {
	Number   int64  `json:"postBusOfAntwoordnummer"`
	Postcode string `json:"postadresPostcode"`
	Kind     string `json:"postadresType"`
	Town     string `json:"woonplaatsnaam"`
}

func (d *Dispatch) read(f *form) {
	f.url("betrokkene", &d.Party, required, 200)
	f.choice("aardRelatie", &d.Role, required, DispatchRoles...)
	f.text("toelichting", &d.Note, optional, 200)
	f.nullableDate("ontvangstdatum", &d.ReceivedOn)
	f.nullableDate("verzenddatum", &d.SentOn)
	f.url("contactPersoon", &d.Contact, required, 1000)
	f.text("contactpersoonnaam", &d.ContactName, optional, 40)
	group(f, "binnenlandsCorrespondentieadres", &d.Domestic, func(f *form, a *DomesticAddress) {
		f.text("huisletter", &a.Letter, optional, 1)
		readAddressNumber(f, "huisnummer", &a.Number, 99999)
		f.text("huisnummerToevoeging", &a.Addition, optional, 4)
		f.text("naamOpenbareRuimte", &a.Street, required, 80)
		readPostcode(f, "postcode", &a.Postcode, optional)
		f.text("woonplaatsnaam", &a.Town, required, 80)
	})
	group(f, "buitenlandsCorrespondentieadres", &d.Foreign, func(f *form, a *ForeignAddress) {
		f.text("adresBuitenland1", &a.Line1, required, 35)
		f.text("adresBuitenland2", &a.Line2, optional, 35)
		f.text("adresBuitenland3", &a.Line3, optional, 35)
		f.url("landPostadres", &a.Country, required, 200)
	})
	group(f, "correspondentiePostadres", &d.PostBox, func(f *form, a *PostBox) {
		readAddressNumber(f, "postBusOfAntwoordnummer", &a.Number, 9999)
		readPostcode(f, "postadresPostcode", &a.Postcode, required)
		f.choice("postadresType", &a.Kind, required, PostBoxKinds...)
		f.text("woonplaatsnaam", &a.Town, required, 80)
	})
	f.text("faxnummer", &d.Fax, nullable, 15)
	f.text("emailadres", &d.Email, nullable, 100)
	f.flag("mijnOverheid", &d.MijnOverheid)
	f.text("telefoonnummer", &d.Phone, nullable, 15)
}

func readAddressNumber(f *form, name string, dst *int64, highest int64) {
	var number *int64
	if _, ok := f.value(name, required); ok && f.nullableCount(name, &number, 1, highest) {
		*dst = *number
	}
}

var postcodeShape = regexp.MustCompile(`^[1-9]\d{3} ?[A-Za-z]{2}$`)

// readPostcode keeps a postcode as 1234AB, also if it was written as 1234 ab.
func readPostcode(f *form, name string, dst *string, p presence) {
	f.parsed(name, dst, p, unlimited, "invalid", "A postcode has four digits, the first not 0, and two letters.",
		func(s string) (string, bool) {
			return strings.ToUpper(strings.Replace(s, " ", "", 1)), postcodeShape.MatchString(s)
		})
}

func (d *Dispatch) check() error {
	addresses := 0
	for _, given := range []bool{
		d.Domestic != nil, d.Foreign != nil, d.PostBox != nil, d.Fax != "", d.Email != "", d.MijnOverheid, d.Phone != "",
	} {
		if given {
			addresses++
		}
	}
	if addresses != 1 {
		return Invalid(NonField, "invalid-address", "A verzending has exactly one of binnenlandsCorrespondentieadres, "+
			"buitenlandsCorrespondentieadres, correspondentiePostadres, faxnummer, emailadres, mijnOverheid and telefoonnummer.")
	}
	return nil
}

func (d *Dispatch) values() []any { return []any{d.Party, d.Role} }
func (d *Dispatch) label() string { return d.Role + " " + d.Party }
