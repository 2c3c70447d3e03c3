package zgw_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/stage"
)

var (
	noInhoud  = object{"inhoud": nil}
	described = object{
		"bestandsnaam": "oud.txt", "formaat": "text/plain",
		"integriteit": object{"algoritme": "md5", "waarde": "oud", "datum": "2026-01-01"},
	}
	redescribed = object{"bestandsnaam": "nieuw.pdf", "formaat": "application/pdf", "integriteit": nil, "titel": "Nieuw"}
)

// lockedFile returns a locked document whose file is "oud".
func (s *site) lockedFile(t *testing.T) (zgw.CreatedDocument, string) {
	t.Helper()
	d := s.create(t, inhoud("oud"), described)
	return d, s.lock(t, d.URL)
}

func TestWhatAnUpdateDoesToTheFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const offered, removed = "(bestandsdelen)", "(no file)"

	for name, c := range map[string]struct {
		members    []object
		put, patch string
	}{
		"neither inhoud nor size":  {nil, "oud", "oud"},
		"a null size":              {[]object{{"bestandsomvang": nil}}, "oud", "oud"},
		"content":                  {[]object{inhoud("nieuw")}, "nieuw", "nieuw"},
		"content and its size":     {[]object{inhoud("nieuw"), omvang(5)}, "nieuw", "nieuw"},
		"the same size":            {[]object{omvang(3)}, offered, "oud"},
		"another size":             {[]object{omvang(5)}, offered, offered},
		"null and the same size":   {[]object{noInhoud, omvang(3)}, offered, offered},
		"blank and another size":   {[]object{{"inhoud": ""}, omvang(5)}, offered, offered},
		"null and a null size":     {[]object{noInhoud, {"bestandsomvang": nil}}, removed, removed},
		"null and a size of 0":     {[]object{noInhoud, omvang(0)}, "", ""},
		"null and no word of size": {[]object{noInhoud}, removed, offered},
	} {
		for method, want := range map[string]string{"PUT": c.put, "PATCH": c.patch} {
			t.Run(method+" with "+name, func(t *testing.T) {
				d, lock := s.lockedFile(t)
				update := map[string]func(*testing.T, string, string, ...object) zgw.CreatedDocument{"PUT": s.put, "PATCH": s.patch}[method]
				got := update(t, d.URL, lock, c.members...)
				require.Equal(t, got, s.get(t, d.URL))
				require.Equal(t, 2, got.Version)
				require.True(t, got.Locked)
				require.Equal(t, want == offered, len(got.Parts) > 0)
				require.Equal(t, want == removed, got.Size == nil)
				require.Equal(t, "oud", s.content(t, d.URL, "1"))
				if want == offered || want == removed {
					require.Nil(t, got.Content)
					s.do(t, "GET", d.URL+"/download", nil).is(t, 204)
				} else {
					require.Equal(t, want, s.content(t, d.URL, ""))
					require.EqualValues(t, len(want), *got.Size)
				}
				s.unlock(t, d.URL, lock).is(t, 204)
			})
		}
	}
}

