package openapi

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/sluis-gateway/sluis/gateway/problem"
)

// operation is one method on one path.
type operation struct {
	id, route string // route is as "GET /things/{uuid}"
	summary   string
	details   string
	query     []string // names in the glossary
	headers   []string
	body      openapi3.Content
	bodyless  bool // the body may be left out
	answers   []answer
	signed    bool // the URL carries the permission
}

// answer is a response. With a status of 400 or more its content is a problem.
type answer struct {
	status  int
	meaning string
	content openapi3.Content
	headers []string
}

// builder collects a description, and all that is wrong with it.
type builder struct {
	*openapi3.T
	headers  []string // on every answer
	refusals []answer // that any operation may give
	err      error
}

const bearer = "bearer"

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func newBuilder(info *openapi3.Info, root string) *builder {
	return &builder{T: &openapi3.T{
		OpenAPI: "3.0.3", Info: info, Servers: openapi3.Servers{{URL: root}}, Paths: openapi3.NewPaths(),
		Security: openapi3.SecurityRequirements{{bearer: {}}},
		Components: &openapi3.Components{
			Schemas: openapi3.Schemas{},
			SecuritySchemes: openapi3.SecuritySchemes{bearer: {Value: openapi3.NewJWTSecurityScheme().WithDescription(
				"A JWT with `client_id` and `iat`, signed with that client's secret by HS256. Without `exp` it lasts an hour.")}},
		},
	}}
}

func (b *builder) fail(err error) { b.err = errors.Join(b.err, err) }

func (b *builder) add(operations ...operation) {
	for _, o := range operations {
		method, path, _ := strings.Cut(o.route, " ")
		built := &openapi3.Operation{
			OperationID: o.id, Summary: o.summary, Description: o.details,
			Tags: []string{strings.Split(path, "/")[1]}, Responses: openapi3.NewResponsesWithCapacity(0),
		}
		if o.signed {
			built.Security = &openapi3.SecurityRequirements{}
		}
		for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
			built.AddParameter(b.parameter(openapi3.NewPathParameter(match[1])))
		}
		for _, name := range o.query {
			built.AddParameter(b.parameter(openapi3.NewQueryParameter(name)))
		}
		for _, name := range o.headers {
			built.AddParameter(b.parameter(openapi3.NewHeaderParameter(name)))
		}
		if o.body != nil {
			built.RequestBody = &openapi3.RequestBodyRef{Value: openapi3.NewRequestBody().WithContent(o.body).WithRequired(!o.bodyless)}
		}
		for _, a := range slices.Concat(b.refusals, usualRefusals(o), o.answers) {
			built.Responses.Set(strconv.Itoa(a.status), &openapi3.ResponseRef{Value: b.response(a, method)})
		}
		b.AddOperation(path, method, built)
	}
}

// withHead adds the HEAD that goes with a GET.
func withHead(get operation, id string) []operation {
	head := get
	head.id, head.route = id, strings.Replace(get.route, http.MethodGet, http.MethodHead, 1)
	head.summary, head.details = get.summary+": the headers only", ""
	return []operation{get, head}
}

// usualRefusals follow from the shape of the request.
func usualRefusals(o operation) []answer {
	refusals := []answer{
		{status: http.StatusBadRequest, meaning: "The request is malformed or breaks a rule; see `invalidParams`."},
		{status: http.StatusInternalServerError, meaning: "A fault in the gateway; `instance` finds it in the log."},
		{status: http.StatusServiceUnavailable, meaning: "The database, the store or another API does not answer. Try again."},
	}
	if pathParameter.MatchString(o.route) || slices.Contains(o.query, "page") {
		refusals = append(refusals, answer{status: http.StatusNotFound, meaning: "There is no such resource, version or page."})
	}
	if o.body != nil {
		refusals = append(refusals,
			answer{status: http.StatusRequestEntityTooLarge, meaning: "The body or the file is too large."},
			answer{status: http.StatusUnsupportedMediaType, meaning: "The body has another media type."})
	}
	return refusals
}

func (b *builder) parameter(p *openapi3.Parameter) *openapi3.Parameter {
	t := b.lookUp(p.In, p.Name)
	schema := openapi3.NewStringSchema()
	t.constrain(schema)
	return p.WithDescription(t.text).WithSchema(schema)
}

func (b *builder) response(a answer, method string) *openapi3.Response {
	response := openapi3.NewResponse().WithDescription(a.meaning).WithContent(a.content)
	if a.status >= http.StatusBadRequest {
		response.Content = content(problem.ContentType, b.output("Problem", problem.Body{}))
	}
	if method == http.MethodHead {
		response.Content = nil
	}
	response.Headers = openapi3.Headers{}
	for _, name := range slices.Concat(b.headers, a.headers) {
		header := b.parameter(openapi3.NewHeaderParameter(name))
		header.Name, header.In = "", ""
		response.Headers[name] = &openapi3.HeaderRef{Value: &openapi3.Header{Parameter: *header}}
	}
	return response
}

func content(mediaType string, schema *openapi3.SchemaRef) openapi3.Content {
	return openapi3.NewContentWithSchemaRef(schema, []string{mediaType})
}

func asJSON(schema *openapi3.SchemaRef) openapi3.Content { return content("application/json", schema) }

func asBytes() openapi3.Content {
	return content("application/octet-stream", openapi3.NewStringSchema().WithFormat("binary").NewRef())
}

func ok(meaning string, schema *openapi3.SchemaRef, headers ...string) answer {
	return answer{http.StatusOK, meaning, asJSON(schema), headers}
}

func created(meaning string, schema *openapi3.SchemaRef, headers ...string) answer {
	return answer{http.StatusCreated, meaning, asJSON(schema), headers}
}

// Answers that operations of both APIs give.
var (
	done        = answer{status: http.StatusNoContent, meaning: "Done."}
	notModified = answer{status: http.StatusNotModified, meaning: "`If-None-Match` holds the current tag."}
	overQuota   = answer{status: http.StatusTooManyRequests, meaning: "The uploader has too many uploads or bytes open."}
	gone        = answer{status: http.StatusGone, meaning: "The upload has expired, was replaced or has lost its lock."}

	fileHeaders = []string{"Range", "If-Range", "If-None-Match"}
	fileAnswers = []answer{
		{http.StatusOK, "The file. `Repr-Digest` has its SHA-256 once that is known.", asBytes(), []string{"ETag", "Content-Disposition"}},
		{http.StatusPartialContent, "The range that was asked for.", asBytes(), []string{"ETag", "Content-Range"}},
		{status: http.StatusNoContent, meaning: "This version has no file, or not yet."},
		notModified,
		{status: http.StatusRequestedRangeNotSatisfiable, meaning: "The range lies outside the file."},
	}
)
