package uploads

import (
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

func TestAHangingPatchIsTakenOver(t *testing.T) {
	for name, replica := range map[string]int{"on the same replica": 0, "on the other": 1} {
		t.Run(name, func(t *testing.T) {
			content := random(part + 5000)
			d := shared(t).announce(t, len(content))
			upload := d.TusCreate(t, len(content), d.claim()...)
			stuck := hang(t, d.at(0).Client, upload, 0, len(content), content[:2001])

			// A holder that lives renews its lease for ever, so only its letting go can end this wait.
			began := time.Now()
			require.Equal(t, 2001, d.at(replica).TusOffset(t, upload))
			t.Log("taken over in", time.Since(began))
			refused(t, stuck.outcome(t), http.StatusLocked, "busy")

			d.at(replica).TusPatch(t, upload, 2001, content[2001:part]).Want(t, http.StatusNoContent)
			d.at(1-replica).TusPatch(t, upload, part, content[part:]).Want(t, http.StatusNoContent)
			d.holds(t, content)
		})
	}
}

// A gate holds up calls to the store until it opens.
type gate struct{ reached, opened chan struct{} }

func newGate(t *testing.T) (g gate, open func()) {
	g = gate{make(chan struct{}, 1), make(chan struct{})}
	open = sync.OnceFunc(func() { close(g.opened) })
	t.Cleanup(open)
	return g, open
}

func (g gate) wait(services.Call) {
	select {
	case g.reached <- struct{}{}:
	default:
	}
	<-g.opened
}

func (g gate) await(t *testing.T) {
	t.Helper()
	select {
	case <-g.reached:
	case <-time.After(patience):
		require.FailNow(t, "the store was not called")
	}
}

func of(upload string) func(services.Call) bool {
	return func(call services.Call) bool { return hasBytes([]string{call.Key}, upload) }
}

// A proxy sends other people's requests down the same connection.
func TestATakeoverLeavesNoDeadConnection(t *testing.T) {
	u, store := behindProxy(t, rig.Options{})
	d, content := u.announce(t, 2000), random(2000)
	upload := d.TusCreate(t, len(content), d.claim()...)
	slow, open := newGate(t)
	store.Add(services.Hold(slow.wait).When(of(upload)))
	first := hang(t, d.Client, upload, 0, 1000, content[:1000])
	slow.await(t)

	go func() { _, _ = d.Try(t.Context(), http.MethodHead, upload, nil) }()
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, u.site.Database, `SELECT name FROM leases WHERE wanted`))
	})
	time.Sleep(time.Second) // for the holder to hear of it
	open()
	answer, closing := first.answer(t, first.request)
	require.Equal(t, "1000", answer.Want(t, http.StatusNoContent).Header.Get("Upload-Offset"))
	if !closing {
		next, err := d.Request(t.Context(), http.MethodGet, d.url, nil)
		require.NoError(t, err)
		first.send(t, next, nil)
		answer, _ = first.answer(t, next)
		answer.Want(t, http.StatusOK)
	}
}

// failAttach makes the database refuse the document's content so many times, or until mend.
func (d document) failAttach(t *testing.T, times int) (mend func()) {
	t.Helper()
	for _, statement := range []string{
		`CREATE SEQUENCE attempts`,
		`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE '` + internalText + `'; END $$`,
	} {
		query(t, d.site.Database, statement)
	}
	query(t, d.site.Database, `CREATE TRIGGER fail BEFORE INSERT ON contents FOR EACH ROW
		WHEN (NEW.document_id = $1 AND nextval('attempts') <= $2) EXECUTE FUNCTION fail()`, path.Base(d.url), times)
	return func() { query(t, d.site.Database, `SELECT setval('attempts', $1)::text`, times) }
}

const (
	always       = 1 << 30
	internalText = "A fault made for this test"
)

