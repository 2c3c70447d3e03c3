package zgw_test

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

const (
	usageRightsURL = apiRoot + "/gebruiksrechten"
	relationsURL   = apiRoot + "/objectinformatieobjecten"
	dispatchesURL  = apiRoot + "/verzendingen"
)

func with(base object, changes ...object) object {
	o := maps.Clone(base)
	for _, change := range changes {
		maps.Copy(o, change)
	}
	maps.DeleteFunc(o, func(_ string, value any) bool { return value == any(absent) })
	return o
}

func usageRight(document string, changes ...object) object {
	return with(object{"informatieobject": document, "startdatum": "2019-01-01T12:00:00", "omschrijvingVoorwaarden": "Naamsvermelding"}, changes...)
}

func dispatch(document string, changes ...object) object {
	return with(object{
		"informatieobject": document, "betrokkene": "https://klanten.example/1", "aardRelatie": "geadresseerde",
		"contactPersoon": "https://klanten.example/contact/1", "emailadres": "post@gemeente.example",
	}, changes...)
}

func relation(document, target, objectType string) object {
	return object{"informatieobject": document, "object": target, "objectType": objectType}
}

// add creates a related resource and returns its URL.
func (c client) add(t *testing.T, collection string, body object) string {
	t.Helper()
	a := c.do(t, "POST", collection, body).is(t, http.StatusCreated)
	require.Equal(t, a.object(t)["url"], a.header.Get("Location"))
	return a.header.Get("Location")
}

func (c client) addUsageRight(t *testing.T, document string, changes ...object) string {
	t.Helper()
	return c.add(t, usageRightsURL, usageRight(document, changes...))
}

func (c client) addDispatch(t *testing.T, document string, changes ...object) string {
	t.Helper()
	return c.add(t, dispatchesURL, dispatch(document, changes...))
}

func (c client) relate(t *testing.T, document, target, objectType string) string {
	t.Helper()
	c.site.peers.Link(target, document)
	return c.add(t, relationsURL, relation(document, target, objectType))
}

// urls returns the URLs in a list of related resources.
func (c client) urls(t *testing.T, list string) []string {
	t.Helper()
	var resources []registry.RelatedJSON
	if a := c.do(t, "GET", list, nil); strings.HasPrefix(list, dispatchesURL) {
		page := decode[registry.PageJSON[registry.RelatedJSON]](t, a)
		require.EqualValues(t, len(page.Results), page.Count)
		resources = page.Results
	} else {
		resources = decode[[]registry.RelatedJSON](t, a)
	}
	require.NotNil(t, resources)
	var urls []string
	for _, resource := range resources {
		urls = append(urls, resource.URL)
	}
	return urls
}

// eachCollection runs a test for every kind of related resource. valid returns a body that can be created.
func eachCollection(t *testing.T, test func(t *testing.T, s *site, collection string, valid func(document string) object)) {
	t.Parallel()
	s := newSite(t)
	for collection, valid := range map[string]func(string) object{
		usageRightsURL: func(document string) object { return usageRight(document) },
		dispatchesURL:  func(document string) object { return dispatch(document) },
		relationsURL: func(document string) object {
			zaak := s.peers.Zaak()
			s.peers.Link(zaak, document)
			return relation(document, zaak, "zaak")
		},
	} {
		t.Run(strings.TrimPrefix(collection, apiRoot+"/"), func(t *testing.T) { test(t, s, collection, valid) })
	}
}

func TestRelatedResourcesNameTheirDocument(t *testing.T) {
	eachCollection(t, func(t *testing.T, s *site, collection string, valid func(string) object) {
		d := s.create(t).URL
		foreign := strings.Replace(d, publicURL, "https://elders.example", 1)
		for document, want := range map[any]string{
			absent: "required", "brief": "invalid", documentsURL + "/" + uuid.NewString(): "object-does-not-exist",
			foreign: "object-does-not-exist", usageRightsURL + "/" + uuid.NewString(): "incorrect_match",
		} {
			s.do(t, "POST", collection, with(valid(d), object{"informatieobject": document})).invalid(t, "informatieobject "+want)
		}

		created := s.add(t, collection, with(valid(d), object{"informatieobject": strings.Replace(d, "/documenten/", "/", 1) + "?versie=1"}))
		s.add(t, collection, valid(s.create(t).URL))
		require.Equal(t, d, s.do(t, "GET", created, nil).object(t)["informatieobject"])
		require.Equal(t, []string{created}, s.urls(t, collection+"?informatieobject="+d))
		require.Empty(t, s.urls(t, collection+"?informatieobject="+foreign))
		s.do(t, "GET", collection+"?informatieobject=brief", nil).invalid(t, "informatieobject invalid")
		s.do(t, "GET", collection+"?kleur=rood", nil).invalid(t, "nonFieldErrors unknown-parameters")
		s.do(t, "GET", created+"?kleur=rood", nil).invalid(t, "nonFieldErrors unknown-parameters")
		for _, method := range []string{"GET", "DELETE"} {
			s.do(t, method, collection+"/"+uuid.NewString(), nil).is(t, http.StatusNotFound)
			s.do(t, method, collection+"/geen-uuid", nil).is(t, http.StatusNotFound)
		}
	})
}

