package remote_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/standin"
)

const document = publicURL + "/documenten/api/v1/enkelvoudiginformatieobjecten/0b0e0c7e-5d4a-4a43-8a52-1f6f4c1b7a11"

func TestPublishedTypesAreCached(t *testing.T) {
	client, apis := setup(t)
	address := apis.DocumentType("geheim")
	for range 3 {
		got, err := client.DocumentType(t.Context(), address)
		require.NoError(t, err)
		require.Equal(t, remote.DocumentType{URL: address, Catalogus: apis.Catalogus(), Description: "Bijlage", Level: "geheim"}, got)
		apis.Down(remote.Catalogi)
	}
	require.Len(t, apis.Calls(remote.Catalogi), 1)
}

func TestConceptsAndFailuresAreNotCached(t *testing.T) {
	client, apis := setup(t)
	address := apis.ConceptType()
	apis.Down(remote.Catalogi)
	_, err := client.DocumentType(t.Context(), address)
	require.ErrorIs(t, err, remote.ErrUnavailable)

	apis.Up(remote.Catalogi)
	for _, concept := range []bool{true, false} {
		apis.Patch(address, standin.Object{"concept": concept})
		got, err := client.DocumentType(t.Context(), address)
		require.NoError(t, err)
		require.Equal(t, concept, got.Concept)
	}
}

func TestLocalTypesNeedNoService(t *testing.T) {
	local := remote.LocalType{UUID: uuid.New(), Description: "Brief", Level: "intern"}
	client := newClient(t, remote.Config{Types: []remote.LocalType{local}})
	got, err := client.DocumentType(t.Context(), local.URL(publicURL))
	require.NoError(t, err)
	require.Equal(t, "intern", got.Level)
	require.Equal(t, []remote.DocumentType{got}, client.LocalTypes())

	catalogus, ok := client.Local(strings.TrimPrefix(got.Catalogus, publicURL))
	require.True(t, ok)
	require.Contains(t, string(catalogus), got.URL)

	_, err = client.DocumentType(t.Context(), remote.LocalType{UUID: uuid.New()}.URL(publicURL))
	require.ErrorIs(t, err, remote.ErrUnknownService)
	_, err = remote.New(remote.Config{Types: []remote.LocalType{local, local}})
	require.ErrorContains(t, err, "documentTypes[1]")
}

func TestObjectsAndTheirLinks(t *testing.T) {
	client, apis := setup(t)
	objects := map[remote.ObjectType]string{remote.Zaak: apis.Zaak(), remote.Besluit: apis.Besluit(), remote.Verzoek: apis.Verzoek()}
	for objectType, object := range objects {
		require.NoError(t, client.CheckObject(t.Context(), objectType, object))
		for _, linkedTo := range []string{document + "0", document} {
			apis.Link(object, linkedTo)
			linked, err := client.Linked(t.Context(), objectType, object, document)
			require.NoError(t, err)
			require.Equal(t, linkedTo == document, linked)
		}
	}
	require.ErrorIs(t, client.CheckObject(t.Context(), remote.Besluit, objects[remote.Zaak]), remote.ErrMalformed)

	apis.Handle(remote.Zaken, "/zaakinformatieobjecten", answer(http.StatusOK, "null"))
	_, err := client.Linked(t.Context(), remote.Zaak, objects[remote.Zaak], document)
	require.ErrorIs(t, err, remote.ErrMalformed)
}

func TestApplication(t *testing.T) {
	client, apis := setup(t)
	grant := remote.Grant{Component: "drc", Scopes: []string{"documenten.lezen"}, Type: apis.DocumentType("intern"), MaxLevel: "intern"}
	want := remote.Application{ClientIDs: []string{"a", "b&c"}, Label: "Portaal", OnlyPublishable: true}
	want.Grants = []remote.Grant{{Component: "zrc", Scopes: []string{"audittrails.lezen"}}, grant}
	want.URL, want.Grants = apis.SetApplication(want), want.Grants[1:]

	got, err := client.Application(t.Context(), "b&c")
	require.NoError(t, err)
	require.Equal(t, want, got)
	for _, stranger := range []string{"b", ""} {
		_, err = client.Application(t.Context(), stranger)
		require.ErrorIs(t, err, remote.ErrNoApplication)
	}
}

func TestApplicationOnALaterPage(t *testing.T) {
	client, apis := setup(t)
	apis.Handle(remote.Autorisaties, "/applicaties", func(w http.ResponseWriter, r *http.Request) {
		answer(http.StatusOK, `{"next": "more", "results": [{"clientIds": ["page`+r.URL.Query().Get("page")+`"]}]}`)(w, r)
	})
	got, err := client.Application(t.Context(), "page3")
	require.NoError(t, err)
	require.Equal(t, []string{"page3"}, got.ClientIDs)
	_, err = client.Application(t.Context(), "never")
	require.ErrorIs(t, err, remote.ErrMalformed)
}

func notification() remote.Notification {
	return remote.Notification{
		MainObject: document, Resource: "enkelvoudiginformatieobject", ResourceURL: document, Action: "create",
		CreatedAt: time.Now(), Traits: map[string]string{remote.TraitLevel: "intern"},
	}
}

func TestPublishRegistersTheChannelWheneverItIsMissing(t *testing.T) {
	client, apis := setup(t)
	for round := 1; round <= 2; round++ {
		apis.ForgetChannels()
		var racing errgroup.Group
		for range 5 {
			racing.Go(func() error { return client.Publish(t.Context(), notification()) })
		}
		require.NoError(t, racing.Wait())
		require.Len(t, apis.Channels(), 1)
		require.Len(t, apis.Notifications(), 5*round)
	}
}

func TestPublishFailures(t *testing.T) {
	client, apis := setup(t)
	early := notification()
	early.CreatedAt = time.Now().Add(time.Hour)
	require.ErrorIs(t, client.Publish(t.Context(), early), remote.ErrRejected)

	// Following this redirect would end in a 200 without a delivery.
	apis.Handle(remote.Notificaties, "/notificaties", redirectTo("kanaal", http.StatusFound))
	require.ErrorIs(t, client.Publish(t.Context(), notification()), remote.ErrRefused)
}
