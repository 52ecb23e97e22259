package snowflake

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	maxName  = 255
	maxScale = 37

	hashColumn = `"_VS_HASH"`
)

// column is a column as Snowflake's catalog has it.
type column struct{ name, kind string }

var own = []column{{"_VS_HASH", "BINARY(16)"}, {"_VS_GENERATION", "NUMBER(19,0)"}, {"_VS_WRITTEN_AT", "TIMESTAMP_LTZ(6)"}}

// reserved names cannot be those of columns, even in quotes.
var reserved = []string{"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP"}

var typeNames = map[landing.Kind]string{
	landing.Boolean:   "BOOLEAN",
	landing.SmallInt:  "NUMBER(5,0)",
	landing.Integer:   "NUMBER(10,0)",
	landing.BigInt:    "NUMBER(19,0)",
	landing.Real:      "FLOAT",
	landing.Double:    "FLOAT",
	landing.Text:      "VARCHAR",
	landing.JSON:      "VARIANT",
	landing.Binary:    "BINARY",
	landing.Date:      "DATE",
	landing.Time:      "TIME(6)",
	landing.Timestamp: "TIMESTAMP_NTZ(6)",
	landing.Instant:   "TIMESTAMP_LTZ(6)",
}

const numberName = "NUMBER(%d,%d)"

func typeName(t landing.Type) string {
	if t.Kind == landing.Decimal {
		return fmt.Sprintf(numberName, t.Precision, t.Scale)
	}
	return typeNames[t.Kind]
}

// typeOf returns the widest type that lands as one of Snowflake's. A type that nothing lands as keeps its name.
func typeOf(name string) landing.Type {
	number := landing.Type{Kind: landing.Decimal}
	if _, err := fmt.Sscanf(name, numberName, &number.Precision, &number.Scale); err == nil {
		return number
	}
	for kind, known := range typeNames {
		if name == known && kind != landing.Real {
			return landing.Type{Kind: kind}
		}
	}
	return landing.Type{Kind: landing.Kind(name)}
}

// widensInPlace reports whether ALTER can make a widening. It can change nothing but a number's precision.
func widensInPlace(from, to landing.Type) bool {
	return from.Kind == landing.Decimal && to.Kind == landing.Decimal && from.Scale == to.Scale && from.Precision < to.Precision
}

func (c column) widensTo(wider column) bool {
	return c.name == wider.name && widensInPlace(typeOf(c.kind), typeOf(wider.kind))
}

func instant(at time.Time) string { return fmt.Sprintf("TO_TIMESTAMP_LTZ(%d, 6)", at.UnixMicro()) }

var timeLiterals = axis.TimeLiterals{
	landing.Date:      "TO_DATE('%[1]s', 'YYYY-MM-DD')",
	landing.Timestamp: "TO_TIMESTAMP_NTZ('%s %s', 'YYYY-MM-DD HH24:MI:SS')",
	landing.Instant:   "TO_TIMESTAMP_LTZ('%s %s +00:00', 'YYYY-MM-DD HH24:MI:SS TZH:TZM')",
}

func landed(source schema.Column) column {
	c := column{name: strings.ToUpper(source.Target), kind: typeName(source.Type)}
	if slices.Contains(reserved, c.name) {
		c.name += "_"
	}
	return c
}

func allLanded(columns schema.Columns) []column {
	all := make([]column, len(columns))
	for i, source := range columns {
		all[i] = landed(source)
	}
	return all
}

// tableColumns returns all that a target has: these columns as they land, and viewsync's own.
func tableColumns(columns schema.Columns) []column { return slices.Concat(allLanded(columns), own) }

// Landing implements warehouse.Warehouse.
func (*Warehouse) Landing(columns schema.Columns) ([]string, error) {
	var described []string
	taken := map[string]string{}
	for _, source := range columns {
		c := landed(source)
		other, collides := taken[c.name]
		switch {
		case collides:
			return nil, fault.New(api.ReasonInvalidSpec, "columns %q and %q would both land as %s: rename one with columns[].target",
				other, source.Name, c.name)
		case utf8.RuneCountInString(c.name) > maxName:
			return nil, fault.New(api.ReasonInvalidSpec, "column %q has too long a name for Snowflake: shorten it with columns[].target", source.Name)
		case source.Type.Scale > maxScale:
			return nil, fault.New(api.ReasonInvalidSpec, "column %q has a scale above Snowflake's %d: "+
				"set columns[].type to text, double or a decimal(p,s) that fits", source.Name, maxScale)
		}
		taken[c.name], described = source.Name, append(described, c.name+" "+c.kind)
	}
	return described, nil
}

func (c column) quoted() string { return names.Quote(c.name) }

func (c column) definition() string { return c.quoted() + " " + declared(c.kind) }

// declared turns off any default collation, under which distinct keys could be equal.
func declared(kind string) string {
	if kind == "VARCHAR" {
		return "VARCHAR COLLATE ''"
	}
	return kind
}

func join(columns []column, part func(column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = part(c)
	}
	return strings.Join(parts, ", ")
}

// eachColumn fills a pattern with each column's quoted name, and joins the results.
func eachColumn(columns schema.Columns, pattern, separator string) string {
	parts := make([]string, len(columns))
	for i, source := range columns {
		parts[i] = fmt.Sprintf(pattern, landed(source).quoted())
	}
	return strings.Join(parts, separator)
}

func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

// objectName reads a database, warehouse or role as SQL would: exactly if it is in quotes, else in upper case.
func objectName(typed api.Identifier) string {
	name := strings.TrimSpace(string(typed))
	if bare := names.Bare(name); bare != name {
		return bare
	}
	return strings.ToUpper(name)
}

var plainName = regexp.MustCompile(`^([A-Z_][A-Z0-9_$]*)?$`)

func quoteIfNeeded(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return names.Quote(name)
}
