package uploads

import (
	"context"
	"maps"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

const stages = rig.Gateway + "/stages/"

// A staging is a file that a device stages.
type staging struct {
	user
	url     string
	content []byte
	parent  rig.Object
}

// staging is for a new document.
func (u user) staging(content []byte) staging {
	return staging{u, stages + uuid.NewString(), content, rig.Object{
		"informatieobjecttype": u.site.DocumentType, "bronorganisatie": "000000000",
	}}
}

func (d document) staging(content []byte) staging {
	return staging{d.user, stages + uuid.NewString(), content, d.target()}
}

func (d document) target() rig.Object { return rig.Object{"document": d.url, "lock": d.lock} }

func (s staging) body(layers ...rig.Object) rig.Object {
	body := rig.Object{"size": len(s.content), "sha256": digest(s.content), "device": "tablet"}
	for _, layer := range layers {
		maps.Copy(body, layer)
	}
	return body
}

func (s staging) tryStage(ctx context.Context, c rig.Client, changes rig.Object) (rig.Response, error) {
	return c.Try(ctx, http.MethodPut, s.url, s.body(rig.Object{"parent": s.parent}, changes))
}

func (s staging) stage(t *testing.T, changes rig.Object) rig.Response {
	t.Helper()
	answer, err := s.tryStage(t.Context(), s.Client, changes)
	require.NoError(t, err)
	return answer
}

func (s staging) staged(t *testing.T) (offer api.Stage) {
	t.Helper()
	s.stage(t, nil).Want(t, http.StatusOK).Decode(t, &offer)
	return offer
}

func (s staging) put(t *testing.T, signed *api.SignedPut, body []byte) rig.Response {
	t.Helper()
	var headers []string
	for name, value := range signed.Headers {
		headers = append(headers, name, value)
	}
	return s.site.Bearer("").Do(t, http.MethodPut, signed.URL, body, headers...)
}

// send stages the file and brings it with the signed PUT.
func (s staging) send(t *testing.T) staging {
	t.Helper()
	s.put(t, s.staged(t).Put, s.content).Want(t, http.StatusOK)
	return s
}

// asNew is the target of an attach that makes a document.
func (u user) asNew(fields rig.Object) rig.Object {
	return rig.Object{"enkelvoudiginformatieobject": u.site.NewDocument(fields)}
}

func (s staging) attach(t *testing.T, layers ...rig.Object) rig.Response {
	t.Helper()
	return s.Do(t, http.MethodPost, s.url+"/attach", s.body(layers...))
}

// attached makes a document of the file, and checks its content.
func (s staging) attached(t *testing.T) document {
	t.Helper()
	d := document{user: s.user, url: s.attach(t, s.asNew(nil)).Want(t, http.StatusOK).JSON(t)["url"].(string)}
	d.holds(t, s.content)
	return d
}

func (u user) documentCount(t *testing.T) int {
	t.Helper()
	return len(query(t, u.site.Database, `SELECT id::text FROM documents WHERE creator LIKE $1`, "%/"+u.name))
}

func TestAStageOverTus(t *testing.T) {
	s := shared(t).staging(random(part + 1000))
	offer := s.staged(t)
	require.WithinDuration(t, time.Now().Add(7*24*time.Hour), offer.ExpiresAt, time.Minute)
	device := s.site.Bearer(offer.Tus.Token)
	require.Subset(t, receipt(t, device), rig.Object{"state": "waiting", "endpoint": offer.Tus.Endpoint})
	upload := device.TusCreate(t, len(s.content))
	device.TusPatch(t, upload, 0, s.content[:999]).Want(t, http.StatusNoContent)

	s.unchanged(t, func() {
		refused(t, s.attach(t, s.asNew(nil)), http.StatusConflict, "object-pending")
		refused(t, device.TusPost(t, 5), http.StatusBadRequest, "file-size")
		refused(t, device.TusPost(t, len(s.content), "sha256", digest(nil)), http.StatusBadRequest, "sha256: invalid")
		refused(t, device.Tus(t, http.MethodPost, rig.Files, "Upload-Length", "5", "Upload-Concat", "partial"), http.StatusBadRequest, "concatenation-unsupported")
		again := s.site.Bearer(s.staged(t).Tus.Token).TusPost(t, len(s.content)).Want(t, http.StatusCreated).Header
		require.Equal(t, upload, again.Get("Location"))
		require.Equal(t, "999", again.Get("Upload-Offset"))
	})
	refused(t, s.site.Bearer(s.user.staging(nil).staged(t).Tus.Token).Tus(t, http.MethodHead, upload), http.StatusForbidden, "")

	device.TusPatch(t, upload, 999, s.content[999:]).Want(t, http.StatusNoContent)
	require.Subset(t, receipt(t, device), rig.Object{"state": "complete", "sha256": digest(s.content)})
	require.Zero(t, s.documentCount(t), "uploading makes no document")
	require.Subset(t, s.attached(t).get(t), rig.Object{"locked": false, "bestandsomvang": float64(len(s.content))})
	require.Equal(t, len(s.content), device.TusOffset(t, upload))
}

func TestAPostThatWaitedForItsTwinIsNotToldCompleteBeforeTheSeal(t *testing.T) {
	u, store := behindProxy(t, rig.Options{})
	s := u.staging(random(part + 1))
	device := u.site.Bearer(s.staged(t).Tus.Token)
	answers := make(chan rig.Response, 2)
	post := func(body []byte) {
		answer, err := device.Try(t.Context(), http.MethodPost, rig.Files, body,
			"Tus-Resumable", "1.0.0", "Content-Type", rig.ChunkType, "Upload-Length", strconv.Itoa(len(s.content)))
		assert.NoError(t, err)
		answers <- answer
	}
	held, release := context.WithCancel(t.Context())
	defer release()
	var parts atomic.Int64
	store.Add(services.Hold(func(services.Call) { parts.Add(1); <-held.Done() }).On("UploadPart"))
	store.Add(services.Fail().On("CompleteMultipartUpload"))

	go post(s.content)
	eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 2, parts.Load()) })
	go post(s.content[:1])
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, u.site.Database, `SELECT name FROM leases WHERE wanted`))
	})
	release()
	for range 2 {
		require.Empty(t, (<-answers).Header.Get("Upload-Offset"))
	}
}

