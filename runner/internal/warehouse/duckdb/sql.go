package duckdb

import (
	"fmt"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func qualified(name api.TableName) string {
	return alias + "." + names.Quote(name.Schema) + "." + names.Quote(name.Table)
}

func comment(kind, object, text string) string {
	return "COMMENT ON " + kind + " " + object + " IS " + literal(text)
}

func instant(at time.Time) string {
	return "TIMESTAMPTZ '" + at.UTC().Format("2006-01-02 15:04:05.000000-07") + "'"
}

var timeLiterals = axis.TimeLiterals{landing.Date: "DATE '%[1]s'", landing.Timestamp: "TIMESTAMP '%s %s'", landing.Instant: "TIMESTAMPTZ '%s %s+00'"}

// eachColumn fills a pattern with each column's quoted name, and joins the results.
func eachColumn(columns schema.Columns, pattern, separator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = fmt.Sprintf(pattern, names.Quote(column.Target))
	}
	return strings.Join(parts, separator)
}

// typeNames are spelt as DuckDB's catalog spells them.
var typeNames = map[landing.Kind]string{
	landing.Boolean:   "BOOLEAN",
	landing.SmallInt:  "SMALLINT",
	landing.Integer:   "INTEGER",
	landing.BigInt:    "BIGINT",
	landing.Real:      "FLOAT",
	landing.Double:    "DOUBLE",
	landing.Text:      "VARCHAR",
	landing.JSON:      "JSON",
	landing.Binary:    "BLOB",
	landing.Date:      "DATE",
	landing.Time:      "TIME",
	landing.Timestamp: "TIMESTAMP",
	landing.Instant:   "TIMESTAMP WITH TIME ZONE",
}

// ownTypes are the types of viewsync's own columns.
var ownTypes = map[string]string{
	schema.HashColumn:       "UUID",
	schema.GenerationColumn: "BIGINT",
	schema.WrittenAtColumn:  "TIMESTAMP WITH TIME ZONE",
}

const decimalName = "DECIMAL(%d,%d)"

func typeName(t landing.Type) string {
	if t.Kind == landing.Decimal {
		return fmt.Sprintf(decimalName, t.Precision, t.Scale)
	}
	return typeNames[t.Kind]
}

// typeOf is the reverse of typeName. A type that nothing lands as keeps DuckDB's name.
func typeOf(name string) landing.Type {
	for kind, known := range typeNames {
		if name == known {
			return landing.Type{Kind: kind}
		}
	}
	decimal := landing.Type{Kind: landing.Decimal}
	if _, err := fmt.Sscanf(name, decimalName, &decimal.Precision, &decimal.Scale); err == nil && typeName(decimal) == name {
		return decimal
	}
	return landing.Type{Kind: landing.Kind(name)}
}
