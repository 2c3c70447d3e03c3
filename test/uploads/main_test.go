// Package uploads tests tus and /gateway/v1 end to end, on real gateway processes.
package uploads

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"flag"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
	"github.com/sluis-gateway/sluis/registry/stage"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) {
	// Many tests wait for an expiry or a retry. The command line still has the last word.
	_ = flag.Set("test.parallel", "5")
	rig.Main(m, services.InMemory)
}

const (
	mebibyte = 1 << 20
	part     = bucket.MinPartSize

	// The limits of the shared deployment.
	maxBytes    = 200 * mebibyte
	quotaBytes  = 300 * mebibyte
	quotaStages = 20
)

// patience is how long a test waits for what must happen. It is spent only on failure.
const patience = 45 * time.Second

var sharedRig = rig.Shared(rig.Options{Replicas: 2, Nginx: true, Prefix: "/dms", Env: []string{
	"SLUIS_MAX_UPLOAD_BYTES=" + strconv.Itoa(maxBytes),
	"SLUIS_QUOTA_BYTES=" + strconv.Itoa(quotaBytes),
	"SLUIS_QUOTA_STAGES=" + strconv.Itoa(quotaStages),
}})

// A user is an uploader of one test alone, with a quota of its own.
type user struct {
	rig.Client
	site *rig.Rig
	name string
}

func userOf(site *rig.Rig) user {
	name := uuid.NewString()
	return user{site.Client(rig.Writer, name), site, name}
}

// shared makes the test parallel, and gives it a user on two replicas behind nginx.
func shared(t *testing.T) user {
	t.Parallel()
	return userOf(sharedRig(t))
}

// private is shared for a test that needs a deployment of its own.
func private(t *testing.T, options rig.Options) user {
	t.Parallel()
	return userOf(rig.Start(t, options))
}

// behindProxy is private, with a proxy before the bucket.
func behindProxy(t *testing.T, options rig.Options) (user, *services.S3Proxy) {
	t.Parallel()
	store := services.NewS3Proxy(t, services.S3(t))
	options.Bucket = &store.Bucket
	return userOf(rig.Start(t, options)), store
}

func (u user) at(replica int) user {
	u.Client = u.At(u.site.Replicas[replica])
	return u
}

func (u user) admin() rig.Client { return u.site.Client(rig.Admin) }

// random returns bytes that depend only on their number.
func random(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(strconv.Itoa(size)))).Read(content)
	return content
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// A document is a locked one.
type document struct {
	user
	url, lock string
}

func (u user) announce(t *testing.T, size int) document {
	t.Helper()
	url, lock := u.Announce(t, size)
	return document{u, url, lock}
}

var earlier = []byte("the file that was there before")

// locked returns a document that has the file earlier, and a plain lock.
func (u user) locked(t *testing.T) document {
	t.Helper()
	url := u.Create(t, rig.Object{"inhoud": earlier, "bestandsnaam": "earlier.txt"})["url"].(string)
	return document{user: u, url: url}.relock(t)
}

// reannounced is locked, with a new file of size bytes outstanding.
func (u user) reannounced(t *testing.T, size int) document {
	t.Helper()
	d := u.locked(t)
	d.patch(t, rig.Object{"bestandsomvang": size, "inhoud": nil, "bestandsnaam": "later.bin"})
	return d
}

func (d document) relock(t *testing.T) document {
	t.Helper()
	d.lock = d.Do(t, http.MethodPost, d.url+"/lock", nil).Want(t, http.StatusOK).JSON(t)["lock"].(string)
	return d
}

func (d document) patch(t *testing.T, fields rig.Object) {
	t.Helper()
	fields["lock"] = d.lock
	d.Do(t, http.MethodPatch, d.url, fields).Want(t, http.StatusOK)
}

// claim returns the tus metadata that name the document and its lock, and more.
func (d document) claim(more ...string) []string {
	return append([]string{"document", d.url, "lock", d.lock}, more...)
}

// post is a tus POST with the document's claim and just these headers.
func (d document) post(t *testing.T, body any, headers ...string) rig.Response {
	t.Helper()
	return d.Do(t, http.MethodPost, rig.Files, body, append([]string{
		"Tus-Resumable", "1.0.0", "Upload-Metadata", rig.TusMetadata(d.claim()...),
	}, headers...)...)
}

