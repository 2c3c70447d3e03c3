package uploads

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var oddTexts = []string{
	"", "\x00", "a\x00b", "\xff\xfe", "\xed\xa0\x80", "-1", "9223372036854775807", "9223372036854775808", "1e999",
	`'"; DROP TABLE uploads; --`, "<script>%s%zz\\", "../../..", "a\tb\u202e", strings.Repeat("é", 1500),
}

// oddValues are JSON, or nearly.
func oddValues() []string {
	values := []string{
		`null`, `true`, `[]`, `{}`, `-1`, `0.5`, `9223372036854775807`, `9223372036854775808`, `1e999`, `"\ud800"`, "\"\xff\"",
	}
	for _, text := range oddTexts {
		quoted, _ := json.Marshal(text)
		values = append(values, string(quoted))
	}
	return values
}

func noFault(t *testing.T, answer rig.Response, what ...any) {
	t.Helper()
	assert.Less(t, answer.Status, http.StatusInternalServerError, "%.60q: %s", what, answer.Body)
	assert.NotEqual(t, http.StatusLocked, answer.Status, "%.60q", what) // a HEAD's 500
}

func TestOddTusHeadersAreNoFaultOfOurs(t *testing.T) {
	for header, starts := range map[string][]string{
		"Tus-Resumable": {""}, "X-HTTP-Method-Override": {""}, "Content-Type": {"", rig.ChunkType + ";"},
		"Upload-Length": {""}, "Upload-Defer-Length": {""}, "Upload-Offset": {""},
		"Upload-Metadata": {"", "key "}, "Upload-Checksum": {"", "sha1 "}, "Upload-Concat": {"", "final;", "final;PARTIAL?"},
		"Upload-Draft-Interop-Version": {""}, "X-Audit-Toelichting": {""}, "Authorization": {"Bearer sluis_"},
	} {
		t.Run(header, func(t *testing.T) {
			d := shared(t).at(0).locked(t)
			bearer := d.token(t, nil)
			for _, start := range starts {
				for _, text := range oddTexts {
					value := start + text
					if strings.Contains(start, "PARTIAL") {
						value = strings.Replace(value, "PARTIAL", d.partial(t, earlier), 1)
					}
					// net/http's client refuses to send some of these.
					send := func(method, target, body string, headers ...string) {
						request, err := bearer.Request(t.Context(), method, target, nil, append(headers, header, value)...)
						require.NoError(t, err)
						conn := dial(t, request.URL.Host)
						defer conn.Close()
						conn.send(t, request, []byte(body))
						answer, _ := conn.answer(t, request)
						noFault(t, answer, method, value)
					}
					upload := bearer.TusCreate(t, -1)
					send(http.MethodPatch, upload, "x", append(rig.TusHeaders(0), "Content-Length", "1")...)
					send(http.MethodHead, upload, "", "Tus-Resumable", "1.0.0")
					send(http.MethodPost, rig.Files, "", "Tus-Resumable", "1.0.0", "Upload-Length", "0")
				}
			}
		})
	}
}

func TestOddMetadataAreNoFaultOfOurs(t *testing.T) {
	for _, key := range []string{"document", "lock", "sha256", "fingerprint", "filename", "filetype", "unlock", "other"} {
		t.Run(key, func(t *testing.T) {
			d := shared(t).locked(t)
			for _, text := range append(oddTexts, "a\r\nSet-Cookie: b") {
				pairs := map[string]string{"document": d.url, "lock": d.lock, key: text}
				var metadata []string
				for name, value := range pairs {
					metadata = append(metadata, name, value)
				}
				answer := d.TusPost(t, 0, metadata...)
				noFault(t, answer, text)
				if answer.Status == http.StatusCreated {
					require.Zero(t, d.TusOffset(t, answer.Header.Get("Location")))
					require.Empty(t, d.Do(t, http.MethodGet, d.url+"/download", nil).Want(t, http.StatusOK).Header.Values("Set-Cookie"))
				}
			}
		})
	}
}

// withOdd returns body once for each odd value in each of its members, nested ones too.
func withOdd(body rig.Object) (variants []string) {
	for name, value := range body {
		replacements := oddValues()
		if nested, ok := value.(rig.Object); ok {
			replacements = append(replacements, withOdd(nested)...)
		}
		marked := maps.Clone(body)
		marked[name] = "ODD"
		text, _ := json.Marshal(marked)
		for _, odd := range replacements {
			variants = append(variants, strings.Replace(string(text), `"ODD"`, odd, 1))
		}
	}
	return variants
}

