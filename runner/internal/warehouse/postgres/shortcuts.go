package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// proveUnique knows some keys from the load. For others it sorts one number for each row, which takes a third of the time of grouping by the key, or less.
func (b *backend) proveUnique(ctx context.Context, table warehouse.Name, columns schema.Columns) (rows int64, proven bool, err error) {
	if loaded := b.provenKeys[table.SQL]; len(columns) == 1 && slices.Contains(loaded.columns, columns[0]) {
		return loaded.rows, true, nil
	}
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

// maxLocated bounds the list of rows' places, which passes through this process.
const maxLocated = 100_000

// remove finds the rows with a query, which unlike a DELETE can scan the table with several workers.
// It compares the hashes again, since a place may hold another row by then, or in another partition.
func (b *backend) remove(ctx context.Context, table, removals warehouse.Name, rows int64) (done bool, err error) {
	if rows > maxLocated {
		return false, nil
	}
	var places string
	listed := b.dialect.EqualKeys("T", "R", b.dialect.OwnColumns()[:1])
	_, err = b.exec(ctx, command{
		sql:  fmt.Sprintf("SELECT CAST(COALESCE(array_agg(T.ctid), '{}') AS text) FROM %s T JOIN %s R ON %s", table.SQL, removals.SQL, listed),
		read: b.eachRow(func(row warehouse.Row) error { return row.Scan(&places) }), hashJoins: true,
	})
	if err != nil {
		return false, err
	}
	_, err = b.exec(ctx, command{
		sql:  fmt.Sprintf("DELETE FROM %s T USING %s R WHERE T.ctid = ANY (CAST($1 AS tid[])) AND %s", table.SQL, removals.SQL, listed),
		args: []string{places}, hashJoins: true,
	})
	return true, err
}
