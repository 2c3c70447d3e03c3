package zgw_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(content)
	return string(content)
}

func reprDigest(content string) string {
	digest := sha256.Sum256([]byte(content))
	return "sha-256=:" + base64.StdEncoding.EncodeToString(digest[:]) + ":"
}

func TestOfferedParts(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	t.Run("they add up, and each fits in 32 bits", func(t *testing.T) {
		for size, count := range map[int64]int{1: 1, partSize: 1, partSize + 1: 2, 5 << 30: 80, 1 << 40: 993} {
			d := s.create(t, omvang(size), noInhoud)
			require.Equal(t, []any{true, (*string)(nil), size, count}, []any{d.Locked, d.Content, *d.Size, len(d.Parts)})
			require.Equal(t, d.Parts, s.get(t, d.URL).Parts)
			for i, part := range d.Parts {
				require.Equal(t, []any{i + 1, d.Lock, false}, []any{part.Number, part.Lock, part.Done})
				require.Less(t, part.Size, int64(1<<31))
				size -= part.Size
			}
			require.Zero(t, size)
		}
	})

	t.Run("only the holder sees the lock", func(t *testing.T) {
		d := s.create(t, omvang(3))
		require.NotEmpty(t, d.Lock)
		right := s.addUsageRight(t, d.URL)
		for _, other := range []client{s.as("editor"), s.asUser("admin", "user-2")} {
			for _, a := range []answer{
				other.do(t, "GET", d.URL, nil), other.do(t, "GET", d.URL+"?versie=1", nil), other.do(t, "GET", d.URL+"/audittrail", nil),
				other.do(t, "POST", documentsURL+"/_zoek", object{"uuid__in": []any{idOf(d.URL)}}),
				other.do(t, "GET", right+"?expand=informatieobject", nil), other.do(t, "GET", usageRightsURL+"?expand=informatieobject", nil),
			} {
				require.Contains(t, string(a.is(t, 200).body), `"lock":""`)
				require.NotContains(t, string(a.body), d.Lock)
			}
		}
	})
}

func TestPutPart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := s.create(t, omvang(3))
	url, lock := d.Parts[0].URL, d.Lock

	require.Equal(t, false, s.sendForm(t, url, "lock", lock).is(t, 200).object(t)["voltooid"])
	s.sendPart(t, d.Parts[0], lock, "een")
	require.Equal(t, object{"url": url, "volgnummer": 1.0, "omvang": 3.0, "voltooid": true, "lock": lock},
		s.sendForm(t, url, "other", "x", "inhoud", "ok!", "lock", lock+"\r\n").is(t, 200).object(t))

	// None of these may displace what was accepted.
	for _, c := range []struct {
		faults string
		fields []string
	}{
		{"lock required", nil},
		{"lock required", []string{"inhoud", "bad"}},
		{"lock required", []string{"inhoud", "too long"}},
		{"nonFieldErrors incorrect-lock-id", []string{"lock", "wrong"}},
		{"nonFieldErrors incorrect-lock-id", []string{"lock", "wrong", "inhoud", "bad"}},
		{"nonFieldErrors incorrect-lock-id", []string{"inhoud", "bad", "lock", "\x00\xff"}},
		{"nonFieldErrors file-size", []string{"lock", lock, "inhoud", ""}},
		{"nonFieldErrors file-size", []string{"inhoud", "too long", "lock", lock}},
		{"nonFieldErrors file-size", []string{"lock", "wrong", "inhoud", "too long"}},
		{"nonFieldErrors file-size", []string{"inhoud", "b", "lock", "wrong"}},
		{"inhoud invalid", []string{"lock", lock, "inhoud", "bad", "inhoud", "bad"}},
	} {
		s.sendForm(t, url, c.fields...).invalid(t, c.faults)
	}
	cut := "--b\r\nContent-Disposition: form-data; name=lock\r\n\r\n" + lock + "\r\n--b\r\nContent-Disposition: form-data; name=inhoud\r\n\r\nbad"
	require.Equal(t, "Bad Request parse_error", s.do(t, "PUT", url, cut, "Content-Type", "multipart/form-data; boundary=b").refusal())
	s.do(t, "PUT", url, object{"lock": lock}).is(t, 415)

	s.do(t, "GET", d.URL+"/download", nil).is(t, 204)
	s.unlock(t, d.URL, lock).is(t, 204)
	require.Equal(t, "ok!", s.content(t, d.URL, "1"))
	require.Empty(t, s.get(t, d.URL).Parts)
	s.sendForm(t, url, "lock", lock, "inhoud", "bad").is(t, 404)
}