// begin makes an upload for content, and sends its first bytes.
func (d document) begin(t *testing.T, content []byte, sent int, metadata ...string) string {
	t.Helper()
	upload := d.TusCreate(t, len(content), d.claim(metadata...)...)
	d.TusPatch(t, upload, 0, content[:sent]).Want(t, http.StatusNoContent)
	return upload
}

// finish sends what an upload lacks, and checks that content is the document's file then.
func (d document) finish(t *testing.T, upload string, content []byte) {
	t.Helper()
	offset := d.TusOffset(t, upload)
	d.TusPatch(t, upload, offset, content[offset:]).Want(t, http.StatusNoContent)
	d.holds(t, content)
}

func (d document) token(t *testing.T, fields rig.Object) rig.Client {
	t.Helper()
	return d.UploadToken(t, d.url, d.lock, fields)
}

func (d document) get(t *testing.T) rig.Object {
	t.Helper()
	return d.Do(t, http.MethodGet, d.url, nil).Want(t, http.StatusOK).JSON(t)
}

func (d document) unlock(t *testing.T) rig.Response {
	t.Helper()
	return d.Do(t, http.MethodPost, d.url+"/unlock", rig.Object{"lock": d.lock})
}

func (d document) forceUnlock(t *testing.T) {
	t.Helper()
	d.admin().Do(t, http.MethodPost, d.url+"/unlock", nil).Want(t, http.StatusNoContent)
}

func (d document) holds(t *testing.T, content []byte) {
	t.Helper()
	got := d.Do(t, http.MethodGet, d.url+"/download", nil).Want(t, http.StatusOK).Body
	require.Equal(t, len(content), len(got))
	require.Equal(t, digest(content), digest(got))
}

func (d document) holdsNothing(t *testing.T) {
	t.Helper()
	require.Nil(t, d.get(t)["inhoud"])
	d.Do(t, http.MethodGet, d.url+"/download", nil).Want(t, http.StatusNoContent)
}

// refused checks an answer's status and, unless it is to a HEAD, its problem code.
func refused(t *testing.T, answer rig.Response, status int, code string) {
	t.Helper()
	answer.Want(t, status)
	require.Empty(t, answer.Header.Get("Upload-Offset"))
	require.Empty(t, answer.Header.Get("Location"))
	if len(answer.Body) > 0 {
		require.Equal(t, code, answer.Code(t), "%s", answer.Body)
	}
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 50*time.Millisecond)
}

// query returns the one column that a statement gives, if any, as text.
func query(t require.TestingT, database, sql string, args ...any) []string {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	require.NoError(t, err)
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, sql, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...)
	column, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return column
}

// unchanged checks that fn leaves the user's documents, and everyone's uploads to them, as they were.
func (u user) unchanged(t *testing.T, fn func()) {
	t.Helper()
	state := func() []string {
		return query(t, u.site.Database, `
			SELECT d::text FROM documents d WHERE creator LIKE $1
			UNION ALL
			SELECT (uploads, state, reason, s.size, received, s.expires_at)::text
			FROM stages s LEFT JOIN uploads ON stage_id = s.id LEFT JOIN documents d ON d.id = document_id
			WHERE uploader LIKE $1 OR creator LIKE $1
			ORDER BY 1`, "%/"+u.name)
	}
	before := state()
	fn()
	require.Equal(t, before, state())
}

// storedKeys returns the keys of all objects and, marked as such, of all multipart uploads.
func storedKeys(t require.TestingT, b bucket.Bucket) (keys []string) {
	for object, err := range b.List(context.Background(), stage.KeyRoot, "") {
		require.NoError(t, err)
		keys = append(keys, object.Key)
	}
	uploads, err := b.ListUploads(context.Background(), "")
	require.NoError(t, err)
	for _, upload := range uploads {
		keys = append(keys, upload.Key+" (multipart)")
	}
	return keys
}

// sweptClean waits until the bucket holds the attached objects and nothing else.
func sweptClean(t *testing.T, site *rig.Rig) {
	t.Helper()
	b := site.Bucket.Open(t)
	eventually(t, func(c *assert.CollectT) {
		assert.ElementsMatch(c, query(c, site.Database, `SELECT key FROM contents`), storedKeys(c, b))
	})
}

// hasBytes tells whether one of the keys belongs to an upload.
func hasBytes(keys []string, upload string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(key, path.Base(upload)) })
}
