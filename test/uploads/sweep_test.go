package uploads

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
	"github.com/sluis-gateway/sluis/test/services"
)

var sweepOften = []string{"SLUIS_SWEEP_INTERVAL=100ms", "SLUIS_STAGE_GRACE=100ms"}

// age moves every expiry back, as if that much time had passed.
func age(t *testing.T, database string, by time.Duration) {
	t.Helper()
	query(t, database, `WITH aged AS (UPDATE documents SET expires_at = expires_at - $1::interval)
		UPDATE stages SET expires_at = expires_at - $1::interval`, fmt.Sprintf("%.0f seconds", by.Seconds()))
}

const week = 7 * 24 * time.Hour

// putPart sends the first bestandsdeel.
func (d document) putPart(t *testing.T, content []byte) {
	t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(t, form.WriteField("lock", d.lock))
	file, err := form.CreateFormFile("inhoud", "part")
	require.NoError(t, err)
	_, _ = file.Write(content)
	require.NoError(t, form.Close())
	target := d.get(t)["bestandsdelen"].([]any)[0].(rig.Object)["url"].(string)
	d.Do(t, http.MethodPut, target, &body, "Content-Type", form.FormDataContentType()).Want(t, http.StatusOK)
}

func TestWhatIsAbandonedAtAnyDoorGoesAway(t *testing.T) {
	t.Parallel()
	options := reachable(services.S3(t), sweepOften...)
	options.Replicas = 2
	u := userOf(rig.Start(t, options))
	large, small := random(2*part), random(1000)

	finished, staged := u.announce(t, len(small)), u.staging(small).send(t).attached(t)
	bearer := finished.token(t, nil)
	done := finished.begin(t, small, 10)
	finished.finish(t, done, small)

	byTus, byParts, byPartials, byStage := u.reannounced(t, len(large)), u.reannounced(t, len(small)), u.reannounced(t, len(small)), u.reannounced(t, len(small))
	first, plain := u.announce(t, len(small)), u.locked(t)
	abandoned := []string{byTus.begin(t, large, part+1000), first.begin(t, small, 10), plain.begin(t, small, 10), byPartials.partial(t, small[:500])}
	byParts.putPart(t, small)
	byStage.staging(small).send(t)
	sent, begun := u.staging(small).send(t), u.staging(small)
	device := u.site.Bearer(begun.staged(t).Tus.Token)
	device.TusPatch(t, device.TusCreate(t, len(small)), 0, small[:10]).Want(t, http.StatusNoContent)
	inline, err := u.Request(t.Context(), http.MethodPost, rig.Documents, nil)
	require.NoError(t, err)
	cut := dial(t, inline.URL.Host)
	cut.send(t, inline, []byte(`{"inhoud":"`+strings.Repeat("QUJD", part/2)), "Content-Length", "99999999")
	require.NoError(t, cut.Close())

	keys := storedKeys(t, u.site.Bucket.Open(t))
	for _, upload := range abandoned {
		require.True(t, hasBytes(keys, upload))
	}
	age(t, u.site.Database, week)
	sweptClean(t, u.site)

	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{path.Base(plain.url)}, query(c, u.site.Database, `SELECT id::text FROM documents WHERE lock <> ''`))
	})
	for _, d := range []document{byTus, byParts, byPartials, byStage, plain} {
		d.holds(t, earlier)
		require.Subset(t, d.get(t), rig.Object{"bestandsnaam": "earlier.txt", "bestandsomvang": float64(len(earlier))})
	}
	require.Contains(t, string(u.Do(t, http.MethodGet, byTus.url+"/audittrail", nil).Body), "expired")
	first.holdsNothing(t)
	finished.holds(t, small)
	staged.holds(t, small)
	for _, upload := range append(abandoned, done) {
		u.isGone(t, upload)
	}
	require.Equal(t, "complete", receipt(t, bearer)["state"], "the token has not expired")
	refused(t, sent.attach(t, u.asNew(nil)), http.StatusConflict, "object-pending")
	require.Empty(t, listed(t, u.Client, ""))
	plain.unlock(t).Want(t, http.StatusNoContent)
}