func TestAnExpiredStageHoldsUpNoUnlock(t *testing.T) {
	d := shared(t).locked(t)
	s := d.staging(random(100))
	upload := d.site.Bearer(s.staged(t).Tus.Token).TusUpload(t, s.content)
	d.unlock(t).Want(t, http.StatusBadRequest)
	query(t, d.site.Database, `UPDATE stages SET expires_at = now() WHERE id = $1`, path.Base(upload))
	d.unlock(t).Want(t, http.StatusNoContent)
	d.holds(t, earlier)
}

func TestAStageThatFailedItsDigestCanBeStagedAgain(t *testing.T) {
	s := shared(t).staging(random(100))
	device := s.site.Bearer(s.staged(t).Tus.Token)
	refused(t, device.TusPatch(t, device.TusCreate(t, 100), 0, make([]byte, 100)), registry.StatusChecksumMismatch, "digest-mismatch")
	require.Equal(t, "revoked", receipt(t, device)["state"])
	refused(t, s.attach(t, s.asNew(nil)), http.StatusConflict, "object-pending")
	s.send(t).attached(t)
}

func TestAStageForALockedDocument(t *testing.T) {
	content := random(100)
	for name, lock := range map[string]func(*testing.T, user) document{
		"announced":  func(t *testing.T, u user) document { return u.reannounced(t, len(content)) },
		"plain lock": func(t *testing.T, u user) document { return u.locked(t) },
	} {
		t.Run(name, func(t *testing.T) {
			d := lock(t, shared(t))
			s := d.staging(content).send(t)
			refused(t, d.unlock(t), http.StatusBadRequest, "nonFieldErrors: incomplete-upload")
			require.Subset(t, s.attach(t, d.target()).Want(t, http.StatusOK).JSON(t), rig.Object{"url": d.url, "versie": 2.0, "locked": true})
			d.holds(t, content)
			d.unlock(t).Want(t, http.StatusNoContent)
			other := d.locked(t)
			d.unchanged(t, func() {
				require.Equal(t, d.url, s.attach(t, d.target()).Want(t, http.StatusOK).JSON(t)["url"])
				refused(t, s.attach(t, other.target()), http.StatusUnprocessableEntity, "object-invalid")
				refused(t, s.attach(t, s.asNew(nil)), http.StatusUnprocessableEntity, "object-invalid")
			})
		})
	}
}

func TestARevokedLockAttachesNoStage(t *testing.T) {
	d := shared(t).locked(t)
	s := d.staging(random(100)).send(t)
	d.forceUnlock(t)
	refused(t, s.attach(t, d.target()), http.StatusBadRequest, "unlocked")
	relocked := d.relock(t)
	refused(t, s.attach(t, d.target()), http.StatusForbidden, "incorrect-lock-id")
	refused(t, s.attach(t, relocked.target()), http.StatusConflict, "object-pending")
	d.holds(t, earlier)
}

