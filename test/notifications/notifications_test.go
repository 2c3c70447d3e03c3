// Package notifications_test follows changes from real gateways to the Notificaties API.
package notifications_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/config"
	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
	"github.com/sluis-gateway/sluis/test/standin"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	patience = 2 * time.Minute
	document = "enkelvoudiginformatieobject "
)

type deployment struct {
	*rig.Rig
	admin rig.Client
	peers *standin.Server
	db    *pgxpool.Pool
}

func deploy(t *testing.T, replicas int, kinds ...remote.Kind) deployment {
	t.Parallel()
	peers := standin.New(t)
	r := rig.Start(t, rig.Options{Replicas: replicas, Directory: true, Configure: func(_ *rig.Rig, file *config.File) {
		for _, service := range peers.Services(kinds...) {
			file.Services = append(file.Services, config.Service(service))
		}
	}})
	return deployment{r, r.Client(rig.Admin), peers, services.Connect(t, r.Database)}
}

func (d deployment) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := d.db.Exec(t.Context(), sql)
	require.NoError(t, err)
}

// await waits until a condition holds in the database.
func (d deployment) await(t *testing.T, condition string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var holds bool
		require.NoError(c, d.db.QueryRow(t.Context(), `SELECT `+condition).Scan(&holds))
		require.True(c, holds, condition)
	}, patience, 50*time.Millisecond)
}

const allSent = `NOT EXISTS (SELECT FROM notifications)`

func usageRight(url string) rig.Object {
	return rig.Object{"informatieobject": url, "startdatum": "2026-01-01T00:00:00Z", "omschrijvingVoorwaarden": "CC BY"}
}

func TestEveryCommittedChangeIsAnnouncedInOrderAfterAnOutageAndARestart(t *testing.T) {
	d := deploy(t, 2)
	// This fails a transaction at the very end, when its notification has long been queued.
	d.exec(t, `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''refused''; END';
		CREATE CONSTRAINT TRIGGER refuse AFTER INSERT OR UPDATE ON documents INITIALLY DEFERRED
			FOR EACH ROW WHEN (NEW.title = 'rolled back') EXECUTE FUNCTION refuse()`)
	d.peers.Down(remote.Notificaties)

	one, other := d.admin.At(d.Replicas[0]), d.admin.At(d.Replicas[1])
	want := map[string][]string{}
	for range 12 {
		url := one.Create(t, nil)["url"].(string)
		lock := other.Do(t, "POST", url+"/lock", nil).JSON(t)["lock"]
		one.Do(t, "PATCH", url, rig.Object{"lock": lock, "titel": "rolled back"}).Want(t, http.StatusInternalServerError)
		other.Do(t, "PUT", url, d.NewDocument(rig.Object{"lock": lock})).Want(t, http.StatusOK)
		one.Do(t, "POST", rig.API+"/gebruiksrechten", usageRight(url)).Want(t, http.StatusCreated)
		other.Do(t, "PATCH", url, rig.Object{"lock": lock, "titel": "Nieuw"}).Want(t, http.StatusOK)
		one.Do(t, "POST", url+"/unlock", nil).Want(t, http.StatusNoContent)
		other.Do(t, "DELETE", url, nil).Want(t, http.StatusNoContent)
		want[url] = []string{document + "create", document + "update", "gebruiksrechten create", document + "partial_update", document + "destroy"}
	}
	one.Do(t, "POST", rig.Documents, d.NewDocument(rig.Object{"titel": "rolled back"})).Want(t, http.StatusInternalServerError)
	d.await(t, `EXISTS (SELECT FROM notifications WHERE attempts > 1)`)

	for _, replica := range d.Replicas {
		replica.Kill()
	}
	// Rather than sit out the dead leader's term. With the jobs gone too, only the resending is left to do it.
	d.exec(t, `DELETE FROM river_leader; DELETE FROM river_job`)
	require.Empty(t, d.peers.Notifications())
	d.peers.Up(remote.Notificaties)
	for _, replica := range d.Replicas {
		replica.Start(t)
	}

	d.await(t, allSent)
	got := map[string][]string{}
	for _, n := range d.peers.Notifications() {
		got[n.MainObject] = slices.Compact(d.peers.Announced(n.MainObject))
	}
	require.Equal(t, want, got)
}