func TestAnUploadExpiresByTheClock(t *testing.T) {
	u := private(t, rig.Options{Env: append([]string{"SLUIS_STAGE_TTL=4s"}, sweepOften...)})
	s := u.staging(random(100))
	offer := s.staged(t)
	require.False(t, offer.Put.ExpiresAt.After(offer.ExpiresAt))
	d := u.reannounced(t, 100)
	upload := d.begin(t, random(100), 10)
	d.eventuallyHolds(t, earlier)
	d.isGone(t, upload)
	s.put(t, offer.Put, s.content).Want(t, http.StatusForbidden)
	sweptClean(t, u.site)
}

func TestWhatHasExpiredCountsUntilItIsSwept(t *testing.T) {
	u := private(t, rig.Options{Env: []string{"SLUIS_SWEEP_INTERVAL=100ms", "SLUIS_STAGE_GRACE=1h", "SLUIS_QUOTA_STAGES=2"}})
	d, next := u.locked(t), u.staging(random(200))
	upload := d.begin(t, random(100), 10)
	s := u.staging(random(100)).send(t)
	age(t, u.site.Database, week)
	u.awaitSweeps(t)

	u.unchanged(t, func() {
		d.isGone(t, upload)
		refused(t, s.stage(t, nil), http.StatusConflict, "object-pending")
		refused(t, s.attach(t, u.asNew(nil)), http.StatusConflict, "object-pending")
		refused(t, next.stage(t, nil), http.StatusTooManyRequests, "quota")
	})
	require.Len(t, storedKeys(t, u.site.Bucket.Open(t)), 3, "the grace period has not passed")

	age(t, u.site.Database, time.Hour)
	eventually(t, func(c *assert.CollectT) {
		for _, s := range []staging{s, next} {
			answer, _ := s.tryStage(t.Context(), u.Client, nil)
			assert.Equal(c, http.StatusOK, answer.Status)
		}
	})
	s.send(t).attached(t)
}

// awaitSweeps returns once a whole sweep has run.
func (u user) awaitSweeps(t *testing.T) {
	t.Helper()
	now := query(t, u.site.Database, `SELECT generation::text FROM sweep_generation`)[0]
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, u.site.Database, `SELECT '' FROM sweep_generation WHERE generation >= $1::bigint + 2`, now))
	})
}

func TestAPutThatLandsAfterTheSweepIsRemoved(t *testing.T) {
	u := private(t, reachable(services.S3(t), sweepOften...))
	s := u.staging(random(100))
	signed := s.staged(t).Put
	age(t, u.site.Database, week)
	eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, u.site.Database, `SELECT '' FROM stages WHERE swept_at IS NOT NULL AND sweep_at IS NULL`))
	})
	s.put(t, signed, s.content).Want(t, http.StatusOK)
	sweptClean(t, u.site)
}

func TestAKeyThatCannotBeDeletedHoldsUpNoOther(t *testing.T) {
	u, store := behindProxy(t, rig.Options{Env: sweepOften})
	stuck := u.announce(t, 100).begin(t, random(100), 10)
	u.announce(t, 100).begin(t, random(100), 10)
	var deletes atomic.Int64
	store.Add(services.Hold(func(services.Call) { deletes.Add(1) }).When(of(stuck)).On("DeleteObject"))
	mend := store.Add(services.Deny().When(of(stuck)).On("DeleteObject"))
	age(t, u.site.Database, week)
	b := u.site.Bucket.Open(t)
	eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, "stage not swept.*"+path.Base(stuck)+".*AccessDenied", u.site.Logs())
		keys := storedKeys(c, b)
		assert.True(c, len(keys) == 1 && hasBytes(keys, stuck), keys)
	})
	attempts := deletes.Load()
	require.Positive(t, attempts)
	u.awaitSweeps(t)
	require.Equal(t, attempts, deletes.Load(), "it backs off")

	mend()
	query(t, u.site.Database, `UPDATE stages SET sweep_at = sweep_at - interval '5 minutes'`)
	sweptClean(t, u.site)
}