func TestEachFaultOfAParentHasItsOwnAnswer(t *testing.T) {
	u := shared(t)
	s, d, announced := u.staging(random(100)), u.locked(t), u.announce(t, 99)
	unlocked := u.Create(t, nil)["url"]
	outOfReach := u.admin().Create(t, rig.Object{"informatieobjecttype": u.site.OtherType, "bestandsomvang": 100})
	ofType := func(url, organisation string) rig.Object {
		return rig.Object{"informatieobjecttype": url, "bronorganisatie": organisation}
	}
	for name, c := range map[string]struct {
		parent any
		status int
		code   string
	}{
		"null":                  {nil, http.StatusBadRequest, "parent: null"},
		"not an object":         {d.url, http.StatusBadRequest, "parent: invalid"},
		"empty":                 {rig.Object{}, http.StatusBadRequest, "parent: invalid-parent"},
		"both kinds":            {rig.Object{"document": d.url, "bronorganisatie": "000000000"}, http.StatusBadRequest, "parent: invalid-parent"},
		"no lock":               {rig.Object{"document": d.url}, http.StatusBadRequest, "parent.lock: required"},
		"no RSIN":               {ofType(u.site.DocumentType, "123456789"), http.StatusBadRequest, "parent.bronorganisatie: invalid"},
		"type out of reach":     {ofType(u.site.OtherType, "000000000"), http.StatusForbidden, "permission_denied"},
		"unknown document":      {rig.Object{"document": uuid.NewString(), "lock": d.lock}, http.StatusNotFound, "not_found"},
		"document out of reach": {rig.Object{"document": outOfReach["url"], "lock": outOfReach["lock"]}, http.StatusForbidden, "permission_denied"},
		"unlocked":              {rig.Object{"document": unlocked, "lock": d.lock}, http.StatusBadRequest, "unlocked"},
		"wrong lock":            {rig.Object{"document": d.url, "lock": announced.lock}, http.StatusForbidden, "incorrect-lock-id"},
		"another size":          {announced.target(), http.StatusBadRequest, "file-size"},
	} {
		t.Run(name, func(t *testing.T) {
			u.unchanged(t, func() { refused(t, s.stage(t, rig.Object{"parent": c.parent}), c.status, c.code) })
		})
	}

	s.Client = u.site.Client(rig.Admin, u.name)
	u.unchanged(t, func() {
		unknown := ofType(u.site.URL+"/catalogi/api/v1/informatieobjecttypen/"+uuid.NewString(), "000000000")
		refused(t, s.stage(t, rig.Object{"parent": unknown}), http.StatusBadRequest, "parent.informatieobjecttype: bad-url")
		refused(t, s.stage(t, rig.Object{"size": maxBytes + 1}), http.StatusRequestEntityTooLarge, "too-large")
		s.Client = u.site.Client(rig.Reader, u.name)
		refused(t, s.stage(t, nil), http.StatusForbidden, "permission_denied")
	})
}

func TestAChangedForeignOrAttachedStageIsRefused(t *testing.T) {
	u := shared(t)
	s, d := u.staging(random(100)), u.locked(t)
	first := s.staged(t)
	foreign := s
	foreign.user = userOf(u.site)
	u.unchanged(t, func() {
		require.Equal(t, first.ExpiresAt, s.staged(t).ExpiresAt)
		for _, changes := range []rig.Object{
			{"size": 101}, {"sha256": digest(nil)}, {"device": "phone"}, {"parent": d.target()},
			{"parent": rig.Object{"informatieobjecttype": u.site.DocumentType, "bronorganisatie": "002220647"}},
		} {
			answer := s.stage(t, changes)
			refused(t, answer, http.StatusUnprocessableEntity, "stage-changed")
			for name := range changes {
				require.Contains(t, answer.JSON(t)["detail"], name)
			}
		}
		refused(t, foreign.stage(t, nil), http.StatusUnprocessableEntity, "stage-foreign")
	})
	s.send(t).attached(t)
	u.unchanged(t, func() { refused(t, s.stage(t, nil), http.StatusUnprocessableEntity, "stage-attached") })
}

