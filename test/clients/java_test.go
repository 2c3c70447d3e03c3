package clients

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestValtimo(t *testing.T) {
	a := java(t, "valtimo", jwt.MapClaims{"user_id": "behandelaar", "user_representation": "", "roles": []string{"ROLE_USER"}}, nil)
	store := func(title string, content any) document {
		d := a.create(ordered{
			"bronorganisatie", rsin, "creatiedatum", today, "titel", title, "vertrouwelijkheidaanduiding", "zaakvertrouwelijk",
			"auteur", "GZAC", "status", "definitief", "taal", "nld", "bestandsnaam", "bëzwaar (1).pdf", "bestandsomvang", len(file),
			"inhoud", content, "beschrijving", "Bezwaar", "ontvangstdatum", today, "indicatieGebruiksrecht", false,
			"informatieobjecttype", documentType, "formaat", "application/pdf", "trefwoorden", []string{"bezwaar"},
		})
		requireValues(t, d, "url", "auteur", "bestandsnaam", "bestandsomvang", "beginRegistratie", "bestandsdelen")
		return d
	}
	inline, inParts := store("Bezwaar A", file), store("Bezwaar B", "")
	a.sendParts(inParts.Parts, partForm{fileName: "bëzwaar (1).pdf"}, inParts.Parts[0].Lock, file)
	a.unlock(inParts.URL, inParts.Parts[0].Lock)

	zaak := apis.Zaak()
	relation := a.link(inline.URL, zaak)
	a.link(inParts.URL, zaak)

	lock := a.lock(inParts.URL)
	a.get(inParts.URL)
	a.patch(inParts.URL, "creatiedatum", today, "titel", "Bezwaar C", "auteur", "GZAC", "taal", "nld", "lock", lock)
	a.unlock(inParts.URL, lock)

	query := url.Values{
		"objectinformatieobjecten__object": {zaak}, "page": {"1"}, "objectinformatieobjecten__objectType": {"zaak"},
		"titel": {"bezwaar"}, "auteur": {"gzac"}, "informatieobjecttype": {documentType},
		"vertrouwelijkheidaanduiding": {"zaakvertrouwelijk"}, "creatiedatum__gte": {today}, "creatiedatum__lte": {today},
		"trefwoorden": {"bezwaar"}, "ordering": {"-titel"},
	}
	listed, _ := a.list("?" + query.Encode())
	require.Equal(t, []string{inParts.URL, inline.URL}, listed)

	for _, address := range listed {
		a.requireFile(a.get(address).URL+"/download", file, "Accept", "application/octet-stream")
	}
	require.Subset(t, a.auditTrail(inline.URL)[0], rig.Object{"actie": "create", "gebruikersId": "behandelaar"})

	apis.Unlink(zaak, inline.URL)
	a.call(http.StatusNoContent, http.MethodDelete, relation, nil)
	a.call(http.StatusNoContent, http.MethodDelete, inline.URL, nil)
}

func (a application) auditTrail(documentURL string) (entries []rig.Object) {
	a.t.Helper()
	a.call(http.StatusOK, http.MethodGet, documentURL+"/audittrail", nil).Decode(a.t, &entries)
	return entries
}

func TestZAC(t *testing.T) {
	a := java(t, "zac", jwt.MapClaims{"user_id": "behandelaar", "user_representation": "Behandelaar Vergunningen"},
		rig.Object{"client_identifier": "zac"}, "X-NLX-Request-Id", uuid.NewString())
	form := partForm{fileName: "bestandsdeel", chunked: true}
	store := func(content ...any) document {
		body := ordered{
			"auteur", "Behandelaar", "bestandsnaam", "brief.docx", "bestandsomvang", len(file), "bronorganisatie", rsin,
			"creatiedatum", today, "formaat", "application/msword", "informatieobjecttype", documentType,
		}
		return a.create(append(append(body, content...),
			"status", "in_bewerking", "taal", "dut", "titel", "Brief", "vertrouwelijkheidaanduiding", "openbaar"))
	}
	edit := func(address string, members func(lock string) ordered) (lock string) {
		madeUp := uuid.NewString()
		lock = a.document(http.StatusOK, http.MethodPost, address+"/lock", ordered{"lock", madeUp}).Lock
		require.NotEqual(t, madeUp, lock)
		// Java writes header values as ISO 8859-1.
		a.call(http.StatusOK, http.MethodPatch, address, members(lock), "X-Audit-Toelichting", "Ge\xfcpdatet door behandelaar")
		return lock
	}

	inline := store("inhoud", file)
	a.as("open-zaak").link(inline.URL, apis.Zaak())
	a.call(http.StatusCreated, http.MethodPost, rig.API+"/gebruiksrechten",
		ordered{"informatieobject", inline.URL, "omschrijvingVoorwaarden", "geen", "startdatum", today + "T10:15:30.123456+01:00"})
	require.Equal(t, true, a.get(inline.URL).all["indicatieGebruiksrecht"])

	d := store()
	a.sendParts(d.Parts, form, d.Lock, file)
	a.unlock(d.URL, d.Lock)
	listed, _ := a.list("?bronorganisatie=" + rsin + "&identificatie=" + d.all["identificatie"].(string))
	require.Equal(t, []string{d.URL}, listed)

	lock := edit(d.URL, func(lock string) ordered { return ordered{"bestandsomvang", len(revised), "inhoud", nil, "lock", lock} })
	a.sendParts(a.get(d.URL).Parts, form, lock, revised)
	a.unlock(d.URL, lock)
	a.unlock(d.URL, edit(d.URL, func(lock string) ordered {
		return ordered{"lock", lock, "ondertekening", ordered{"datum", today, "soort", "digitaal"}, "status", "definitief"}
	}))
	a.unlock(d.URL, edit(d.URL, func(lock string) ordered { return ordered{"lock", lock, "verzenddatum", today} }))

	require.Subset(t, a.get(d.URL).all, rig.Object{"versie": 4.0, "status": "definitief", "verzenddatum": today})
	require.Equal(t, "in_bewerking", a.get(d.URL + "?versie=1").all["status"])
	a.requireFile(d.URL+"/download?versie=1", file, "Accept", "application/octet-stream")
	a.requireFile(d.URL+"/download", revised, "Accept", "application/octet-stream")
	var notes []any
	for _, entry := range a.auditTrail(d.URL) {
		notes = append(notes, entry["toelichting"])
	}
	require.Contains(t, notes, "Geüpdatet door behandelaar")

	failed := store()
	refusal := a.call(http.StatusBadRequest, http.MethodPost, failed.URL+"/unlock", ordered{"lock", failed.Lock})
	require.NotEmpty(t, refusal.JSON(t)["invalidParams"], "ZAC reads every 400 as a validation error")
	a.call(http.StatusNoContent, http.MethodDelete, failed.URL, nil)
}
