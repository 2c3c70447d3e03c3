package zgw_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
)

type documentPage = registry.PageJSON[registry.DocumentJSON]

func decode[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(a.is(t, http.StatusOK).body, &value), "%.2000s", a.body)
	return value
}

// listed returns the identificaties on a list's only page, in order.
func listed(t *testing.T, a answer) string {
	t.Helper()
	page := decode[documentPage](t, a)
	require.NotNil(t, page.Results)
	require.EqualValues(t, len(page.Results), page.Count)
	var names []string
	for _, d := range page.Results {
		names = append(names, d.Identification)
	}
	return strings.Join(names, " ")
}

func (c client) list(t *testing.T, query string) string {
	t.Helper()
	return listed(t, c.do(t, "GET", documentsURL+"?"+query, nil))
}

func TestFiltersAndOrdering(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	otherType, zaak, besluit := s.peers.DocumentType("openbaar"), s.peers.Zaak(), s.peers.Besluit()
	a := s.create(t, inhoud("three"), object{
		"identificatie": "a", "titel": "Café 100% af", "auteur": "Raad", "creatiedatum": "2026-01-10", "status": "definitief",
		"trefwoorden": []string{"bouw", "milieu"}, "formaat": "text/plain", "vertrouwelijkheidaanduiding": "geheim",
	})
	b := s.create(t, inhoud("1"), object{
		"identificatie": "b", "titel": `Bijlage a_b\c`, "auteur": "College", "creatiedatum": "2026-02-10", "status": "in_bewerking",
		"trefwoorden": []string{"bouw"}, "formaat": "image/png", "bronorganisatie": "000000000", "informatieobjecttype": otherType,
	})
	s.create(t, omvang(3), object{
		"identificatie": "c", "titel": "Advies axb", "auteur": "Raad", "creatiedatum": "2026-02-10", "beschrijving": "Over 't water",
	})
	s.relate(t, a.URL, zaak, "zaak")
	s.relate(t, b.URL, zaak, "zaak")
	s.relate(t, b.URL, s.peers.Zaak(), "zaak")
	s.relate(t, b.URL, besluit, "besluit")

	for query, want := range map[string]string{
		"":                                       "a b c",
		"identificatie=&locked=&ordering=&page=": "a b c",
		"identificatie=b":                        "b",
		"identificatie=B":                        "",
		"identificatie=b&identificatie=b":        "b",
		"bronorganisatie=123456782":              "a c",
		"bronorganisatie=123456782&identificatie=b": "",
		"trefwoorden=bouw":                          "a b",
		"trefwoorden=milieu,+bouw":                  "a",
		"trefwoorden=milieu&trefwoorden=bouw":       "a",
		"trefwoorden=bou":                           "",
		"trefwoorden__overlap=milieu,verkeer":       "a",

		"objectinformatieobjecten_object=" + zaak:      "a b",
		"objectinformatieobjecten__object=" + besluit:  "b",
		"objectinformatieobjecten_objectType=zaak":     "a b",
		"objectinformatieobjecten__objectType=verzoek": "",

		"titel=CAF%C3%89":                   "a",
		"titel=%25":                         "a",
		"titel=a_b":                         "b",
		"titel=%5C":                         "b",
		"auteur=aad":                        "a c",
		"beschrijving=%27t+w":               "c",
		"creatiedatum__gte=2026-2-10":       "b c",
		"creatiedatum__lte=2026-02-09":      "a",
		"locked=true":                       "c",
		"locked=False":                      "a b",
		"informatieobjecttype=" + otherType: "b",
		"vertrouwelijkheidaanduiding=geheim,openbaar": "a b",

		"ordering=titel":                       "c b a",
		"ordering=auteur":                      "b a c",
		"ordering=-auteur":                     "c a b",
		"ordering=-auteur,creatiedatum":        "a c b",
		"ordering=-creatiedatum":               "c b a",
		"ordering=bestandsomvang":              "b c a",
		"ordering=formaat":                     "c b a",
		"ordering=status,-status":              "c a b",
		"ordering=vertrouwelijkheidaanduiding": "b c a",
		"ordering=-titel&auteur=raad":          "a c",
	} {
		require.Equal(t, want, s.list(t, query), query)
	}

	for query, want := range map[string]string{
		"kleur=rood":                               "nonFieldErrors unknown-parameters",
		"titel=%zz":                                "nonFieldErrors invalid",
		"identificatie=a&identificatie=b":          "identificatie invalid",
		"creatiedatum__gte=10-02-2026":             "creatiedatum__gte invalid",
		"locked=misschien":                         "locked invalid",
		"objectinformatieobjecten_object=zaak":     "objectinformatieobjecten_object invalid",
		"objectinformatieobjecten_objectType=taak": "objectinformatieobjecten_objectType invalid_choice",
		"vertrouwelijkheidaanduiding=stiekem":      "vertrouwelijkheidaanduiding invalid_choice",
		"ordering=lock":                            "ordering invalid_choice",
		"page=0&pageSize=veel":                     "page invalid, pageSize invalid",
	} {
		s.do(t, "GET", documentsURL+"?"+query, nil).invalid(t, want)
	}
}

