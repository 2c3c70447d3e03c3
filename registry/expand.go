package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluis-gateway/sluis/registry/remote"
)

// Links run in circles, so a short path can stand for any amount of work.
const (
	maxExpandPaths     = 20
	maxExpandDepth     = 10
	maxExpandResources = 2000
	maxExpandBytes     = 32 << 20
	expandTimeout      = 30 * time.Second
	expandCalls        = 8 // at once
)

// expandable gives, for the resource behind each field, the fields that can be expanded in turn.
var expandable = func() map[string][]string {
	graph := map[string][]string{relatedRoot: {"informatieobject"}}
	for fields, next := range map[string]string{
		"informatieobject":                           "informatieobjecttype",
		"informatieobjecttype informatieobjecttypen": "catalogus zaaktypen besluittypen",
		"catalogus":              "zaaktypen besluittypen informatieobjecttypen",
		"besluittypen":           "catalogus zaaktypen informatieobjecttypen resultaattypen",
		"statustype statustypen": "catalogus zaaktype eigenschappen",
		"resultaattypen":         "catalogus zaaktype besluittypen informatieobjecttypen",
		"eigenschappen":          "catalogus zaaktype statustype",
		"roltypen":               "catalogus zaaktype",
		"zaakobjecttypen":        "catalogus zaaktype resultaattypen statustypen",
		"zaaktype zaaktypen deelzaaktypen": "catalogus statustypen resultaattypen eigenschappen informatieobjecttypen " +
			"roltypen besluittypen deelzaaktypen zaakobjecttypen",
	} {
		for field := range strings.FieldsSeq(fields) {
			graph[field] = strings.Fields(next)
		}
	}
	return graph
}()

// relatedRoot is where paths begin on a resource that belongs to a document.
const relatedRoot = ""

// expansion is the tree of fields to expand.
type expansion map[string]expansion

// readExpansion reads paths that begin at the resource behind the field root.
func readExpansion(f *form, root string) expansion {
	const name = "expand"
	paths := f.list(name)
	if len(paths) > maxExpandPaths {
		f.fail(name, "max-str-length", fmt.Sprintf("At most %d paths can be expanded.", maxExpandPaths))
		return nil
	}
	tree := expansion{}
	for _, path := range paths {
		fields := strings.SplitN(path, ".", maxExpandDepth+1)
		if len(fields) > maxExpandDepth {
			f.fail(name, "recursion-limit", fmt.Sprintf("A path may be at most %d fields deep.", maxExpandDepth))
			return nil
		}
		if slices.Contains(fields, "") {
			f.fail(name, "expand-format-error", "Separate paths with commas, and the fields of a path with single dots.")
			return nil
		}
		node, parent := tree, root
		for _, field := range fields {
			if !slices.Contains(expandable[parent], field) {
				f.fail(name, "invalid-expand-field", fmt.Sprintf("%q cannot be expanded here. Choose from: %s.",
					clip(field, 50), strings.Join(expandable[parent], ", ")))
				return nil
			}
			if node[field] == nil {
				node[field] = expansion{}
			}
			node, parent = node[field], field
		}
	}
	return tree
}

// ExpandedDocument returns d as a DocumentJSON, with what the query's expand asks for.
func (r *Registry) ExpandedDocument(ctx context.Context, caller Caller, d *Document, query url.Values) ([]byte, error) {
	var expand expansion
	if query.Has("expand") {
		f := queryForm(query)
		if expand = readExpansion(f, documentField); f.err() != nil {
			return nil, f.err()
		}
	}
	write, size, err := r.documentWriter(ctx, caller, expand, []Document{*d})
	if err != nil {
		return nil, err
	}
	return write(make([]byte, 0, size), d), nil
}

// documentWriter fetches what the documents' expansion needs. It returns a function that appends
// one of them, and about how much room they take together.
func (r *Registry) documentWriter(ctx context.Context, caller Caller, expand expansion, documents []Document) (
	write func([]byte, *Document) []byte, size int, err error,
) {
	e := expander{remote: r.remote}
	var types map[string]json.RawMessage
	deeper, asked := expand["informatieobjecttype"]
	if asked {
		links := make([]string, len(documents))
		for i := range documents {
			links[i] = documents[i].Type
		}
		ctx, cancel := context.WithTimeout(ctx, expandTimeout)
		defer cancel()
		if types, err = e.resolve(ctx, links, deeper); err != nil {
			return nil, 0, err
		}
	}
	for i := range documents {
		embedded := len(types[documents[i].Type])
		if err := e.spend(embedded); err != nil {
			return nil, 0, err
		}
		size += len(documents[i].fields) + 2*len(r.documentsRoot) + 300 + embedded
	}
	return func(buf []byte, d *Document) []byte {
		if buf = r.AppendDocument(buf, d, caller); asked {
			buf = appendExpanded(buf, "informatieobjecttype", types[d.Type])
		}
		return buf
	}, size, nil
}

