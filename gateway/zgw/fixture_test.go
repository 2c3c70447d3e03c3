package zgw_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway"
	"github.com/sluis-gateway/sluis/gateway/auth"
	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/registry/stage"
	"github.com/sluis-gateway/sluis/test/services"
	"github.com/sluis-gateway/sluis/test/standin"
)

func TestMain(m *testing.M) { services.Main(m, services.NoLeaks) }

const (
	publicURL    = "https://sluis.example"
	apiRoot      = publicURL + registry.APIPath
	documentsURL = apiRoot + "/enkelvoudiginformatieobjecten"
	clientSecret = "a secret of more than thirty-two bytes"
	partSize     = 64 << 20
	patience     = 60 * time.Second
)

var localType = remote.LocalType{UUID: uuid.MustParse("0b5e8f0a-3c1d-4e2f-9a6b-7c8d9e0f1a2b"), Description: "Bijlage", Level: "intern"}

type object = map[string]any

// site is two replicas on one database and bucket. Requests go to each in turn.
type site struct {
	client // may do everything

	pool     *pgxpool.Pool
	bucket   *faultyBucket
	peers    *standin.Server
	registry *registry.Registry // of the first replica
	stages   *stage.Store
	replicas []string
	turn     atomic.Uint32

	// documentType is intern by default. The limited clients have grants on it alone.
	documentType string
}

// newSite knows these clients, next to "admin": "omits-nulls" and "publisher", who
// have all scopes; "editor", who has all but the forcing ones up to vertrouwelijk;
// and for every scope a client of that name that has just that one, also up to vertrouwelijk.
func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{pool: services.Pool(t), bucket: &faultyBucket{Bucket: services.S3(t).Open(t)}, peers: standin.New(t)}
	s.client, s.documentType = s.as("admin"), s.peers.DocumentType("intern")

	granted := func(id string, scopes ...registry.Scope) auth.Client {
		grant := registry.Grant{Scopes: scopes, Type: s.documentType, MaxLevel: "vertrouwelijk"}
		return auth.Client{ID: id, Application: auth.Application{Grants: []registry.Grant{grant}}}
	}
	clients := []auth.Client{
		{ID: "admin", Application: auth.Application{All: true, Label: "Beheer"}},
		{ID: "omits-nulls", Application: auth.Application{All: true}, OmitNulls: true},
		{ID: "publisher", Application: auth.Application{All: true, OnlyPublishable: true}},
		granted("editor", registry.ScopeRead, registry.ScopeCreate, registry.ScopeUpdate,
			registry.ScopeDelete, registry.ScopeLock, registry.ScopeAudit),
	}
	for _, scope := range registry.Scopes {
		clients = append(clients, granted(string(scope), scope))
	}
	for i := range clients {
		clients[i].Secrets = []string{clientSecret}
	}
	s.startReplica(t, clients)
	s.startReplica(t, clients)
	return s
}

func (s *site) startReplica(t *testing.T, clients []auth.Client) {
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	peers, err := remote.New(remote.Config{PublicURL: publicURL, Services: s.peers.Services(), Types: []remote.LocalType{localType}})
	require.NoError(t, err)
	t.Cleanup(peers.Close)
	stages := stage.New(s.pool, s.bucket, stage.Config{
		TTL: time.Hour, MaxBytes: 1 << 40, QuotaStages: 1000, QuotaBytes: 5 << 40, BufferBytes: 128 << 20,
	}, log)
	t.Cleanup(stages.Close)
	r, err := registry.New(registry.Config{Pool: s.pool, Stages: stages, Remote: peers, PublicURL: publicURL, Log: log})
	require.NoError(t, err)
	if s.registry == nil {
		s.registry, s.stages = r, stages
	}

	edge := gateway.New(gateway.Options{IdleTimeout: patience, Log: log})
	zgw.Mount(edge.Routes, zgw.Options{
		Registry: r, Remote: peers,
		Auth: auth.New(auth.Options{Clients: clients, Secrets: []string{clientSecret}, MaxAge: time.Hour, GrantsTTL: time.Minute}),
	})
	server := httptest.NewServer(edge)
	t.Cleanup(server.Close)
	s.replicas = append(s.replicas, server.URL)
}