func TestKeywordsOfAnyLengthAreFound(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	keywords := []string{strings.Repeat("é", 100), strings.Repeat("é", 101), "dubbel", "dubbel"}
	s.create(t, object{"identificatie": "a", "trefwoorden": keywords})
	for _, keyword := range keywords {
		require.Equal(t, "a", s.list(t, "trefwoorden="+url.QueryEscape(keyword)))
	}
	s.do(t, "POST", documentsURL, s.members(object{"trefwoorden": slices.Repeat([]string{"a"}, 1001)})).invalid(t, "trefwoorden max_length")
}

func TestListsShowTheCurrentVersionAsGetDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, omvang(3), object{"titel": "Oud"})
	s.patch(t, d.URL, d.Lock, object{"titel": "Nieuw"})
	require.Empty(t, s.list(t, "titel=oud"))

	for _, c := range []client{s.client, s.as("editor"), s.as("omits-nulls")} {
		page := decode[registry.PageJSON[object]](t, c.do(t, "GET", documentsURL+"?titel=nieuw", nil))
		require.Equal(t, []object{c.do(t, "GET", d.URL, nil).object(t)}, page.Results)
	}
	require.NotContains(t, string(s.as("editor").do(t, "GET", documentsURL, nil).body), d.Lock)
}

func TestPaging(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	require.JSONEq(t, `{"count": 0, "next": null, "previous": null, "results": []}`, string(s.do(t, "GET", documentsURL, nil).body))
	s.multiply(t, s.create(t).URL, 600)

	first := decode[documentPage](t, s.do(t, "GET", publicURL+"/api/v1/enkelvoudiginformatieobjecten?auteur=meente", nil))
	require.Len(t, first.Results, 100)
	require.Nil(t, first.Previous)
	require.Equal(t, documentsURL+"?auteur=meente&page=2", *first.Next)

	last := decode[documentPage](t, s.do(t, "GET", documentsURL+"?pageSize=99999999999999999999&page=2", nil))
	require.Len(t, last.Results, 101)
	require.EqualValues(t, 601, last.Count)
	require.Nil(t, last.Next)
	require.Len(t, decode[documentPage](t, s.do(t, "GET", *last.Previous, nil)).Results, 500)

	for _, query := range []string{"page=8", "page=2&identificatie=none", "page=99999999999999999999&pageSize=500"} {
		require.Equal(t, "Not Found not_found", s.do(t, "GET", documentsURL+"?"+query, nil).refusal(), query)
	}
}

// multiply stores n copies of a document that has no file.
func (s *site) multiply(t *testing.T, url string, n int) {
	t.Helper()
	s.exec(t, `
		INSERT INTO documents (id, creator, version, registered_at, content, fields)
		SELECT gen_random_uuid(), creator, 1, registered_at, 0, (fields::jsonb || jsonb_build_object('identificatie', 'copy-' || i))::json
		FROM documents, generate_series(1, $2::int) i WHERE id = $1`, idOf(url), n)
}

