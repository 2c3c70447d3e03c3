package uploads

import (
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
)

// everyRequest sends HEAD, PATCH and DELETE to an upload, each also as a POST with a method override.
func everyRequest(t *testing.T, c rig.Client, upload string, offset int) (answers []rig.Response) {
	t.Helper()
	for method, body := range map[string]any{http.MethodHead: nil, http.MethodPatch: "x", http.MethodDelete: nil} {
		answers = append(answers,
			c.Do(t, method, upload, body, rig.TusHeaders(offset)...),
			c.Do(t, http.MethodPost, upload, body, append(rig.TusHeaders(offset), "X-HTTP-Method-Override", method)...))
	}
	return answers
}

func (u user) isGone(t *testing.T, upload string) {
	t.Helper()
	for _, answer := range everyRequest(t, u.Client, upload, 0) {
		refused(t, answer, http.StatusGone, "gone")
	}
}

func TestAPostIsRefused(t *testing.T) {
	u, content := shared(t), random(100)
	d, plain := u.announce(t, len(content)), u.locked(t)
	upload := d.begin(t, content, 10)
	plain.begin(t, content, 10)
	unlocked := u.Create(t, nil)["url"].(string)
	ofOtherType := u.admin().Create(t, rig.Object{"informatieobjecttype": u.site.OtherType, "bestandsomvang": 100})
	foreign := document{u, ofOtherType["url"].(string), ofOtherType["lock"].(string)}
	expired := auth.SignClient(rig.Writer, rig.Secret(rig.Writer), u.name, "", -time.Hour)
	forged := auth.SignClient(rig.Writer, rig.Secret(rig.Admin), u.name, "", time.Hour)

	for name, c := range map[string]struct {
		client rig.Client
		size   int
		claim  []string
		status int
		code   string
	}{
		"not locked":       {u.Client, 100, document{u, unlocked, d.lock}.claim(), http.StatusBadRequest, "unlocked"},
		"too short":        {u.Client, 99, d.claim(), http.StatusBadRequest, "file-size"},
		"too long":         {u.Client, 101, d.claim(), http.StatusBadRequest, "file-size"},
		"no token":         {u.site.Bearer(""), 100, d.claim(), http.StatusUnauthorized, "permission_denied"},
		"forged token":     {u.site.Bearer(forged), 100, d.claim(), http.StatusUnauthorized, "invalid-jwt-signature"},
		"expired token":    {u.site.Bearer(expired), 100, d.claim(), http.StatusUnauthorized, "jwt-expiredsignatureerror"},
		"no grants":        {u.site.Client(rig.Nobody), 100, d.claim(), http.StatusForbidden, "permission_denied"},
		"may only read":    {u.site.Client(rig.Reader), 100, d.claim(), http.StatusForbidden, "permission_denied"},
		"another type":     {u.Client, 100, foreign.claim(), http.StatusForbidden, "permission_denied"},
		"another's lock":   {u.Client, 100, document{u, d.url, plain.lock}.claim(), http.StatusForbidden, "incorrect-lock-id"},
		"unknown document": {u.Client, 100, document{u, uuid.NewString(), d.lock}.claim(), http.StatusNotFound, "not_found"},
		"past the limit":   {u.Client, maxBytes + 1, plain.claim(), http.StatusRequestEntityTooLarge, "too-large"},
	} {
		t.Run(name, func(t *testing.T) {
			u.unchanged(t, func() { refused(t, c.client.TusPost(t, c.size, c.claim...), c.status, c.code) })
		})
	}
	u.unchanged(t, func() {
		refused(t, plain.post(t, nil, "Upload-Length", "99999999999999999999999"), http.StatusRequestEntityTooLarge, "too-large")
	})
	d.finish(t, upload, content)
}

