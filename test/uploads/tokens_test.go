package uploads

import (
	"fmt"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

const (
	uploadTokens = rig.Gateway + "/upload-tokens"
	currentToken = uploadTokens + "/current"
)

func receipt(t *testing.T, bearer rig.Client) rig.Object {
	t.Helper()
	return bearer.Do(t, http.MethodGet, currentToken, nil).Want(t, http.StatusOK).JSON(t)
}

func moment(t *testing.T, value any) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, value.(string))
	require.NoError(t, err)
	return parsed
}

func TestAnUploadTokenFromIssueToReceipt(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	issued := d.Do(t, http.MethodPost, uploadTokens, rig.Object{"document": path.Base(d.url), "lock": d.lock, "unlock": true}).
		Want(t, http.StatusCreated).JSON(t)
	require.Equal(t, fmt.Sprint(d.site.URL, "/upload#token=", issued["token"]), issued["page"])
	require.WithinDuration(t, time.Now().Add(24*time.Hour), moment(t, issued["expiresAt"]), time.Minute)

	bearer := d.site.Bearer(issued["token"].(string))
	require.Subset(t, receipt(t, bearer), rig.Object{
		"state": "waiting", "titel": "Besluit", "size": 100.0, "endpoint": issued["endpoint"], "expiresAt": issued["expiresAt"],
	})
	upload := bearer.Tus(t, http.MethodPost, issued["endpoint"].(string), "Upload-Length", "100", "Upload-Metadata", rig.TusMetadata("filename", "a.pdf")).
		Want(t, http.StatusCreated).Header.Get("Location")
	bearer.TusPatch(t, upload, 0, content[:37]).Want(t, http.StatusNoContent)
	require.Subset(t, receipt(t, bearer), rig.Object{"state": "uploading", "offset": 37.0})
	require.NotContains(t, receipt(t, bearer), "sha256")

	bearer.TusPatch(t, upload, 37, content[37:]).Want(t, http.StatusNoContent)
	d.holds(t, content)
	require.Equal(t, false, d.get(t)["locked"])
	require.Subset(t, receipt(t, bearer), rig.Object{
		"state": "complete", "size": 100.0, "offset": 100.0, "sha256": digest(content), "filename": "a.pdf",
	})
	d.unchanged(t, func() {
		require.Equal(t, 100, bearer.TusOffset(t, upload))
		refused(t, bearer.TusPost(t, 100), http.StatusBadRequest, "unlocked")
	})
}

func TestAnUploadTokenAloneDecidesDocumentLockAndUnlock(t *testing.T) {
	u, content := shared(t), random(100)
	d, other := u.announce(t, len(content)), u.announce(t, len(content))
	d.token(t, nil).TusUpload(t, content, other.claim("unlock", "true")...)
	d.holds(t, content)
	require.Equal(t, true, d.get(t)["locked"])
	other.holdsNothing(t)
}

func TestAnUploadTokenIsGoodForNothingElse(t *testing.T) {
	d := shared(t).locked(t)
	bearer := d.token(t, nil)
	d.unchanged(t, func() {
		for _, target := range []string{d.url, d.url + "/download", rig.Documents} {
			bearer.Do(t, http.MethodGet, target, nil).Want(t, http.StatusForbidden)
		}
		bearer.Do(t, http.MethodPost, d.url+"/unlock", rig.Object{"lock": d.lock}).Want(t, http.StatusForbidden)
		for target, method := range map[string]string{
			uploadTokens: http.MethodPost, downloadLinks: http.MethodPost, openUploads: http.MethodGet, rig.Gateway + "/me": http.MethodGet,
			stages + uuid.NewString(): http.MethodPut, stages + uuid.NewString() + "/attach": http.MethodPost,
		} {
			bearer.Do(t, method, target, rig.Object{"document": d.url, "lock": d.lock}).Want(t, http.StatusUnauthorized)
		}
		d.Do(t, http.MethodGet, currentToken, nil).Want(t, http.StatusUnauthorized)
	})
}