func TestAnAttachThatRacesTheSweepHasItsObjectOrNoDocument(t *testing.T) {
	u := private(t, rig.Options{Replicas: 2, Env: []string{"SLUIS_SWEEP_INTERVAL=25ms", "SLUIS_STAGE_GRACE=1ms"}})
	const workers, rounds = 6, 10
	all := make([]staging, workers*rounds)
	for i := range all {
		all[i] = u.staging(random(i + 1)).send(t)
	}
	pool := services.Connect(t, u.site.Database)

	// Each stage expires a moment after its attach sets off. The moment follows the
	// outcomes, so that it stays within the attach on a machine of any speed.

	lead := 8 * time.Millisecond
	won := 0
	for batch := range slices.Chunk(all, workers) {
		for i, answer := range u.atOnce(t, workers, func(i int, c rig.Client) (rig.Response, error) {
			s := batch[i]
			if _, err := pool.Exec(t.Context(), `UPDATE stages SET expires_at = now() + $1 WHERE size = $2`,
				lead*time.Duration(i)/2, len(s.content)); err != nil {
				return rig.Response{}, err
			}
			return c.Try(t.Context(), http.MethodPost, s.url+"/attach", s.body(u.asNew(nil)))
		}) {
			if answer.Status == http.StatusOK {
				won++
				lead = lead * 4 / 5
				defer document{user: u, url: answer.JSON(t)["url"].(string)}.holds(t, batch[i].content)
			} else {
				refused(t, answer, http.StatusConflict, "object-pending")
				lead = lead * 5 / 4
			}
		}
	}
	t.Logf("attach won %d of %d", won, len(all))
	require.Positive(t, won)
	require.Less(t, won, len(all))
	require.Equal(t, won, u.documentCount(t))
	sweptClean(t, u.site)
}

// backUp copies the database of a deployment that is stopped, and returns the copy's URL.
func backUp(t *testing.T, database string) string {
	t.Helper()
	u, err := url.Parse(database)
	require.NoError(t, err)
	name := path.Base(u.Path)
	u.Path = "postgres"
	query(t, u.String(), `CREATE DATABASE `+name+`_backup TEMPLATE `+name)
	u.Path = name + "_backup"
	return u.String()
}

func TestAnEmptyOrRestoredDatabaseDeletesNothing(t *testing.T) {
	u := private(t, rig.Options{Env: sweepOften})
	replica, content := u.site.Replicas[0], random(part+100)
	d, s := u.announce(t, len(content)), u.staging(random(100)).send(t)
	upload := d.begin(t, content, part+10)
	u.locked(t).begin(t, content, 10)
	require.Zero(t, replica.Stop())
	restored := backUp(t, u.site.Database)

	// Both were open in the backup, and are documents' content after it.
	replica.Start(t)
	d.finish(t, upload, content)
	staged := s.attached(t)
	u.awaitSweeps(t)
	require.Zero(t, replica.Stop())
	age(t, restored, 2*week)

	b := u.site.Bucket.Open(t)
	inUse := storedKeys(t, b)
	for _, database := range []string{services.EmptyDatabase(t), restored} {
		stranger := rig.Start(t, rig.Options{Database: database, Bucket: &u.site.Bucket, Env: sweepOften})
		eventually(t, func(c *assert.CollectT) {
			assert.GreaterOrEqual(c, strings.Count(stranger.Logs(), "sluis verify --accept"), 3)
		})
		require.Zero(t, stranger.Replicas[0].Stop())
		require.Equal(t, inUse, storedKeys(t, b))
	}

	replica.Start(t)
	u.awaitSweeps(t)
	d.holds(t, content)
	staged.holds(t, s.content)
}