func TestRacingChangesArriveInOrderThroughFailures(t *testing.T) {
	d := deploy(t, 2)
	poisoned := d.admin.Create(t, nil)["url"].(string)
	d.await(t, allSent)

	var (
		mu       sync.Mutex
		calls    int
		accepted []string
		lenient  bool
	)
	d.peers.Handle(remote.Notificaties, "/notificaties", func(w http.ResponseWriter, r *http.Request) {
		var n remote.Notification
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&n))
		mu.Lock()
		defer mu.Unlock()
		switch calls++; {
		case n.MainObject == poisoned && !lenient:
			w.WriteHeader(http.StatusBadRequest)
		case calls == 10:
			w.WriteHeader(http.StatusBadGateway)
		default:
			accepted = append(accepted, n.ResourceURL)
		}
	})
	d.admin.Do(t, "DELETE", poisoned, nil).Want(t, http.StatusNoContent)

	url := d.admin.Create(t, nil)["url"].(string)
	var writers sync.WaitGroup
	for i := range 30 {
		writers.Go(func() {
			response, err := d.admin.At(d.Replicas[i%2]).Try(t.Context(), "POST", rig.API+"/gebruiksrechten", usageRight(url))
			assert.NoError(t, err)
			assert.Equal(t, http.StatusCreated, response.Status)
		})
	}
	writers.Wait()

	// A message that is rejected holds up no other document, and is not given up either.
	d.await(t, `(SELECT count(*) = 1 FROM notifications)`)
	mu.Lock()
	lenient = true
	mu.Unlock()
	d.await(t, allSent)

	var trail []struct{ ResourceURL string }
	d.admin.Do(t, "GET", url+"/audittrail", nil).Decode(t, &trail)
	var committed []string
	for _, entry := range trail {
		committed = append(committed, entry.ResourceURL)
	}
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, append(committed, poisoned), slices.Compact(accepted))
}

func TestWhatIsAnnounced(t *testing.T) {
	d := deploy(t, 1)
	require.Eventually(t, func() bool { return len(d.peers.Channels()) == 1 }, patience, 50*time.Millisecond,
		"the kanaal is registered before there is anything to announce")
	d.peers.ForgetChannels()

	documentType, zaak := d.peers.DocumentType("geheim"), d.peers.Zaak()
	created := d.admin.Create(t, rig.Object{"informatieobjecttype": documentType, "bestandsomvang": 5})
	url := created["url"].(string)
	right := d.admin.Do(t, "POST", rig.API+"/gebruiksrechten", usageRight(url)).Want(t, http.StatusCreated).Header.Get("Location")
	d.await(t, allSent)
	require.Empty(t, d.peers.Notifications(), "nothing overtakes the create, which waits for the unlock")

	d.admin.Do(t, "POST", url+"/unlock", nil).Want(t, http.StatusNoContent)
	d.admin.Do(t, "PUT", right, usageRight(url)).Want(t, http.StatusOK)
	d.admin.Do(t, "DELETE", right, nil).Want(t, http.StatusNoContent)
	d.peers.Link(zaak, url)
	d.admin.Do(t, "POST", rig.API+"/objectinformatieobjecten", rig.Object{"informatieobject": url, "object": zaak, "objectType": "zaak"}).
		Want(t, http.StatusCreated)
	sent := d.admin.Do(t, "POST", rig.API+"/verzendingen", rig.Object{
		"informatieobject": url, "betrokkene": zaak, "contactPersoon": zaak, "aardRelatie": "afzender", "mijnOverheid": true,
	}).Want(t, http.StatusCreated).Header.Get("Location")
	d.admin.Do(t, "PATCH", sent, rig.Object{"toelichting": "Later"}).Want(t, http.StatusOK)

	d.await(t, allSent)
	require.Equal(t, []string{
		document + "create", "gebruiksrechten create", "gebruiksrechten update", "gebruiksrechten destroy",
		"verzending create", "verzending partial_update",
	}, slices.Compact(d.peers.Announced(url)))
	second := d.peers.Notifications()[1]
	require.WithinDuration(t, time.Now(), second.CreatedAt, time.Hour)
	require.Equal(t, remote.Notification{
		Channel: "documenten", MainObject: url, Resource: "gebruiksrechten", ResourceURL: right, Action: "create", CreatedAt: second.CreatedAt,
		Traits: map[string]string{
			"bronorganisatie": "000000000", "vertrouwelijkheidaanduiding": "geheim",
			"informatieobjecttype": documentType, "informatieobjecttype.catalogus": d.peers.Catalogus(),
		},
	}, second)
}

func TestJobsDoNotPileUpBehindABulkImport(t *testing.T) {
	d := deploy(t, 1)
	// One by one, River would need longer for these than the test waits.
	d.exec(t, `
		INSERT INTO river_job (kind, queue, args, max_attempts)
		SELECT 'send_notifications', 'notifications', '{}', 1 FROM generate_series(1, 20000)`)
	url := d.admin.Create(t, nil)["url"].(string)
	d.await(t, allSent+` AND NOT EXISTS (SELECT FROM river_job WHERE state = 'available')`)
	require.Contains(t, d.peers.Announced(url), document+"create")
}

func TestNothingIsQueuedWithoutANotificatiesAPI(t *testing.T) {
	d := deploy(t, 1, remote.Catalogi)
	d.admin.Create(t, nil)
	var queued int
	require.NoError(t, d.db.QueryRow(t.Context(), `
		SELECT (SELECT count(*) FROM notifications) + (SELECT count(*) FROM river_job WHERE queue = 'notifications')`).Scan(&queued))
	require.Zero(t, queued)
}
