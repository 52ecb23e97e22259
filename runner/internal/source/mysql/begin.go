package mysql

import (
	"context"
	"database/sql"
	"slices"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// uniqueIndexes takes an expression for a column that may be NULL.
const uniqueIndexes = `
SELECT INDEX_NAME, COLUMN_NAME, NULLABLE = 'YES' OR COLUMN_NAME IS NULL FROM information_schema.STATISTICS
WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX`

func (d *dialect) Begin(ctx context.Context, session *sqldb.Session, request sqldb.Request) (reading sqldb.Reading, err error) {
	if request.Joins {
		if err := session.Exec(ctx, "SET lock_wait_timeout = 2"); err != nil {
			return reading, err
		}
	}
	tables, err := trace(ctx, session, request.Relation)
	if err != nil {
		return reading, err
	}
	if !request.Shared { // The check would commit the transaction. The relation has been opened alone before.
		if d.engineWarnings[request.Relation], err = d.checkEngines(ctx, session, request, tables); err != nil {
			return reading, err
		}
	}
	reading.Warnings = slices.Clone(d.engineWarnings[request.Relation])
	indexes, err := session.Query(ctx, uniqueIndexes, request.Relation.Schema, request.Relation.Name)
	if err != nil {
		return reading, err
	}
	reading.Keys.Keys = sqldb.ParseKeys(indexes)
	reading.After = func(ctx context.Context) ([]source.Warning, error) {
		return checkWarnings(ctx, session, request)
	}
	reading.NestedWithIsBlind = d.mariadb
	reading.AfterValue = func(ctx context.Context) error { return checkValue(ctx, session) }
	catalog, err := session.Query(ctx, declaredColumns, request.Relation.Schema, request.Relation.Name)
	if err != nil {
		return reading, err
	}

	// Describing locks the relation's tables, and the snapshot is taken after that, not WITH CONSISTENT
	// SNAPSHOT. Else a table that was filled and renamed into place in between would read as empty.
	if err := session.Begin(ctx, sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}); err != nil {
		return reading, err
	}
	if reading.Columns, err = d.describe(ctx, session, request.Relation, catalog); err != nil {
		return reading, err
	}
	warnings, err := d.setZone(ctx, session, request, reading.Columns, !tables.hidden && !tables.computes)
	reading.Warnings = append(reading.Warnings, warnings...)
	return reading, err
}
