package conformance

import (
	"bytes"
	"encoding/json"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

const (
	documents = "/enkelvoudiginformatieobjecten"
	day       = "2026-03-04"
	moment    = "2026-03-04T12:00:00Z"
)

var (
	file        = []byte("Hierbij verlenen wij de vergunning.")
	placeholder = regexp.MustCompile(`\{\w+\}`)
)

// tourDocumenten exercises every operation of the Documenten API.
func tourDocumenten(r referee) {
	require.NotEmpty(r.t, r.missed())
	document := tourDocuments(r)
	tourParts(r)
	tourUsageRights(r, document)
	tourRelations(r, document)
	tourDispatches(r, document)
	tourLists(r, document)
	tourAuditTrail(r, document)
	requireTheRefereeObjects(r, document)
	r.do(http.StatusNoContent, http.MethodDelete, document, nil)
	r.do(http.StatusNotFound, http.MethodGet, document+"/audittrail", nil)
	r.do(http.StatusNotFound, http.MethodDelete, document, nil)
	tourRefusals(r)
	require.Empty(r.t, r.missed())
}

func with(base rig.Object, changes rig.Object) rig.Object {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func (r referee) lock(document string) string {
	return r.do(http.StatusOK, http.MethodPost, document+"/lock", nil).JSON(r.t)["lock"].(string)
}

// read fetches a resource in each of the ways that there are.
func (r referee) read(resource, expand string) {
	r.t.Helper()
	tag := r.do(http.StatusOK, http.MethodGet, resource, nil).Header.Get("ETag")
	require.Equal(r.t, tag, r.do(http.StatusOK, http.MethodHead, resource, nil).Header.Get("ETag"))
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		r.do(http.StatusNotModified, method, resource, nil, "If-None-Match", tag)
		r.do(http.StatusNotFound, method, strings.TrimSuffix(resource, path.Base(resource))+uuid.NewString(), nil)
	}
	require.NotEmpty(r.t, r.do(http.StatusOK, http.MethodGet, resource+"?expand="+expand, nil).JSON(r.t)["_expand"])
	r.do(http.StatusBadRequest, http.MethodGet, resource+"?expand=onbekend", nil)
}

// list fetches a list that must not be empty, so that its items are judged too.
func (r referee) list(collection string, query url.Values) {
	r.t.Helper()
	require.Contains(r.t, string(r.do(http.StatusOK, http.MethodGet, collection+"?"+query.Encode(), nil).Body), `"url"`)
	r.do(http.StatusBadRequest, http.MethodGet, collection+"?onbekend=1", nil)
}

// tourDocuments returns a document with several versions and every field set.
func tourDocuments(r referee) string {
	bare := r.create(documents, r.rig.NewDocument(nil))
	r.read(bare, "informatieobjecttype.catalogus")
	r.do(http.StatusNoContent, http.MethodGet, bare+"/download", nil)
	r.do(http.StatusBadRequest, http.MethodPost, documents, rig.Object{"titel": ""})
	r.do(http.StatusBadRequest, http.MethodPost, documents, "{")

	full := r.rig.NewDocument(rig.Object{
		"informatieobjecttype": apis.DocumentType("intern"), "identificatie": uuid.NewString(),
		"vertrouwelijkheidaanduiding": "openbaar", "isGereedVoorPublicatie": true, "tonenAanInitiator": true,
		"status": "definitief", "inhoudIsVervallen": false, "formaat": "text/plain", "bestandsnaam": "besluit.txt",
		"inhoud": file, "bestandsomvang": len(file), "link": "https://example.org/besluit", "beschrijving": "Vergunning",
		"ontvangstdatum": day, "verzenddatum": day, "indicatieGebruiksrecht": false, "verschijningsvorm": "brief",
		"ondertekening": rig.Object{"soort": "pki", "datum": day}, "trefwoorden": []string{"vergunning"},
		"integriteit": rig.Object{"algoritme": "crc_32", "waarde": "1c291ca3", "datum": day},
	})
	document := r.create(documents, full)
	r.read(document, "informatieobjecttype")

	lock := r.lock(document)
	r.do(http.StatusBadRequest, http.MethodPost, document+"/lock", nil)
	r.do(http.StatusOK, http.MethodPatch, document, rig.Object{"lock": lock, "link": "", "status": "", "integriteit": nil}, "X-Audit-Toelichting", "Herzien")
	r.do(http.StatusOK, http.MethodPut, document, with(full, rig.Object{"lock": lock}))
	r.do(http.StatusBadRequest, http.MethodPut, document, full)
	r.do(http.StatusBadRequest, http.MethodPatch, document, rig.Object{"lock": "another"})
	r.do(http.StatusBadRequest, http.MethodDelete, document, nil)
	r.do(http.StatusBadRequest, http.MethodPost, document+"/unlock", rig.Object{"lock": "another"})
	r.do(http.StatusNoContent, http.MethodPost, document+"/unlock", rig.Object{"lock": lock})

	for _, target := range []string{document, document + "/download"} {
		r.do(http.StatusOK, http.MethodGet, target+"?versie=1&registratieOp=2999-01-01T00:00:00Z", nil)
		r.do(http.StatusNotFound, http.MethodGet, target+"?versie=9", nil)
	}
	return document
}

func tourParts(r referee) {
	var created struct {
		URL, Lock     string
		Bestandsdelen []struct{ URL string }
	}
	r.do(http.StatusCreated, http.MethodPost, documents, r.rig.NewDocument(rig.Object{"inhoud": nil, "bestandsomvang": len(file)})).Decode(r.t, &created)
	r.as(r.rig.Client(rig.Reader)).do(http.StatusOK, http.MethodGet, created.URL, nil)
	r.do(http.StatusBadRequest, http.MethodPost, created.URL+"/unlock", rig.Object{"lock": created.Lock})
	part := created.Bestandsdelen[0].URL
	r.putPart(http.StatusBadRequest, part, "another")
	r.putPart(http.StatusOK, part, created.Lock)
	r.do(http.StatusNoContent, http.MethodPost, created.URL+"/unlock", rig.Object{"lock": created.Lock})
	r.putPart(http.StatusNotFound, "/bestandsdelen/"+uuid.NewString(), created.Lock)

	r.do(http.StatusOK, http.MethodPatch, created.URL, rig.Object{"lock": r.lock(created.URL), "inhoud": nil, "bestandsomvang": 5 << 30})
	r.do(http.StatusNoContent, http.MethodPost, created.URL+"/unlock", rig.Object{})
	require.Equal(r.t, file, r.do(http.StatusOK, http.MethodGet, created.URL+"/download", nil).Body)
}

func (r referee) putPart(status int, part, lock string) {
	r.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(r.t, form.WriteField("lock", lock))
	field, err := form.CreateFormFile("inhoud", "part.bin")
	require.NoError(r.t, err)
	_, err = field.Write(file)
	require.NoError(r.t, err)
	require.NoError(r.t, form.Close())
	r.do(status, http.MethodPut, part, body.Bytes(), "Content-Type", form.FormDataContentType())
}

func usageRights(document string) rig.Object {
	return rig.Object{"informatieobject": document, "startdatum": moment, "omschrijvingVoorwaarden": "Met bronvermelding"}
}

func tourUsageRights(r referee, document string) {
	const collection, later = "/gebruiksrechten", "2030-01-01T00:00:00Z"
	rights := r.create(collection, usageRights(document))
	r.do(http.StatusBadRequest, http.MethodPost, collection, rig.Object{})
	r.read(rights, "informatieobject")
	r.do(http.StatusOK, http.MethodPut, rights, with(usageRights(document), rig.Object{"einddatum": later}))
	r.do(http.StatusBadRequest, http.MethodPut, rights, rig.Object{})
	r.do(http.StatusOK, http.MethodPatch, rights, rig.Object{"omschrijvingVoorwaarden": "Vrij"})
	r.do(http.StatusBadRequest, http.MethodPatch, rights, rig.Object{"startdatum": "gisteren"})
	r.list(collection, url.Values{
		"informatieobject": {document}, "expand": {"informatieobject"},
		"startdatum__gte": {moment}, "startdatum__lte": {moment}, "startdatum__lt": {later}, "startdatum__gt": {"2020-01-01T00:00:00Z"},
		"einddatum__gte": {later}, "einddatum__lte": {later}, "einddatum__gt": {moment}, "einddatum__lt": {"2040-01-01T00:00:00Z"},
	})
	r.do(http.StatusNoContent, http.MethodDelete, rights, nil)
	r.do(http.StatusNotFound, http.MethodDelete, rights, nil)
}

func tourRelations(r referee, document string) {
	const collection = "/objectinformatieobjecten"
	for objectType, object := range map[string]string{"zaak": apis.Zaak(), "besluit": apis.Besluit(), "verzoek": apis.Verzoek()} {
		body := rig.Object{"informatieobject": document, "object": object, "objectType": objectType}
		r.do(http.StatusBadRequest, http.MethodPost, collection, body)
		apis.Link(object, document)
		relation := r.create(collection, body)
		r.read(relation, "informatieobject.informatieobjecttype")
		r.list(collection, url.Values{"object": {object}, "informatieobject": {document}, "expand": {"informatieobject"}})
		r.list(documents, url.Values{"objectinformatieobjecten_object": {object}, "objectinformatieobjecten_objectType": {objectType}})
		r.do(http.StatusBadRequest, http.MethodDelete, document, nil)
		r.do(http.StatusBadRequest, http.MethodDelete, relation, nil)
		apis.Unlink(object, document)
		r.do(http.StatusNoContent, http.MethodDelete, relation, nil)
		r.do(http.StatusNotFound, http.MethodDelete, relation, nil)
	}
}

func dispatch(document string) rig.Object {
	return rig.Object{
		"informatieobject": document, "aardRelatie": "geadresseerde", "verzenddatum": day,
		"betrokkene": "https://example.org/personen/1", "contactPersoon": "https://example.org/personen/2",
	}
}

func tourDispatches(r referee, document string) {
	const collection = "/verzendingen"
	r.do(http.StatusBadRequest, http.MethodPost, collection, dispatch(document))
	for name, address := range (rig.Object{
		"binnenlandsCorrespondentieadres": rig.Object{
			"naamOpenbareRuimte": "Sluisweg", "huisnummer": 1, "huisletter": "a", "huisnummerToevoeging": "2", "postcode": "1234AB", "woonplaatsnaam": "Sluis",
		},
		"buitenlandsCorrespondentieadres": rig.Object{"adresBuitenland1": "Markt 1", "landPostadres": "https://example.org/landen/be"},
		"correspondentiePostadres": rig.Object{
			"postBusOfAntwoordnummer": 27, "postadresPostcode": "1234AB", "postadresType": "postbusnummer", "woonplaatsnaam": "Sluis",
		},
		"faxnummer": "0101234567", "emailadres": "post@example.org", "telefoonnummer": "0101234567", "mijnOverheid": true,
	}) {
		body := with(dispatch(document), rig.Object{name: address})
		sent := r.create(collection, body)
		r.read(sent, "informatieobject")
		r.do(http.StatusOK, http.MethodPut, sent, with(body, rig.Object{"aardRelatie": "afzender", "ontvangstdatum": day, "verzenddatum": nil}))
		r.do(http.StatusBadRequest, http.MethodPut, sent, rig.Object{})
		r.do(http.StatusOK, http.MethodPatch, sent, rig.Object{"toelichting": "Aangetekend", "contactpersoonnaam": "Balie"})
		r.do(http.StatusBadRequest, http.MethodPatch, sent, rig.Object{"aardRelatie": "onbekend"})
		r.list(collection, url.Values{
			"informatieobject": {document}, "aardRelatie": {"afzender"}, "betrokkene": {body["betrokkene"].(string)},
			"expand": {"informatieobject"}, "page": {"1"},
		})
		r.do(http.StatusNoContent, http.MethodDelete, sent, nil)
		r.do(http.StatusNotFound, http.MethodDelete, sent, nil)
	}
}

func tourLists(r referee, document string) {
	identification := r.do(http.StatusOK, http.MethodGet, document, nil).JSON(r.t)["identificatie"].(string)
	r.list(documents, nil)
	r.list(documents, url.Values{
		"identificatie": {identification}, "bronorganisatie": {"000000000"}, "trefwoorden": {"vergunning"},
		"expand": {"informatieobjecttype"}, "page": {"1"},
	})
	found := r.do(http.StatusOK, http.MethodPost, documents+"/_zoek?page=1", rig.Object{
		"uuid__in": []string{path.Base(document)}, "identificatie": identification, "bronorganisatie": "000000000", "expand": "informatieobjecttype",
	})
	require.Len(r.t, found.JSON(r.t)["results"], 1)
	r.do(http.StatusBadRequest, http.MethodPost, documents+"/_zoek", rig.Object{})
}

// tourAuditTrail reads a trail that has entries of every action by now.
func tourAuditTrail(r referee, document string) {
	var entries []struct{ UUID, Actie string }
	r.do(http.StatusOK, http.MethodGet, document+"/audittrail", nil).Decode(r.t, &entries)
	var actions []string
	for _, entry := range entries {
		r.do(http.StatusOK, http.MethodGet, document+"/audittrail/"+entry.UUID, nil)
		actions = append(actions, entry.Actie)
	}
	require.Subset(r.t, actions, []string{"create", "update", "partial_update", "destroy"})
	r.do(http.StatusNotFound, http.MethodGet, document+"/audittrail/"+uuid.NewString(), nil)
}

// tourRefusals calls every operation without a grant and without a token, and
// every one that takes JSON with something else.
func tourRefusals(r referee) {
	document := r.create(documents, r.rig.NewDocument(nil))
	bodies := map[string]rig.Object{
		"enkelvoudiginformatieobjecten": r.rig.NewDocument(nil),
		"gebruiksrechten":               usageRights(document),
		"objectinformatieobjecten":      {"informatieobject": document, "object": apis.Zaak(), "objectType": "zaak"},
		"verzendingen":                  dispatch(document),
	}
	for template, item := range r.description.Paths.Map() {
		collection := strings.Split(template, "/")[1]
		body := bodies[collection]
		switch strings.TrimPrefix(template, documents) {
		case "/{uuid}":
			body = with(body, rig.Object{"lock": "any"})
		case "/{uuid}/unlock":
			body = rig.Object{"lock": "any"}
		case "/_zoek":
			body = rig.Object{"uuid__in": []string{uuid.NewString()}}
		}
		target := placeholder.ReplaceAllString(template, path.Base(document))
		for method, operation := range item.Operations() {
			for _, stranger := range []referee{r.as(r.rig.Client(rig.Nobody)), r.as(r.rig.Bearer(""))} {
				switch {
				case collection == "bestandsdelen":
					stranger.putPart(http.StatusForbidden, target, "any")
				case operation.RequestBody != nil:
					stranger.do(http.StatusForbidden, method, target, body)
				default:
					stranger.do(http.StatusForbidden, method, target, nil)
				}
			}
			if operation.RequestBody != nil && method == http.MethodPost {
				r.do(http.StatusUnsupportedMediaType, method, target, "<xml/>", "Content-Type", "application/xml")
			}
		}
	}
}

// requireTheRefereeObjects spoils a real answer, to show that the checks can fail.
func requireTheRefereeObjects(r referee, document string) {
	sound := r.do(http.StatusOK, http.MethodGet, document, nil)
	for name, value := range (rig.Object{"titel": nil, "versie": "1", "status": "klaar", "url": "nergens", "creatiedatum": "4 maart", "taal": "dutch"}) {
		body, err := json.Marshal(with(sound.JSON(r.t), rig.Object{name: value}))
		require.NoError(r.t, err)
		require.Error(r.t, r.judge(http.MethodGet, document, nil, rig.Response{Status: sound.Status, Header: sound.Header, Body: body}), name)
	}
	require.Error(r.t, r.judge(http.MethodGet, document, nil, rig.Response{Status: http.StatusTeapot, Header: sound.Header}))
	require.Error(r.t, r.judge(http.MethodGet, document+"?onbekend=1", nil, sound))
	require.Error(r.t, r.judge(http.MethodPatch, document, rig.Object{"titel": 7}, sound))
	sound.Header.Del("API-version")
	require.Error(r.t, r.judge(http.MethodGet, document, nil, sound))
}
