package zgw_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
)

var everyMember = object{
	"identificatie": "B-1 / é", "vertrouwelijkheidaanduiding": "openbaar", "isGereedVoorPublicatie": true,
	"tonenAanInitiator": true, "status": "definitief", "inhoudIsVervallen": false, "formaat": "text/plain",
	"bestandsnaam": "brief.txt", "link": "https://example.org/a?b=c&d", "beschrijving": "Regel 1\n\"Regel\" <2> \\ 😀 \ufffd",
	"ontvangstdatum": "2026-02-01", "verzenddatum": "2026-02-02", "indicatieGebruiksrecht": false,
	"verschijningsvorm": "brief", "trefwoorden": []any{"a", "b"},
	"ondertekening": object{"soort": "pki", "datum": "2026-02-03"},
	"integriteit":   object{"algoritme": "md5", "waarde": "abc", "datum": "2026-02-04"},
}

func TestCreateAndGet(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	t.Run("every member comes back", func(t *testing.T) {
		created := s.do(t, "POST", documentsURL, s.members(everyMember, inhoud("hallo"))).is(t, 201)
		got := created.object(t)
		location := created.header.Get("Location")
		require.Equal(t, "1.7.0", created.header.Get("API-version"))
		require.Equal(t, s.members(everyMember, object{
			"url": location, "versie": 1.0, "beginRegistratie": got["beginRegistratie"], "bestandsomvang": 5.0,
			"inhoud": location + "/download?versie=1", "locked": false, "lock": "", "bestandsdelen": []any{},
		}), got)

		delete(got, "lock")
		require.Equal(t, got, s.do(t, "GET", location, nil).is(t, 200).object(t))
		require.Equal(t, got, s.do(t, "GET", strings.Replace(location, "/documenten", "", 1), nil).is(t, 200).object(t))
		require.Equal(t, "hallo", s.content(t, location, "1"))
		require.Equal(t, []string{"create"}, s.announced(t, location))
		require.Equal(t, 1, s.count(t, `contents WHERE key LIKE 'orgs/123456782/documents/%'`))
	})

	t.Run("unset members and what the server fills in", func(t *testing.T) {
		got := s.do(t, "POST", documentsURL, s.members(object{
			"identificatie": "", "vertrouwelijkheidaanduiding": "", "versie": 7, "locked": true, "onbekend": 1,
			"integriteit": object{"algoritme": "", "waarde": "", "datum": nil}, "ondertekening": nil,
		})).is(t, 201).object(t)
		require.Regexp(t, `^DOCUMENT-2026-\d{10}$`, got["identificatie"])
		require.Regexp(t, `Z$`, got["beginRegistratie"])
		require.Equal(t, s.members(object{
			"url": got["url"], "identificatie": got["identificatie"], "beginRegistratie": got["beginRegistratie"],
			"vertrouwelijkheidaanduiding": "intern", "versie": 1.0, "locked": false, "lock": "", "tonenAanInitiator": false,
			"status": "", "formaat": "", "bestandsnaam": "", "link": "", "beschrijving": "", "verschijningsvorm": "",
			"inhoud": nil, "bestandsomvang": nil, "ontvangstdatum": nil, "verzenddatum": nil, "indicatieGebruiksrecht": nil,
			"inhoudIsVervallen": nil, "isGereedVoorPublicatie": nil, "integriteit": nil, "ondertekening": nil,
			"trefwoorden": []any{}, "bestandsdelen": []any{},
		}), got)
		s.do(t, "GET", fmt.Sprint(got["url"], "/download"), nil).is(t, 204)

		terse := s.as("omits-nulls").do(t, "GET", fmt.Sprint(got["url"]), nil).is(t, 200).object(t)
		require.NotContains(t, terse, "inhoud")
		require.NotContains(t, terse, "bestandsomvang")
		require.Contains(t, terse, "ontvangstdatum")
	})

	t.Run("the wire type describes the answer", func(t *testing.T) {
		a := s.do(t, "POST", documentsURL, s.members(everyMember, omvang(3), object{"identificatie": ""})).is(t, 201)
		described, err := json.Marshal(a.document(t))
		require.NoError(t, err)
		require.JSONEq(t, string(a.body), string(described))
	})

	t.Run("as people and other clients write it", func(t *testing.T) {
		body, err := json.MarshalIndent(s.members(inhoud("hallo"), object{
			"indicatie_gebruiksrecht": "false", "creatiedatum": "2026-3-1", "titel": " Besluit\r\n",
			"bestandsomvang": "5.0", "bronorganisatie": 123456782,
		}), "\r", "\t")
		require.NoError(t, err)
		d := s.do(t, "POST", documentsURL, "\ufeff"+string(body), "Content-Type", "Application/JSON; charset=utf-8").is(t, 201).document(t)
		require.Equal(t, []any{new(false), "2026-03-01", "Besluit", new(int64(5)), "123456782"},
			[]any{d.UsageRestricted, d.CreatedOn, d.Title, d.Size, d.Organisation})
	})

	t.Run("an empty file", func(t *testing.T) {
		for _, content := range []any{"", nil, absent} {
			d := s.create(t, omvang(0), object{"inhoud": content})
			require.False(t, d.Locked)
			require.NotNil(t, d.Content)
			require.Empty(t, s.content(t, d.URL, ""))
		}
	})

	t.Run("a local type", func(t *testing.T) {
		typeURL := localType.URL(publicURL)
		require.Equal(t, registry.Level("intern"), s.create(t, object{"informatieobjecttype": typeURL}).Level)
		anonymous := client{site: s}
		require.Equal(t, typeURL, anonymous.do(t, "GET", typeURL, nil).is(t, 200).object(t)["url"])
		anonymous.do(t, "GET", publicURL+"/catalogi/api/v1/informatieobjecttypen/"+uuid.NewString(), nil).is(t, 404)
	})

	t.Run("no such document", func(t *testing.T) {
		for _, id := range []string{uuid.NewString(), "abc", "%00"} {
			for _, call := range [][2]string{
				{"GET", ""}, {"PUT", ""}, {"PATCH", ""}, {"DELETE", ""}, {"GET", "/download"}, {"POST", "/lock"}, {"POST", "/unlock"},
			} {
				require.Equal(t, "Not Found not_found", s.do(t, call[0], documentsURL+"/"+id+call[1], nil).refusal(), call)
			}
			s.sendForm(t, apiRoot+"/bestandsdelen/"+id, "lock", "x").is(t, 404)
		}
	})
}

