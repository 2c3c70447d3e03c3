package main

import (
	"cmp"
	"log/slog"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
)

// The kinds of credential.
const (
	noToken      = "no token"
	forged       = "a forged token"
	expired      = "an expired token"
	unsigned     = "alg: none"
	linkToken    = "a link's token"
	uploadToken  = "an upload token"
	staleUpload  = "an expired upload token"
	noGrant      = "a client without grants"
	clientToken  = "a client with all grants"
	callbackOnly = "the callback token"
)

// access says whom the routes that match "METHOD path" let in. The first rule that matches counts.
var access = []struct {
	route  string
	public bool
	admits []string
}{
	{route: `(GET|HEAD) /(healthz|readyz|upload|assets/:name|)`, public: true},
	{route: `(GET|HEAD) /catalogi/api/v1/:collection/:uuid`, public: true},
	{route: `(GET|HEAD) .*/openapi\.(json|yaml)`, public: true},
	{route: `GET (/documenten)?/api/v1/?`, public: true},
	{route: `OPTIONS /files.*`, public: true},
	{route: `POST (/documenten)?/api/v1/callbacks`, admits: []string{callbackOnly}},
	{route: `\w+ (/documenten)?/api/v1/.*`, admits: []string{clientToken}},
	{route: `PATCH /files/probe`}, // only a token that the doctor signs
	{route: `\w+ /files(/|/:id)?`, admits: []string{clientToken, uploadToken}},
	{route: `GET /gateway/v1/me`, admits: []string{clientToken, noGrant}},
	{route: `GET /gateway/v1/upload-tokens/current`, admits: []string{uploadToken}},
	{route: `\w+ /gateway/v1/(objects|downloads)/:link`}, // the credential goes in the path, and must be signed for that call
	{route: `\w+ /gateway/v1/(uploads|upload-tokens|download-links|stages/:uuid(/attach)?)`, admits: []string{clientToken}},
}

func TestEveryRouteRefusesWhomItShould(t *testing.T) {
	r := rig.Start(t, rig.Options{Directory: true})
	cfg, err := config.Load(r.Env)
	require.NoError(t, err)
	app, err := openApplication(t.Context(), cfg, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer app.close()
	edge, err := app.gateway()
	require.NoError(t, err)

	s := newScene(t, r)
	sign := func(method jwt.SigningMethod, key any) string {
		token, err := jwt.NewWithClaims(method, jwt.MapClaims{"client_id": rig.Admin, "iat": time.Now().Unix()}).SignedString(key)
		require.NoError(t, err)
		return token
	}
	credentials := map[string]string{
		noToken:     "",
		forged:      sign(jwt.SigningMethodHS256, []byte("a guess")),
		expired:     auth.SignClient(rig.Admin, rig.Secret(rig.Admin), "", "", -time.Hour),
		unsigned:    sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		linkToken:   app.auth.SignLink("another purpose", path.Base(s.document), time.Hour),
		uploadToken: s.uploadToken,
		staleUpload: app.auth.SignUpload(auth.UploadToken{
			ClientID: rig.Admin, Document: uuid.MustParse(path.Base(s.document)), LockTag: registry.LockTag(s.lock), ExpiresAt: time.Now(),
		}),
		noGrant:      rig.Token(rig.Nobody),
		clientToken:  rig.Token(rig.Admin),
		callbackOnly: rig.CallbackToken,
	}
	before := s.state(t)

	for _, route := range edge.Table() {
		name := route.Method + " " + route.Path
		i := 0
		for i < len(access) && !regexp.MustCompile("^"+access[i].route+"$").MatchString(name) {
			i++
		}
		if !assert.Less(t, i, len(access), "%s has no access rule", name) || access[i].public {
			continue
		}
		for kind, token := range credentials {
			if !slices.Contains(access[i].admits, kind) {
				answer := s.call(t, route, token)
				assert.Contains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, answer.Status, "%s with %s: %s", name, kind, answer.Body)
			}
		}
	}
	require.Equal(t, before, s.state(t))
}

// scene is a locked document with an open upload, so that no refusal is merely a 404 or a 400.
type scene struct {
	rig                                 *rig.Rig
	document, lock, upload, uploadToken string
	part                                string
}

func newScene(t *testing.T, r *rig.Rig) scene {
	admin := r.Client(rig.Admin)
	created := admin.Create(t, rig.Object{"bestandsomvang": 1})
	s := scene{rig: r, document: created["url"].(string), lock: created["lock"].(string)}
	s.part = created["bestandsdelen"].([]any)[0].(rig.Object)["url"].(string)
	issued := admin.Do(t, "POST", "/gateway/v1/upload-tokens", rig.Object{"document": s.document, "lock": s.lock})
	s.uploadToken = issued.Want(t, http.StatusCreated).JSON(t)["token"].(string)
	s.upload = s.call(t, gin.RouteInfo{Method: "POST", Path: "/files/"}, admin.Token).Want(t, http.StatusCreated).Header.Get("Location")
	return s
}

func (s scene) state(t *testing.T) []string {
	admin := s.rig.Client(rig.Admin)
	return []string{
		string(admin.Do(t, "GET", s.document, nil).Want(t, http.StatusOK).Body),
		string(admin.Do(t, "GET", "/gateway/v1/uploads", nil).Want(t, http.StatusOK).Body),
	}
}

func (s scene) call(t *testing.T, route gin.RouteInfo, token string) rig.Response {
	client := s.rig.Bearer(token)
	target := strings.NewReplacer(
		":link", cmp.Or(token, "none"),
		"/files/:id", "/files/"+path.Base(s.upload),
		"bestandsdelen/:uuid", "bestandsdelen/"+path.Base(s.part),
	).Replace(route.Path)
	target = regexp.MustCompile(`:\w+`).ReplaceAllString(target, path.Base(s.document))

	if strings.HasPrefix(target, "/files") {
		if route.Path != "/files/:id" {
			return client.Tus(t, route.Method, target,
				"Upload-Length", "1", "Upload-Metadata", rig.TusMetadata("document", s.document, "lock", s.lock))
		}
		return client.Do(t, route.Method, target, "x", append(rig.TusHeaders(0), "X-HTTP-Method-Override", "PATCH")...)
	}
	under := rig.Object{"document": s.document, "lock": s.lock}
	return client.Do(t, route.Method, target, rig.Object{
		"document": s.document, "lock": s.lock, "parent": under, "size": 1, "sha256": strings.Repeat("0", 64), "device": "tablet",
	})
}
