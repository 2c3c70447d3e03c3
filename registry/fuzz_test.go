package registry

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func requireBadRequest(t *testing.T, err error) {
	require.Equal(t, http.StatusBadRequest, AsProblem(err).Status, "%v", err)
}

// requireStorable checks every text in a value for what PostgreSQL refuses.
func requireStorable(t *testing.T, value any) {
	switch value := value.(type) {
	case string:
		require.True(t, utf8.ValidString(value) && !strings.Contains(value, "\x00"), "%q", value)
	case []string:
		for _, text := range value {
			requireStorable(t, text)
		}
	default:
		require.NotContains(t, strings.ReplaceAll(string(encode(value)), `\\`, ""), `\u0000`)
	}
}

// reread gives a form what was made of another.
func reread(t *testing.T, value any) *form {
	input, err := ParseInput(encode(value))
	require.NoError(t, err)
	return newForm(input, false)
}

// FuzzBody demands that what a body is accepted as can be stored, and reads back as itself.
func FuzzBody(f *testing.F) {
	for _, seed := range []string{
		`{"bronorganisatie":"000000000","creatiedatum":"2026-1-5","titel":" é ","auteur":7,"taal":"nld","informatieobjecttype":"https://a/b",` +
			`"trefwoorden":["a"],"bestandsomvang":"3.0","integriteit":{"algoritme":"md5","waarde":"a","datum":"2026-01-01"},"ontvangstdatum":null}`,
		`{"startdatum":"2026-01-01 10:00+01:00","einddatum":"2027-01-01","omschrijvingVoorwaarden":"Vrij"}`,
		`{"object":"https://a/1","objectType":"zaak"}`,
		`{"betrokkene":"https://a/1","aardRelatie":"geadresseerde","contactPersoon":"https://a/2","emailadres":"a@example.com",` +
			`"binnenlandsCorrespondentieadres":{"huisnummer":1,"naamOpenbareRuimte":"a","postcode":"1234 ab","woonplaatsnaam":"b"}}`,
		`{"size":3,"sha256":"` + strings.Repeat("aB", 32) + `","device":"\ud800"}`, "\ufeff null",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		input, err := ParseInput(body)
		if err != nil {
			requireBadRequest(t, err)
			return
		}
		form := newForm(input, false)
		if draft := readDraft(form, Metadata{Keywords: []string{}}, false); form.err() == nil {
			requireStorable(t, draft.meta)
			var again Metadata
			form = reread(t, draft.meta)
			again.read(form, false)
			require.NoError(t, form.err())
			require.JSONEq(t, string(encode(draft.meta)), string(encode(again)))
		}
		for _, collection := range Collections {
			form, details, again := newForm(input, false), collection.blank(), collection.blank()
			if details.read(form); form.err() == nil {
				requireStorable(t, details)
				form = reread(t, details)
				again.read(form)
				require.NoError(t, form.err())
				require.JSONEq(t, string(encode(details)), string(encode(again)))
			}
		}
		form = newForm(input, false)
		if claim := readClaim(form); form.err() == nil {
			requireStorable(t, claim.device)
			require.Len(t, claim.sha256, 32)
			require.GreaterOrEqual(t, claim.size, int64(0))
		}
	})
}

// FuzzQuery demands that a query's text reaches SQL as arguments alone.
func FuzzQuery(f *testing.F) {
	const root = "https://sluis.example.org" + APIPath
	for _, seed := range []string{
		"titel=%27--&trefwoorden=a,b&trefwoorden=c&locked=1&creatiedatum__gte=2026-1-1&vertrouwelijkheidaanduiding=geheim,intern",
		"ordering=-titel,auteur&page=99999999999999999999&pageSize=7&expand=informatieobjecttype.catalogus",
		"informatieobject=" + root + "/" + documentsName + "/0193e7d2-0000-7000-8000-000000000000&startdatum__lt=2026-01-01T00:00Z",
		"versie=+3&registratieOp=2026-01-01T00:00:00+01:00", "auteur=%00&%ff=%ff",
	} {
		f.Add(seed)
	}
	lists := [][]filter{documentFilters}
	for _, collection := range Collections {
		lists = append(lists, collection.filters)
	}
	r := &Registry{apiRoot: root}
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		if _, err := ParseVersionQuery(query); err != nil {
			requireBadRequest(t, err)
		}
		for _, filters := range lists {
			form := queryForm(query)
			found, order, page := r.readFilters(form, filters, Caller{All: true}), readOrdering(form), readPage(form)
			if readExpansion(form, documentField); form.err() != nil {
				continue
			}
			for _, argument := range found.args {
				requireStorable(t, argument)
			}
			require.NotRegexp(t, `[;"]|--`, found.where()+order.clause())
			require.True(t, page.offset() >= 0 && page.size >= 1 && page.size <= maxPageSize, "%+v", page)
			require.True(t, json.Valid(append(page.open(1000, root, query), "[]}"...)))
		}
	})
}

func FuzzDateTime(f *testing.F) {
	for _, seed := range []string{"2026-01-01", "2026-01-01 10:00 01:00", "9999-12-31t23:59:59.9999999-01", "0001-01-01T00:00:00+0100"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, ok := parseDateTime(text); ok {
			again, err := time.Parse(time.RFC3339, at.Format(time.RFC3339Nano))
			require.NoError(t, err)
			require.True(t, again.Equal(at) && at.Nanosecond()%1000 == 0, "%v", at)
		}
	})
}
