package postings

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// A Query asks for rows by their terms.
type Query struct {
	lookups func(context.Context, pgx.Tx) ([]lookup, error)
}

// A lookup finds the postings that can take one place in a row of terms.
type lookup struct {
	condition string
	args      []any
	place     int
}

// Where asks for any term that meets an SQL condition on the columns field and term.
func Where(condition string, args ...any) Query {
	return Query{func(context.Context, pgx.Tx) ([]lookup, error) { return []lookup{{condition, args, 0}}, nil }}
}

// OneOf asks for any of some terms in a field.
func OneOf(field string, terms ...string) Query {
	return Where(`field = $1 AND term = ANY ($2)`, field, terms)
}

// Containing asks for text, which is not empty, anywhere in one of an Index's Texts and in any letter case.
func Containing(field, text string) Query {
	return Query{func(ctx context.Context, tx pgx.Tx) ([]lookup, error) {
		var lower string // as the database's locale has it
		err := tx.QueryRow(ctx, `SELECT lower($1)`, text).Scan(&lower)
		return lookupsOf(field, lower), err
	}}
}