func TestUpdatesDuringAnUpload(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	t.Run("metadata keeps the parts, and every version since gets the file", func(t *testing.T) {
		d := s.create(t, omvang(3))
		s.sendPart(t, d.Parts[0], d.Lock, "een")
		s.patch(t, d.URL, d.Lock, object{"bronorganisatie": "000000000"})
		got := s.put(t, d.URL, d.Lock, noInhoud, omvang(3))
		require.Equal(t, d.Parts[0].URL, got.Parts[0].URL)
		require.True(t, got.Parts[0].Done)
		require.Nil(t, s.get(t, d.URL+"?versie=1").Content)
		require.Empty(t, s.announced(t, d.URL))

		s.unlock(t, d.URL, d.Lock).is(t, 204)
		for _, versie := range []string{"1", "2", "3"} {
			require.Equal(t, "een", s.content(t, d.URL, versie))
		}
		require.Equal(t, []string{"create", "partial_update", "update"}, s.announced(t, d.URL))
	})

	t.Run("another size replaces the parts", func(t *testing.T) {
		d, lock := s.lockedFile(t)
		first := s.patch(t, d.URL, lock, omvang(4))
		s.sendPart(t, first.Parts[0], lock, "twee")
		second := s.patch(t, d.URL, lock, omvang(5))
		s.sendForm(t, first.Parts[0].URL, "lock", lock, "inhoud", "twee").is(t, 404)
		s.sendPart(t, second.Parts[0], lock, "drie!")
		s.unlock(t, d.URL, lock).is(t, 204)
		require.Equal(t, []string{"oud", "oud", "drie!"}, []string{s.content(t, d.URL, "1"), s.content(t, d.URL, "2"), s.content(t, d.URL, "3")})
		require.EqualValues(t, 3, *s.get(t, d.URL+"?versie=2").Size)
	})

	t.Run("inline content replaces the parts", func(t *testing.T) {
		d := s.create(t, omvang(3))
		require.Empty(t, s.patch(t, d.URL, d.Lock, inhoud("inline")).Parts)
		s.sendForm(t, d.Parts[0].URL, "lock", d.Lock, "inhoud", "een").is(t, 404)
		s.unlock(t, d.URL, d.Lock).is(t, 204)
		require.Equal(t, "inline", s.content(t, d.URL, ""))
		require.Nil(t, s.get(t, d.URL+"?versie=1").Size)
		require.Equal(t, []string{"create", "partial_update"}, s.announced(t, d.URL))
	})

	t.Run("parts that the store has lost can be asked for again", func(t *testing.T) {
		d := s.create(t, omvang(3))
		s.exec(t, `UPDATE stages SET state = 'discarded', reason = $2 FROM documents d WHERE d.id = $1 AND stages.id = d.parts`,
			idOf(d.URL), stage.Lost)
		s.unlock(t, d.URL, d.Lock).is(t, 410)
		s.sendPart(t, s.patch(t, d.URL, d.Lock, omvang(3)).Parts[0], d.Lock, "een")
		s.unlock(t, d.URL, d.Lock).is(t, 204)
		require.Equal(t, "een", s.content(t, d.URL, ""))
	})
}

