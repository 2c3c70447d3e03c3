package openapi

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3gen"
	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry"
)

// output describes what the gateway writes: every member is there unless its tag says otherwise.
func (b *builder) output(name string, value any) *openapi3.SchemaRef {
	return b.component(name, value, func(t term, options string) bool { return !t.omittable && options == "" })
}

// input describes what a client sends. The glossary says which members it needs,
// and also names more.
func (b *builder) input(name string, value any, also ...string) *openapi3.SchemaRef {
	ref := b.component(name, value, func(t term, _ string) bool { return t.needed })
	ref.Value.Required = append(ref.Value.Required, also...)
	return ref
}

// changes describes the body of a PATCH, in which only groups have to be whole.
func (b *builder) changes(name string, value any, needed ...string) *openapi3.SchemaRef {
	ref := b.input(name, value)
	ref.Value.Required = needed
	return ref
}

func (b *builder) page(name string, item *openapi3.SchemaRef) *openapi3.SchemaRef {
	ref := b.output(name, registry.PageJSON[struct{}]{})
	ref.Value.Properties["results"].Value.Items = item
	return ref
}

func arrayOf(item *openapi3.SchemaRef) *openapi3.SchemaRef {
	array := openapi3.NewArraySchema()
	array.Items = item
	return array.NewRef()
}

// component generates the schema of a value's type, and files it under name.
func (b *builder) component(name string, value any, isRequired func(t term, tagOptions string) bool) *openapi3.SchemaRef {
	if b.Components.Schemas[name] == nil {
		explain := func(_ string, t reflect.Type, _ reflect.StructTag, schema *openapi3.Schema) error {
			if t == reflect.TypeFor[uuid.UUID]() {
				schema.Type, schema.Format = &openapi3.Types{openapi3.TypeString}, "uuid"
			}
			if t.Kind() == reflect.Struct {
				b.explainMembers(name, t, schema, isRequired)
			}
			return nil
		}
		generated, err := openapi3gen.NewSchemaRefForValue(value, nil, openapi3gen.SchemaCustomizer(explain))
		if err != nil {
			b.fail(err)
			generated = openapi3.NewSchema().NewRef()
		}
		b.Components.Schemas[name] = generated
	}
	return openapi3.NewSchemaRef("#/components/schemas/"+name, b.Components.Schemas[name].Value)
}

func (b *builder) explainMembers(component string, t reflect.Type, object *openapi3.Schema, isRequired func(term, string) bool) {
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if object.Properties[name] == nil {
			continue
		}
		entry, member := b.lookUp(component, name), object.Properties[name].Value
		member.Description = entry.text
		entry.constrain(member)
		if isRequired(entry, options) && !slices.Contains(object.Required, name) {
			object.Required = append(object.Required, name)
		}
	}
}

// term is what the Go type of a member or parameter does not say about it.
type term struct {
	text     string
	format   string
	length   uint64 // at most
	exact    bool   // and at least
	values   []string
	jsonType string // of a parameter, if not string; of a member whose Go type hides it

	needed    bool // in a request
	omittable bool // in an answer
	nullable  bool
}

// lookUp prefers a meaning that the name has in one place only.
func (b *builder) lookUp(place, name string) term {
	for _, key := range []string{place + "." + name, name} {
		if t, ok := glossary[key]; ok {
			return t
		}
	}
	b.fail(fmt.Errorf("the glossary does not explain %s.%s", place, name))
	return term{}
}

func (t term) constrain(schema *openapi3.Schema) {
	if t.jsonType != "" {
		schema.Type = &openapi3.Types{t.jsonType}
	}
	if t.format != "" {
		schema.Format = t.format
	}
	if t.length > 0 {
		schema.MaxLength = &t.length
	}
	if t.exact {
		schema.MinLength = t.length
	}
	for _, value := range t.values {
		schema.Enum = append(schema.Enum, value)
	}
	schema.Nullable = schema.Nullable || t.nullable
}