func TestRelatedResourcesHaveETagsAndExpand(t *testing.T) {
	eachCollection(t, func(t *testing.T, s *site, collection string, valid func(string) object) {
		d := s.create(t).URL
		created := s.add(t, collection, valid(d))
		tag := s.do(t, "GET", created, nil).header.Get("ETag")
		require.Equal(t, tag, s.do(t, "HEAD", created, nil).is(t, http.StatusOK).header.Get("ETag"))
		s.do(t, "GET", created, nil, "If-None-Match", `"other", `+tag).is(t, http.StatusNotModified)

		expanded := s.do(t, "GET", created+"?expand=informatieobject", nil, "If-None-Match", tag).is(t, http.StatusOK).object(t)
		require.Equal(t, s.do(t, "GET", d, nil).object(t), at(t, expanded, "_expand", "informatieobject"))

		list := decode[any](t, s.do(t, "GET", collection+"?expand=informatieobject.informatieobjecttype.catalogus", nil))
		if collection == dispatchesURL {
			list = at(t, list, "results")
		}
		require.Equal(t, s.peers.Catalogus(),
			at(t, list, 0, "_expand", "informatieobject", "_expand", "informatieobjecttype", "_expand", "catalogus", "url"))
		s.do(t, "GET", created+"?expand=informatieobjecttype", nil).invalid(t, "expand invalid-expand-field")
	})
}

func TestRelatedResourcesAreJudgedByTheirDocument(t *testing.T) {
	eachCollection(t, func(t *testing.T, s *site, collection string, valid func(string) object) {
		d := s.create(t).URL
		secret := s.create(t, object{"vertrouwelijkheidaanduiding": "geheim", "isGereedVoorPublicatie": true}).URL
		body := valid(d)
		within, beyond := s.as("documenten.aanmaken").add(t, collection, body), s.add(t, collection, valid(secret))
		editor, publisher := s.as("editor"), s.as("publisher")

		require.Equal(t, []string{within}, editor.urls(t, collection))
		require.Equal(t, []string{beyond}, publisher.urls(t, collection))
		s.as("documenten.aanmaken").do(t, "GET", collection, nil).is(t, http.StatusForbidden)
		s.as("documenten.lezen").do(t, "POST", collection, valid(d)).is(t, http.StatusForbidden)
		editor.do(t, "POST", collection, valid(secret)).is(t, http.StatusForbidden)
		publisher.do(t, "POST", collection, valid(d)).invalid(t, "informatieobject object-does-not-exist")

		if target, ok := body["object"].(string); ok {
			s.peers.Unlink(target, d)
		}
		for _, op := range []struct{ method, scope string }{
			{"GET", "lezen"}, {"HEAD", "lezen"}, {"PUT", "bijwerken"}, {"PATCH", "bijwerken"}, {"DELETE", "verwijderen"},
		} {
			if collection == relationsURL && op.scope == "bijwerken" {
				s.do(t, op.method, within, body).is(t, http.StatusMethodNotAllowed)
				continue
			}
			editor.do(t, op.method, beyond, body).is(t, http.StatusForbidden)
			publisher.do(t, op.method, within, body).is(t, http.StatusNotFound)
			s.as("documenten.lock").do(t, op.method, within, body).is(t, http.StatusForbidden)
			require.Less(t, s.as("documenten."+op.scope).do(t, op.method, within, body).status, 300, op.method)
		}
	})
}

