package registry

import (
	"maps"
	"slices"
	"strings"
)

// sortKeys are the fields that a list can be ordered by. Each has an index.
var sortKeys = map[string]string{
	"auteur": "d.author", "bestandsomvang": "d.size", "creatiedatum": "d.created_on", "formaat": "d.format",
	"status": "d.status", "titel": "d.title", "vertrouwelijkheidaanduiding": "level_rank(d.level)",
}

type sortKey struct {
	expression string
	descending bool
}

// ordering ends in the order of creation, so that pages never overlap.
type ordering []sortKey

func readOrdering(f *form) ordering {
	var order ordering
	ties := sortKey{expression: "d.seq"}
	for _, item := range f.list("ordering") {
		name, descending := strings.CutPrefix(item, "-")
		expression, ok := sortKeys[name]
		if !ok {
			f.fail("ordering", "invalid_choice",
				"Choose from "+strings.Join(slices.Sorted(maps.Keys(sortKeys)), ", ")+", with - in front to descend.")
			return nil
		}
		if !slices.ContainsFunc(order, func(k sortKey) bool { return k.expression == expression }) {
			order, ties.descending = append(order, sortKey{expression, descending}), descending
		}
	}
	return append(order, ties)
}

func (o ordering) byCreation() bool { return len(o) == 1 }

func (o ordering) reversed() ordering {
	o = slices.Clone(o)
	for i := range o {
		o[i].descending = !o[i].descending
	}
	return o
}

func (o ordering) clause() string {
	keys := make([]string, len(o))
	for i, key := range o {
		if keys[i] = key.expression; key.descending {
			keys[i] += " DESC"
		}
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}
