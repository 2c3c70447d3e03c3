package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluis-gateway/sluis/registry/postings"
)

// sortKeys are the fields that a list can be ordered by. Each has an index and a ranking.
var sortKeys = map[string]string{
	"auteur": "d.author", "bestandsomvang": "d.size", "creatiedatum": "d.created_on", "formaat": "d.format",
	"status": "d.status", "titel": "d.title", "vertrouwelijkheidaanduiding": "level_rank(d.level)",
}

// ordering ends in the order of creation, so that pages never overlap.
type ordering []postings.SortKey

func readOrdering(f *form) ordering {
	var order ordering
	ties := postings.SortKey{Expression: "d.seq"}
	for _, item := range f.list("ordering") {
		name, descending := strings.CutPrefix(item, "-")
		expression, ok := sortKeys[name]
		if !ok {
			f.fail("ordering", "invalid_choice",
				"Choose from "+strings.Join(slices.Sorted(maps.Keys(sortKeys)), ", ")+", with - in front to descend.")
			return nil
		}
		if !slices.ContainsFunc(order, func(k postings.SortKey) bool { return k.Expression == expression }) {
			order, ties.Descending = append(order, postings.SortKey{Expression: expression, Descending: descending}), descending
		}
	}
	return append(order, ties)
}

// indexed tells whether an index has the documents in this order.
func (o ordering) indexed() bool { return len(o) <= 2 }

func (o ordering) clause() string {
	keys := make([]string, len(o))
	for i, key := range o {
		if keys[i] = key.Expression; key.Descending {
			keys[i] += " DESC"
		}
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}
