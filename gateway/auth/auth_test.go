package auth_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/registry"
)

// ours is also the portal's secret: even then the kinds of token must stay apart.
const ours = "current"

func authenticator(secrets ...string) *auth.Authenticator {
	return auth.New(auth.Options{
		Secrets: secrets, MaxAge: time.Hour, GrantsTTL: time.Hour,
		Clients: []auth.Client{
			{ID: "portal", Secrets: []string{ours, "previous"}, Application: auth.Application{All: true}, OmitNulls: true},
			{ID: "single", Secrets: []string{"only", ""}},
		},
	})
}

func request(token string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Authorization", "bearer  "+token)
	return r
}

func in(d time.Duration) int64 { return time.Now().Add(d).Unix() }

// token lays changes over a good payload; nil removes a claim.
func token(t testing.TB, method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": "portal", "client_id": "portal", "iat": in(0)}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signed, err := jwt.NewWithClaims(method, claims).SignedString(key)
	require.NoError(t, err)
	return signed
}

// refusal returns the code of a 401, or "" for no error.
func refusal(t *testing.T, err error) string {
	if err == nil {
		return ""
	}
	p := registry.AsProblem(err)
	require.Equal(t, http.StatusUnauthorized, p.Status)
	return p.Code
}

func TestClientTokens(t *testing.T) {
	type claims = jwt.MapClaims
	with := func(changes claims) string { return token(t, jwt.SigningMethodHS256, []byte(ours), changes) }
	a := authenticator(ours)
	for name, test := range map[string]struct{ token, code string }{
		"good":                   {with(nil), ""},
		"previous secret":        {token(t, jwt.SigningMethodHS256, []byte("previous"), nil), ""},
		"issued ahead":           {with(claims{"iat": in(3 * time.Second), "nbf": in(3 * time.Second)}), ""},
		"issued far ahead":       {with(claims{"iat": in(24 * time.Hour)}), ""},
		"fractional iat":         {with(claims{"iat": float64(in(0)) + 0.5}), ""},
		"old, within the leeway": {with(claims{"iat": in(-time.Hour - 10*time.Second)}), ""},
		"old, but exp is later":  {with(claims{"iat": in(-2 * time.Hour), "exp": in(time.Hour)}), ""},
		"exp within the leeway":  {with(claims{"exp": in(-10 * time.Second)}), ""},

		"none":             {"", "permission_denied"},
		"not a JWT":        {"a.b.c", "jwt-decode-error"},
		"huge":             {with(claims{"extra": strings.Repeat("a", 9000)}), "jwt-decode-error"},
		"NUL in the user":  {with(claims{"user_id": "a\x00"}), "jwt-decode-error"},
		"long user":        {with(claims{"user_representation": strings.Repeat("a", 256)}), "jwt-decode-error"},
		"user is a list":   {with(claims{"user_id": []int{1}}), "jwt-decode-error"},
		"no client":        {with(claims{"client_id": nil}), "missing-client-identifier"},
		"unknown client":   {with(claims{"client_id": "other"}), "invalid-client-identifier"},
		"another's secret": {with(claims{"client_id": "single"}), "invalid-jwt-signature"},
		"empty secret":     {token(t, jwt.SigningMethodHS256, []byte{}, claims{"client_id": "single"}), "invalid-jwt-signature"},
		"alg none":         {token(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil), "jwt-invalidalgorithmerror"},
		"HS512":            {token(t, jwt.SigningMethodHS512, []byte(ours), nil), "jwt-invalidalgorithmerror"},
		"no iat":           {with(claims{"iat": nil}), "jwt-missing-iat-claim"},
		"too old":          {with(claims{"iat": in(-62 * time.Minute)}), "jwt-expired"},
		"expired":          {with(claims{"exp": in(-2 * time.Minute)}), "jwt-expiredsignatureerror"},
		"not yet valid":    {with(claims{"nbf": in(5 * time.Minute)}), "jwt-immaturesignatureerror"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 { // the second answer may come from the cache
				_, err := a.Client(t.Context(), request(test.token))
				require.Equal(t, test.code, refusal(t, err))
			}
		})
	}
}

func TestAPayloadOfNullIsRefused(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	_, err := authenticator(ours).Client(t.Context(), request(encode([]byte(`{"alg":"HS256"}`))+"."+encode([]byte("null"))+".AAAA"))
	require.NotEmpty(t, refusal(t, err))
}

