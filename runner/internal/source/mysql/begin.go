package mysql

import (
	"context"
	"database/sql"
	"slices"

	"github.com/viewsync/viewsync/runner/internal/position"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// uniqueIndexes takes an expression for a column that may be NULL.
const uniqueIndexes = `
SELECT INDEX_NAME, COLUMN_NAME, NULLABLE = 'YES' OR COLUMN_NAME IS NULL FROM information_schema.STATISTICS
WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX`

// transaction is what the relations that are read in one have in common.
type transaction struct {
	role role
	// began is where the server was before the snapshot.
	began position.Observed
	// locked has the touch of each relation.
	locked []string
}

func (d *dialect) Begin(ctx context.Context, session *sqldb.Session, request sqldb.Request) (sqldb.Reading, error) {
	d.condition = request.Condition
	reading, err := d.begin(ctx, session, request)
	return reading, d.explainInvalidView(ctx, session, request.Relation, err)
}

func (d *dialect) begin(ctx context.Context, session *sqldb.Session, request sqldb.Request) (reading sqldb.Reading, err error) {
	if request.Joins {
		if err := session.Exec(ctx, "SET lock_wait_timeout = 2"); err != nil {
			return reading, err
		}
	}
	under, err := trace(ctx, session, request.Relation)
	d.lineages[request.Relation] = under
	if err != nil {
		return reading, err
	}
	if err := d.setCollation(ctx, session, request.Relation, under); err != nil {
		return reading, err
	}
	if !request.Shared { // The check would commit the transaction. The relation has been opened alone before.
		if d.engineWarnings[request.Relation], err = d.checkEngines(ctx, session, request, under); err != nil {
			return reading, err
		}
	}
	indexes, err := session.Query(ctx, uniqueIndexes, request.Relation.Schema, request.Relation.Name)
	if err != nil {
		return reading, err
	}
	catalog, err := session.Query(ctx, declaredColumns, request.Relation.Schema, request.Relation.Name)
	if err != nil {
		return reading, err
	}

	if err := d.enter(ctx, session, request); err != nil {
		return reading, err
	}
	reading = d.newReading(session, request)
	reading.Keys.Keys = sqldb.ParseKeys(indexes)
	if reading.Columns, err = d.describe(ctx, session, request.Relation, catalog); err != nil {
		return reading, err
	}
	zone := &zoneChoice{dialect: d, session: session, request: request, plain: !under.hidden && !under.computes}
	warnings, err := zone.forVisible(ctx, reading.Columns)
	reading.Warnings, reading.Before = append(reading.Warnings, warnings...), zone.forSelected
	return reading, err
}

// enter begins the transaction, unless the relation shares one that has begun. Describing then locks the relation's tables, and the snapshot is
// taken after that, not WITH CONSISTENT SNAPSHOT. Else a table that was filled and renamed into place in between would read as empty.
func (d *dialect) enter(ctx context.Context, session *sqldb.Session, request sqldb.Request) (err error) {
	if !session.InTransaction() {
		d.locked = nil
		if d.role, err = d.askRole(ctx, session); err != nil {
			return err
		}
		if d.began, err = d.observe(ctx, session, d.role); err != nil {
			return err
		}
	}
	if touch := d.touch(request); !slices.Contains(d.locked, touch) {
		d.locked = append(d.locked, touch)
	}
	return session.Begin(ctx, sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

func (d *dialect) newReading(session *sqldb.Session, request sqldb.Request) sqldb.Reading {
	return sqldb.Reading{
		Warnings: slices.Concat(d.engineWarnings[request.Relation], d.role.warnings()),
		Position: d.began,
		Reached: func(ctx context.Context) (position.Position, error) {
			now, err := d.observe(ctx, session, d.role)
			return now.To, err
		},
		Diagnose: func(ctx context.Context, err error) error {
			return d.explainInvalidView(ctx, session, request.Relation, err)
		},
		After:             func(ctx context.Context) ([]source.Warning, error) { return checkWarnings(ctx, session, request) },
		AfterValue:        func(ctx context.Context) error { return checkValue(ctx, session) },
		NestedWithIsBlind: d.mariadb,
	}
}
