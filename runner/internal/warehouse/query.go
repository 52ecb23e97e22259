package warehouse

import (
	"context"
	"database/sql"
	"errors"

	"github.com/viewsync/viewsync/runner/internal/axis"
)

// EachRow runs a query, and calls scan for each row.
func EachRow(ctx context.Context, conn *sql.Conn, scan func(*sql.Rows) error, query string, args ...any) (err error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// ResultColumn is a column of a query's result.
type ResultColumn struct {
	Name string
	// Literal says that the column holds numbers, booleans or JSON, whose text needs no quotes.
	Literal bool
}

// Sink takes a query's result.
type Sink interface {
	// Columns is called once, before any row.
	Columns(columns []ResultColumn) error
	// Row takes each value's text, with nil for NULL. The slice is reused.
	Row(cells []*string) error
}

// ScanPoints returns what adds each row's only value to a list.
func ScanPoints(points *[]axis.Point) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var point axis.Point
		err := rows.Scan(&point)
		*points = append(*points, point)
		return err
	}
}
