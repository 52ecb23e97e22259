package sqlcore

import (
	"context"
	"fmt"

	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// within picks a window's rows of the table, as T. With no window it picks all.
func (t *Target) within(window *axis.Window) string {
	if window == nil {
		return ""
	}
	return " WHERE " + window.Condition("T."+t.Dialect.Column(window.Column.Target), t.Dialect.Times)
}

// CountWithin counts the table's rows in a window.
func (t *Target) CountWithin(ctx context.Context, window *axis.Window) (int64, error) {
	rows, err := t.countRows(ctx, t.name.SQL+" T"+t.within(window))
	return rows, t.diagnose(ctx, err)
}

// Hashes passes on the hashes of the rows in a window, or of all, until each returns false. rows is their number.
func (t *Target) Hashes(ctx context.Context, window *axis.Window, rows int64, each func(rowhash.Hash) bool) error {
	if rows == 0 {
		return nil
	}
	return t.hashes(ctx, t.within(window), rows, each)
}

// HashesWithin returns the hashes of the rows in a window, where their number is not known.
func (t *Target) HashesWithin(ctx context.Context, window *axis.Window) ([]rowhash.Hash, error) {
	return t.collectHashes(ctx, t.within(window))
}

// HashesOfKeys returns the hashes of the rows that share their key with one of a candidate's, perhaps more than once.
func (t *Target) HashesOfKeys(ctx context.Context, candidate warehouse.Name, key schema.Columns) ([]rowhash.Hash, error) {
	return t.collectHashes(ctx, t.joinByKey(candidate, key))
}

func (t *Target) joinByKey(candidate warehouse.Name, key schema.Columns) string {
	return " JOIN " + candidate.SQL + " C ON " + t.Dialect.EqualKeys("T", "C", key)
}

func (t *Target) collectHashes(ctx context.Context, rest string) (all []rowhash.Hash, err error) {
	err = t.hashes(ctx, rest, 0, func(hash rowhash.Hash) bool {
		all = append(all, hash)
		return true
	})
	return all, err
}

func (t *Target) hashes(ctx context.Context, rest string, rows int64, each func(rowhash.Hash) bool) error {
	query := fmt.Sprintf("SELECT T.%s FROM %s T%s", t.Dialect.Column(schema.HashColumn), t.name.SQL, rest)
	return t.diagnose(ctx, t.warehouse.Hashes(t.tagged(ctx), warehouse.HashQuery{SQL: query, Rows: rows}, each))
}

// SampleValues returns a column of up to limit of the table's rows, taken at random.
func (t *Target) SampleValues(ctx context.Context, column schema.Column, limit int) (sample []axis.Point, err error) {
	query := t.Dialect.Sample("T."+t.Dialect.Column(column.Target)+" AS V", t.name.SQL, limit)
	if !axis.IsTime(column) {
		query = "SELECT CAST(V AS VARCHAR) FROM (" + query + ") S"
	}
	_, err = t.run(ctx, warehouse.Statement{SQL: query, Each: func(row warehouse.Row) error {
		var point axis.Point
		err := row.Scan(&point)
		sample = append(sample, point)
		return err
	}})
	return sample, t.diagnose(ctx, err)
}