// appendExpanded adds _expand to the object at the end of buf, with value as its one field unless that is nil.
func appendExpanded(buf []byte, field string, value []byte) []byte {
	buf = append(buf[:len(buf)-1], `,"_expand":{`...)
	if value != nil {
		buf = append(append(buf, `"`+field+`":`...), value...)
	}
	return append(buf, "}}"...)
}

var errExpandTooLarge = Invalid("expand", "too-large", fmt.Sprintf(
	"This expands to over %d resources or %d MiB. Ask for fewer paths or fewer results.", maxExpandResources, maxExpandBytes>>20))

// expander follows links through Catalogi APIs for one request.
type expander struct {
	remote           *remote.Client
	resources, bytes int
}

func (e *expander) spend(bytes int) error {
	if e.bytes += bytes; e.bytes > maxExpandBytes || e.resources > maxExpandResources {
		return errExpandTooLarge
	}
	return nil
}

// resolve returns the resources behind links, expanded, by link. It leaves out those that are gone or out of bounds.
func (e *expander) resolve(ctx context.Context, links []string, expand expansion) (map[string]json.RawMessage, error) {
	resources, err := e.fetch(ctx, links)
	if err != nil || len(expand) == 0 {
		return resources, err
	}
	objects := make(map[string]Input, len(resources))
	embedded := make(map[string]map[string]any, len(resources))
	for link, resource := range resources {
		var object Input
		if err := json.Unmarshal(resource, &object); err != nil {
			return nil, err
		}
		objects[link], embedded[link] = object, map[string]any{}
	}
	for field, deeper := range expand {
		var onward []string
		for _, object := range objects {
			links, _ := linksIn(object[field])
			onward = append(onward, links...)
		}
		found, err := e.resolve(ctx, onward, deeper)
		if err != nil {
			return nil, err
		}
		for link, object := range objects {
			if err := e.embed(embedded[link], field, object[field], found); err != nil {
				return nil, err
			}
		}
	}
	for link, object := range objects {
		object["_expand"] = encode(embedded[link])
		resources[link] = encode(object)
	}
	return resources, nil
}

// embed sets into[field] to what was found behind member, which is a link or an array of links.
func (e *expander) embed(into map[string]any, field string, member json.RawMessage, found map[string]json.RawMessage) error {
	links, single := linksIn(member)
	values := []json.RawMessage{}
	for _, link := range links {
		if value, ok := found[link]; ok {
			if err := e.spend(len(value)); err != nil {
				return err
			}
			values = append(values, value)
		}
	}
	if !single && links != nil {
		into[field] = values
	} else if len(values) > 0 {
		into[field] = values[0]
	}
	return nil
}

func linksIn(member json.RawMessage) (links []string, single bool) {
	var link string
	if json.Unmarshal(member, &link) == nil {
		return []string{link}, true
	}
	if json.Unmarshal(member, &links) != nil {
		return nil, false
	}
	return links, false
}

func (e *expander) fetch(ctx context.Context, links []string) (map[string]json.RawMessage, error) {
	links = slices.Compact(slices.Sorted(slices.Values(links)))
	e.resources += len(links)
	resources := make(map[string]json.RawMessage, len(links))
	// In rounds, so that fetching stops soon after the limit is passed.
	for round := range slices.Chunk(links, expandCalls) {
		if err := e.spend(0); err != nil {
			return nil, err
		}
		fetched := make([]json.RawMessage, len(round))
		var calls errgroup.Group
		for i, link := range round {
			calls.Go(func() (err error) {
				fetched[i], err = e.remote.Catalog(ctx, link)
				if errors.Is(err, remote.ErrUnknownService) || errors.Is(err, remote.ErrRefused) || errors.Is(err, remote.ErrMalformed) {
					return nil
				}
				return err
			})
		}
		if err := calls.Wait(); err != nil {
			return nil, err
		}
		for i, link := range round {
			resources[link] = fetched[i]
			e.bytes += len(fetched[i])
		}
	}
	maps.DeleteFunc(resources, func(_ string, resource json.RawMessage) bool { return resource == nil })
	return resources, e.spend(0)
}
