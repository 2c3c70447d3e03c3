package main

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/client"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	secretName = "gevel-noordzijde.jpg"
	small      = 10_000
	large      = putLimit + 1
)

// straightToS3 runs a gateway whose signed URLs lead to the store.
func straightToS3(t *testing.T, bucket services.Bucket, env ...string) *rig.Rig {
	return rig.Start(t, rig.Options{Bucket: &bucket, Env: append(env, "SLUIS_S3_PUBLIC_ENDPOINT="+bucket.Endpoint)})
}

// tablet is a device with one photo in its outbox.
type tablet struct {
	t      *testing.T
	rig    *rig.Rig
	office *age.X25519Identity
	author string // tells this tablet's documents from others
	photo  []byte
	box    outbox
	id     uuid.UUID
}

func newTablet(t *testing.T, r *rig.Rig, size int) tablet {
	office, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	d := tablet{t: t, rig: r, office: office, author: uuid.NewString(), photo: make([]byte, size), box: outbox(t.TempDir())}
	_, _ = rand.Read(d.photo)
	path := filepath.Join(t.TempDir(), secretName)
	require.NoError(t, os.WriteFile(path, d.photo, 0o600))
	queue := queueCommand{File: path, Recipient: office.Recipient().String(), Type: r.DocumentType, Organisation: "000000000", Author: d.author}
	require.NoError(t, queue.Run(d.box))
	ids, err := d.box.waiting()
	require.NoError(t, err)
	require.Len(t, ids, 1)
	d.id = ids[0]
	return d
}

func (d tablet) connect(link *services.Link, attempts uint) *client.Client {
	gateway, err := client.New(client.Config{
		URL: d.rig.URL, Token: client.StaticToken(rig.Token(rig.Writer, d.author)),
		HTTP: link.HTTP, Attempts: attempts, Pause: 10 * time.Millisecond,
	})
	require.NoError(d.t, err)
	return gateway
}

func (d tablet) deliver(link *services.Link, attempts uint) error {
	_, err := courier{d.connect(link, attempts), "tablet"}.deliver(d.t.Context(), d.box, d.id)
	return err
}

func (d tablet) documents() []client.Document {
	var page struct{ Results []client.Document }
	d.rig.Client(rig.Admin).Do(d.t, http.MethodGet, rig.Documents+"?auteur="+d.author, nil).Want(d.t, http.StatusOK).Decode(d.t, &page)
	return page.Results
}

// requireDelivered wants an empty outbox and exactly one document, which decrypts to the photo.
func (d tablet) requireDelivered() {
	d.t.Helper()
	left, err := os.ReadDir(string(d.box))
	require.NoError(d.t, err)
	require.Empty(d.t, left)
	documents := d.documents()
	require.Len(d.t, documents, 1)
	require.Equal(d.t, 1, documents[0].Version)
	stored := d.rig.Client(rig.Admin).Do(d.t, http.MethodGet, documents[0].ContentURL, nil).Want(d.t, http.StatusOK).Body
	plain, err := age.Decrypt(bytes.NewReader(stored), d.office)
	require.NoError(d.t, err)
	photo, err := io.ReadAll(plain)
	require.NoError(d.t, err)
	require.True(d.t, bytes.Equal(d.photo, photo))
}

func isStage(c services.Call) bool {
	return c.Method == http.MethodPut && strings.Contains(c.URL.Path, "/stages/")
}
func isPut(c services.Call) bool    { return c.Method == http.MethodPut && !isStage(c) }
func isAttach(c services.Call) bool { return strings.HasSuffix(c.URL.Path, "/attach") }

func statuses(link *services.Link, method string, matches func(services.Call) bool) (statuses []int) {
	for _, exchange := range link.Answered(method) {
		if matches(services.Call{Request: exchange.Request}) {
			statuses = append(statuses, exchange.Status)
		}
	}
	return statuses
}