func TestPartsInParallelOverTwoReplicas(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.workJobs(t)
	content := noise(partSize + 1234567)
	d := s.create(t, omvang(int64(len(content))))

	var senders sync.WaitGroup
	for i, part := range d.Parts {
		senders.Go(func() {
			a := s.sendForm(t, part.URL, "inhoud", content[i*partSize:][:part.Size], "lock", d.Lock)
			assert.Equal(t, 200, a.status, "%s", a.body)
		})
	}
	senders.Wait()
	s.unlock(t, d.URL, d.Lock).is(t, 204)

	got := s.do(t, "GET", d.URL+"/download", nil).is(t, 200)
	require.Equal(t, reprDigest(content), reprDigest(string(got.body)))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		head := s.do(t, "HEAD", d.URL+"/download", nil)
		assert.Equal(c, reprDigest(content), head.header.Get("Repr-Digest"))
		assert.Equal(c, got.header.Get("ETag"), head.header.Get("ETag"))
	}, patience, 50*time.Millisecond)
	require.Eventually(t, func() bool { return len(s.peers.Announced(d.URL)) == 1 }, patience, 50*time.Millisecond)
}

func TestAJobFinishesAnUnlockThatWasCutShort(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := strings.Repeat("sluis", 2<<20)
	d := s.create(t, omvang(int64(len(content))))
	s.sendPart(t, d.Parts[0], d.Lock, content)

	s.bucket.down.Store(true)
	ctx, hangUp := context.WithCancel(t.Context())
	var request sync.WaitGroup
	request.Go(func() { _, _ = s.request(ctx, "POST", d.URL+"/unlock", object{"lock": d.Lock}) })
	require.Eventually(t, func() bool { return s.count(t, `stages WHERE state = 'sealing'`) == 1 }, patience, 10*time.Millisecond)
	hangUp()
	request.Wait()

	s.exec(t, `UPDATE documents SET expires_at = now()`)
	expired, err := s.registry.ExpireAnnouncements(t.Context(), 10)
	require.NoError(t, err)
	require.Zero(t, expired, "the unlock came in time")
	require.True(t, s.get(t, d.URL).Locked)

	s.bucket.down.Store(false)
	s.workJobs(t)
	require.Eventually(t, func() bool { return !s.get(t, d.URL).Locked }, patience, 50*time.Millisecond)
	require.Equal(t, reprDigest(content), reprDigest(s.content(t, d.URL, "")))
	s.unlock(t, d.URL, d.Lock).is(t, 204)
}

func TestAPartThatTheStoreReplacedIsAskedForAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := noise(10 << 20)
	d := s.create(t, omvang(int64(len(content))))
	s.sendPart(t, d.Parts[0], d.Lock, content)

	var upload bucket.Upload
	require.NoError(t, s.pool.QueryRow(t.Context(), `
		SELECT 'orgs/123456782/documents/' || id || '/content', multipart_id FROM stages`).Scan(&upload.Key, &upload.ID))
	_, err := s.bucket.PutPart(t.Context(), upload, 1, bucket.Bytes(make([]byte, 8<<20)))
	require.NoError(t, err)
	require.Contains(t, string(s.unlock(t, d.URL, d.Lock).invalid(t, "nonFieldErrors incomplete-upload").body), d.Parts[0].URL)

	s.sendPart(t, d.Parts[0], d.Lock, content)
	s.workJobs(t)
	require.Eventually(t, func() bool {
		return s.count(t, `river_job WHERE kind = 'unlock' AND state = 'completed'`) == 1
	}, patience, 50*time.Millisecond)
	require.True(t, s.get(t, d.URL).Locked, "the refused unlock does not take effect later")
	s.unlock(t, d.URL, d.Lock).is(t, 204)
	require.Equal(t, reprDigest(content), reprDigest(s.content(t, d.URL, "")))
}
