package uploads

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// atOnce sends n requests at the same time, over the replicas in turn.
func (u user) atOnce(t *testing.T, n int, send func(i int, c rig.Client) (rig.Response, error)) []rig.Response {
	t.Helper()
	answers, failures := make([]rig.Response, n), make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { answers[i], failures[i] = send(i, u.at(i%len(u.site.Replicas)).Client) })
	}
	group.Wait()
	for _, err := range failures {
		require.NoError(t, err)
	}
	return answers
}

func TestARepeatedPostLeadsToTheSameUpload(t *testing.T) {
	content := random(100)
	for name, identity := range map[string][]string{
		"sha256":      {"sha256", strings.ToUpper(digest(content))},
		"fingerprint": {"fingerprint", "f"},
		"both":        {"sha256", digest(content), "fingerprint", "f"},
	} {
		t.Run(name, func(t *testing.T) {
			d := shared(t).announce(t, len(content))
			upload := d.begin(t, content, 37, identity...)
			leadsThere := func(offset string) {
				d.unchanged(t, func() {
					header := d.post(t, make([]byte, 50), "Upload-Length", "100", "Content-Type", rig.ChunkType,
						"Upload-Metadata", rig.TusMetadata(d.claim(identity...)...)).Want(t, http.StatusCreated).Header
					require.Equal(t, upload, header.Get("Location"))
					require.Equal(t, offset, header.Get("Upload-Offset"))
				})
			}
			leadsThere("37")
			d.finish(t, upload, content)
			leadsThere("100")
			d.unlock(t).Want(t, http.StatusNoContent)
			leadsThere("100")
			d.relock(t)
			leadsThere("100")
			require.Equal(t, 100, d.TusOffset(t, upload))
			d.TusPatch(t, upload, 100, "").Want(t, http.StatusNoContent)
		})
	}
}

func TestAnyOtherPostReplacesTheUpload(t *testing.T) {
	content := random(100)
	sum := digest(content)
	for name, c := range map[string]struct {
		first, second []string
		size          int
	}{
		"no identity":         {nil, nil, 100},
		"another fingerprint": {[]string{"fingerprint", "f"}, []string{"fingerprint", "g"}, 100},
		"another size":        {[]string{"fingerprint", "f"}, []string{"fingerprint", "f"}, 99},
		"a digest more":       {[]string{"fingerprint", "f"}, []string{"fingerprint", "f", "sha256", sum}, 100},
		"a fingerprint less":  {[]string{"fingerprint", "f", "sha256", sum}, []string{"sha256", sum}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			d := shared(t).locked(t)
			first := d.begin(t, content, 37, c.first...)
			second := d.TusCreate(t, c.size, d.claim(c.second...)...)
			require.Zero(t, d.TusOffset(t, second))
			d.unchanged(t, func() { d.isGone(t, first) })
			d.finish(t, second, content[:c.size])
		})
	}
	t.Run("another uploader", func(t *testing.T) {
		d := shared(t).locked(t)
		first := d.begin(t, content, 37, "sha256", sum)
		colleague := userOf(d.site)
		require.Zero(t, colleague.TusOffset(t, colleague.TusCreate(t, 100, d.claim("sha256", sum)...)))
		d.isGone(t, first)
	})
}

func TestTwinPostsMakeOneUpload(t *testing.T) {
	d := shared(t).announce(t, 100)
	answers := d.atOnce(t, 8, func(_ int, c rig.Client) (rig.Response, error) {
		return c.Try(t.Context(), http.MethodPost, rig.Files, nil,
			"Tus-Resumable", "1.0.0", "Upload-Length", "100", "Upload-Metadata", rig.TusMetadata(d.claim("fingerprint", "f")...))
	})
	for _, answer := range answers {
		require.Equal(t, answers[0].Header.Get("Location"), answer.Want(t, http.StatusCreated).Header.Get("Location"))
	}
}

func TestAFileThatWasReplacedUnderItsLockIsTakenAgain(t *testing.T) {
	content := random(100)
	for name, replace := range map[string]func(*testing.T, document){
		"inline":    func(t *testing.T, d document) { d.patch(t, rig.Object{"inhoud": []byte("other")}) },
		"announced": func(t *testing.T, d document) { d.patch(t, rig.Object{"bestandsomvang": 100, "inhoud": nil}) },
		"tus":       func(t *testing.T, d document) { d.TusUpload(t, []byte("other"), d.claim()...) },
	} {
		t.Run(name, func(t *testing.T) {
			d := shared(t).locked(t)
			d.TusUpload(t, content, d.claim("sha256", digest(content))...)
			replace(t, d)
			again := d.TusCreate(t, 100, d.claim("sha256", digest(content))...)
			require.Zero(t, d.TusOffset(t, again))
			d.finish(t, again, content)
		})
	}
}

func TestAFinishUnderAPlainLockMakesAVersion(t *testing.T) {
	d, content := shared(t).locked(t), random(100)
	d.TusUpload(t, content, d.claim("filename", "één.pdf", "filetype", "application/pdf")...)
	require.Subset(t, d.get(t), rig.Object{
		"versie": 2.0, "bestandsomvang": 100.0, "bestandsnaam": "één.pdf", "formaat": "application/pdf", "locked": true,
	})
	d.holds(t, content)
	require.Equal(t, earlier, d.Do(t, http.MethodGet, d.url+"/download?versie=1", nil).Body)
}

func TestAMetadataChangeDuringAnUploadIsHarmless(t *testing.T) {
	content := random(100)
	d := shared(t).announce(t, len(content))
	upload := d.begin(t, content, 10, "filename", "ignored.pdf", "filetype", "application/pdf", "unlock", "true")
	d.patch(t, rig.Object{"titel": "Nieuw"})
	d.finish(t, upload, content)
	require.Subset(t, d.get(t), rig.Object{
		"versie": 2.0, "titel": "Nieuw", "bestandsnaam": "besluit.bin", "formaat": "application/pdf", "locked": false,
	})
	require.Equal(t, content, d.Do(t, http.MethodGet, d.url+"/download?versie=1", nil).Body)
}