func TestUsageRightsSetTheIndicationInPlace(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, object{"indicatieGebruiksrecht": false}).URL
	first, second := s.addUsageRight(t, d), s.addUsageRight(t, d)
	for _, right := range []string{first, second} {
		require.Equal(t, new(true), s.get(t, d).UsageRestricted)
		s.do(t, "DELETE", right, nil).is(t, http.StatusNoContent)
	}
	require.Nil(t, s.get(t, d).UsageRestricted)
	require.Equal(t, 1, s.get(t, d).Version)

	right, sent := s.addUsageRight(t, d), s.addDispatch(t, d)
	s.do(t, "DELETE", d, nil).is(t, http.StatusNoContent)
	s.do(t, "GET", right, nil).is(t, http.StatusNotFound)
	s.do(t, "GET", sent, nil).is(t, http.StatusNotFound)
	require.Empty(t, s.urls(t, usageRightsURL+"?informatieobject="+d))
}

func TestUsageRightsAreEditedAndFiltered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t).URL
	open := s.addUsageRight(t, d)
	ending := s.addUsageRight(t, d, object{"startdatum": "2020-06-01T14:00:00.500+02:00", "einddatum": "2020-01-01T00:00:00Z"})
	require.Equal(t, object{
		"url": ending, "informatieobject": d, "startdatum": "2020-06-01T12:00:00.5Z", "einddatum": "2020-01-01T00:00:00Z",
		"omschrijvingVoorwaarden": "Anders",
	}, s.do(t, "PATCH", ending, object{"omschrijvingVoorwaarden": "Anders"}).is(t, http.StatusOK).object(t))

	for query, want := range map[string][]string{
		"startdatum__lt=2019-01-01T12:00:00": nil, "startdatum__lte=2019-01-01T12:00:00": {open},
		"startdatum__gt=2019-01-01T12:00:00.000Z": {ending}, "startdatum__gte=2019-01-01T13:00:00+01:00": {open, ending},
		"einddatum__lt=2020-01-01": nil, "einddatum__lte=2020-01-01": {ending},
		"einddatum__gt=2020-01-01": nil, "einddatum__gte=2020-01-01": {ending},
	} {
		require.Equal(t, want, s.urls(t, usageRightsURL+"?"+query), query)
	}

	require.Nil(t, s.do(t, "PUT", ending, usageRight(d)).is(t, http.StatusOK).object(t)["einddatum"])
	require.Empty(t, s.urls(t, usageRightsURL+"?einddatum__gte=2000-01-01"))
	s.do(t, "PATCH", ending, object{"informatieobject": s.create(t).URL}).invalid(t, "informatieobject wijzigen-niet-toegelaten")
	s.do(t, "PUT", ending, object{"informatieobject": d}).invalid(t, "startdatum required, omschrijvingVoorwaarden required")
	s.do(t, "POST", usageRightsURL, usageRight(d, object{"startdatum": "gisteren", "omschrijvingVoorwaarden": " "})).
		invalid(t, "startdatum invalid, omschrijvingVoorwaarden blank")
	s.do(t, "GET", usageRightsURL+"?startdatum__lt=gisteren", nil).invalid(t, "startdatum__lt invalid")
}

func TestAListWithoutPagesHasALimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t).URL
	right := s.addUsageRight(t, d)
	s.exec(t, `INSERT INTO usage_rights (id, document_id, fields, starts_at)
		SELECT gen_random_uuid(), document_id, fields, starts_at FROM usage_rights, generate_series(1, 10000)`)
	s.do(t, "GET", usageRightsURL, nil).invalid(t, "nonFieldErrors too-many-results")
	s.do(t, "DELETE", right, nil).is(t, http.StatusNoContent)
	require.Len(t, s.urls(t, usageRightsURL), 10_000)
}

