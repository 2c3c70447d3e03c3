package zgw_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
)

func (c client) trail(t *testing.T, document string) []registry.AuditEntryJSON {
	t.Helper()
	return decode[[]registry.AuditEntryJSON](t, c.do(t, "GET", document+"/audittrail", nil))
}

func TestTheAuditTrailTellsEveryWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, object{"identificatie": "brief-1"}).URL
	s.patch(t, d, s.lock(t, d), object{"titel": "Nieuw"})
	right := s.addUsageRight(t, d)
	before := s.do(t, "GET", right, nil).body
	after := s.do(t, "PUT", right, usageRight(d, object{"omschrijvingVoorwaarden": strings.Repeat("é", 60)}),
		"X-Audit-Toelichting", "Op verzoek").is(t, http.StatusOK).body
	s.do(t, "PATCH", right, object{"startdatum": nil}).invalid(t, "startdatum null")
	s.do(t, "DELETE", right, nil).is(t, http.StatusNoContent)
	s.addDispatch(t, d)
	s.relate(t, d, s.peers.Zaak(), "zaak")

	trail := s.trail(t, d)
	var events []string
	for _, e := range trail {
		events = append(events, fmt.Sprintf("%s %s %d, %s, %.1s to %.1s", e.Resource, e.Action, e.Status, e.ActionLabel, e.Changes.Before, e.Changes.After))
		require.Equal(t, e, decode[registry.AuditEntryJSON](t, s.do(t, "GET", d+"/audittrail/"+e.ID.String(), nil)))
	}
	require.Equal(t, []string{
		"enkelvoudiginformatieobject create 201, Object aangemaakt, n to {",
		"enkelvoudiginformatieobject partial_update 200, Object deels bijgewerkt, { to {",
		"gebruiksrechten create 201, Object aangemaakt, n to {",
		"gebruiksrechten update 200, Object bijgewerkt, { to {",
		"gebruiksrechten destroy 204, Object verwijderd, { to n",
		"verzending create 201, Object aangemaakt, n to {",
		"objectinformatieobject create 201, Object aangemaakt, n to {",
	}, events)
	require.Equal(t, registry.AuditEntryJSON{
		ID: trail[3].ID, Source: "drc", ClientID: "admin", Application: "Beheer", UserID: "user-1", UserName: "Gebruiker",
		Action: "update", ActionLabel: "Object bijgewerkt", Status: 200, Document: d, Resource: "gebruiksrechten", ResourceURL: right,
		Label: "(123456782 - brief-1) - " + strings.Repeat("é", 50), Note: "Op verzoek", CreatedAt: trail[3].CreatedAt,
		Changes: registry.ChangesJSON{Before: before, After: after},
	}, trail[3])
	require.WithinDuration(t, time.Now(), trail[3].CreatedAt, time.Hour)

	other := s.create(t).URL
	s.do(t, "GET", other+"/audittrail/"+trail[0].ID.String(), nil).is(t, http.StatusNotFound)
	s.do(t, "GET", d+"/audittrail/"+uuid.NewString(), nil).is(t, http.StatusNotFound)
	s.do(t, "GET", d+"/audittrail/eerste", nil).is(t, http.StatusNotFound)
	s.do(t, "DELETE", other, nil).is(t, http.StatusNoContent)
	s.do(t, "GET", other+"/audittrail", nil).is(t, http.StatusNotFound)
}

func TestTheAuditTrailKeepsSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, object{"titel": "Staatsgeheim", "vertrouwelijkheidaanduiding": "geheim"}).URL
	auditor, publisher := s.as("audittrails.lezen"), s.as("publisher")
	auditor.do(t, "GET", d+"/audittrail", nil).is(t, http.StatusForbidden)
	publisher.do(t, "GET", d+"/audittrail", nil).is(t, http.StatusNotFound)

	s.patch(t, d, s.lock(t, d), object{"titel": "Gelakt", "vertrouwelijkheidaanduiding": "openbaar", "isGereedVoorPublicatie": true})
	s.as("documenten.lezen").do(t, "GET", d+"/audittrail", nil).is(t, http.StatusForbidden)
	for _, c := range []client{auditor, publisher} {
		require.Len(t, c.trail(t, d), 2)
		body := string(c.do(t, "GET", d+"/audittrail", nil).body)
		require.Contains(t, body, "Gelakt")
		require.NotContains(t, body, "Staatsgeheim")
	}
	require.Contains(t, string(s.trail(t, d)[1].Changes.Before), "Staatsgeheim")
}

func TestAGrantForAuditTrailsNeedsNoTypeOrLevel(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := idOf(s.create(t, object{"titel": "Staatsgeheim", "vertrouwelijkheidaanduiding": "zeer_geheim"}).URL)
	auditor := registry.Caller{Grants: []registry.Grant{{Scopes: []registry.Scope{registry.ScopeAudit, registry.ScopeRead}}}}
	trail, err := s.registry.AuditTrail(t.Context(), auditor, id)
	require.NoError(t, err)
	require.Contains(t, string(trail[0].Changes.After), "Staatsgeheim")

	_, err = s.registry.Get(t.Context(), auditor, id, registry.VersionQuery{})
	require.Equal(t, http.StatusForbidden, registry.AsProblem(err).Status)
}
