package definition

import (
	"cmp"
	"slices"
)

// relation is what is known of the columns of a view or a subquery.
type relation struct {
	columns []column
	// open says that it has further columns, from a * over a table. Positions then mean nothing.
	open bool
}

type column struct {
	name string
	kind Kind
}

func (r relation) kindOf(name string) (kind Kind) {
	for _, c := range r.columns {
		if c.name == name {
			kind = cmp.Or(kind, c.kind)
		}
	}
	return kind
}

// mayHave reports whether none of these columns is known to be missing.
func (r relation) mayHave(wanted []string) bool {
	return r.open || !slices.ContainsFunc(wanted, func(name string) bool {
		return !slices.ContainsFunc(r.columns, func(c column) bool { return c.name == name })
	})
}

// beside returns the columns of both.
func (r relation) beside(other relation) relation {
	return relation{columns: slices.Concat(r.columns, other.columns), open: r.open || other.open}
}

// renamed applies a list of names, as in "t (a, b)".
func (r relation) renamed(list []token) relation {
	if r.open {
		return r
	}
	r.columns = slices.Clone(r.columns)
	for i, name := range split(list, ",") {
		if i < len(r.columns) {
			r.columns[i].name = at(name, 0).text
		}
	}
	return r
}

// union takes in a further branch, whose columns go by their position.
func (r relation) union(branch relation) relation {
	if r.open || branch.open || len(r.columns) != len(branch.columns) {
		return r
	}
	r.columns = slices.Clone(r.columns)
	for i, c := range branch.columns {
		r.columns[i].kind = cmp.Or(r.columns[i].kind, c.kind)
	}
	return r
}
