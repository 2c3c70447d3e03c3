//go:build conformance

package standin_test

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/remote"
	"github.com/sluis-gateway/sluis/test/standin"
)

var specFiles = map[remote.Kind]string{
	remote.Catalogi:     "catalogi-1.3.2.yaml",
	remote.Autorisaties: "autorisaties-1.1.0.yaml",
	remote.Notificaties: "notificaties-1.0.1.yaml",
}

func loadSpec(t *testing.T, kind remote.Kind) *openapi3.T {
	t.Helper()
	folder := cmp.Or(os.Getenv("SLUIS_SPECS"), "../../../shared/specs")
	spec, err := openapi3.NewLoader().LoadFromFile(filepath.Join(folder, specFiles[kind]))
	require.NoError(t, err)
	if kind == remote.Notificaties {
		// The file leaves out the 400 with which a message on an unknown kanaal is refused.
		spec.Paths.Value("/notificaties").Post.Responses.Set("400", spec.Paths.Value("/kanaal").Post.Responses.Value("400"))
	}
	return spec
}

// validate checks one call against the official description of its API.
func validate(t *testing.T, spec *openapi3.T, call standin.Call) error {
	t.Helper()
	path := strings.TrimPrefix(call.Request.URL.Path, "/"+string(call.Kind)+"/api/v1")
	params := map[string]string{}
	if collection, id, ok := strings.Cut(path[1:], "/"); ok {
		path, params["uuid"] = "/"+collection+"/{uuid}", id
	}
	item := spec.Paths.Value(path)
	require.NotNil(t, item, path)
	call.Request.Body = io.NopCloser(bytes.NewReader(call.RequestBody))
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true}
	request := &openapi3filter.RequestValidationInput{
		Request: call.Request, PathParams: params, Options: options,
		Route: &routers.Route{Spec: spec, Path: path, PathItem: item, Method: call.Request.Method, Operation: item.GetOperation(call.Request.Method)},
	}
	for name := range call.Request.URL.Query() {
		require.NotNil(t, request.Route.Operation.Parameters.GetByInAndName("query", name), "%s has no parameter %s", path, name)
	}
	if err := openapi3filter.ValidateRequest(t.Context(), request); err != nil {
		return err
	}
	return openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: call.Status, Header: call.Header, Options: options,
		Body: io.NopCloser(bytes.NewReader(call.ResponseBody)),
	})
}

func TestTrafficConformsToTheOfficialFiles(t *testing.T) {
	ctx, apis := t.Context(), standin.New(t)
	client, err := remote.New(remote.Config{Services: apis.Services()})
	require.NoError(t, err)
	t.Cleanup(client.Close)

	documentType := apis.DocumentType("intern")
	for _, address := range []string{documentType, apis.ConceptType(), apis.Catalogus()} {
		_, err = client.Catalog(ctx, address)
		require.NoError(t, err)
	}
	_, err = client.Catalog(ctx, apis.Root(remote.Catalogi)+"/informatieobjecttypen/"+uuid.NewString())
	require.ErrorIs(t, err, remote.ErrRefused)

	apis.SetApplication(remote.Application{ClientIDs: []string{"portal"}, Grants: []remote.Grant{
		{Scopes: []string{"documenten.lezen"}, Type: documentType, MaxLevel: "geheim"},
	}})
	_, err = client.Application(ctx, "portal")
	require.NoError(t, err)

	document := "https://sluis.example/documenten/api/v1/enkelvoudiginformatieobjecten/" + uuid.NewString()
	require.NoError(t, client.Publish(ctx, remote.Notification{
		MainObject: document, Resource: "enkelvoudiginformatieobject", ResourceURL: document, Action: "create",
		CreatedAt: time.Now(), Traits: map[string]string{remote.TraitType: documentType},
	}))

	for kind := range specFiles {
		require.NoError(t, client.Ping(ctx, apis.Services(kind)[0]))
		spec := loadSpec(t, kind)
		for _, call := range apis.Calls(kind) {
			require.NoError(t, validate(t, spec, call), "%s %s", call.Request.Method, call.Request.URL)
		}
		broken := apis.Calls(kind)[0]
		broken.ResponseBody = []byte(`{}`)
		require.Error(t, validate(t, spec, broken), "the check must be able to fail")
	}
}

func TestLocalTypesConformToTheCatalogiAPI(t *testing.T) {
	client, err := remote.New(remote.Config{
		PublicURL: "https://sluis.example",
		Types:     []remote.LocalType{{UUID: uuid.New(), Description: "Bijlage", Level: "intern"}},
	})
	require.NoError(t, err)
	t.Cleanup(client.Close)

	spec, local := loadSpec(t, remote.Catalogi), client.LocalTypes()[0]
	for _, address := range []string{local.URL, local.Catalogus} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		require.NoError(t, err)
		body, _ := client.Local(request.URL.Path)
		require.NoError(t, validate(t, spec, standin.Call{
			Kind: remote.Catalogi, Request: request, Status: http.StatusOK,
			Header: http.Header{"Content-Type": {"application/json"}}, ResponseBody: body,
		}))
	}
}
