package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/test/rig"
)

// referee sends requests, judges them and their answers by a description, and
// remembers which operations it has seen succeed and fail.
type referee struct {
	t           *testing.T
	rig         *rig.Rig
	description *openapi3.T
	root        string // the URL that the description's paths are under
	client      rig.Client
	seen        map[outcome]bool
}

type outcome struct {
	operation string
	failed    bool
}

func newReferee(t *testing.T, description *openapi3.T, root string) referee {
	r := gateway(t)
	return referee{t, r, description, r.URL + root, r.Client(rig.Admin), map[outcome]bool{}}
}

func (r referee) as(client rig.Client) referee {
	r.client = client
	return r
}

// do sends a request to a URL, or to a path under the root.
func (r referee) do(status int, method, target string, body any, headers ...string) rig.Response {
	r.t.Helper()
	if strings.HasPrefix(target, "/") {
		target = r.root + target
	}
	response := r.client.Do(r.t, method, target, body, headers...).Want(r.t, status)
	require.NoError(r.t, r.judge(method, target, body, response, headers...), "%s %s", method, target)
	return response
}

// create posts a body and returns the new resource's URL.
func (r referee) create(collection string, body rig.Object) string {
	r.t.Helper()
	response := r.do(http.StatusCreated, http.MethodPost, collection, body)
	require.Equal(r.t, response.JSON(r.t)["url"], response.Header.Get("Location"))
	return response.Header.Get("Location")
}

func (r referee) judge(method, target string, body any, response rig.Response, headers ...string) error {
	ctx := r.t.Context()
	request, err := r.client.Request(ctx, method, target, body, headers...)
	if err != nil {
		return err
	}
	path, _, _ := strings.Cut(strings.TrimPrefix(target, r.root), "?")
	route, parameters := findRoute(r.description, method, path)
	if route == nil {
		return errors.New("no such operation is described")
	}
	r.seen[outcome{route.Operation.OperationID, response.Status >= http.StatusBadRequest}] = true

	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true,
	}}
	// A request that is meant to be refused as malformed need not be well-formed.
	if response.Status != http.StatusBadRequest && response.Status != http.StatusUnsupportedMediaType {
		if err := judgeRequest(ctx, input); err != nil {
			return err
		}
	}
	return judgeResponse(ctx, input, response)
}

func judgeRequest(ctx context.Context, input *openapi3filter.RequestValidationInput) error {
	for name := range input.Request.URL.Query() {
		if input.Route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("the parameter %s is not described", name)
		}
	}
	return openapi3filter.ValidateRequest(ctx, input)
}

// judgeResponse adds what kin-openapi leaves out: the status of HEAD and 304,
// and headers that are described but not marked as required.
func judgeResponse(ctx context.Context, input *openapi3filter.RequestValidationInput, response rig.Response) error {
	described := input.Route.Operation.Responses.Status(response.Status)
	if described == nil {
		return fmt.Errorf("the status %d is not described", response.Status)
	}
	for name := range described.Value.Headers {
		if response.Header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	if len(described.Value.Content) == 0 && len(response.Body) > 0 {
		return errors.New("the answer has a body that is not described")
	}
	return openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: input.Options,
		Status: response.Status, Header: response.Header, Body: io.NopCloser(bytes.NewReader(response.Body)),
	})
}

// findRoute tries literal paths before templates, which puts _zoek before {uuid}.
func findRoute(description *openapi3.T, method, path string) (*routers.Route, map[string]string) {
	for _, template := range description.Paths.InMatchingOrder() {
		item := description.Paths.Value(template)
		if parameters, ok := matchPath(template, path); ok && item.GetOperation(method) != nil {
			return &routers.Route{Spec: description, Path: template, PathItem: item, Method: method, Operation: item.GetOperation(method)}, parameters
		}
	}
	return nil, nil
}

func matchPath(template, path string) (parameters map[string]string, ok bool) {
	want, got := strings.Split(template, "/"), strings.Split(path, "/")
	if len(want) != len(got) {
		return nil, false
	}
	parameters = map[string]string{}
	for i, segment := range want {
		if strings.HasPrefix(segment, "{") {
			parameters[strings.Trim(segment, "{}")] = got[i]
		} else if segment != got[i] {
			return nil, false
		}
	}
	return parameters, true
}

// missed lists the operations that have not been seen both to succeed and to fail.
func (r referee) missed() (outcomes []outcome) {
	for _, item := range r.description.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, o := range []outcome{{operation.OperationID, false}, {operation.OperationID, true}} {
				if !r.seen[o] {
					outcomes = append(outcomes, o)
				}
			}
		}
	}
	return outcomes
}
