package registry

import (
	"slices"
	"strconv"
	"strings"
)

// selection is a WHERE clause in the making. Values only ever reach the database as arguments.
type selection struct {
	conditions []string
	args       []any
	everything bool // no filter or grant narrows it
}

// criteria are a selection and, where tallies can count it, the way to do so.
type criteria struct {
	selection
	tallies *selection
	facet   string
}

// readFilters selects what the form's filters ask for, within what the caller may read.
func (r *Registry) readFilters(f *form, filters []filter, caller Caller) criteria {
	c := criteria{selection: readableBy(caller), tallies: new(readableBy(caller))}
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
	c.everything = false
	switch {
	case c.tallies == nil:
	case by.tallied:
		*c.tallies = c.tallies.and(by.condition, operand)
		c.tallies.everything = false
	case by.facet != nil && c.facet == "" && by.facet(operand) != "":
		c.facet = by.facet(operand)
	default:
		c.tallies = nil
	}
}

// readableBy selects the documents d that Document.authorise lets the caller read.
func readableBy(caller Caller) selection {
	s := selection{everything: caller.All && !caller.OnlyPublishable}
	if caller.OnlyPublishable {
		s = s.and(`d.publishable`)
	}
	if caller.All {
		return s
	}
	// One alternative per level keeps the statement short under hundreds of grants.
	alternatives, args := []string{"false"}, []any{}
	for rank, level := range Levels {
		var types []string
		for _, grant := range caller.Grants {
			if grant.MaxLevel == level && slices.Contains(grant.Scopes, ScopeRead) {
				types = append(types, grant.Type)
			}
		}
		if len(types) > 0 {
			alternatives = append(alternatives, `d.type = ANY ($) AND d.level = ANY ($)`)
			args = append(args, types, levelNames[:rank+1])
		}
	}
	return s.and(strings.Join(alternatives, " OR "), args...)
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

func (s selection) where() string {
	if len(s.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(s.conditions, " AND ")
}
