package conformance

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/gateway/zgw"
	"github.com/sluis-gateway/sluis/test/rig"
)

// served fetches one of the gateway's own descriptions, without a token.
func served(t *testing.T, path string) *openapi3.T {
	t.Helper()
	description, err := openapi3.NewLoader().LoadFromData(gateway(t).Bearer("").Do(t, http.MethodGet, path, nil).Want(t, http.StatusOK).Body)
	require.NoError(t, err)
	require.NoError(t, description.Validate(t.Context()))
	return description
}

// strict is the served description of an API, changed so that a member which it
// does not name is a fault. Clients are not held to that.
func strict(t *testing.T, root string) referee {
	description := served(t, root+"/openapi.json")
	var seal func(*openapi3.SchemaRef)
	seal = func(schema *openapi3.SchemaRef) {
		if schema == nil {
			return
		}
		for _, member := range schema.Value.Properties {
			schema.Value.WithoutAdditionalProperties()
			seal(member)
		}
		seal(schema.Value.Items)
	}
	for _, schema := range description.Components.Schemas {
		seal(schema)
	}
	r := newReferee(t, description, root)
	require.Equal(t, r.root, description.Servers[0].URL)
	return r
}

func TestOurDescriptionOfTheDocumentenAPI(t *testing.T) {
	t.Parallel()
	r := strict(t, rig.API)
	download := r.create(documents, r.rig.NewDocument(rig.Object{"inhoud": file})) + "/download"
	tourFile(r, download)
	r.list(documents, map[string][]string{"titel": {"besluit"}, "locked": {"false"}, "ordering": {"-titel"}, "pageSize": {"1"}})
	tourDocumenten(r)
}

func TestOurDescriptionOfTheGatewayAPI(t *testing.T) {
	t.Parallel()
	tourGateway(strict(t, api.Root))
}

func TestYAMLAndJSONAgree(t *testing.T) {
	t.Parallel()
	for _, root := range append([]string{api.Root}, zgw.Roots...) {
		fromJSON, err := served(t, root+"/openapi.json").MarshalJSON()
		require.NoError(t, err)
		fromYAML, err := served(t, root+"/schema/openapi.yaml").MarshalJSON()
		require.NoError(t, err)
		require.JSONEq(t, string(fromJSON), string(fromYAML))
	}
}

func TestTheDescriptionsHaveTheRoutesOfTheRouter(t *testing.T) {
	t.Parallel()
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	zgw.Mount(router, zgw.Options{})
	api.Mount(router, api.Options{})

	for _, root := range []string{rig.API, api.Root} {
		var routed, described []string
		for _, route := range router.Routes() {
			if path, ok := strings.CutPrefix(route.Path, root); ok {
				routed = append(routed, route.Method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(path, "{$1}"))
			}
		}
		for path, item := range served(t, root+"/openapi.json").Paths.Map() {
			for method := range item.Operations() {
				described = append(described, method+" "+path)
			}
		}
		require.ElementsMatch(t, routed, described)
	}
}

// The limits are words in the glossary, so each is tried on the handlers.
func TestTheDescribedRulesAreThoseOfTheHandlers(t *testing.T) {
	t.Parallel()
	r := strict(t, rig.API)
	for _, collection := range []string{documents, "/gebruiksrechten", "/objectinformatieobjecten", "/verzendingen"} {
		schema := r.description.Paths.Value(collection).Post.RequestBody.Value.Content.Get("application/json").Schema.Value
		requireRules(t, schema, "", func(body rig.Object) map[string]string {
			var problem struct{ InvalidParams []struct{ Name, Code string } }
			r.do(http.StatusBadRequest, http.MethodPost, collection, body).Decode(t, &problem)
			codes := map[string]string{}
			for _, p := range problem.InvalidParams {
				codes[p.Name] = p.Code
			}
			return codes
		})
	}
}

// requireRules checks an object's required members and lengths against the
// codes, by member, with which faults refuses a body.
func requireRules(t *testing.T, object *openapi3.Schema, prefix string, faults func(rig.Object) map[string]string) {
	var missing []string
	for name, code := range faults(rig.Object{"onbekend": "x"}) {
		if member, ok := strings.CutPrefix(name, prefix); ok && code == "required" {
			missing = append(missing, member)
		}
	}
	require.ElementsMatch(t, object.Required, missing, prefix)

	for name, member := range object.Properties {
		if limit := member.Value.MaxLength; limit != nil {
			text := func(n uint64) string { return ("https://example.org/" + strings.Repeat("a", int(n)))[:n] }
			require.NotEqual(t, "max_length", faults(rig.Object{name: text(*limit)})[prefix+name], name)
			require.Equal(t, "max_length", faults(rig.Object{name: text(*limit + 1)})[prefix+name], name)
		}
		if len(member.Value.Properties) > 0 {
			requireRules(t, member.Value, name+".", func(group rig.Object) map[string]string { return faults(rig.Object{name: group}) })
		}
	}
}
