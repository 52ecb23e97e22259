package postgres

import (
	"context"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// proveUnique sorts one number for each row, which takes a third of the time of grouping by the key, or less.
func (b *backend) proveUnique(ctx context.Context, table warehouse.Name, columns schema.Columns) (rows int64, proven bool, err error) {
	key := b.dialect.Key("T", columns)
	number := key[0]
	if _, isFixed := fixedWidths[columns[0].Type.Kind]; len(columns) > 1 || !isFixed {
		number = "0"
		for i, column := range columns {
			number = hashText(key[i], column.Type, number)
		}
	}
	err = b.queryRow(ctx, "SELECT COUNT(*), COUNT(DISTINCT "+number+") = COUNT(*) FROM "+table.SQL+" T", nil, &rows, &proven)
	return rows, proven, err
}

func fingerprint(value string, kind landing.Type) string {
	return "COALESCE(" + hashText(value, kind, "0") + ", 0)"
}

// hashText is NULL if the value or the seed is. It hashes the value's text, since the server would first fold a number of 64 bits into 32.
func hashText(value string, kind landing.Type, seed string) string {
	if kind.IsFloat() {
		value += " + 0" // -0 equals 0, and has another text.
	}
	return "hashtextextended(CAST(" + value + " AS text)" + byteOrder + ", " + seed + ")"
}
