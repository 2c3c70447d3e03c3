package zgw_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

func TestInvalidMembers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	serving := func(path, body string) string {
		return s.peers.Handle(remote.Catalogi, path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	s.create(t, object{"identificatie": "bezet"})
	d := s.create(t, inhoud("een"))
	lock := s.lock(t, d.URL)

	for _, c := range []struct {
		faults  string
		members object
	}{
		{"titel required", object{"titel": absent}},
		{"titel null", object{"titel": nil}},
		{"status null", object{"status": nil}},
		{"titel blank", object{"titel": " "}},
		{"titel max_length", object{"titel": strings.Repeat("é", 201)}},
		{"titel invalid", object{"titel": []any{"a"}}},
		{"titel null_characters_not_allowed", object{"titel": "a\x00b"}},
		{"titel surrogate_characters_not_allowed", object{"titel": json.RawMessage(`"a\ud800"`)}},
		{"taal min_length", object{"taal": "nl"}},
		{"taal max_length", object{"taal": "dutch"}},
		{"creatiedatum invalid", object{"creatiedatum": "01-03-2026"}},
		{"verzenddatum invalid", object{"verzenddatum": "2026-02-30"}},
		{"link invalid", object{"link": "javascript:alert(1)"}},
		{"tonenAanInitiator invalid", object{"tonenAanInitiator": "misschien"}},
		{"status invalid_choice", object{"status": "klaar"}},
		{"vertrouwelijkheidaanduiding invalid_choice", object{"vertrouwelijkheidaanduiding": "stil"}},
		{"bestandsomvang min_value", omvang(-1)},
		{"bestandsomvang max_value", object{"bestandsomvang": json.RawMessage("9223372036854775808")}},
		{"bestandsomvang invalid", object{"bestandsomvang": 1.5}},
		{"trefwoorden not_a_list", object{"trefwoorden": "a,b"}},
		{"trefwoorden.1 blank", object{"trefwoorden": []any{"a", ""}}},
		{"trefwoorden.0 max_length", object{"trefwoorden": []any{strings.Repeat("a", 201)}}},
		{"verschijningsvorm max_length", object{"verschijningsvorm": strings.Repeat("a", 20_001)}},
		{"bronorganisatie only-digits", object{"bronorganisatie": "12345678a"}},
		{"bronorganisatie invalid", object{"bronorganisatie": "123456789"}},
		{"bronorganisatie invalid-length", object{"bronorganisatie": "12345"}},
		{"identificatie identificatie-niet-uniek", object{"identificatie": "bezet"}},
		{"informatieobjecttype invalid", object{"informatieobjecttype": "bijlage"}},
		{"informatieobjecttype bad-url", object{"informatieobjecttype": s.peers.Root(remote.Catalogi) + "/informatieobjecttypen/weg"}},
		{"informatieobjecttype bad-url", object{"informatieobjecttype": s.replicas[0] + "/not/a/configured/service"}},
		{"informatieobjecttype invalid-resource", object{"informatieobjecttype": serving("/html", "<p>")}},
		{"informatieobjecttype invalid-resource", object{"informatieobjecttype": serving("/shape", `{"a":1}`)}},
		{"informatieobjecttype not-published", object{"informatieobjecttype": s.peers.ConceptType()}},
		{"status invalid_for_received", object{"status": "in_bewerking", "ontvangstdatum": "2026-01-01"}},
		{"indicatieGebruiksrecht missing-gebruiksrechten", object{"indicatieGebruiksrecht": true}},
		{"inhoud incorrect-base64-padding", object{"inhoud": "aGFsbG8"}},
		{"inhoud invalid-base64", object{"inhoud": "a*b="}},
		{"inhoud invalid", object{"inhoud": 12}},
		{"nonFieldErrors file-size", object{"inhoud": "ZWVu", "bestandsomvang": 4}},
		{"nonFieldErrors file-size", object{"inhoud": "ZWVu", "bestandsomvang": nil}},
		{"ondertekening.datum required", object{"ondertekening": object{"soort": "pki"}}},
		{"integriteit.algoritme required, integriteit.datum invalid", object{"integriteit": object{"waarde": "a", "datum": "x"}}},

		// All field errors come together, and only without them the first rule that fails.
		{"titel blank, auteur null, informatieobjecttype not-published", object{
			"titel": "", "auteur": nil, "informatieobjecttype": s.peers.ConceptType(), "identificatie": "bezet",
		}},
		{"status invalid_for_received", object{"status": "ter_vaststelling", "ontvangstdatum": "2026-01-01", "identificatie": "bezet"}},
		{"identificatie identificatie-niet-uniek", object{"identificatie": "bezet", "inhoud": "ZWVu", "bestandsomvang": 4}},
	} {
		t.Run(c.faults, func(t *testing.T) {
			s.do(t, "POST", documentsURL, s.members(inhoud("twee"), c.members)).invalid(t, c.faults)
			body := s.members(inhoud("twee"), c.members, object{"lock": lock})
			s.do(t, "PUT", d.URL, body).invalid(t, c.faults)
			if c.faults != "titel required" {
				s.do(t, "PATCH", d.URL, body).invalid(t, c.faults)
			}
		})
	}

	require.Equal(t, 2, s.count(t, "documents WHERE version = 1"))
	require.Equal(t, 2, s.count(t, "notifications"))
	require.Zero(t, s.count(t, "stages WHERE charge IS NOT NULL"), "a refused request holds no quota")
	require.Len(t, s.storedKeys(t), 1)
}

func TestUpdateRules(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, object{"ontvangstdatum": "2026-01-01"})

	s.do(t, "PUT", d.URL, s.members()).invalid(t, "lock required")
	s.do(t, "PUT", d.URL, s.members(object{"lock": "abc"}, inhoud("een"))).invalid(t, "nonFieldErrors unlocked")
	s.do(t, "PATCH", d.URL, object{"titel": "x"}).invalid(t, "nonFieldErrors unlocked")
	s.do(t, "PATCH", d.URL, object{"inhoud": "ZWVu", "bestandsomvang": 4}).invalid(t, "nonFieldErrors file-size")

	lock := s.do(t, "POST", d.URL+"/lock", object{"lock": "made-up"}).is(t, 200).document(t).Lock
	s.do(t, "POST", d.URL+"/lock", nil).invalid(t, "nonFieldErrors existing-lock")
	s.do(t, "PATCH", d.URL, object{"titel": "x"}).invalid(t, "nonFieldErrors missing-lock-id")
	s.do(t, "PATCH", d.URL, object{"lock": "made-up"}).invalid(t, "nonFieldErrors incorrect-lock-id")
	s.do(t, "PATCH", d.URL, `{"lock": "made-up", "inhoud": "ZWVu"}`).invalid(t, "nonFieldErrors incorrect-lock-id")
	s.do(t, "PATCH", d.URL, `{"lock": "made-up", "inhoud": "ZWVu", "lock": "`+lock+`"}`).invalid(t, "nonFieldErrors incorrect-lock-id")
	require.Zero(t, s.count(t, "stages"), "content behind a wrong lock is not stored")
	s.do(t, "PATCH", d.URL, `{"inhoud": "ZWVu", "lock": "made-up"}`).invalid(t, "nonFieldErrors incorrect-lock-id")
	s.do(t, "PATCH", d.URL, object{"lock": lock, "status": "in_bewerking"}).invalid(t, "status invalid_for_received")

	s.exec(t, `INSERT INTO usage_rights (id, document_id, fields, starts_at) VALUES (gen_random_uuid(), $1, '{}', now())`, idOf(d.URL))
	for _, value := range []any{false, nil} {
		s.do(t, "PATCH", d.URL, object{"lock": lock, "indicatieGebruiksrecht": value}).
			invalid(t, "indicatieGebruiksrecht existing-gebruiksrechten")
	}
	require.Equal(t, 2, s.patch(t, d.URL, lock, object{"indicatieGebruiksrecht": true}).Version)

	s.unlock(t, d.URL, "made-up").invalid(t, "nonFieldErrors incorrect-lock-id")
	s.as("editor").do(t, "POST", d.URL+"/unlock", nil).invalid(t, "nonFieldErrors incorrect-lock-id")
	require.True(t, s.get(t, d.URL).Locked)
}

func TestUnreadableRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t)
	const malformed = "Bad Request parse_error"

	for body, refusal := range map[string]string{
		`{"titel": `:                      malformed,
		`{"inhoud": "ZWVu`:                malformed,
		`{"inhoud": "ZWVu"} x`:            malformed,
		"{\"titel\": \"caf\xe9\"}":        malformed,
		`[]`:                              malformed,
		`{"a":` + strings.Repeat("[", 99): malformed,
		`{"titel": "` + strings.Repeat("a", 1<<20) + `"}`: "Request Entity Too Large too-large",
		``: "bronorganisatie required, creatiedatum required, titel required, auteur required, taal required, informatieobjecttype required",
	} {
		require.Equal(t, refusal, s.do(t, "POST", documentsURL, body).refusal(), "%.40s", body)
	}
	s.do(t, "POST", documentsURL, "titel=a", "Content-Type", "application/x-www-form-urlencoded").is(t, 415)
	s.do(t, "POST", d.URL+"/unlock", "", "Content-Type", "application/x-www-form-urlencoded").is(t, 204)
	require.Equal(t, malformed, s.do(t, "POST", d.URL+"/unlock", "{").refusal())
	s.do(t, "POST", documentsURL, s.members(omvang(1<<62))).is(t, 413)

	s.do(t, "GET", d.URL+"?version=1", nil).invalid(t, "nonFieldErrors unknown-parameters")
	s.do(t, "GET", d.URL+"?versie=%zz", nil).invalid(t, "nonFieldErrors invalid")
	s.do(t, "GET", d.URL+"?versie=%00", nil).invalid(t, "versie invalid")
	s.do(t, "GET", d.URL+"/download?registratieOp=gisteren", nil).invalid(t, "registratieOp invalid")

	t.Run("a body over 4 GiB is refused unread", func(t *testing.T) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.replicas[0], "http://"))
		require.NoError(t, err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, "POST %s/enkelvoudiginformatieobjecten HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
			registry.APIPath, s.token, int64(4<<30+1))
		require.NoError(t, err)
		status, err := io.ReadAll(io.LimitReader(conn, 12))
		require.NoError(t, err)
		require.Equal(t, "HTTP/1.1 413", string(status))
	})
}

func TestACatalogiAPIThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d, lock := s.lockedFile(t)
	unseen := object{"informatieobjecttype": s.peers.DocumentType("intern")}
	s.peers.Down(remote.Catalogi)

	refusal := s.do(t, "POST", documentsURL, s.members(unseen)).invalid(t, "informatieobjecttype bad-url")
	require.Contains(t, string(refusal.body), "did not answer. Try again")
	s.do(t, "PATCH", d.URL, with(unseen, object{"lock": lock, "titel": ""})).invalid(t, "titel blank, informatieobjecttype bad-url")

	t.Run("is no reason for a device to give up a staged file", func(t *testing.T) {
		caller, handle := registry.Caller{ClientID: "admin", All: true}, uuid.New()
		claim := func(name string, value object) registry.Input {
			body, err := json.Marshal(object{"size": 3, "sha256": strings.Repeat("ab", 32), "device": "tablet", name: value})
			require.NoError(t, err)
			input, err := registry.ParseInput(body)
			require.NoError(t, err)
			return input
		}
		_, err := s.registry.Stage(t.Context(), caller, handle, claim("parent", with(unseen, object{"bronorganisatie": "123456782"})))
		require.Equal(t, http.StatusServiceUnavailable, registry.AsProblem(err).Status)

		_, err = s.registry.Stage(t.Context(), caller, handle,
			claim("parent", object{"informatieobjecttype": localType.URL(publicURL), "bronorganisatie": "123456782"}))
		require.NoError(t, err)
		_, err = s.registry.Attach(t.Context(), caller, handle, claim("enkelvoudiginformatieobject", s.members(unseen)))
		require.Equal(t, http.StatusServiceUnavailable, registry.AsProblem(err).Status)
	})
}

func TestNoValueOfAnyMemberIsAServerError(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t)
	lock := s.lock(t, d.URL)
	values := []string{
		`null`, `""`, `"\u0000"`, `"\udc00"`, `"'; --"`, `"0000-01-01"`, `"10000-01-01"`, `"http://[::1"`, `true`, `-0`, `1e999`,
		strings.Repeat("9", 400), `"` + strings.Repeat("é", 9000) + `"`, `[]`, `[null]`, `["\u0000"]`, `["` + strings.Repeat("é", 9000) + `"]`,
		`{}`, `{"datum":"\u0000","waarde":{},"soort":1}`,
	}
	names := slices.Sorted(maps.Keys(s.members(everyMember, inhoud(""), omvang(0), object{"lock": ""})))
	for _, name := range names {
		for _, value := range values {
			a := s.do(t, "PATCH", d.URL, object{"lock": lock, name: json.RawMessage(value)})
			require.Contains(t, []int{200, 400}, a.status, "%s: %.40s", name, value)
			require.True(t, json.Valid(a.body), "%s: %.40s", name, value)
		}
	}
}