func TestARelationMirrorsTheLinkAtItsSource(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for objectType, target := range map[string]string{"zaak": s.peers.Zaak(), "besluit": s.peers.Besluit(), "verzoek": s.peers.Verzoek()} {
		d := s.create(t).URL
		body := relation(d, target, objectType)
		s.do(t, "POST", relationsURL, body).invalid(t, "nonFieldErrors inconsistent-relation")
		created := s.relate(t, d, target, objectType)
		require.Equal(t, with(body, object{"url": created}), s.do(t, "GET", created, nil).object(t))
		require.Equal(t, []string{created}, s.urls(t, relationsURL+"?object="+url.QueryEscape(target)))

		s.do(t, "DELETE", created, nil).invalid(t, "nonFieldErrors remote-relation-exists")
		s.do(t, "DELETE", d, nil).invalid(t, "nonFieldErrors pending-relations")
		s.peers.Unlink(target, d)
		s.do(t, "POST", relationsURL, body).invalid(t, "nonFieldErrors unique")

		require.NotEmpty(t, s.list(t, "objectinformatieobjecten_objectType="+objectType))
		s.peers.Remove(target)
		s.do(t, "DELETE", created, nil).is(t, http.StatusNoContent)
		require.Empty(t, s.list(t, "objectinformatieobjecten_objectType="+objectType))
		s.do(t, "DELETE", d, nil).is(t, http.StatusNoContent)
	}
}

func TestRelationsThatCannotBeConfirmed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d, zaak := s.create(t).URL, s.peers.Zaak()
	for target, want := range map[string]string{
		"zaak-1": "invalid",
		s.peers.Root(remote.Zaken) + "/zaken/" + uuid.NewString(): "bad-url",
		s.peers.Root(remote.Autorisaties) + "/applicaties":        "bad-url",
		s.peers.Besluit(): "invalid-resource",
		s.peers.Handle(remote.Zaken, "/empty", func(http.ResponseWriter, *http.Request) {}): "invalid-resource",
	} {
		s.do(t, "POST", relationsURL, relation(d, target, "zaak")).invalid(t, "object "+want)
	}
	require.Empty(t, s.peers.Calls(remote.Autorisaties))
	s.do(t, "POST", relationsURL, relation(d, zaak, "taak")).invalid(t, "objectType invalid_choice")

	created := s.relate(t, d, zaak, "zaak")
	s.peers.Unlink(zaak, d)
	s.peers.Handle(remote.Zaken, "/zaakinformatieobjecten", http.NotFound)
	s.do(t, "POST", relationsURL, relation(d, s.peers.Zaak(), "zaak")).invalid(t, "nonFieldErrors relation-lookup-error")
	s.peers.Down(remote.Zaken)
	s.do(t, "POST", relationsURL, relation(d, s.peers.Zaak(), "zaak")).invalid(t, "object bad-url")
	s.do(t, "DELETE", created, nil).invalid(t, "nonFieldErrors relation-lookup-error")
	require.Equal(t, []string{created}, s.urls(t, relationsURL))
}

// atOnce runs n requests together and counts their outcomes.
func atOnce(n int, request func(i int) answer) map[string]int {
	outcomes := make([]string, n)
	var requests sync.WaitGroup
	for i := range n {
		requests.Go(func() { outcomes[i] = request(i).refusal() })
	}
	requests.Wait()
	counts := map[string]int{}
	for _, outcome := range outcomes {
		counts[outcome]++
	}
	return counts
}

func TestRacesOnRelatedResources(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d, zaak := s.create(t).URL, s.peers.Zaak()
	s.peers.Link(zaak, d)
	require.Equal(t, map[string]int{"Created": 1, "nonFieldErrors unique": 19},
		atOnce(20, func(int) answer { return s.do(t, "POST", relationsURL, relation(d, zaak, "zaak")) }))

	require.Equal(t, map[string]int{"Created": 10},
		atOnce(10, func(int) answer { return s.do(t, "POST", usageRightsURL, usageRight(d)) }))
	rights := s.urls(t, usageRightsURL)
	require.Equal(t, map[string]int{"No Content": 10, "Not Found not_found": 10},
		atOnce(20, func(i int) answer { return s.do(t, "DELETE", rights[i/2], nil) }))
	require.Nil(t, s.get(t, d).UsageRestricted)
}

var (
	street  = object{"huisnummer": 12, "naamOpenbareRuimte": "Sluisweg", "postcode": "1234AB", "woonplaatsnaam": "IJmuiden"}
	postBox = object{"postBusOfAntwoordnummer": 7, "postadresPostcode": "1234AB", "postadresType": "postbusnummer", "woonplaatsnaam": "Tiel"}
)