func TestGeneratedIdentificationSkipsNumbersInUse(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create(t, object{"identificatie": "DOCUMENT-2026-0000000001"})
	s.create(t, object{"identificatie": "DOCUMENT-2026-0000000002", "bronorganisatie": "000000000"})
	s.create(t, object{"identificatie": "DOCUMENT-2026-9999999999"})
	require.Equal(t, "DOCUMENT-2026-0000000003", s.create(t).Identification)
	require.Equal(t, "DOCUMENT-0999-0000000004", s.create(t, object{"creatiedatum": "0999-01-01"}).Identification)
}

func TestUpdateAndVersions(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.create(t, everyMember, inhoud("een"))
	lock := s.lock(t, first.URL)
	require.Regexp(t, `^[0-9a-f]{32}$`, lock)

	second := s.patch(t, first.URL, lock, object{"titel": "Tweede", "status": "", "integriteit": nil})
	want := first.Metadata
	want.Title, want.Status, want.Integrity = "Tweede", "", nil
	require.Equal(t, want, second.Metadata, "a PATCH keeps what it omits")
	require.Empty(t, second.Lock)

	third := s.put(t, first.URL, lock, inhoud("drie!"))
	require.Equal(t, registry.Metadata{
		Organisation: "123456782", CreatedOn: "2026-03-01", Title: "Besluit", Author: "Gemeente", Language: "dut",
		Type: s.documentType, Keywords: []string{},
		Identification: first.Identification, Level: "openbaar", UsageRestricted: new(false),
		Publishable: new(true), ShowToInitiator: true, Obsolete: new(false),
	}, third.Metadata, "a PUT resets the rest")
	s.unlock(t, first.URL, lock).is(t, 204)
	require.Equal(t, []string{"create", "partial_update", "update"}, s.announced(t, first.URL))

	at := func(moment time.Time) string {
		return "registratieOp=" + url.QueryEscape(moment.Format(time.RFC3339Nano))
	}
	for query, version := range map[string]int{
		"": 3, "versie=1": 1, "versie=2": 2, "versie=3": 3, "versie=4": 0, "versie=0": 0, "versie=-1": 0,
		"versie=99999999999999999999":                                               0,
		at(second.RegisteredAt):                                                     2,
		at(second.RegisteredAt.Add(-time.Microsecond)):                              1,
		at(first.RegisteredAt.Add(-time.Microsecond)):                               0,
		at(second.RegisteredAt) + "&versie=1":                                       1,
		at(second.RegisteredAt) + "&versie=3":                                       0,
		"registratieOp=2999-01-01T12:00:00":                                         3,
		"registratieOp=2999-01-01T12:00:00+02:00":                                   3,
		"registratieOp=" + second.RegisteredAt.Format("2006-01-02T15:04:05.000000"): 2,
	} {
		got, file := s.do(t, "GET", first.URL+"?"+query, nil), s.do(t, "GET", first.URL+"/download?"+query, nil)
		if version == 0 {
			require.Equal(t, []int{404, 404}, []int{got.status, file.status}, query)
			continue
		}
		require.Equal(t, version, got.is(t, 200).document(t).Version, query)
		require.Equal(t, []string{"een", "een", "drie!"}[version-1], string(file.body), query)
	}
	require.Equal(t, first.DocumentJSON, s.get(t, first.URL+"?versie=1").DocumentJSON)
}

