//go:build linux

package limits

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
)

const quoted = `'"; \ %_ $1 --<b>`

var (
	awkwardTexts = []string{"a\x00b", "a\xff\xfeb", "99999999999999999999999", "9223372036854775807", "-1", "0000-00-00", "a\r\nX-Own: 1", quoted}
	awkwardJSON  = []string{
		`"a\u0000b"`, "\"a\xffb\"", `"\ud800"`, `1e999`, `99999999999999999999999`, `9223372036854775807`, `-1`, `"'\"; \\ --<b>"`,
		`["a\u0000b"]`, `{"waarde":"\u0000","soort":"\ud800"}`, `"http://localhost/\u0000"`, `"0000-01-01T00:00:00+99:99"`,
	}
)

func requireCalm(t *testing.T, answer rig.Response, sent ...any) {
	t.Helper()
	require.Less(t, answer.Status, http.StatusInternalServerError, "%q", sent)
	require.Empty(t, answer.Header.Get("X-Own"), "%q", sent)
	require.NotContains(t, answer.Header.Get("Content-Type"), "html", "%q", sent)
	if strings.Contains(answer.Header.Get("Content-Type"), "json") && len(answer.Body) > 0 {
		require.True(t, json.Valid(answer.Body), "%q gave %s", sent, answer.Body)
	}
}

func TestAwkwardValuesInEveryField(t *testing.T) {
	t.Parallel()
	r := defaults(t)
	admin := r.Client(rig.Admin)
	sample := admin.Create(t, rig.Object{"inhoud": "YWJj"})
	locked, lock := admin.Announce(t, 3)
	claim := rig.Object{"size": 3, "sha256": strings.Repeat("ab", 32), "device": "tablet", "document": locked, "lock": lock}
	staging := maps.Clone(claim)
	staging["parent"] = rig.Object{"document": locked, "lock": lock}
	stage := "/gateway/v1/stages/" + uuid.NewString()

	for _, c := range []struct {
		method, url string
		valid       rig.Object
		others      []string
	}{
		{"POST", rig.Documents, r.NewDocument(nil), slices.Collect(maps.Keys(sample))},
		{"PATCH", locked, rig.Object{"lock": lock}, []string{"titel", "trefwoorden", "bestandsomvang", "integriteit", "identificatie"}},
		{"POST", locked + "/unlock", rig.Object{"lock": lock}, nil},
		{"POST", rig.Documents + "/_zoek", rig.Object{"uuid__in": []string{uuid.NewString()}}, registry.DocumentParams},
		{"POST", rig.API + "/gebruiksrechten", rig.Object{
			"informatieobject": sample["url"], "startdatum": "2026-01-01T00:00:00Z", "omschrijvingVoorwaarden": "Vrij",
		}, []string{"einddatum"}},
		{"POST", rig.API + "/verzendingen", rig.Object{
			"informatieobject": sample["url"], "betrokkene": "https://example.com/1", "aardRelatie": "geadresseerde",
			"contactPersoon": "https://example.com/2", "emailadres": "post@example.com", "verzenddatum": "2026-01-01",
		}, []string{"toelichting", "ontvangstdatum", "binnenlandsCorrespondentieadres", "faxnummer", "mijnOverheid"}},
		{"POST", rig.API + "/objectinformatieobjecten", rig.Object{"informatieobject": sample["url"], "object": "", "objectType": "zaak"}, nil},
		{"POST", "/gateway/v1/upload-tokens", rig.Object{"document": locked, "lock": lock}, []string{"unlock", "expiresIn"}},
		{"POST", "/gateway/v1/download-links", rig.Object{"document": sample["url"]}, []string{"versie"}},
		{"PUT", stage, staging, nil},
		{"POST", stage + "/attach", claim, []string{"enkelvoudiginformatieobject"}},
	} {
		for _, field := range append(slices.Collect(maps.Keys(c.valid)), c.others...) {
			body := maps.Clone(c.valid)
			body[field] = "AWKWARD"
			text, err := json.Marshal(body)
			require.NoError(t, err)
			for _, value := range awkwardJSON {
				requireCalm(t, admin.Do(t, c.method, c.url, strings.Replace(string(text), `"AWKWARD"`, value, 1)), c.url, field, value)
			}
		}
	}
	requireCalm(t, admin.Do(t, http.MethodGet, rig.Documents+"?pageSize=500", nil).Want(t, http.StatusOK))
}

func TestAwkwardValuesInEveryParameterPathAndHeader(t *testing.T) {
	t.Parallel()
	r := defaults(t)
	admin := r.Client(rig.Admin)
	document := admin.Create(t, rig.Object{"inhoud": "YWJj"})["url"].(string)
	parameters := map[string][]string{
		rig.Documents:          append([]string{"page", "pageSize", "ordering", "expand"}, registry.DocumentParams...),
		document:               {"versie", "registratieOp", "expand"},
		document + "/download": {"versie", "registratieOp"},
		"/gateway/v1/uploads":  {"document", "before"},
	}
	for _, collection := range registry.Collections {
		parameters[rig.API+"/"+collection.Name] = collection.Params()
	}
	creating, err := json.Marshal(r.NewDocument(nil))
	require.NoError(t, err)

	for _, value := range awkwardTexts {
		for path, names := range parameters {
			for _, name := range append(names, value) {
				requireCalm(t, admin.Do(t, http.MethodGet, path+"?"+url.Values{name: {value}}.Encode(), nil), path, name, value)
			}
			requireCalm(t, admin.Do(t, http.MethodGet, path+"/"+url.PathEscape(value), nil), path, value)
		}
		requireCalm(t, r.Client(rig.Admin, value).Do(t, http.MethodPost, rig.Documents, creating), "user", value)
		for _, name := range []string{"X-Audit-Toelichting", "X-Request-Id", "Range", "If-Range", "If-None-Match", "Content-Type", "Origin", "Traceparent"} {
			requireCalm(t, begin(t, r, admin.Token, http.MethodPost, rig.Documents, len(creating), name, value).send(string(creating)).answer(), name, value)
			requireCalm(t, begin(t, r, admin.Token, http.MethodGet, document+"/download", 0, name, value).answer(), name, value)
		}
	}
}

func TestQuotesStayText(t *testing.T) {
	t.Parallel()
	admin := defaults(t).Client(rig.Admin)
	created := admin.Create(t, rig.Object{"inhoud": "YWJj", "titel": quoted, "identificatie": "quoted", "bestandsnaam": "a\r\nX-Own: 1" + quoted})
	require.Equal(t, quoted, created["titel"])
	found := admin.Do(t, http.MethodGet, rig.Documents+"?titel="+url.QueryEscape(quoted), nil).Want(t, http.StatusOK).JSON(t)
	require.EqualValues(t, 1, found["count"])
	requireCalm(t, admin.Do(t, http.MethodGet, created["inhoud"].(string), nil).Want(t, http.StatusOK))
}
