package postgres

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// stateColumns has json, which unlike jsonb keeps its text.
const stateColumns = `target_schema text COLLATE "C", target_table text COLLATE "C", token text, state json, PRIMARY KEY (target_schema, target_table)`

func (b *backend) SetUp(ctx context.Context, target api.Location) error {
	state := nameOf(target.WorkSchema, "state").SQL
	if err := b.ensureSchema(ctx, target.WorkSchema); err != nil {
		return err
	}
	// The state comes last, so that whoever finds it finds all.
	for _, table := range []string{
		nameOf(target.WorkSchema, "runs").SQL + " (" + b.dialect.Definitions(warehouse.RunsColumns...) + ")", state + " (" + stateColumns + ")",
	} {
		if err := b.createUnlessRivalDoes(ctx, "CREATE TABLE IF NOT EXISTS "+table); err != nil {
			return err
		}
	}
	_, err := b.exec(ctx, command{
		sql: "INSERT INTO " + state + " (target_schema, target_table) VALUES ($1, $2) ON CONFLICT DO NOTHING", args: []string{target.Table.Schema, target.Table.Table},
	})
	return err
}

// ensureSchema looks first, since even CREATE SCHEMA IF NOT EXISTS needs CREATE on the database.
func (b *backend) ensureSchema(ctx context.Context, name string) error {
	if err := refuseSchemaName(name); err != nil {
		return err
	}
	var exists bool
	if err := b.queryRow(ctx, "SELECT true FROM pg_namespace WHERE nspname = $1::text", []string{name}, &exists); err != nil || exists {
		return err
	}
	return b.createUnlessRivalDoes(ctx, "CREATE SCHEMA "+names.Quote(name))
}

// createUnlessRivalDoes covers what IF NOT EXISTS does not: a transaction that is making the same thing, and has yet to commit.
func (b *backend) createUnlessRivalDoes(ctx context.Context, statement string) error {
	err := b.try(ctx, func() error {
		_, err := b.exec(ctx, command{sql: statement})
		return err
	})
	if hasCode(err, uniqueViolation, duplicateSchema, duplicateTable, duplicateObject) {
		return nil
	}
	return err
}
