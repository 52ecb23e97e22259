package history

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/viewsync/viewsync/internal/names"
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

// Conform returns the statements after which a history with the present columns can take rows of the wanted ones,
// which the target has had since a generation. No value is lost, wherever they are cut short: the next call goes on from there.
func (t Tables) Conform(present, wanted schema.Columns, since int64) (statements []warehouse.Statement) {
	d := t.Dialect
	alter := func(format string, args ...any) {
		statements = append(statements, warehouse.Statement{SQL: "ALTER TABLE " + t.History + " " + fmt.Sprintf(format, args...), Kind: warehouse.DDL})
	}
	for _, column := range d.LandAll(wanted) {
		name, asideName := d.Column(column.Target), fmt.Sprintf("_vs_before_%d_%s", since, column.Target)
		have, aside := find(present, column.Target), find(present, asideName)
		switch {
		case have == nil:
			alter("ADD COLUMN %s", d.Definitions(column))
		case have.Type == column.Type || column.Type.WidensTo(have.Type):
		case have.Type.WidensTo(column.Type) && d.WidensInPlace(have.Type, column.Type):
			alter("ALTER COLUMN %s SET DATA TYPE %s", name, d.Type(column.Type))
		default:
			alter("RENAME COLUMN %s TO %s", name, d.Column(asideName))
			alter("ADD COLUMN %s", d.Definitions(column))
			aside = have
		}
		if aside != nil && aside.Type.WidensTo(column.Type) {
			statements = append(statements, warehouse.Statement{
				SQL: fmt.Sprintf("UPDATE %s SET %s = %s WHERE %[3]s IS NOT NULL", t.History, name, d.Column(asideName)), Kind: warehouse.Unbounded,
			})
			alter("DROP COLUMN %s", d.Column(asideName))
		}
	}
	return statements
}