func TestTheCallerIsWhatTokenAndHeaderSay(t *testing.T) {
	for _, note := range []string{"geëxporteerd", "ge\xebxporteerd"} {
		r := request(token(t, jwt.SigningMethodHS256, []byte(ours), jwt.MapClaims{"user_id": 1234567890123, "user_representation": "Zoë"}))
		r.Header.Set("X-Audit-Toelichting", note)
		caller, err := authenticator(ours).Client(t.Context(), r)
		require.NoError(t, err)
		require.Equal(t, registry.Caller{
			ClientID: "portal", UserID: "1234567890123", UserName: "Zoë", Application: "portal",
			AuditNote: "geëxporteerd", All: true, OmitNulls: true,
		}, caller)
	}
}

func uploadToken(ttl time.Duration) auth.UploadToken {
	return auth.UploadToken{
		ClientID: "portal", UserID: "7", Document: uuid.New(), LockTag: "tag", Unlock: true,
		ExpiresAt: time.Unix(in(ttl), 0),
	}
}

func TestAnUploadTokenActsForItsIssuer(t *testing.T) {
	a, issued := authenticator(ours), uploadToken(time.Hour)
	caller, got, err := a.Any(t.Context(), request(a.SignUpload(issued)))
	require.NoError(t, err)
	require.Equal(t, issued, *got)
	require.Equal(t, "portal/7", caller.Uploader())
	require.True(t, caller.All)

	issued.ClientID = "removed"
	_, _, err = a.Any(t.Context(), request(a.SignUpload(issued)))
	require.Equal(t, "invalid-client-identifier", refusal(t, err))
}

func TestAnUploadTokenMayHaveClaimsThatWeDoNotRead(t *testing.T) {
	key := hmac.New(sha256.New, []byte(ours))
	key.Write([]byte("upload"))
	signed := token(t, jwt.SigningMethodHS256, key.Sum(nil), jwt.MapClaims{"uploader": "portal/7", "client": "portal", "user": "7", "exp": in(time.Hour)})
	caller, _, err := authenticator(ours).Any(t.Context(), request("sluis_"+signed))
	require.NoError(t, err)
	require.Equal(t, "portal/7", caller.Uploader())
}

func TestARememberedTokenStillExpires(t *testing.T) {
	a, issued := authenticator(ours), uploadToken(2*time.Second)
	r := request(a.SignUpload(issued))
	_, _, err := a.Any(t.Context(), r)
	require.NoError(t, err)
	time.Sleep(time.Until(issued.ExpiresAt))
	_, _, err = a.Any(t.Context(), r)
	require.Equal(t, "jwt-expired", refusal(t, err))
}

func TestNoKindOfTokenPassesForAnother(t *testing.T) {
	a := authenticator(ours)
	client := auth.SignClient("portal", ours, "", "", time.Hour)
	upload, link := a.SignUpload(uploadToken(time.Hour)), a.SignLink("download", "subject", time.Hour)
	bareUpload := strings.TrimPrefix(upload, "sluis_")

	for _, wrong := range []string{link, bareUpload, "sluis_" + link, "sluis_" + client} {
		_, _, err := a.Any(t.Context(), request(wrong))
		require.NotEmpty(t, refusal(t, err))
	}
	_, _, err := a.Any(t.Context(), request(upload))
	require.NoError(t, err)
	_, err = a.Client(t.Context(), request(upload))
	require.Equal(t, "permission_denied", refusal(t, err))

	for _, wrong := range []string{client, upload, bareUpload, a.SignLink("put", "subject", time.Hour), a.SignLink("download", "subject", -time.Second)} {
		_, err := a.VerifyLink("download", wrong)
		require.Error(t, err)
	}
}

func TestRotatingOurSecret(t *testing.T) {
	before, during, after := authenticator("old", ""), authenticator("new", "old"), authenticator("new", "")
	for name, test := range map[string]struct {
		signer, verifier *auth.Authenticator
		accepted         bool
	}{
		"old during": {before, during, true},
		"new after":  {during, after, true},
		"old after":  {before, after, false},
		"no secret":  {authenticator(""), after, false},
	} {
		_, _, err := test.verifier.Any(t.Context(), request(test.signer.SignUpload(uploadToken(time.Hour))))
		require.Equal(t, test.accepted, err == nil, name)
		subject, _ := test.verifier.VerifyLink("download", test.signer.SignLink("download", "subject", time.Hour))
		require.Equal(t, test.accepted, subject == "subject", name)
	}
}

func BenchmarkClient(b *testing.B) {
	a, r := authenticator(ours), request(auth.SignClient("portal", ours, "7", "Zoë", time.Hour))
	for b.Loop() {
		if _, err := a.Client(b.Context(), r); err != nil {
			b.Fatal(err)
		}
	}
}