func TestEveryRequestMustComeFromTheUploader(t *testing.T) {
	u, content := shared(t), random(3000)
	d := u.announce(t, len(content))
	upload := d.TusCreate(t, len(content), d.claim()...)
	running := hang(t, d.at(0).Client, upload, 0, len(content), content[:1000])

	for name, c := range map[string]struct {
		client rig.Client
		status int
		code   string
	}{
		"no token":                 {u.site.Bearer(""), http.StatusUnauthorized, "permission_denied"},
		"another user":             {userOf(u.site).Client, http.StatusForbidden, "permission_denied"},
		"another client":           {u.site.Client(rig.Admin, u.name), http.StatusForbidden, "permission_denied"},
		"another user's token":     {userOf(u.site).UploadToken(t, d.url, d.lock, nil), http.StatusForbidden, "permission_denied"},
		"another document's token": {u.locked(t).token(t, nil), http.StatusForbidden, "permission_denied"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, answer := range everyRequest(t, c.client, upload, 0) {
				refused(t, answer, c.status, c.code)
			}
		})
	}

	_, err := running.Write(content[1000:])
	require.NoError(t, err)
	running.outcome(t).Want(t, http.StatusNoContent) // none of them has so much as interrupted it
	d.holds(t, content)
}

func TestGrantsAreJudgedAtEveryRequest(t *testing.T) {
	d := shared(t).locked(t)
	bearer := d.token(t, nil)
	upload := d.begin(t, random(100), 10)
	d.admin().Do(t, http.MethodPatch, d.url, rig.Object{"lock": d.lock, "informatieobjecttype": d.site.OtherType}).Want(t, http.StatusOK)
	d.unchanged(t, func() {
		for _, answer := range slices.Concat(everyRequest(t, d.Client, upload, 10), everyRequest(t, bearer, upload, 10)) {
			refused(t, answer, http.StatusForbidden, "permission_denied")
		}
	})
}

func TestAForcedUnlockEndsTheUpload(t *testing.T) {
	content := random(3000)
	d := shared(t).at(0).reannounced(t, len(content))
	bearer := d.token(t, nil)
	upload := d.begin(t, content, 1000, "fingerprint", "f")
	running := hang(t, bearer, upload, 1000, 2000, content[1000:2000])
	d.forceUnlock(t)

	d.unchanged(t, func() {
		_, err := running.Write(content[2000:])
		require.NoError(t, err)
		refused(t, running.outcome(t), http.StatusGone, "gone")
		d.isGone(t, upload)
		user{bearer, d.site, d.name}.isGone(t, upload)
		refused(t, bearer.TusPost(t, len(content), "fingerprint", "f"), http.StatusBadRequest, "unlocked")
	})
	d.relock(t)
	d.unchanged(t, func() {
		d.isGone(t, upload)
		refused(t, bearer.TusPost(t, len(content), "fingerprint", "f"), http.StatusForbidden, "incorrect-lock-id")
	})
	d.holds(t, earlier)
}

func TestOtherContentReplacesAnUpload(t *testing.T) {
	for name, fields := range map[string]rig.Object{
		"inline":    {"inhoud": []byte("other")},
		"announced": {"bestandsomvang": 101, "inhoud": nil},
	} {
		t.Run(name, func(t *testing.T) {
			d := shared(t).announce(t, 100)
			upload := d.begin(t, random(100), 10)
			d.patch(t, fields)
			d.unchanged(t, func() { d.isGone(t, upload) })
		})
	}
}

func TestABodyPastTheLengthIsRefused(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	upload := d.begin(t, content, 10)
	d.unchanged(t, func() {
		refused(t, d.TusPatch(t, upload, 10, random(91)), http.StatusRequestEntityTooLarge, "too-large")
		refused(t, d.TusPatch(t, upload, 10, chunked(random(91))), http.StatusRequestEntityTooLarge, "too-large")
	})
	d.finish(t, upload, content)
	d.unchanged(t, func() { refused(t, d.TusPatch(t, upload, 100, "more"), http.StatusRequestEntityTooLarge, "too-large") })
}

func TestAFileWithAnotherDigestIsNeverAttached(t *testing.T) {
	for _, size := range []int{1, 1000, part + 1} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			u, content := shared(t), random(size)
			d := u.at(0).announce(t, size)
			altered := slices.Clone(content)
			altered[size/2] ^= 1
			upload := d.begin(t, altered, size/2, "sha256", digest(content))
			refused(t, u.at(1).TusPatch(t, upload, size/2, altered[size/2:]), registry.StatusChecksumMismatch, "digest-mismatch")
			d.isGone(t, upload)
			d.holdsNothing(t)
			refused(t, d.unlock(t), http.StatusBadRequest, "nonFieldErrors: incomplete-upload")

			d.TusUpload(t, content, d.claim("sha256", digest(content))...)
			d.holds(t, content)
			require.Equal(t, "sha-256=:"+checksum("sha256", content)[len("sha256 "):]+":",
				d.Do(t, http.MethodGet, d.url+"/download", nil).Header.Get("Repr-Digest"))
		})
	}
}