func TestUnlock(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	t.Run("parts that stay unused mean metadata only", func(t *testing.T) {
		d, lock := s.lockedFile(t)
		s.put(t, d.URL, lock, redescribed, omvang(9))
		require.Equal(t, []string{"create"}, s.announced(t, d.URL))
		s.unlock(t, d.URL, lock).is(t, 204)
		got := s.get(t, d.URL)
		require.Equal(t, []any{2, false, int64(3), "nieuw.pdf", 0}, []any{got.Version, got.Locked, *got.Size, got.FileName, len(got.Parts)})
		require.Equal(t, "oud", s.content(t, d.URL, ""))
		require.Equal(t, []string{"create", "update"}, s.announced(t, d.URL))
	})

	t.Run("not once a part was started", func(t *testing.T) {
		d, lock := s.lockedFile(t)
		part := s.patch(t, d.URL, lock, omvang(9)).Parts[0]
		s.sendForm(t, part.URL, "lock", lock, "inhoud", "kort").invalid(t, "nonFieldErrors file-size")
		s.unlock(t, d.URL, lock).invalid(t, "nonFieldErrors incomplete-upload")
	})

	t.Run("not without an earlier file", func(t *testing.T) {
		d := s.create(t, omvang(3))
		s.unlock(t, d.URL, d.Lock).invalid(t, "nonFieldErrors incomplete-upload, nonFieldErrors file-size")
		require.True(t, s.get(t, d.URL).Locked)
	})

	t.Run("missing parts are named", func(t *testing.T) {
		d := s.create(t, omvang(2*partSize+3))
		s.sendPart(t, d.Parts[2], d.Lock, "end")
		reason := string(s.unlock(t, d.URL, d.Lock).invalid(t, "nonFieldErrors incomplete-upload").body)
		require.Contains(t, reason, d.Parts[0].URL+" (volgnummer 1), "+d.Parts[1].URL+" (volgnummer 2).")
		require.True(t, s.get(t, d.URL).Parts[2].Done)
	})

	t.Run("an unfinished upload through another door", func(t *testing.T) {
		for _, announced := range []bool{false, true} {
			d, lock := s.lockedFile(t)
			if announced {
				s.patch(t, d.URL, lock, omvang(9))
			}
			upload, err := s.stages.Create(t.Context(), s.pool, stage.Intent{Uploader: "someone", Size: 9})
			require.NoError(t, err)
			s.exec(t, `INSERT INTO uploads (stage_id, document_id, lock_tag, door) VALUES ($1, $2, $3, $4)`,
				upload.ID, idOf(d.URL), registry.LockTag(lock), registry.DoorTus)
			s.exec(t, `UPDATE stages SET received = 4 WHERE id = $1`, upload.ID)
			require.Contains(t, string(s.unlock(t, d.URL, lock).invalid(t, "nonFieldErrors incomplete-upload").body), "offset 4 of 9")

			require.NoError(t, stage.Discard(t.Context(), s.pool, stage.DigestMismatch, upload.ID))
			if announced {
				s.unlock(t, d.URL, lock).invalid(t, "nonFieldErrors incomplete-upload")
			} else {
				s.unlock(t, d.URL, lock).is(t, 204)
			}
		}
	})

	t.Run("a repeat of one that joined parts is harmless, also under a newer lock", func(t *testing.T) {
		d := s.create(t, omvang(3))
		s.sendPart(t, d.Parts[0], d.Lock, "een")
		s.unlock(t, d.URL, d.Lock).is(t, 204)
		s.unlock(t, d.URL, d.Lock).is(t, 204)
		s.lock(t, d.URL)
		s.unlock(t, d.URL, d.Lock).is(t, 204)
		require.True(t, s.get(t, d.URL).Locked)
		require.Equal(t, []string{"create"}, s.announced(t, d.URL))
	})

	t.Run("without a file, and of a document that is not locked", func(t *testing.T) {
		d := s.create(t)
		lock := s.lock(t, d.URL)
		s.unlock(t, d.URL, lock).is(t, 204)
		s.unlock(t, d.URL, lock).invalid(t, "nonFieldErrors incorrect-lock-id")
		s.as("editor").do(t, "POST", d.URL+"/unlock", nil).is(t, 204)
		require.Equal(t, 1, s.get(t, d.URL).Version)
	})
}

