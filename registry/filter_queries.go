package registry

import (
	"fmt"
	"slices"

	"github.com/sluis-gateway/sluis/registry/postings"
)

// These turn a filter's operand into queries for the terms that indexes.go posts.

func equalTo(field string) func(any) []postings.Query {
	return func(value any) []postings.Query { return []postings.Query{postings.OneOf(field, fmt.Sprint(value))} }
}

func oneOf(field string) func(any) []postings.Query {
	return func(list any) []postings.Query { return []postings.Query{postings.OneOf(field, list.([]string)...)} }
}

func allOf(field string) func(any) []postings.Query {
	return func(list any) (queries []postings.Query) {
		for _, term := range slices.Compact(slices.Sorted(slices.Values(list.([]string)))) {
			queries = append(queries, postings.OneOf(field, term))
		}
		return queries
	}
}

func containing(field string) func(any) []postings.Query {
	return func(text any) []postings.Query { return []postings.Query{postings.Containing(field, text.(string))} }
}

// A range of dates is whole months, and some days of the month at its edge.

func fromDate(date any) []postings.Query {
	return []postings.Query{postings.Where(
		`field = 'month' AND term > left($1, 7) OR field = 'day' AND term BETWEEN $1 AND left($1, 8) || '31'`, date)}
}

func untilDate(date any) []postings.Query {
	return []postings.Query{postings.Where(
		`field = 'month' AND term < left($1, 7) OR field = 'day' AND term BETWEEN left($1, 8) || '01' AND $1`, date)}
}
