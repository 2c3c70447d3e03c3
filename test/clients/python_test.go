package clients

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// modelKeys are those that the document model of zgw-consumers cannot do without.
var modelKeys = []string{
	"url", "identificatie", "bronorganisatie", "creatiedatum", "titel", "vertrouwelijkheidaanduiding", "auteur", "taal", "informatieobjecttype",
}

func TestOpenFormulieren(t *testing.T) {
	a := python(t, "open-formulieren", inTwelveHours())
	a.call(http.StatusOK, http.MethodGet, rig.API+"/", nil) // the connection check of zgw-consumers
	a.list("")

	submission := ordered{
		"informatieobjecttype", documentType, "bronorganisatie", rsin, "creatiedatum", today, "titel", "Aanvraag",
		"auteur", "Aanvrager", "taal", "nld", "formaat", "application/pdf", "inhoud", file, "status", "definitief",
		"bestandsnaam", "open-forms-aanvraag.pdf", "ontvangstdatum", nil, "beschrijving", "Ingezonden formulier",
		"indicatieGebruiksrecht", false, "bestandsomvang", len(file),
	}
	for level, body := range map[string]ordered{
		"intern":        submission,
		"vertrouwelijk": append(submission, "vertrouwelijkheidaanduiding", "vertrouwelijk"),
	} {
		d := a.create(body)
		requireValues(t, d, modelKeys...)
		require.Equal(t, level, d.all["vertrouwelijkheidaanduiding"])
		require.False(t, d.Locked)
		a.requireFile(*d.Content, file)
	}
}

func TestOpenInwoner(t *testing.T) {
	a := python(t, "open-inwoner", nil)
	created := a.create(ordered{
		"bronorganisatie", rsin, "creatiedatum", today, "titel", "foto.jpg", "auteur", "Inwoner", "inhoud", file,
		"bestandsomvang", len(file), "bestandsnaam", "foto.jpg", "status", "definitief", "indicatieGebruiksrecht", false,
		"taal", "dut", "informatieobjecttype", documentType,
	})

	d := a.get(created.URL)
	requireValues(t, d, modelKeys...)
	requireValues(t, d, "status", "formaat", "versie", "bestandsnaam", "inhoud", "bestandsomvang", "locked")
	require.Len(t, a.requireFile(*d.Content, file).Body, *d.Size)
}

func TestOpenArchiefbeheer(t *testing.T) {
	a := python(t, "open-archiefbeheer", inTwelveHours())
	d := a.create(ordered{
		"bronorganisatie", rsin, "creatiedatum", today, "titel", "Vernietigingsrapport", "auteur", "Open Archiefbeheer",
		"taal", "nld", "formaat", "text/csv", "inhoud", file, "informatieobjecttype", documentType, "indicatie_gebruiksrecht", false,
	})
	require.Equal(t, false, d.all["indicatieGebruiksrecht"])
	require.Equal(t, len(file), *d.Size)

	zaak, openZaak := apis.Zaak(), a.as("open-zaak")
	relation := openZaak.link(d.URL, zaak)
	require.Equal(t, "nonFieldErrors: pending-relations", a.call(http.StatusBadRequest, http.MethodDelete, d.URL, nil).Code(t))

	apis.Remove(zaak)
	openZaak.call(http.StatusNoContent, http.MethodDelete, relation, nil)
	a.call(http.StatusNoContent, http.MethodDelete, d.URL, nil)
	a.call(http.StatusNotFound, http.MethodDelete, d.URL, nil)
}

func TestGPPPublicatiebank(t *testing.T) {
	a := python(t, "gpp", inTwelveHours())
	created := a.create(ordered{
		"identificatie", uuid.NewString(), "bronorganisatie", rsin, "informatieobjecttype", bareType, "creatiedatum", today,
		"titel", "Woo-besluit", "auteur", "GPP-publicatiebank", "status", "definitief", "formaat", "application/pdf",
		"taal", "dut", "bestandsnaam", "besluit.pdf", "inhoud", nil, "bestandsomvang", len(file), "beschrijving", "",
		"indicatieGebruiksrecht", false,
	})
	require.NotEmpty(t, created.Lock)
	require.False(t, a.get(created.URL).Parts[0].Done)

	// The publisher changes while the parts are pending, under the lock that GPP still holds.
	a.patch(created.URL, "bronorganisatie", "000000000", "lock", created.Lock)
	a.sendParts(created.Parts, partForm{fileName: "part.bin", lockFirst: true}, created.Lock, file)
	require.True(t, a.get(created.URL).Parts[0].Done)
	a.unlock(created.URL, created.Lock)

	lock := a.lock(created.URL)
	require.Equal(t, rsin, a.patch(created.URL, "bronorganisatie", rsin, "lock", lock).all["bronorganisatie"])
	a.unlock(created.URL, lock)
	require.Equal(t, []part{}, a.get(created.URL).Parts)

	download := a.requireFile(created.URL+"/download", file)
	require.Equal(t, strconv.Itoa(len(file)), download.Header.Get("Content-Length"))
	a.call(http.StatusNoContent, http.MethodDelete, created.URL, nil)
	a.call(http.StatusNotFound, http.MethodDelete, created.URL, nil)
}