func TestListsAreFilteredByGrants(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var ids []uuid.UUID
	for _, members := range []object{
		{"identificatie": "within", "vertrouwelijkheidaanduiding": "vertrouwelijk"},
		{"identificatie": "secret", "vertrouwelijkheidaanduiding": "confidentieel", "isGereedVoorPublicatie": true},
		{"identificatie": "other", "informatieobjecttype": s.peers.DocumentType("openbaar"), "isGereedVoorPublicatie": false},
	} {
		ids = append(ids, idOf(s.create(t, members).URL))
	}
	for clientID, want := range map[string]string{"admin": "within secret other", "documenten.lezen": "within", "publisher": "secret"} {
		c := s.as(clientID)
		for _, query := range []string{"", "auteur=gemeente", "ordering=auteur", "bronorganisatie=123456782"} {
			require.Equal(t, want, c.list(t, query), "%s: %s", clientID, query)
		}
		require.Equal(t, want, listed(t, c.do(t, "POST", documentsURL+"/_zoek", object{"uuid__in": ids})), clientID)
	}
	creator := s.as("documenten.aanmaken")
	creator.do(t, "GET", documentsURL, nil).is(t, http.StatusForbidden)
	creator.do(t, "POST", documentsURL+"/_zoek", object{"uuid__in": ids}).is(t, http.StatusForbidden)
}

func TestSearch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const search = documentsURL + "/_zoek"
	a, b := idOf(s.create(t, object{"identificatie": "a"}).URL), idOf(s.create(t, object{"identificatie": "b"}).URL)
	s.create(t, object{"identificatie": "c"})
	both := []any{b, strings.ToUpper(a.String()), a, uuid.New()}

	require.Equal(t, "a b", listed(t, s.do(t, "POST", search, object{"uuid__in": both, "identificatie": nil, "kleur": "rood"})))
	require.Equal(t, "b", listed(t, s.do(t, "POST", search, object{"uuid__in": both, "identificatie": "b"})))
	require.Empty(t, listed(t, s.do(t, "POST", search, object{"uuid__in": both, "bronorganisatie": "000000000"})))
	require.Empty(t, listed(t, s.do(t, "POST", search, object{"uuid__in": []string{}})))

	first := decode[documentPage](t, s.do(t, "POST", search+"?pageSize=1", object{"uuid__in": both}))
	require.Equal(t, search+"?page=2&pageSize=1", *first.Next)
	require.Equal(t, "b", decode[documentPage](t, s.do(t, "POST", *first.Next, object{"uuid__in": both})).Results[0].Identification)

	for _, expand := range []any{"informatieobjecttype", []string{"informatieobjecttype"}} {
		page := s.do(t, "POST", search, object{"uuid__in": both, "expand": expand}).object(t)
		require.Equal(t, s.documentType, at(t, page, "results", 1, "_expand", "informatieobjecttype", "url"))
	}

	s.do(t, "POST", search, nil).invalid(t, "nonFieldErrors empty_search_body")
	s.do(t, "POST", search, object{"identificatie": "a"}).invalid(t, "uuid__in required")
	s.do(t, "POST", search, object{"uuid__in": nil}).invalid(t, "uuid__in null")
	s.do(t, "POST", search, object{"uuid__in": []string{"a"}}).invalid(t, "uuid__in invalid")
	s.do(t, "POST", search, object{"uuid__in": slices.Repeat([]any{a}, 10_001)}).invalid(t, "uuid__in max_length")
	s.do(t, "POST", search+"?kleur=rood", object{"uuid__in": both}).invalid(t, "nonFieldErrors unknown-parameters")
}

func TestHostileParametersMatchNothingOrAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t)
	s.addUsageRight(t, d.URL)
	s.addDispatch(t, d.URL)
	s.relate(t, d.URL, s.peers.Zaak(), "zaak")

	params := map[string][]string{documentsURL: registry.DocumentParams}
	for _, collection := range registry.Collections {
		params[apiRoot+"/"+collection.Name] = collection.Params()
	}
	for _, value := range []string{
		"a\x00b", "\xff\xfe", "-99999999999999999999999", "1e999", `' OR '1'='1`, `"}{"`, "%", "_", `\`, "$1", "{a}", "NULL",
		"0000-00-00", "99999-01-01T00:00:00Z", "https://x.example/'\x00", "https://x.example/%ff'", strings.Repeat("é", 1001),
	} {
		for list, names := range params {
			for _, name := range names {
				a := s.do(t, "GET", list+"?"+url.Values{name: {value}}.Encode(), nil)
				what := fmt.Sprintf("%s?%s=%.30q: %.300s", list, name, value, a.body)
				require.True(t, json.Valid(a.body), what)
				if a.status != http.StatusOK {
					require.True(t, strings.HasPrefix(a.refusal(), name+" "), what)
				}
				require.NotContains(t, string(a.body), d.URL, what)
			}
		}
	}
}