func TestOddFieldsAreNoFaultOfOurs(t *testing.T) {
	type call struct {
		method, target string
		body           rig.Object
	}
	for name, prepare := range map[string]func(*testing.T, document) call{
		"upload token": func(_ *testing.T, d document) call {
			return call{http.MethodPost, uploadTokens, rig.Object{"document": d.url, "lock": d.lock, "unlock": true, "expiresIn": 60}}
		},
		"download link": func(_ *testing.T, d document) call {
			return call{http.MethodPost, downloadLinks, rig.Object{"document": d.url, "versie": 1}}
		},
		"stage by type": func(_ *testing.T, d document) call {
			s := d.user.staging(earlier)
			return call{http.MethodPut, s.url, s.body(rig.Object{"parent": s.parent})}
		},
		"stage by document": func(_ *testing.T, d document) call {
			s := d.staging(earlier)
			return call{http.MethodPut, s.url, s.body(rig.Object{"parent": s.parent})}
		},
		"attach as new": func(t *testing.T, d document) call {
			s := d.user.staging(earlier).send(t)
			return call{http.MethodPost, s.url + "/attach", s.body(d.asNew(nil))}
		},
		"attach to a document": func(t *testing.T, d document) call {
			s := d.staging(earlier).send(t)
			return call{http.MethodPost, s.url + "/attach", s.body(d.target())}
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := shared(t).at(1)
			d := u.locked(t)
			c := prepare(t, d)
			for _, body := range append(withOdd(c.body), oddValues()...) {
				answer := u.Do(t, c.method, c.target, body)
				noFault(t, answer, body)
				if answer.Status == http.StatusOK {
					c.target = prepare(t, d).target // that stage is taken, and would refuse all that follows
				}
			}
		})
	}
}

func TestOddURLsAreNoFaultOfOurs(t *testing.T) {
	u := shared(t).at(0)
	for _, text := range oddTexts {
		odd := url.QueryEscape(text)
		for _, answer := range []rig.Response{
			u.Tus(t, http.MethodHead, rig.Files+odd), u.TusPatch(t, rig.Files+odd, 0, "x"), u.Tus(t, http.MethodDelete, rig.Files+odd),
			u.Do(t, http.MethodPut, stages+odd, rig.Object{}), u.Do(t, http.MethodPost, stages+odd+"/attach", rig.Object{}),
			u.Do(t, http.MethodPut, rig.Gateway+"/objects/"+odd, "x"), u.Do(t, http.MethodGet, rig.Gateway+"/downloads/"+odd, nil),
			u.Do(t, http.MethodGet, openUploads+"?document="+odd, nil), u.Do(t, http.MethodGet, openUploads+"?before="+odd, nil),
			u.Do(t, http.MethodGet, openUploads+"?"+odd+"=1", nil),
		} {
			noFault(t, answer, text)
		}
	}
}

func TestNoSecretOrFileNameGetsOut(t *testing.T) {
	u, store := behindProxy(t, rig.Options{Nginx: true, Env: []string{"SLUIS_LOG_LEVEL=debug"}})
	const name = "klacht-van-de-buren"
	content := random(part + 100)
	d := u.announce(t, len(content))
	issued := d.Do(t, http.MethodPost, uploadTokens, d.target()).JSON(t)
	bearer := u.site.Bearer(issued["token"].(string))
	upload := d.begin(t, content, 10, "filename", name, "fingerprint", name)
	bearer.Tus(t, http.MethodPost, issued["endpoint"].(string), "Upload-Metadata", name+" *").Want(t, http.StatusBadRequest)
	d.TusPost(t, 1, "document", name, "lock", d.lock).Want(t, http.StatusBadRequest)

	mend := store.Add(services.Deny().When(of(upload)))
	answer := bearer.TusPatch(t, upload, 10, content[10:20])
	refused(t, answer, http.StatusServiceUnavailable, "unavailable")
	require.NotRegexp(t, internalText+"|AccessDenied|"+store.Endpoint+"|orgs/", string(answer.Body))
	mend()
	d.finish(t, upload, content)

	s := u.staging(random(100))
	offer := s.staged(t)
	s.put(t, offer.Put, s.content).Want(t, http.StatusOK)
	attached := s.attach(t, u.asNew(rig.Object{"bestandsnaam": name})).Want(t, http.StatusOK).JSON(t)
	link := u.Do(t, http.MethodPost, downloadLinks, rig.Object{"document": attached["url"]}).JSON(t)["url"].(string)
	u.Do(t, http.MethodGet, link, nil).Want(t, http.StatusOK)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, u.site.Nginx.Logs(), "/downloads/") })

	require.Contains(t, u.site.Logs(), "AccessDenied", "the log has the cause")
	require.Regexp(t, `"route":"/files/:id".*"client":"writer"`, u.site.Logs())
	places := map[string]string{
		"log":  u.site.Logs() + u.site.Nginx.Logs(),
		"keys": strings.Join(storedKeys(t, u.site.Bucket.Open(t)), " "),
		"URLs": upload + issued["endpoint"].(string) + offer.Tus.Endpoint,
	}
	signature := func(token string) string { return token[strings.LastIndexByte(token, '.')+1:] }
	for place, text := range places {
		for _, secret := range []string{
			name, rig.TusMetadata("", name)[1:], d.lock, rig.TusMetadata("", d.lock)[1:],
			signature(u.Token), signature(bearer.Token), signature(offer.Tus.Token), signature(offer.Put.URL), signature(link),
			rig.SigningSecret, rig.Secret(rig.Writer), services.SecretKey,
		} {
			require.NotContains(t, text, secret, place)
		}
	}
}