func TestLostAnswers(t *testing.T) {
	t.Parallel()
	for name, r := range map[string]*rig.Rig{"S3": straightToS3(t, services.S3(t)), "directory": rig.Start(t, rig.Options{Directory: true})} {
		t.Run(name+"/none", func(t *testing.T) {
			d := newTablet(t, r, small)
			sync := syncCommand{URL: r.URL, Client: rig.Writer, Secret: rig.Secret(rig.Writer), Device: "tablet"}
			require.NoError(t, sync.Run(d.box))
			d.requireDelivered()
		})
		t.Run(name+"/stage", func(t *testing.T) {
			d, link := newTablet(t, r, small), services.NewLink(t, services.LoseAnswer().Times(1).When(isStage))
			require.NoError(t, d.deliver(link, 10))
			require.Equal(t, []int{200, 200}, statuses(link, http.MethodPut, isStage))
			require.Equal(t, []int{409, 409, 200}, statuses(link, http.MethodPost, isAttach), "attach before the upload is pending")
			d.requireDelivered()
		})
		t.Run(name+"/PUT", func(t *testing.T) {
			d, link := newTablet(t, r, small), services.NewLink(t, services.LoseAnswer().Times(1).When(isPut))
			require.NoError(t, d.deliver(link, 10))
			require.Equal(t, []int{200}, statuses(link, http.MethodPut, isPut))
			d.requireDelivered()
		})
		t.Run(name+"/PUT, and attach is pending", func(t *testing.T) {
			pending := services.Fault(func(w http.ResponseWriter, _ services.Call, _ http.Handler) {
				http.Error(w, `{"code": "object-pending"}`, http.StatusConflict)
			})
			d, link := newTablet(t, r, small), services.NewLink(t, services.LoseAnswer().Times(1).When(isPut), pending.Times(2).When(isAttach))
			require.NoError(t, d.deliver(link, 10))
			require.Equal(t, []int{200, 412}, statuses(link, http.MethodPut, isPut))
			d.requireDelivered()
		})
		t.Run(name+"/attach, and the device restarts", func(t *testing.T) {
			d, link := newTablet(t, r, small), services.NewLink(t, secondAttach(services.LoseAnswer()))
			require.True(t, client.Temporary(d.deliver(link, 1)))
			require.NoError(t, d.deliver(link, 1))
			require.Equal(t, []int{409, 200, 200}, statuses(link, http.MethodPost, isAttach))
			d.requireDelivered()
		})
		t.Run(name+"/tus", func(t *testing.T) {
			d := newTablet(t, r, large)
			link := services.NewLink(t, services.CutRequest(1<<20).Times(1).On(http.MethodPatch), services.LoseAnswer().On(http.MethodPatch))
			require.NoError(t, d.deliver(link, 20))
			require.NotEmpty(t, link.Answered(http.MethodPatch))
			d.requireDelivered()
		})
	}
}

// secondAttach applies a fault to the attach that follows the upload.
func secondAttach(fault services.Fault) services.Fault {
	pass := func(w http.ResponseWriter, call services.Call, server http.Handler) {
		server.ServeHTTP(w, call.Request)
	}
	faults := make(chan services.Fault, 2)
	faults <- pass
	faults <- fault
	return services.Fault(func(w http.ResponseWriter, call services.Call, server http.Handler) { (<-faults)(w, call, server) }).Times(2).When(isAttach)
}

func TestTheStoreIsDownAtAttach(t *testing.T) {
	t.Parallel()
	store := services.NewS3Proxy(t, services.S3(t))
	d := newTablet(t, straightToS3(t, store.Bucket), small)
	link := services.NewLink(t, services.After(func(services.Call) { store.Add(services.Fail()) }).When(isPut))
	require.True(t, client.HasCode(d.deliver(link, 1), client.ObjectPending))
	require.Empty(t, d.documents())

	store.Reset()
	require.NoError(t, d.deliver(link, 1))
	d.requireDelivered()
}

func TestTheStageIsSweptWhileTheDeviceIsAway(t *testing.T) {
	t.Parallel()
	r := straightToS3(t, services.S3(t), "SLUIS_STAGE_GRACE=1ms", "SLUIS_SWEEP_INTERVAL=100ms")
	d, link := newTablet(t, r, small), services.NewLink(t, secondAttach(services.Drop()))
	require.Error(t, d.deliver(link, 1))
	require.Len(t, objects(t, r.Bucket), 1)

	_, err := services.Connect(t, r.Database).Exec(t.Context(), `UPDATE stages SET expires_at = now() - interval '1 day'`)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return len(objects(t, r.Bucket)) == 0 }, time.Minute, 20*time.Millisecond)
	require.Empty(t, d.documents())

	require.NoError(t, d.deliver(link, 20))
	require.Equal(t, []int{200, 200}, statuses(link, http.MethodPut, isPut))
	d.requireDelivered()
}

func TestARefusalLeavesTheFileInTheOutbox(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Directory: true})
	d := newTablet(t, r, small)
	sync := syncCommand{URL: r.URL, Client: rig.Reader, Secret: rig.Secret(rig.Reader), Device: "tablet"}
	require.True(t, client.HasStatus(sync.Run(d.box), http.StatusForbidden))
	require.NoError(t, d.deliver(services.NewLink(t), 1))
	d.requireDelivered()
}