func TestARequestForATokenIsRefused(t *testing.T) {
	u := shared(t)
	d, unlocked := u.locked(t), u.Create(t, nil)["url"]
	for _, c := range []struct {
		client rig.Client
		body   rig.Object
		status int
		code   string
	}{
		{u.Client, rig.Object{"lock": d.lock}, http.StatusBadRequest, "document: required"},
		{u.Client, rig.Object{"document": d.url}, http.StatusBadRequest, "lock: required"},
		{u.Client, rig.Object{"document": "https://other.example" + rig.Documents + "/" + path.Base(d.url), "lock": d.lock}, http.StatusBadRequest, "document: invalid"},
		{u.Client, rig.Object{"document": d.url, "lock": d.lock, "expiresIn": 0}, http.StatusBadRequest, "expiresIn: min_value"},
		{u.Client, rig.Object{"document": d.url, "lock": d.lock, "expiresIn": 91 * 24 * 3600}, http.StatusBadRequest, "expiresIn: max_value"},
		{u.Client, rig.Object{"document": unlocked, "lock": d.lock}, http.StatusBadRequest, "unlocked"},
		{u.Client, rig.Object{"document": d.url, "lock": "guess"}, http.StatusForbidden, "incorrect-lock-id"},
		{u.Client, rig.Object{"document": uuid.NewString(), "lock": d.lock}, http.StatusNotFound, "not_found"},
		{u.site.Client(rig.Reader), rig.Object{"document": d.url, "lock": d.lock}, http.StatusForbidden, "permission_denied"},
	} {
		refused(t, c.client.Do(t, http.MethodPost, uploadTokens, c.body), c.status, c.code)
	}
}

func TestATokenWithoutItsLockIsRevoked(t *testing.T) {
	u := shared(t)
	unlocked, deleted := u.announce(t, 100), u.announce(t, 100)
	bearers := []rig.Client{unlocked.token(t, nil), deleted.token(t, nil)}
	unlocked.begin(t, random(100), 10)
	unlocked.forceUnlock(t)
	renewed := unlocked.relock(t).token(t, nil)
	require.NotEqual(t, receipt(t, bearers[0])["endpoint"], receipt(t, renewed)["endpoint"])
	u.Do(t, http.MethodDelete, deleted.url, nil).Want(t, http.StatusNoContent)
	for _, bearer := range bearers {
		require.Subset(t, receipt(t, bearer), rig.Object{"state": "revoked", "titel": "", "size": nil})
	}
}

func TestARenewedTokenContinuesTheUpload(t *testing.T) {
	content := random(3000)
	d := shared(t).at(0).announce(t, len(content))
	upload := d.token(t, nil).TusCreate(t, len(content), "fingerprint", "f")
	short := d.token(t, rig.Object{"expiresIn": 3})
	running := hang(t, short, upload, 0, 2000, content[:1000])
	endpoint := receipt(t, short)["endpoint"]
	eventually(t, func(c *assert.CollectT) {
		answer, _ := short.Try(t.Context(), http.MethodGet, currentToken, nil)
		assert.Equal(c, http.StatusUnauthorized, answer.Status)
	})

	_, err := running.Write(content[1000:2000])
	require.NoError(t, err)
	running.outcome(t).Want(t, http.StatusNoContent) // a token is judged when a request starts
	for _, answer := range everyRequest(t, short, upload, 2000) {
		refused(t, answer, http.StatusUnauthorized, "jwt-expired")
	}

	// After that 401 a browser has forgotten the URL.
	renewed := d.token(t, rig.Object{"unlock": true})
	require.Equal(t, endpoint, receipt(t, renewed)["endpoint"])
	require.Equal(t, upload, renewed.TusCreate(t, len(content), "fingerprint", "f"))
	renewed.TusPatch(t, upload, 2000, content[2000:]).Want(t, http.StatusNoContent)
	d.holds(t, content)
	require.Equal(t, false, d.get(t)["locked"])
}