// workJobs has the first replica work jobs until the test ends.
func (s *site) workJobs(t *testing.T) {
	t.Helper()
	require.NoError(t, s.registry.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, s.registry.Stop(context.Background())) })
}

func (s *site) exec(t *testing.T, sql string, args ...any) {
	t.Helper()
	_, err := s.pool.Exec(t.Context(), sql, args...)
	require.NoError(t, err)
}

func (s *site) count(t *testing.T, from string, args ...any) (n int) {
	t.Helper()
	require.NoError(t, s.pool.QueryRow(t.Context(), `SELECT count(*) FROM `+from, args...).Scan(&n))
	return n
}

// storedKeys sweeps, also what is resting after a failure, and returns what the bucket still holds.
func (s *site) storedKeys(t *testing.T) (keys []string) {
	t.Helper()
	s.exec(t, `UPDATE stages SET sweep_at = now() WHERE sweep_at IS NOT NULL`)
	require.NoError(t, s.stages.Sweep(t.Context()))
	for stored, err := range s.bucket.List(t.Context(), stage.KeyRoot, "") {
		require.NoError(t, err)
		keys = append(keys, stored.Key)
	}
	return keys
}

// faultyBucket is a real bucket whose reads, deletes and joins fail while it is down.
type faultyBucket struct {
	bucket.Bucket
	down atomic.Bool
}

var errBucketDown = errors.New("the bucket is down")

func (b *faultyBucket) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if b.down.Load() && key != stage.MarkerKey {
		return nil, errBucketDown
	}
	return b.Bucket.Get(ctx, key, offset, length)
}

func (b *faultyBucket) Delete(ctx context.Context, keys ...string) error {
	if b.down.Load() {
		return errBucketDown
	}
	return b.Bucket.Delete(ctx, keys...)
}

func (b *faultyBucket) Complete(ctx context.Context, upload bucket.Upload, parts []bucket.Part) error {
	if b.down.Load() {
		return errBucketDown
	}
	return b.Bucket.Complete(ctx, upload, parts)
}

// client calls a site with one token.
type client struct {
	site  *site
	token string
}

func (s *site) as(clientID string) client { return s.asUser(clientID, "user-1") }

func (s *site) asUser(clientID, userID string) client {
	return client{s, auth.SignClient(clientID, clientSecret, userID, "Gebruiker", time.Hour)}
}

func (c client) request(ctx context.Context, method, url string, body any, headers ...string) (answer, error) {
	var content io.Reader
	switch body := body.(type) {
	case nil:
	case io.Reader:
		content = body
	case string:
		content = strings.NewReader(body)
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return answer{}, err
		}
		content = bytes.NewReader(encoded)
	}
	replica := c.site.replicas[int(c.site.turn.Add(1))%len(c.site.replicas)]
	r, err := http.NewRequestWithContext(ctx, method, replica+strings.TrimPrefix(url, publicURL), content)
	if err != nil {
		return answer{}, err
	}
	r.Header.Set("Authorization", "Bearer "+c.token)
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, text}, err
}

