//go:build conformance

package conformance

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

func TestTheOfficialDescription(t *testing.T) {
	official := loadOfficial(t)
	mend(official)
	r := newReferee(t, official, rig.API)
	tourDocumenten(r)
	require.Len(t, r.seen, 2*33, "each of the 33 operations succeeds and fails")
}

func loadOfficial(t *testing.T) *openapi3.T {
	folder := cmp.Or(os.Getenv("SLUIS_SPECS"), "../../../shared/specs")
	loader := openapi3.NewLoader()
	loader.IsExternalRefsAllowed = true
	// The file does not load alone: it takes the schema of an expanded type from that
	// of the Catalogi API. Any object will do, as we pass on what that API answers.
	loader.ReadFromURIFunc = func(_ *openapi3.Loader, location *url.URL) ([]byte, error) {
		if strings.Contains(location.Path, "catalogi/ztc/1.3.x/1.3.2") {
			return []byte(`{"components": {"schemas": {"InformatieObjectTypeExpanded": {"type": "object"}}}}`), nil
		}
		return os.ReadFile(location.Path)
	}
	official, err := loader.LoadFromFile(filepath.Join(folder, "documenten-1.7.0.yaml"))
	require.NoError(t, err)
	return official
}

// mend corrects the places where the file contradicts the standard's own text
// or its reference implementation. It is all that differs from the file as published.
func mend(official *openapi3.T) {
	schemas := official.Components.Schemas
	// A create has no old state and a delete no new one, and a state has null members.
	for _, state := range schemas["Wijzigingen"].Value.Properties {
		state.Value.Nullable = true
		state.Value.AdditionalProperties.Schema.Value.Nullable = true
	}
	for _, schema := range schemas {
		// A document without a link has "", which is no URI.
		if link := schema.Value.Properties["link"]; link != nil {
			link.Value = openapi3.NewAnyOfSchema(link.Value, openapi3.NewStringSchema().WithMaxLength(0))
		}
		// The maximum is past that of the stated format, int64.
		if size := schema.Value.Properties["bestandsomvang"]; size != nil {
			size.Value.WithMax(math.MaxInt64)
		}
	}
	// Lock has no body, and so no type for one.
	lock := official.Paths.Value(documents + "/{uuid}/lock").Post
	lock.Parameters.GetByInAndName(openapi3.ParameterInHeader, "Content-Type").Required = false
	// A part's Content-Type has a boundary, which the listed values leave no room for. The body's type is still checked.
	part := official.Paths.Value("/bestandsdelen/{uuid}").Put
	part.Parameters.GetByInAndName(openapi3.ParameterInHeader, "Content-Type").Schema.Value.Enum = nil
	addMissingStatuses(official)
}

func addMissingStatuses(official *openapi3.T) {
	add := func(operation *openapi3.Operation, status int, response *openapi3.ResponseRef) {
		operation.Responses.Set(strconv.Itoa(status), response)
	}
	empty := &openapi3.ResponseRef{Value: openapi3.NewResponse()}
	document := official.Paths.Value(documents + "/{uuid}")
	invalid, notFound := document.Put.Responses.Status(http.StatusBadRequest), document.Put.Responses.Status(http.StatusNotFound)

	for _, item := range official.Paths.Map() {
		if item.Head != nil {
			add(item.Get, http.StatusNotModified, empty)
			add(item.Get, http.StatusBadRequest, invalid)
			for _, status := range []int{http.StatusNotModified, http.StatusForbidden, http.StatusNotFound} {
				add(item.Head, status, empty)
			}
		}
	}
	add(document.Delete, http.StatusBadRequest, invalid)
	add(official.Paths.Value("/objectinformatieobjecten/{uuid}").Delete, http.StatusBadRequest, invalid)
	add(official.Paths.Value(documents+"/{enkelvoudiginformatieobject_uuid}/audittrail").Get, http.StatusNotFound, notFound)
	add(official.Paths.Value(documents+"/{uuid}/download").Get, http.StatusNoContent, empty)
}
