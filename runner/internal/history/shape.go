package history

import (
	"fmt"
	"regexp"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// asidePrefix starts the name of a column that has the values from before a generation changed its type.
var asidePrefix = regexp.MustCompile(`(?i)^_vs_before_\d+_`)

func same(a, b string) bool { return names.FoldASCII(a) == names.FoldASCII(b) }

func find(columns schema.Columns, name string) *schema.Column {
	if i := slices.IndexFunc(columns, func(column schema.Column) bool { return same(column.Target, name) }); i >= 0 {
		return &columns[i]
	}
	return nil
}

// IsOne reports whether a table with these columns is a history.
func IsOne(d *warehouse.Dialect, present schema.Columns) bool {
	return !slices.ContainsFunc(OwnColumns, func(own schema.Column) bool {
		found := find(present, own.Target)
		return found == nil || found.Type != d.Land(own).Type
	})
}

func asideName(since int64, column schema.Column) string {
	return fmt.Sprintf("_vs_before_%d_%s", since, column.Target)
}

func holds(have, wanted landing.Type) bool { return have == wanted || wanted.WidensTo(have) }

func widens(d *warehouse.Dialect, have, wanted landing.Type) bool {
	return have.WidensTo(wanted) && d.WidensInPlace(have, wanted)
}

// RefuseLongNames fails if Conform would move a column's values to a name that the warehouse cuts short.
func RefuseLongNames(d *warehouse.Dialect, present, wanted schema.Columns, since int64) error {
	for _, column := range d.LandAll(wanted) {
		before := asideName(since, column)
		if !d.TooLong(before) {
			continue
		}
		if have := find(present, column.Target); have != nil && !holds(have.Type, column.Type) && !widens(d, have.Type, column.Type) {
			return fault.New(api.ReasonSchemaRefused, "column %q has a new type, so its history would keep the old values as %q, and %s takes names of %d bytes: "+
				"give the column a shorter name with columns[].target, or keep its type with a cast in the view", column.Target, before, d.Product, d.MaxNameBytes)
		}
	}
	return nil
}

// Conform returns the statements after which a history with the present columns can take rows of the wanted ones,
// which the target has had since a generation. No value is lost, wherever they are cut short: the next call goes on from there.
func (t Tables) Conform(present, wanted schema.Columns, since int64) (statements []warehouse.Statement) {
	d := t.Dialect
	alter := func(format string, args ...any) {
		statements = append(statements, warehouse.Statement{
			SQL: "ALTER TABLE " + t.History + " " + fmt.Sprintf(format, args...), Kind: warehouse.DDL, Alters: t.History,
		})
	}
	for _, column := range d.LandAll(wanted) {
		name, before := d.Column(column.Target), asideName(since, column)
		have, aside := find(present, column.Target), find(present, before)
		switch {
		case have == nil:
			alter("ADD COLUMN %s", d.Definitions(column))
		case holds(have.Type, column.Type):
		case widens(d, have.Type, column.Type):
			alter("ALTER COLUMN %s SET DATA TYPE %s", name, d.Type(column.Type))
		default:
			alter("RENAME COLUMN %s TO %s", name, d.Column(before))
			alter("ADD COLUMN %s", d.Definitions(column))
			aside = have
		}
		if aside != nil && aside.Type.WidensTo(column.Type) {
			statements = append(statements, warehouse.Statement{
				SQL: fmt.Sprintf("UPDATE %s SET %s = %s WHERE %[3]s IS NOT NULL", t.History, name, d.Column(before)), Kind: warehouse.Unbounded,
			})
			alter("DROP COLUMN %s", d.Column(before))
		}
	}
	return statements
}