func TestARefusedAttachLeavesTheStageAttachable(t *testing.T) {
	u := shared(t)
	s := u.staging(random(100))
	refused(t, s.attach(t, u.asNew(nil)), http.StatusConflict, "object-pending")
	s.send(t)
	taken := u.Create(t, nil)["identificatie"]
	elsewhere := u.Create(t, rig.Object{"bronorganisatie": "002220647", "bestandsomvang": 100})
	announced := u.announce(t, 99)
	foreign := s
	foreign.user = userOf(u.site)

	for name, c := range map[string]struct {
		body   []rig.Object
		status int
		code   string
	}{
		"size":                {[]rig.Object{u.asNew(nil), {"size": 99}}, http.StatusUnprocessableEntity, "object-invalid"},
		"digest":              {[]rig.Object{u.asNew(nil), {"sha256": digest(nil)}}, http.StatusUnprocessableEntity, "object-invalid"},
		"device":              {[]rig.Object{u.asNew(nil), {"device": "phone"}}, http.StatusUnprocessableEntity, "object-invalid"},
		"organisation":        {[]rig.Object{u.asNew(rig.Object{"bronorganisatie": "002220647"})}, http.StatusUnprocessableEntity, "object-invalid"},
		"locked elsewhere":    {[]rig.Object{{"document": elsewhere["url"], "lock": elsewhere["lock"]}}, http.StatusUnprocessableEntity, "object-invalid"},
		"announced otherwise": {[]rig.Object{announced.target()}, http.StatusBadRequest, "file-size"},
		"no target":           {nil, http.StatusBadRequest, "nonFieldErrors: invalid-target"},
		"two targets":         {[]rig.Object{u.asNew(nil), announced.target()}, http.StatusBadRequest, "nonFieldErrors: invalid-target"},
		"no title":            {[]rig.Object{u.asNew(rig.Object{"titel": ""})}, http.StatusBadRequest, "titel: blank"},
		"content of its own":  {[]rig.Object{u.asNew(rig.Object{"inhoud": earlier})}, http.StatusBadRequest, "inhoud: invalid"},
		"type out of reach":   {[]rig.Object{u.asNew(rig.Object{"informatieobjecttype": u.site.OtherType})}, http.StatusForbidden, "permission_denied"},
		"rolled back":         {[]rig.Object{u.asNew(rig.Object{"identificatie": taken})}, http.StatusBadRequest, "identificatie: identificatie-niet-uniek"},
	} {
		t.Run(name, func(t *testing.T) {
			u.unchanged(t, func() { refused(t, s.attach(t, c.body...), c.status, c.code) })
		})
	}
	refused(t, foreign.attach(t, u.asNew(nil)), http.StatusUnprocessableEntity, "object-invalid")
	s.attached(t)
}

func TestTwinAttachesMakeOneDocument(t *testing.T) {
	s := shared(t).staging(random(100)).send(t)
	body := s.body(s.asNew(rig.Object{"identificatie": s.name}))
	answers := s.atOnce(t, 8, func(_ int, c rig.Client) (rig.Response, error) {
		return c.Try(t.Context(), http.MethodPost, s.url+"/attach", body)
	})
	for _, answer := range answers {
		require.JSONEq(t, string(answers[0].Body), string(answer.Want(t, http.StatusOK).Body))
	}
	require.Equal(t, 1, s.documentCount(t))
}

func TestFiftyStagesAtOnceNeverPassTheQuota(t *testing.T) {
	for size, fit := range map[int]int{1: quotaStages, quotaBytes / 7: 7} {
		t.Run(strconv.Itoa(fit), func(t *testing.T) {
			u, all := shared(t), make([]staging, 50)
			for i := range all {
				all[i] = u.staging(nil)
			}
			stageAll := func() (admitted []int) {
				for i, answer := range u.atOnce(t, len(all), func(i int, c rig.Client) (rig.Response, error) {
					return all[i].tryStage(t.Context(), c, rig.Object{"size": size, "device": i})
				}) {
					if answer.Status == http.StatusOK {
						admitted = append(admitted, i)
					} else {
						refused(t, answer, http.StatusTooManyRequests, "quota")
					}
				}
				return admitted
			}
			admitted := stageAll()
			require.Len(t, admitted, fit)
			require.Equal(t, admitted, stageAll(), "a repeat needs no quota")
			userOf(u.site).staging(nil).stage(t, rig.Object{"size": size}).Want(t, http.StatusOK)
		})
	}
}

func TestRepeatsOfAStageAtOnceCountOnce(t *testing.T) {
	s := shared(t).staging(nil)
	for _, answer := range s.atOnce(t, 2*quotaStages, func(_ int, c rig.Client) (rig.Response, error) {
		return s.tryStage(t.Context(), c, rig.Object{"size": maxBytes})
	}) {
		require.NotContains(t, answer.Want(t, http.StatusOK).JSON(t), "put", "too large to send in one go")
	}
	s.user.staging(nil).stage(t, rig.Object{"size": quotaBytes - maxBytes}).Want(t, http.StatusOK)
}
