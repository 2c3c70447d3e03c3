package zgw_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry"
	"github.com/sluis-gateway/sluis/registry/remote"
)

// at follows member names and array indexes into decoded JSON.
func at(t *testing.T, value any, path ...any) any {
	t.Helper()
	for _, step := range path {
		if name, ok := step.(string); ok {
			require.Contains(t, value, name)
			value = value.(object)[name]
		} else {
			require.Greater(t, len(value.([]any)), step)
			value = value.([]any)[step.(int)]
		}
	}
	return value
}

func TestExpandFollowsCatalogiLinks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	zaaktype := s.peers.Add(remote.Catalogi, "zaaktypen", object{"doel": "Vergunnen"})
	besluittype := s.peers.Add(remote.Catalogi, "besluittypen", object{"zaaktypen": []string{zaaktype}})
	gone, notCatalogi := s.peers.Root(remote.Catalogi)+"/besluittypen/gone", s.peers.Zaak()
	s.peers.Patch(s.documentType, object{"besluittypen": []string{gone, besluittype, notCatalogi}, "_expand": object{}})
	d := s.create(t).URL
	s.multiply(t, d, 20)
	local := s.create(t, object{"informatieobjecttype": localType.URL(publicURL)}).URL

	const query = "?expand=informatieobjecttype.catalogus,informatieobjecttype.besluittypen.zaaktypen,informatieobjecttype.zaaktypen"
	got := s.do(t, "GET", d+query, nil).is(t, http.StatusOK)
	require.Equal(t, s.documentType, got.object(t)["informatieobjecttype"])
	embedded := at(t, got.object(t), "_expand", "informatieobjecttype", "_expand")
	require.Equal(t, "TEST", at(t, embedded, "catalogus", "domein"))
	require.Equal(t, []any{}, at(t, embedded, "zaaktypen"))
	require.Len(t, at(t, embedded, "besluittypen"), 1)
	require.Equal(t, "Vergunnen", at(t, embedded, "besluittypen", 0, "_expand", "zaaktypen", 0, "doel"))
	require.Empty(t, s.peers.Calls(remote.Zaken))
	s.do(t, "GET", d+query, nil, "If-None-Match", got.header.Get("ETag")).is(t, http.StatusNotModified)

	calls := len(s.peers.Calls(remote.Catalogi))
	page := s.do(t, "GET", documentsURL+query, nil).is(t, http.StatusOK).object(t)
	require.Equal(t, got.object(t)["_expand"], at(t, page, "results", 20, "_expand"))
	require.Len(t, s.peers.Calls(remote.Catalogi), calls+1, "only the link that is gone is tried again")

	require.Equal(t, local, at(t, page, "results", 21, "url"))
	require.Equal(t, "SLUIS", at(t, page, "results", 21, "_expand", "informatieobjecttype", "_expand", "catalogus", "domein"))
	require.NotContains(t, s.do(t, "GET", d+"?expand=", nil).object(t), "_expand")
}

func TestExpandRefusals(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// Each round through the catalogus multiplies the answer by a hundred.
	s.peers.Patch(s.peers.Catalogus(), object{"informatieobjecttypen": slices.Repeat([]string{s.documentType}, 100)})
	rounds := func(n int) string {
		return "informatieobjecttype" + strings.Repeat(".catalogus.informatieobjecttypen", n)
	}
	d := s.create(t).URL

	s.peers.Down(remote.Catalogi)
	s.do(t, "GET", d+"?expand="+rounds(1), nil).is(t, http.StatusServiceUnavailable)
	s.peers.Up(remote.Catalogi)
	s.do(t, "GET", d+"?expand="+rounds(1), nil).is(t, http.StatusOK)

	for expand, want := range map[string]string{
		"titel": "invalid-expand-field", "informatieobjecttype.url": "invalid-expand-field",
		"informatieobjecttype..catalogus": "expand-format-error", rounds(5): "recursion-limit", rounds(4): "too-large",
		strings.Repeat("informatieobjecttype,", 21): "max-str-length",
	} {
		s.do(t, "GET", d+"?expand="+expand, nil).invalid(t, "expand "+want)
		s.do(t, "GET", documentsURL+"?expand="+expand, nil).invalid(t, "expand "+want)
	}
}

func TestExpandStopsWithItsRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	onward := s.peers.Add(remote.Catalogi, "zaaktypen", object{"doel": "Vergunnen"})
	slow := s.peers.Handle(remote.Catalogi, "/besluittypen/slow", func(w http.ResponseWriter, _ *http.Request) {
		giveUp()
		_ = json.NewEncoder(w).Encode(object{"url": "slow", "zaaktypen": []string{onward}})
	})
	s.peers.Patch(s.documentType, object{"besluittypen": []string{slow}})
	s.create(t)

	_, err := s.registry.ListDocuments(ctx, registry.Caller{All: true}, url.Values{"expand": {"informatieobjecttype.besluittypen.zaaktypen"}})
	require.ErrorIs(t, err, context.Canceled)
	calls := s.peers.Calls(remote.Catalogi)
	require.Equal(t, "/catalogi/api/v1/besluittypen/slow", calls[len(calls)-1].Request.URL.Path)
}