func TestChangingTheTypeKeepsTheLevel(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d, lock := s.lockedFile(t)
	otherType := s.peers.DocumentType("openbaar")
	got := s.put(t, d.URL, lock, object{"informatieobjecttype": otherType})
	require.Equal(t, []any{otherType, d.Level}, []any{got.Type, got.Level})
	require.Empty(t, s.as("editor").list(t, ""))
	s.as("editor").do(t, "GET", d.URL+"?versie=1", nil).is(t, http.StatusForbidden)
}

func TestETag(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t)
	got, head := s.do(t, "GET", d.URL, nil), s.do(t, "HEAD", d.URL, nil).is(t, 200)
	for _, name := range []string{"ETag", "Content-Length", "Content-Type", "API-version"} {
		require.NotEmpty(t, got.header.Get(name))
		require.Equal(t, got.header.Get(name), head.header.Get(name))
	}
	tag := got.header.Get("ETag")
	for _, known := range []string{tag, `"other", ` + tag, "W/" + tag, "*"} {
		require.Equal(t, tag, s.do(t, "GET", d.URL, nil, "If-None-Match", known).is(t, 304).header.Get("ETag"))
	}
	s.lock(t, d.URL)
	s.do(t, "GET", d.URL, nil, "If-None-Match", tag).is(t, 200)
}

func TestAuditEntries(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, omvang(3))
	s.do(t, "PATCH", d.URL, object{"lock": d.Lock, "titel": "Nieuw"}, "X-Audit-Toelichting", "caf\xe9").is(t, 200)
	s.do(t, "PATCH", d.URL, object{"lock": "wrong"}).is(t, 400)

	var entries []string
	require.NoError(t, s.pool.QueryRow(t.Context(), `
		SELECT ARRAY (SELECT concat_ws('|', action, status, client_id, application, user_id, user_name, left(note, 3),
			resource, resource_url, label, before ->> 'titel', after ->> 'titel') FROM audit_entries ORDER BY seq)`).Scan(&entries))
	about := "|enkelvoudiginformatieobject|" + d.URL + "|123456782 - " + d.Identification
	require.Equal(t, []string{
		"create|201|admin|Beheer|user-1|Gebruiker|" + about + "|Besluit",
		"partial_update|200|admin|Beheer|user-1|Gebruiker|caf" + about + "|Besluit|Nieuw",
	}, entries)
	require.Zero(t, s.count(t, `audit_entries WHERE strpos(concat(before, after), $1) > 0`, d.Lock))
}

