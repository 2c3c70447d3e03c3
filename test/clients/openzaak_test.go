package clients

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// fetchAsOpenZaak reads a document and holds it against version 1.0.1 of the
// schema, in which few members may be null.
func (a application) fetchAsOpenZaak(url string) document {
	a.t.Helper()
	d := a.get(url)
	require.Equal(a.t, url, d.URL, "Open Zaak compares URLs as strings")
	requireValues(a.t, d, "locked", "identificatie", "bronorganisatie", "creatiedatum", "titel", "auteur", "taal", "informatieobjecttype")
	nullable := []string{"ontvangstdatum", "verzenddatum", "indicatieGebruiksrecht", "ondertekening", "integriteit"}
	later := []string{"inhoudIsVervallen", "isGereedVoorPublicatie"}
	for key, value := range d.all {
		require.True(a.t, value != nil || slices.Contains(nullable, key) || slices.Contains(later, key), "%s is null", key)
	}
	return d
}

func TestOpenZaak(t *testing.T) {
	a := python(t, "open-zaak", inTwelveHours())
	author := a.as("zac")
	finished := author.createWith("inhoud", file, "indicatieGebruiksrecht", false, "status", "gearchiveerd")
	uploading, withoutFile := author.createWith("bestandsomvang", len(file)), author.createWith()

	zaak := apis.Zaak()
	relations := map[string]string{}
	for _, d := range []document{finished, uploading, withoutFile} {
		require.Equal(t, documentType, a.fetchAsOpenZaak(d.URL).all["informatieobjecttype"])
		relations[d.URL] = a.link(d.URL, zaak)
	}

	besluit := apis.Besluit()
	apis.Link(besluit, finished.URL)
	a.call(http.StatusCreated, http.MethodPost, rig.API+"/objectinformatieobjecten",
		ordered{"informatieobject", finished.URL, "object", besluit, "objectType", "besluit"})

	// What closing and archiving the zaak look at.
	require.Subset(t, a.fetchAsOpenZaak(finished.URL).all, rig.Object{"locked": false, "indicatieGebruiksrecht": false, "status": "gearchiveerd"})
	require.True(t, a.fetchAsOpenZaak(uploading.URL).Locked)

	apis.Unlink(zaak, uploading.URL)
	a.fetchAsOpenZaak(uploading.URL)
	a.call(http.StatusNoContent, http.MethodDelete, relations[uploading.URL], nil)

	apis.Remove(zaak)
	a.call(http.StatusNoContent, http.MethodDelete, relations[finished.URL], nil)
	a.call(http.StatusNoContent, http.MethodDelete, relations[withoutFile.URL], nil)
}
