package registry

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluis-gateway/sluis/registry/postings"
	"github.com/sluis-gateway/sluis/registry/stage"
)

// selection is a WHERE clause in the making. Values only ever reach the database as arguments.
type selection struct {
	conditions []string
	args       []any
}

// criteria are a selection, and the same in other terms.
type criteria struct {
	selection
	queries []postings.Query
	tallied bool // the selection holds on tallies too
	// selective says that a filter has no queries, because an index answers it with few rows.
	selective bool
}

// readFilters selects what the form's filters ask for, within what the caller may read.
func (r *Registry) readFilters(f *form, filters []filter, caller Caller) criteria {
	c := readableBy(caller)
	for _, filter := range filters {
		if !f.has(filter.name) {
			continue
		}
		if value, ok := filter.read(r, f, filter.name); ok {
			c.narrow(filter, value)
		}
	}
	return c
}

func (c *criteria) narrow(by filter, operand any) {
	c.selection = c.and(by.condition, operand)
	if by.queries == nil {
		c.selective = true
	} else {
		c.queries = append(by.queries(operand), c.queries...) // before those of the grants, which seldom leave few
	}
	c.tallied = c.tallied && by.tallied
}

// readableBy selects the documents d that Document.authorise lets the caller read.
func readableBy(caller Caller) (c criteria) {
	if caller.OnlyPublishable {
		c.selection = c.and(`d.publishable`)
		c.queries = append(c.queries, postings.OneOf("publishable", "true"))
	}
	if !caller.All {
		// One alternative per level keeps the statement short under hundreds of grants.
		alternatives, args, reach := []string{"false"}, []any{}, []string{}
		for rank, level := range Levels {
			var types []string
			for _, grant := range caller.Grants {
				if grant.MaxLevel == level && slices.Contains(grant.Scopes, ScopeRead) {
					types = append(types, grant.Type)
					for _, name := range levelNames[:rank+1] {
						reach = append(reach, name+" "+grant.Type)
					}
				}
			}
			if len(types) > 0 {
				alternatives = append(alternatives, `d.type = ANY ($) AND d.level = ANY ($)`)
				args = append(args, types, levelNames[:rank+1])
			}
		}
		c.selection = c.and(strings.Join(alternatives, " OR "), args...)
		c.queries = append(c.queries, postings.OneOf("reach", reach...))
	}
	c.tallied = true
	return c
}

// and returns a narrower selection.
func (s selection) and(condition string, args ...any) selection {
	condition = s.bind(condition, args...)
	s.conditions = append(slices.Clip(s.conditions), "("+condition+")")
	return s
}

// bind adds arguments, and returns sql with their numbers after its $ signs.
func (s *selection) bind(sql string, args ...any) string {
	pieces := strings.Split(sql, "$")
	for i := range args {
		pieces[i+1] = strconv.Itoa(len(s.args)+i+1) + pieces[i+1]
	}
	s.args = append(slices.Clip(s.args), args...)
	return strings.Join(pieces, "$")
}

// among narrows a selection to some values of seq. PostgreSQL does not get to see how
// many they are, so it looks the rows up by those, whatever else is asked of them.
func (s selection) among(seq string, seqs []uint32) selection {
	return s.and(seq+` = ANY ((SELECT $::bigint[])::bigint[])`, seqs)
}

func (s selection) everything() bool { return len(s.conditions) == 0 }

func (s selection) where() string {
	if s.everything() {
		return ""
	}
	return " WHERE " + strings.Join(s.conditions, " AND ")
}

// query runs a statement with the arguments of s. Under a filter it is planned anew for their
// values: a plan that suits one organisation or type can be a thousand times too slow for the next.
func (s selection) query(ctx context.Context, db stage.DB, statement string) pgx.Rows {
	args := s.args
	if !s.everything() {
		args = append([]any{pgx.QueryExecModeCacheDescribe}, args...)
	}
	rows, _ := db.Query(ctx, statement, args...)
	return rows
}