func TestAPostPastTheQuotaIsRefused(t *testing.T) {
	u := shared(t)
	d, content := u.locked(t), random(100)
	announced := u.announce(t, maxBytes)
	upload := d.begin(t, content, 10)
	u.unchanged(t, func() {
		refused(t, d.TusPost(t, quotaBytes-maxBytes+1, d.claim()...), http.StatusTooManyRequests, "quota")
	})
	announced.TusCreate(t, maxBytes, announced.claim()...) // its announcement holds the quota
	d.finish(t, upload, content)
	d.TusCreate(t, quotaBytes-maxBytes, d.claim()...)
}

func TestAPageOnAnotherOriginCanReadEveryAnswer(t *testing.T) {
	const origin = "https://portal.example"
	d := shared(t).announce(t, 100)
	bearer, anyone := d.token(t, nil), d.site.Bearer("")
	upload := bearer.TusCreate(t, 100)

	const asked = "authorization,tus-resumable,upload-checksum,upload-concat,upload-metadata,upload-offset,x-http-method-override"
	for _, target := range []string{rig.Files, upload, currentToken} {
		header := anyone.Do(t, http.MethodOptions, target, nil,
			"Origin", origin, "Access-Control-Request-Method", "PATCH", "Access-Control-Request-Headers", asked).Want(t, http.StatusNoContent).Header
		require.Equal(t, []string{"*"}, header.Values("Access-Control-Allow-Origin"))
		require.Equal(t, "PATCH", header.Get("Access-Control-Allow-Methods"))
		require.Equal(t, asked, header.Get("Access-Control-Allow-Headers"))
	}

	readable := func(status int, answer rig.Response) {
		t.Helper()
		header := answer.Want(t, status).Header
		require.Equal(t, []string{"*"}, header.Values("Access-Control-Allow-Origin"))
		require.Equal(t, "1.0.0", header.Get("Tus-Resumable"))
		for _, name := range []string{
			"Location", "Tus-Resumable", "Tus-Version", "Tus-Extension", "Tus-Max-Size", "Tus-Checksum-Algorithm",
			"Upload-Offset", "Upload-Length", "Upload-Defer-Length", "Upload-Metadata", "Upload-Concat", "Upload-Expires",
		} {
			require.Contains(t, header.Get("Access-Control-Expose-Headers"), name)
		}
	}
	readable(http.StatusOK, bearer.Tus(t, http.MethodHead, upload, "Origin", origin))
	readable(http.StatusBadRequest, bearer.Tus(t, http.MethodPost, rig.Files, "Origin", origin, "Upload-Length", "99"))
	readable(http.StatusUnauthorized, anyone.Tus(t, http.MethodHead, upload, "Origin", origin))
	readable(http.StatusForbidden, d.admin().Tus(t, http.MethodHead, upload, "Origin", origin))
	readable(http.StatusNotFound, bearer.Tus(t, http.MethodHead, rig.Files+uuid.NewString(), "Origin", origin))
	readable(http.StatusMethodNotAllowed, bearer.Tus(t, http.MethodGet, upload, "Origin", origin))
	readable(http.StatusConflict, bearer.TusPatch(t, upload, 1, "x", "Origin", origin))
	readable(http.StatusPreconditionFailed, bearer.TusPatch(t, upload, 0, "x", "Origin", origin, "Tus-Resumable", "2"))
	readable(http.StatusRequestEntityTooLarge, bearer.TusPatch(t, upload, 0, random(101), "Origin", origin))
	readable(registry.StatusChecksumMismatch, bearer.TusPatch(t, upload, 0, "x", "Origin", origin, "Upload-Checksum", checksum("md5", nil)))
	readable(http.StatusNoContent, bearer.Tus(t, http.MethodDelete, upload, "Origin", origin))
	readable(http.StatusGone, bearer.Tus(t, http.MethodHead, upload, "Origin", origin))
}