func TestTusJSRetriesAFinishThatTheDatabaseRefused(t *testing.T) {
	d, content := private(t, rig.Options{}).announce(t, 1000), random(1000)
	d.failAttach(t, 2)
	require.Equal(t, []string{"POST 201", "PATCH@0 500", "HEAD 423", "HEAD 200"}, d.job(nil).run(t, content).succeeded(t).story())
	d.holds(t, content)
}

func TestTusJSOutwaitsADatabaseThatIsDownOnTheLastPatch(t *testing.T) {
	database, through := services.ProxyURL(t, services.Database(t))
	u, store := behindProxy(t, rig.Options{Database: through})
	content := random(part + 1)
	d := u.announce(t, len(content))
	store.Add(services.After(func(services.Call) {
		database.Down()
		time.AfterFunc(700*time.Millisecond, database.Up)
	}).Times(1).On("CompleteMultipartUpload"))

	story := d.job(rig.Object{"retryDelays": []int{0, 1000, 1000, 3000, 5000}}).run(t, content).succeeded(t).story()
	require.Equal(t, []string{"POST 201", "PATCH@0 503"}, story[:2])
	require.Subset(t, []string{"HEAD 423", "HEAD 200"}, story[2:], "no byte is sent again")
	d.holds(t, content)
}

func TestNobodyIsToldCompleteWhileTheFinishFails(t *testing.T) {
	d, content := private(t, rig.Options{}).announce(t, 1000), random(1000)
	bearer, mend := d.token(t, nil), d.failAttach(t, always)
	o := d.tokenJob(t, rig.Object{"retryDelays": []int{0, 0}, "metadata": rig.Object{"fingerprint": "f"}}).run(t, content)
	require.NotEmpty(t, o.Error)
	require.Equal(t, []string{"POST 201", "PATCH@0 500", "HEAD 423", "HEAD 423"}, o.story())

	upload := o.Requests[1].URL
	for _, answer := range []rig.Response{d.TusPatch(t, upload, 1000, ""), bearer.TusPost(t, 1000, "fingerprint", "f")} {
		refused(t, answer, http.StatusInternalServerError, "error")
		require.NotContains(t, string(answer.Body), internalText)
	}
	require.Equal(t, "uploading", receipt(t, bearer)["state"])
	refused(t, d.unlock(t), http.StatusBadRequest, "nonFieldErrors: incomplete-upload")
	d.holdsNothing(t)
	require.Regexp(t, `HEAD failed.*`+internalText, d.site.Logs(), "the operator learns why")

	mend()
	d.TusPatch(t, upload, 1000, "").Want(t, http.StatusNoContent)
	d.holds(t, content)
}

func (d document) eventuallyHolds(t *testing.T, content []byte) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		answer, _ := d.Try(t.Context(), http.MethodGet, d.url+"/download", nil)
		assert.Equal(c, digest(content), digest(answer.Body))
	})
}

func TestAFinishNeedsNeitherItsClientNorItsReplica(t *testing.T) {
	for name, cut := range map[string]func(*testing.T, user, hanging){
		"the client leaves": func(t *testing.T, _ user, last hanging) { require.NoError(t, last.Close()) },
		"the replica is killed": func(t *testing.T, u user, _ hanging) {
			u.site.Replicas[0].Kill()
			u.site.Env = append(u.site.Env, "SLUIS_SWEEP_INTERVAL=200ms")
			u.site.Replicas[0].Start(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, store := behindProxy(t, rig.Options{Env: []string{"SLUIS_SWEEP_INTERVAL=1h"}})
			content := random(part + 10)
			d := u.announce(t, len(content))
			upload := d.begin(t, content, part, "unlock", "true")
			completing, open := newGate(t)
			store.Add(services.Hold(completing.wait).Times(1).On("CompleteMultipartUpload"))
			last := hang(t, d.Client, upload, part, 10, content[part:])
			completing.await(t)
			cut(t, u, last)
			open()
			d.eventuallyHolds(t, content)
			require.Equal(t, false, d.get(t)["locked"])
		})
	}
}

