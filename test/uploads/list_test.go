package uploads

import (
	"net/http"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/test/rig"
)

const openUploads = rig.Gateway + "/uploads"

// listed follows the list's pages to the end.
func listed(t *testing.T, c rig.Client, query string) (all []api.OpenUpload) {
	t.Helper()
	for next := new(openUploads + query); next != nil; {
		var page api.UploadList
		c.Do(t, http.MethodGet, *next, nil).Want(t, http.StatusOK).Decode(t, &page)
		require.LessOrEqual(t, len(page.Results), registry.UploadsPageSize)
		all, next = append(all, page.Results...), page.Next
	}
	return all
}

func TestTheListShowsOpenUploadsByGrant(t *testing.T) {
	u := shared(t)
	waiting, running, finished := u.announce(t, 50), u.announce(t, 100), u.announce(t, 100)
	upload := running.begin(t, random(100), 37)
	finished.TusUpload(t, random(100), finished.claim()...)
	u.Create(t, rig.Object{"bestandsomvang": 60, "vertrouwelijkheidaanduiding": "geheim"})
	u.staging(random(70)).staged(t)

	sizesFor := func(c rig.Client) (sizes []int64) {
		for _, open := range listed(t, c, "") {
			if open.UserID == u.name {
				sizes = append(sizes, *open.Size)
			}
		}
		return sizes
	}
	require.Equal(t, []int64{70, 60, 100, 50}, sizesFor(u.Client))
	require.Equal(t, []int64{70, 60, 100, 50}, sizesFor(u.admin()))
	require.Equal(t, []int64{60, 100, 50}, sizesFor(userOf(u.site).Client), "a stage without a document is its uploader's")
	require.Equal(t, []int64{100, 50}, sizesFor(u.site.Client(rig.Reader)))
	refused(t, u.site.Client(rig.Nobody).Do(t, http.MethodGet, openUploads, nil), http.StatusForbidden, "permission_denied")

	page := u.Do(t, http.MethodGet, openUploads+"?document="+path.Base(running.url), nil).Want(t, http.StatusOK).JSON(t)
	require.Len(t, page["results"], 1)
	require.Subset(t, page["results"].([]any)[0], rig.Object{
		"id": path.Base(upload), "door": "tus", "document": running.url, "titel": "Besluit",
		"clientId": rig.Writer, "size": 100.0, "received": 37.0,
	})
	require.Equal(t, "parts", listed(t, u.Client, "?document="+path.Base(waiting.url))[0].Door)
	require.Empty(t, listed(t, u.Client, "?document="+path.Base(finished.url)))
}

func TestTheListComesInPages(t *testing.T) {
	const count = 2*registry.UploadsPageSize + 5
	d := shared(t).announce(t, count)
	var made []string
	for range count {
		made = append(made, path.Base(d.openPartial(t, 1).Want(t, http.StatusCreated).Header.Get("Location")))
	}
	var found []string
	for _, open := range listed(t, d.Client, "?document="+path.Base(d.url)) {
		found = append(found, open.ID.String())
	}
	slices.Sort(made)
	slices.Reverse(made)
	require.Equal(t, made, found)
	d.forceUnlock(t)
}
