package duckdb

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// definitions lists a staged table's columns, in the order of selectList. first is the load's first batch, if it has any.
// DuckDB tries every compression on every row group, so it is told the one that is sure to win.
func definitions(load warehouse.Load, first arrow.RecordBatch) string {
	var list []string
	for _, column := range load.Table {
		defined := dialect.Definitions(column)
		if i := slices.Index(load.Columns, column); first != nil && i >= 0 && isUnrepeatedText(first.Column(i)) {
			defined += " USING COMPRESSION fsst"
		}
		list = append(list, defined)
	}
	own := dialect.OwnColumns()
	list = append(list, dialect.Definitions(own[0])+" USING COMPRESSION uncompressed")
	if load.Final != nil {
		list = append(list, dialect.Definitions(own[1:]...))
	}
	return strings.Join(list, ", ")
}

// isUnrepeatedText reports whether a column has many values, and none twice. A dictionary of them would be built in vain.
func isUnrepeatedText(column arrow.Array) bool {
	text, ok := column.(*array.String)
	if !ok || text.Len()-text.NullN() < 2*vectorRows {
		return false
	}
	seen := map[string]bool{}
	for i := range text.Len() {
		if text.IsNull(i) {
			continue
		}
		if seen[text.Value(i)] {
			return false
		}
		seen[text.Value(i)] = true
	}
	return true
}
