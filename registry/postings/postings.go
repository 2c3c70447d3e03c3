// Package postings counts and pages long lists without visiting their rows.
//
// A list's count is exact, and PostgreSQL counts, and skips to a page, one row at a time. So bitmaps of seq numbers
// are kept beside a table: a posting for each term, and a ranking for each sort key. They lag behind. Triggers note
// each change in the table unposted, and a search looks at those rows itself, so its answer is never out of date.
package postings

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// blockWidth is that of a Roaring container, which makes moving a bitmap by blocks or positions cheap.
	blockWidth = 1 << 16
	// handful is a number of rows that is quicker to look at than to read more bitmaps for.
	handful = 500
)

// Index describes the postings of a table that numbers its rows in a column seq.
type Index struct {
	Table string
	// From is a FROM clause that gives each row of the table once, and Seq is that column in it.
	From, Seq string
	Fields    []Field
	// SortKeys are SQL expressions over From.
	SortKeys []string
}

// Field is something that rows are sought by.
type Field struct {
	Name string
	// Value is an SQL expression over From, for a term or a set of them.
	Value string
	// Text says that the value is for Containing.
	Text bool
}

// everyRow is the field, and the term, that all rows have.
var everyRow = Field{Name: "*", Value: `'*'`}

// inTx runs fn in a transaction that a frozen replica cannot keep open.
// Compiling a statement takes longer than any of ours gains by it.
func inTx(ctx context.Context, pool *pgxpool.Pool, mode string, fn func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{
		BeginQuery: `BEGIN ` + mode + `; SET LOCAL idle_in_transaction_session_timeout = '1min'; SET LOCAL jit = off`,
	}, fn)
}