func TestADispatchHasExactlyOneAddress(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t).URL
	none := object{"emailadres": absent}
	addresses := object{
		"binnenlandsCorrespondentieadres": street, "correspondentiePostadres": postBox,
		"buitenlandsCorrespondentieadres": object{"adresBuitenland1": "Kai 1", "landPostadres": "https://landen.example/de"},
		"faxnummer":                       "0201234567", "emailadres": "a@b.example", "mijnOverheid": true, "telefoonnummer": "0201234567",
	}
	s.do(t, "POST", dispatchesURL, dispatch(d, none, object{"mijnOverheid": false, "faxnummer": ""})).invalid(t, "nonFieldErrors invalid-address")
	for name, address := range addresses {
		created := s.addDispatch(t, d, none, object{name: address})
		for other := range addresses {
			if other != name {
				s.do(t, "PATCH", created, object{other: addresses[other]}).invalid(t, "nonFieldErrors invalid-address")
			}
		}
	}

	created := s.addDispatch(t, d, object{"toelichting": "Per mail", "verzenddatum": "2026-03-02"})
	require.Equal(t, object{
		"url": created, "informatieobject": d, "betrokkene": "https://klanten.example/1", "aardRelatie": "geadresseerde",
		"toelichting": "Per mail", "ontvangstdatum": nil, "verzenddatum": "2026-03-02",
		"contactPersoon": "https://klanten.example/contact/1", "contactpersoonnaam": "",
		"binnenlandsCorrespondentieadres": with(street, object{"huisnummer": 12.0, "huisletter": "", "huisnummerToevoeging": ""}),
		"buitenlandsCorrespondentieadres": nil, "correspondentiePostadres": nil,
		"faxnummer": "", "emailadres": "", "mijnOverheid": false, "telefoonnummer": "",
	}, s.do(t, "PATCH", created, object{
		"emailadres": nil, "binnenlandsCorrespondentieadres": with(street, object{"postcode": "1234 ab"}),
	}).is(t, http.StatusOK).object(t))
	require.Empty(t, s.do(t, "PUT", created, dispatch(d)).is(t, http.StatusOK).object(t)["toelichting"])

	for want, change := range map[string]object{
		"postcode invalid": {"postcode": "0123AB"}, "huisnummer required": {"huisnummer": absent}, "huisnummer null": {"huisnummer": nil},
		"huisnummer min_value": {"huisnummer": 0}, "huisnummer max_value": {"huisnummer": 100000}, "huisletter max_length": {"huisletter": "ab"},
	} {
		s.do(t, "PATCH", created, object{"binnenlandsCorrespondentieadres": with(street, change)}).
			invalid(t, "binnenlandsCorrespondentieadres."+want)
	}
	s.do(t, "POST", dispatchesURL, dispatch(d, none, object{"correspondentiePostadres": with(postBox, object{"postadresPostcode": "12345"})})).
		invalid(t, "correspondentiePostadres.postadresPostcode invalid")
}

func TestDispatchesArePagedNewestFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t).URL
	var sent []string
	for i, role := range []string{"afzender", "geadresseerde", "afzender"} {
		sent = append(sent, s.addDispatch(t, d, object{"aardRelatie": role, "betrokkene": "https://klanten.example/" + strconv.Itoa(i)}))
	}
	require.Equal(t, []string{sent[2], sent[0]}, s.urls(t, dispatchesURL+"?aardRelatie=afzender"))
	require.Equal(t, []string{sent[1]}, s.urls(t, dispatchesURL+"?betrokkene=https://klanten.example/1"))

	type page = registry.PageJSON[registry.RelatedJSON]
	first := decode[page](t, s.do(t, "GET", dispatchesURL+"?pageSize=2", nil))
	require.Equal(t, page{
		Count: 3, Previous: new(dispatchesURL + "?page=1&pageSize=2"), Results: []registry.RelatedJSON{{URL: sent[0], Document: d}},
	}, decode[page](t, s.do(t, "GET", *first.Next, nil)))
	s.do(t, "GET", dispatchesURL+"?page=2", nil).is(t, http.StatusNotFound)

	s.do(t, "PATCH", sent[0], object{"aardRelatie": "geadresseerde"}).is(t, http.StatusOK)
	s.do(t, "DELETE", sent[2], nil).is(t, http.StatusNoContent)
	require.Empty(t, s.urls(t, dispatchesURL+"?aardRelatie=afzender"))
	require.Equal(t, []string{sent[1], sent[0]}, s.urls(t, dispatchesURL+"?aardRelatie=geadresseerde"))
	s.do(t, "GET", dispatchesURL+"?aardRelatie=bode", nil).invalid(t, "aardRelatie invalid_choice")
}