func TestARestartKeepsTheProgress(t *testing.T) {
	u, content := private(t, rig.Options{Nginx: true}), random(10_000)
	d, replica := u.announce(t, len(content)), u.site.Replicas[0]
	upload := d.begin(t, content, 8000, "fingerprint", "f")
	running := hang(t, d.at(0).Client, upload, 8000, 2000, content[8000:9001])
	require.Zero(t, replica.Stop())
	refused(t, running.outcome(t), http.StatusServiceUnavailable, "shutting-down")

	refused(t, d.Tus(t, http.MethodHead, upload), http.StatusLocked, "")
	o := d.job(rig.Object{"uploadUrl": upload, "retryDelays": []int{0}}).run(t, content)
	require.Equal(t, []string{"HEAD 423", "HEAD 423"}, o.story(), "the client does not start over")

	replica.Start(t)
	require.Equal(t, upload, d.TusCreate(t, len(content), d.claim("fingerprint", "f")...))
	require.Equal(t, []string{"HEAD 200", "PATCH@9001 204"}, d.tokenJob(t, rig.Object{"uploadUrl": upload}).run(t, content).succeeded(t).story())
	d.holds(t, content)
}

func TestBytesThatTheStoreHasLostEndTheUploadAloud(t *testing.T) {
	d, content := shared(t).announce(t, 2*part+1), random(2*part+1)
	upload := d.begin(t, content, part)
	b := d.site.Bucket.Open(t)
	multiparts, err := b.ListUploads(t.Context(), "")
	require.NoError(t, err)
	for _, multipart := range multiparts {
		if hasBytes([]string{multipart.Key}, upload) {
			require.NoError(t, b.Abort(t.Context(), multipart))
		}
	}
	answer := d.TusPatch(t, upload, part, content[part:])
	refused(t, answer, http.StatusGone, "gone")
	require.Contains(t, answer.JSON(t)["detail"], "lost")
	d.unchanged(t, func() { d.isGone(t, upload) })
	d.holdsNothing(t)
}

func TestAJoinThatIsCutShortIsFinishedWithoutItsClient(t *testing.T) {
	u, store := behindProxy(t, rig.Options{Env: []string{"SLUIS_SWEEP_INTERVAL=200ms"}})
	d, content := u.locked(t), random(1000)
	partials := []string{d.partial(t, content[:400]), d.partial(t, content[400:])}
	mend := store.Add(services.Deny().When(of(partials[0])).On("GetObject"))
	refused(t, d.join(t, partials), http.StatusServiceUnavailable, "unavailable")
	final := listed(t, d.Client, "")[0].ID.String()
	refused(t, d.Tus(t, http.MethodHead, rig.Files+final), http.StatusLocked, "")
	d.holds(t, earlier)

	mend()
	d.eventuallyHolds(t, content)
	require.Equal(t, final, path.Base(d.join(t, partials).Want(t, http.StatusCreated).Header.Get("Location")))
}

func TestALongJoinAnswersTryAgainAndCarriesOn(t *testing.T) {
	store := services.NewS3Proxy(t, services.S3(t))
	u := userOf(rig.Start(t, rig.Options{Bucket: &store.Bucket, Env: []string{"SLUIS_SWEEP_INTERVAL=1s"}}))
	d, content := u.locked(t), random(1000)
	partials := []string{d.partial(t, content[:400]), d.partial(t, content[400:])}
	slow, open := newGate(t)
	store.Add(services.Hold(slow.wait).When(of(partials[0])).On("GetObject"))
	answered := make(chan rig.Response, 1)
	go func() {
		defer open()
		answer, _ := d.Try(t.Context(), http.MethodPost, rig.Files, nil, "Tus-Resumable", "1.0.0",
			"Upload-Concat", "final;"+strings.Join(partials, " "), "Upload-Metadata", rig.TusMetadata(d.claim()...))
		answered <- answer
	}()
	t.Parallel() // only now, so that the gateway's patience runs out while other tests run

	refused(t, <-answered, http.StatusLocked, "busy")
	d.eventuallyHolds(t, content)
	d.unchanged(t, func() { d.join(t, partials).Want(t, http.StatusCreated) })
}
