package warehouse

import (
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// valuesPerCall keeps a call within PostgreSQL's 100 arguments.
const valuesPerCall = 64

// SameValues is true for rows of the tables with two aliases that hold the very same in some columns.
func (d *Dialect) SameValues(a, b string, columns schema.Columns) string {
	var parts []string
	for _, column := range columns {
		left, right := a+"."+d.Column(column.Target), b+"."+d.Column(column.Target)
		parts = append(parts, d.Comparable(left, column.Type)+" IS NOT DISTINCT FROM "+d.Comparable(right, column.Type))
		if column.Type.IsFloat() || column.Type.Kind == landing.JSON && !d.ComparesJSONAsText { // Only their text tells -0 from 0.
			parts = append(parts, "CAST("+left+" AS VARCHAR) IS NOT DISTINCT FROM CAST("+right+" AS VARCHAR)")
		}
	}
	return strings.Join(parts, " AND ")
}

// Digest is a short text that stands for the landed values of some columns of the table with an alias. Rows can be grouped by it however wide they are.
func (d *Dialect) Digest(alias string, columns schema.Columns) string {
	join := func(values []string) string { return "CONCAT_WS(',', " + strings.Join(values, ", ") + ")" }
	var calls []string
	for some := range slices.Chunk(columns, valuesPerCall) {
		fingerprints := make([]string, len(some))
		for i, column := range some {
			fingerprints[i] = d.Fingerprint(alias+"."+d.Column(column.Target), column.Type)
		}
		calls = append(calls, join(fingerprints))
	}
	if len(calls) == 1 {
		return "MD5(" + calls[0] + ")"
	}
	return "MD5(" + join(calls) + ")"
}
