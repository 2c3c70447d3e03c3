package postings

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A Query asks for rows by their terms.
type Query struct {
	lookups func(context.Context, pgx.Tx) ([]lookup, error)
}

// A lookup finds the postings that can take one place in a row of terms.
type lookup struct {
	read  reader
	place int
}

// Where asks for any term that meets an SQL condition on the columns field and term.
func Where(condition string, args ...any) Query {
	return Query{func(context.Context, pgx.Tx) ([]lookup, error) {
		return []lookup{{read: where(condition, args...)}}, nil
	}}
}

// OneOf asks for any of some terms in a field.
func OneOf(field string, terms ...string) Query {
	return Where(`field = $1 AND term = ANY ($2)`, field, terms)
}

// Containing asks for text, which is not empty, anywhere in a Text field and in any letter case.
func Containing(field, text string) Query {
	return Query{func(ctx context.Context, tx pgx.Tx) ([]lookup, error) {
		var lower string // as the database's locale has it
		err := tx.QueryRow(ctx, `SELECT lower($1)`, text).Scan(&lower)
		return lookupsOf(field, lower), err
	}}
}

// A reader shows take the members of some postings, each with the first seq of its draft.
// They lie in the connection's buffer, so take may not keep them.
type reader func(ctx context.Context, s Search, take func(first int64, members *roaring.Bitmap)) error

func where(condition string, args ...any) reader {
	return func(ctx context.Context, s Search, take func(int64, *roaring.Bitmap)) error {
		var (
			first   int64
			encoded pgtype.DriverBytes
		)
		// Planned anew for each term, which decides the index to use.
		rows, _ := s.Tx.Query(ctx, `SELECT first, members FROM postings WHERE source = '`+s.Table+`' AND (`+condition+`)`,
			append([]any{pgx.QueryExecModeCacheDescribe}, args...)...)
		_, err := pgx.ForEachRow(rows, []any{&first, &encoded}, func() error {
			members := roaring.New()
			if _, err := members.FromUnsafeBytes(encoded); err != nil {
				return err
			}
			take(first, members)
			return nil
		})
		return err
	}
}