func TestDelete(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	t.Run("every version goes, also if the bucket is down at first", func(t *testing.T) {
		d := s.create(t, inhoud("een"))
		lock := s.lock(t, d.URL)
		s.patch(t, d.URL, lock, inhoud("twee"))
		s.patch(t, d.URL, lock, inhoud("drie"))
		s.unlock(t, d.URL, lock).is(t, 204)

		s.bucket.down.Store(true)
		s.do(t, "DELETE", d.URL, nil).is(t, 204)
		s.do(t, "GET", d.URL+"?versie=1", nil).is(t, 404)
		require.Len(t, s.storedKeys(t), 3)
		s.bucket.down.Store(false)
		require.Empty(t, s.storedKeys(t))
		require.Zero(t, s.count(t, "earlier_versions")+s.count(t, "contents")+s.count(t, "audit_entries"))
		require.Equal(t, []string{"create", "partial_update", "partial_update", "destroy"}, s.announced(t, d.URL))
	})

	t.Run("the creator gives up a first upload", func(t *testing.T) {
		d := s.create(t, omvang(3))
		s.sendPart(t, d.Parts[0], d.Lock, "een")
		s.asUser("admin", "user-2").do(t, "DELETE", d.URL, nil).invalid(t, "nonFieldErrors destroy-locked")
		s.do(t, "DELETE", d.URL, nil).is(t, 204)
		s.sendForm(t, d.Parts[0].URL, "lock", d.Lock, "inhoud", "een").is(t, 404)
		require.Empty(t, s.announced(t, d.URL))
		require.Empty(t, s.storedKeys(t))
	})

	t.Run("not while locked, once it has had content", func(t *testing.T) {
		d := s.create(t, inhoud("een"))
		s.patch(t, d.URL, s.lock(t, d.URL), omvang(9))
		s.do(t, "DELETE", d.URL, nil).invalid(t, "nonFieldErrors destroy-locked")

		s.exec(t, `INSERT INTO object_relations (id, document_id, fields, object, object_type)
			VALUES (gen_random_uuid(), $1, '{}', 'https://example.org/zaak', 'zaak')`, idOf(d.URL))
		s.do(t, "DELETE", d.URL, nil).invalid(t, "nonFieldErrors pending-relations")
		require.Equal(t, "een", s.content(t, d.URL, "1"))
	})
}

