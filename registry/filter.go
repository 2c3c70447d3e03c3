package registry

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/registry/postings"
)

const (
	// maxFilterText is the length of the longest field that a filter can match.
	maxFilterText  = 1000
	maxFilterItems = 10_000
)

// queryForm lets a query be read like a body. A repeated parameter reads as an array.
func queryForm(query url.Values) *form {
	f := newForm(Input{}, false)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		values := slices.Compact(slices.Clone(query[name]))
		switch {
		case !utf8.ValidString(strings.Join(values, ",")):
			f.fail(name, "invalid", "This is not valid UTF-8.")
		case len(values) == 1:
			f.input[name] = encode(values[0])
		default:
			f.input[name] = encode(values)
		}
	}
	return f
}

// encode is json.Marshal for values that cannot fail to encode.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // Callers pass strings, numbers, booleans and valid JSON.
	return encoded
}

// list reads values that are separated by commas, or come as an array, or both.
func (f *form) list(name string) []string {
	texts := make([]string, 1)
	if raw, _ := f.input.member(name); len(raw) > 0 && raw[0] == '[' {
		f.texts(name, &texts, nullable, unlimited)
	} else {
		f.text(name, &texts[0], nullable, unlimited)
	}
	var items []string
	for item := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if len(items) == maxFilterItems {
			f.fail(name, "max_length", "This may have at most "+strconv.Itoa(maxFilterItems)+" values.")
			return nil
		}
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// filter is a query parameter that narrows a list.
type filter struct {
	name string
	read operand
	// condition is SQL about the document d, or the related resource x, in which $ stands for the operand.
	condition string
	// queries, if set, ask postings for the same. A filter that can match much of the archive needs them.
	queries func(operand any) []postings.Query
	// tallied says that the condition holds on tallies just as well as on documents.
	tallied bool
}

// operand reads a filter's value. It reports false if there is none to filter by.
type operand func(r *Registry, f *form, name string) (any, bool)

func textOperand(read func(f *form, name string, dst *string) bool) operand {
	return func(_ *Registry, f *form, name string) (any, bool) {
		var s string
		ok := read(f, name, &s) && s != ""
		return s, ok
	}
}

var (
	asText     = textOperand(func(f *form, name string, s *string) bool { return f.text(name, s, nullable, maxFilterText) })
	asURL      = textOperand(func(f *form, name string, s *string) bool { return f.url(name, s, nullable, maxFilterText) })
	asDate     = textOperand(func(f *form, name string, s *string) bool { return f.date(name, s, nullable) })
	asDateTime = textOperand(func(f *form, name string, s *string) bool { return f.dateTime(name, s, nullable) })
)

func asChoice(choices ...string) operand {
	return textOperand(func(f *form, name string, s *string) bool { return f.choice(name, s, nullable, choices...) })
}

func asList(_ *Registry, f *form, name string) (any, bool) {
	items := f.list(name)
	return items, len(items) > 0
}

func asLevels(_ *Registry, f *form, name string) (any, bool) {
	levels := f.list(name)
	if slices.ContainsFunc(levels, func(l string) bool { return !Level(l).Valid() }) {
		return nil, f.fail(name, "invalid_choice", "Choose from: "+strings.Join(levelNames, ", ")+".")
	}
	return levels, len(levels) > 0
}

func asFlag(_ *Registry, f *form, name string) (any, bool) {
	var flag *bool
	ok := !isBlank(f.input[name]) && f.nullableFlag(name, &flag)
	return ok && *flag, ok
}

// asDocument reads a document's URL as its ID. Any other URL matches nothing.
func asDocument(r *Registry, f *form, name string) (any, bool) {
	address, ok := asURL(r, f, name)
	id, _ := r.ParseDocumentURL(address.(string))
	return id.String(), ok
}

// ParseDocumentURL returns the ID in the URL of a document of ours, under either root of the API.
func (r *Registry) ParseDocumentURL(address string) (uuid.UUID, bool) {
	path, _ := r.apiPath(address)
	name, ok := strings.CutPrefix(path, "/"+documentsName+"/")
	if id, err := uuid.Parse(name); ok && err == nil {
		return id, true
	}
	return uuid.Nil, false
}

// apiPath returns the part of a URL that lies under a root of our API, without its query.
func (r *Registry) apiPath(address string) (string, bool) {
	address, _, _ = strings.Cut(address, "?")
	for _, root := range []string{r.apiRoot, strings.TrimSuffix(r.apiRoot, APIPath) + ShortAPIPath} {
		if path, ok := strings.CutPrefix(address, root); ok {
			return path, true
		}
	}
	return "", false
}

// paramNames returns the names of the filters, and others after them.
func paramNames(filters []filter, others ...string) []string {
	var names []string
	for _, f := range filters {
		names = append(names, f.name)
	}
	return append(names, others...)
}