func TestAbandonedUploads(t *testing.T) {
	t.Parallel()
	for name, abandon := range map[string]func(*testing.T, *site, string){
		"forced unlock": func(t *testing.T, s *site, url string) {
			s.as(string(registry.ScopeForceUnlock)).unlock(t, url, "").is(t, 204)
		},
		"expiry": func(t *testing.T, s *site, url string) {
			for want := range 2 {
				expired, err := s.registry.ExpireAnnouncements(t.Context(), 10)
				require.NoError(t, err)
				require.Equal(t, want, expired)
				s.exec(t, `UPDATE documents SET expires_at = expires_at - interval '1 hour' WHERE id = $1`, idOf(url))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			plain, _ := s.lockedFile(t)

			for sent, size := range map[string]int64{"no part": 5, "some parts": partSize + 5, "all parts": 5} {
				d, lock := s.lockedFile(t)
				parts := s.patch(t, d.URL, lock, redescribed, omvang(size)).Parts
				last := parts[len(parts)-1]
				if sent != "no part" {
					s.sendPart(t, last, lock, "nieuw")
				}
				s.patch(t, d.URL, lock, object{"auteur": "Ander"})
				abandon(t, s, d.URL)

				for _, versie := range []string{"2", "3"} {
					got := s.get(t, d.URL+"?versie="+versie)
					require.Equal(t, []any{false, 0, "Nieuw", d.Size, d.FileName, d.Format, d.Integrity},
						[]any{got.Locked, len(got.Parts), got.Title, got.Size, got.FileName, got.Format, got.Integrity}, sent)
					require.Equal(t, "oud", s.content(t, d.URL, versie))
				}
				require.Equal(t, []string{"create", "partial_update", "partial_update"}, s.announced(t, d.URL))
				require.Equal(t, 1, s.count(t, `audit_entries WHERE document_id = $1 AND after ->> 'locked' = 'false' AND before IS NOT NULL`, idOf(d.URL)))
				s.sendForm(t, last.URL, "lock", lock, "inhoud", "nieuw").is(t, 404)
				s.unlock(t, d.URL, lock).invalid(t, "nonFieldErrors incorrect-lock-id")
			}

			first := s.create(t, omvang(3), described)
			abandon(t, s, first.URL)
			got := s.get(t, first.URL)
			require.Equal(t, []any{false, (*string)(nil), (*int64)(nil), "oud.txt"}, []any{got.Locked, got.Content, got.Size, got.FileName})
			require.Equal(t, []string{"create"}, s.announced(t, first.URL))

			attached := s.create(t, omvang(3))
			s.patch(t, attached.URL, attached.Lock, inhoud("blijft"))
			abandon(t, s, attached.URL)
			require.Equal(t, "blijft", s.content(t, attached.URL, ""))

			require.True(t, s.get(t, plain.URL).Locked, "a plain lock never expires")
			s.exec(t, `UPDATE stages SET expires_at = now()`)
			require.Len(t, s.storedKeys(t), 5)
		})
	}
}

func TestAFileThatComesBackIsAsSecretAsItWas(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, end := range map[string]func(t *testing.T, url, lock string){
		"forced unlock":            func(t *testing.T, url, _ string) { s.unlock(t, url, "").is(t, 204) },
		"unlock with nothing sent": func(t *testing.T, url, lock string) { s.unlock(t, url, lock).is(t, 204) },
		"a second try": func(t *testing.T, url, lock string) {
			s.patch(t, url, lock, inhoud("gelakt"))
			require.Equal(t, "gelakt", s.as("editor").content(t, url, ""))
			require.Equal(t, "gelakt", s.as("publisher").content(t, url, ""))
		},
		"a second try that is given up": func(t *testing.T, url, lock string) {
			s.patch(t, url, lock, omvang(7))
			s.unlock(t, url, "").is(t, 204)
			require.EqualValues(t, "geheim", s.get(t, url).Level)
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := s.create(t, inhoud("staatsgeheim"), object{"vertrouwelijkheidaanduiding": "geheim"}).URL
			lock := s.lock(t, url)
			s.patch(t, url, lock, omvang(6), object{"vertrouwelijkheidaanduiding": "openbaar", "isGereedVoorPublicatie": true})
			end(t, url, lock)
			s.as("editor").do(t, "GET", url+"/download?versie=2", nil).is(t, 403)
			s.as("publisher").do(t, "GET", url+"/download?versie=2", nil).is(t, 404)
		})
	}

	t.Run("or more so, if that was asked for", func(t *testing.T) {
		url := s.create(t, inhoud("oud"), object{"isGereedVoorPublicatie": true}).URL
		s.patch(t, url, s.lock(t, url), omvang(6), object{"vertrouwelijkheidaanduiding": "geheim", "isGereedVoorPublicatie": false})
		s.unlock(t, url, "").is(t, 204)
		got := s.get(t, url)
		require.Equal(t, []any{registry.Level("geheim"), new(false)}, []any{got.Level, got.Publishable})
	})
}