func TestGrants(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	editor, otherType := s.as("editor"), s.peers.DocumentType("intern")
	const forbidden = "Forbidden permission_denied"

	t.Run("a bad token is 403", func(t *testing.T) {
		a := client{s, "nonsense"}.do(t, "GET", s.create(t).URL, nil)
		require.Equal(t, "Forbidden jwt-decode-error", a.refusal())
		require.Equal(t, "1.7.0", a.header.Get("API-version"))
	})

	t.Run("each call needs its scope", func(t *testing.T) {
		for _, scope := range registry.Scopes {
			c, plain, open := s.as(string(scope)), s.create(t, inhoud("een")), s.create(t, omvang(3))
			check := func(a answer, needs ...registry.Scope) {
				t.Helper()
				if (registry.Caller{Grants: []registry.Grant{{Scopes: needs}}}).HasScope(scope) {
					require.Less(t, a.status, 300, "%s: %s", scope, a.body)
				} else {
					require.Equal(t, forbidden, a.refusal(), scope)
				}
			}
			check(c.do(t, "POST", documentsURL, s.members()), registry.ScopeCreate)
			check(c.do(t, "GET", plain.URL, nil), registry.ScopeRead)
			check(c.do(t, "GET", plain.URL+"/download", nil), registry.ScopeRead)
			check(c.do(t, "POST", plain.URL+"/lock", nil), registry.ScopeLock)
			check(c.do(t, "DELETE", plain.URL, nil), registry.ScopeDelete)
			check(c.do(t, "PATCH", open.URL, object{"lock": open.Lock}), registry.ScopeUpdate, registry.ScopeForceUpdate)
			check(c.sendForm(t, open.Parts[0].URL, "lock", open.Lock, "inhoud", "een"), registry.ScopeUpdate)
			s.sendPart(t, open.Parts[0], open.Lock, "een")
			check(c.unlock(t, open.URL, open.Lock), registry.ScopeLock, registry.ScopeForceUnlock)
		}
	})

	beyond := []object{{"informatieobjecttype": otherType}, {"vertrouwelijkheidaanduiding": "geheim"}}

	t.Run("stored type and level", func(t *testing.T) {
		for _, change := range beyond {
			d := s.create(t, change, omvang(3))
			for _, a := range []answer{
				editor.do(t, "GET", d.URL, nil), editor.do(t, "GET", d.URL+"/download", nil),
				editor.do(t, "PUT", d.URL, s.members(object{"lock": d.Lock, "vertrouwelijkheidaanduiding": "intern"})),
				editor.do(t, "DELETE", d.URL, nil), editor.do(t, "POST", d.URL+"/lock", nil), editor.unlock(t, d.URL, d.Lock),
				editor.sendForm(t, d.Parts[0].URL, "lock", d.Lock, "inhoud", "een"),
			} {
				require.Equal(t, forbidden, a.refusal(), change)
			}
		}
	})

	t.Run("new type and level", func(t *testing.T) {
		d := editor.create(t)
		lock := editor.lock(t, d.URL)
		for _, change := range beyond {
			require.Equal(t, forbidden, editor.do(t, "POST", documentsURL, s.members(change, inhoud("een"))).refusal())
			require.Equal(t, forbidden, editor.do(t, "PUT", d.URL, s.members(change, object{"lock": lock})).refusal())
		}
		require.Equal(t, 1, s.get(t, d.URL).Version)
	})

	t.Run("an earlier version needs a grant on it and on the current one", func(t *testing.T) {
		d := s.create(t, inhoud("een"))
		lock := s.lock(t, d.URL)
		s.patch(t, d.URL, lock, object{"vertrouwelijkheidaanduiding": "geheim"})
		editor.do(t, "GET", d.URL+"/download?versie=1", nil).is(t, http.StatusForbidden)
		s.patch(t, d.URL, lock, object{"vertrouwelijkheidaanduiding": "intern"})
		editor.do(t, "GET", d.URL+"/download?versie=1", nil).is(t, http.StatusOK)
		editor.do(t, "GET", d.URL+"/download?versie=2", nil).is(t, http.StatusForbidden)
	})

	t.Run("only what is ready for publication exists", func(t *testing.T) {
		publisher, d := s.as("publisher"), s.create(t, inhoud("een"))
		for _, call := range [][2]string{{"GET", ""}, {"PATCH", ""}, {"DELETE", ""}, {"GET", "/download"}, {"POST", "/lock"}, {"POST", "/unlock"}} {
			publisher.do(t, call[0], d.URL+call[1], nil).is(t, 404)
		}
		s.patch(t, d.URL, s.lock(t, d.URL), object{"isGereedVoorPublicatie": true})
		require.Equal(t, "een", publisher.content(t, d.URL, ""))
		publisher.do(t, "GET", d.URL+"?versie=1", nil).is(t, 404)
	})
}

func TestTheLevelThatATypeGivesNeedsAGrantToo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.peers.Patch(s.documentType, object{"vertrouwelijkheidaanduiding": "geheim"})
	s.as("editor").do(t, "POST", documentsURL, s.members()).is(t, http.StatusForbidden)
	s.as("editor").create(t, object{"vertrouwelijkheidaanduiding": "intern"})
}