// do sends body as it is if it is a string or a reader, and else as JSON. It may be called from any goroutine.
func (c client) do(t *testing.T, method, url string, body any, headers ...string) answer {
	t.Helper()
	a, err := c.request(t.Context(), method, url, body, headers...)
	assert.NoError(t, err)
	return a
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (a answer) is(t *testing.T, status int) answer {
	t.Helper()
	require.Equal(t, status, a.status, "%.2000s", a.body)
	return a
}

func (a answer) object(t *testing.T) (o object) {
	t.Helper()
	require.NoError(t, json.Unmarshal(a.body, &o), "%.2000s", a.body)
	return o
}

// refusal returns "status code", or "name code" for each invalid parameter.
func (a answer) refusal() string {
	var p struct {
		Code   string
		Params []registry.InvalidParam `json:"invalidParams"`
	}
	_ = json.Unmarshal(a.body, &p)
	if len(p.Params) == 0 {
		return strings.TrimSpace(http.StatusText(a.status) + " " + p.Code)
	}
	faults := make([]string, len(p.Params))
	for i, param := range p.Params {
		faults[i] = param.Name + " " + param.Code
	}
	return strings.Join(faults, ", ")
}

// invalid asserts a 400 with exactly these faults, written as "name code, name code".
func (a answer) invalid(t *testing.T, faults string) answer {
	t.Helper()
	require.Equal(t, faults, a.is(t, http.StatusBadRequest).refusal())
	require.Equal(t, "application/problem+json", a.header.Get("Content-Type"))
	return a
}

func (a answer) document(t *testing.T) (d zgw.CreatedDocument) {
	t.Helper()
	require.NoError(t, json.Unmarshal(a.body, &d))
	return d
}

// absent, as the value of a member, leaves it out.
var absent = new(int)

// members returns a valid body for a create or a PUT, with changes laid over it.
func (s *site) members(changes ...object) object {
	o := object{
		"bronorganisatie": "123456782", "creatiedatum": "2026-03-01", "titel": "Besluit", "auteur": "Gemeente",
		"taal": "dut", "informatieobjecttype": s.documentType,
	}
	for _, change := range changes {
		maps.Copy(o, change)
	}
	maps.DeleteFunc(o, func(_ string, value any) bool { return value == any(absent) })
	return o
}

func inhoud(text string) object {
	return object{"inhoud": base64.StdEncoding.EncodeToString([]byte(text))}
}

func omvang(size int64) object { return object{"bestandsomvang": size} }

func (c client) create(t *testing.T, changes ...object) zgw.CreatedDocument {
	t.Helper()
	return c.do(t, "POST", documentsURL, c.site.members(changes...)).is(t, http.StatusCreated).document(t)
}

func (c client) get(t *testing.T, url string) zgw.CreatedDocument {
	t.Helper()
	return c.do(t, "GET", url, nil).is(t, http.StatusOK).document(t)
}

func (c client) lock(t *testing.T, url string) string {
	t.Helper()
	return c.do(t, "POST", url+"/lock", nil).is(t, http.StatusOK).document(t).Lock
}

func (c client) unlock(t *testing.T, url, lock string) answer {
	t.Helper()
	return c.do(t, "POST", url+"/unlock", object{"lock": lock})
}

func (c client) patch(t *testing.T, url, lock string, changes ...object) zgw.CreatedDocument {
	t.Helper()
	body := object{"lock": lock}
	for _, change := range changes {
		maps.Copy(body, change)
	}
	return c.do(t, "PATCH", url, body).is(t, http.StatusOK).document(t)
}

func (c client) put(t *testing.T, url, lock string, changes ...object) zgw.CreatedDocument {
	t.Helper()
	return c.do(t, "PUT", url, c.site.members(append(changes, object{"lock": lock})...)).is(t, http.StatusOK).document(t)
}

// content downloads a version, or the current one for "".
func (c client) content(t *testing.T, url, versie string) string {
	t.Helper()
	return string(c.do(t, "GET", url+"/download?versie="+versie, nil).is(t, http.StatusOK).body)
}

// sendForm PUTs a multipart form of names and values, in this order and without a length.
func (c client) sendForm(t *testing.T, url string, fields ...string) answer {
	t.Helper()
	var (
		framing bytes.Buffer
		pieces  []io.Reader
	)
	form := multipart.NewWriter(&framing)
	for i := 0; i < len(fields); i += 2 {
		_, _ = form.CreateFormField(fields[i])
		pieces = append(pieces, strings.NewReader(framing.String()), strings.NewReader(fields[i+1]))
		framing.Reset()
	}
	_ = form.Close()
	return c.do(t, "PUT", url, io.MultiReader(append(pieces, &framing)...), "Content-Type", form.FormDataContentType())
}

func (c client) sendPart(t *testing.T, part registry.PartJSON, lock, content string) {
	t.Helper()
	c.sendForm(t, part.URL, "lock", lock, "inhoud", content).is(t, http.StatusOK)
}

// announced returns the actions of the notifications about a document that wait to be sent.
func (s *site) announced(t *testing.T, url string) (actions []string) {
	t.Helper()
	require.NoError(t, s.pool.QueryRow(t.Context(), `
		SELECT ARRAY (SELECT notice ->> 'action' FROM notifications WHERE document_id = $1 ORDER BY seq)`,
		idOf(url)).Scan(&actions))
	return actions
}

func idOf(url string) uuid.UUID { return uuid.MustParse(url[strings.LastIndex(url, "/")+1:]) }
