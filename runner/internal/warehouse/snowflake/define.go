package snowflake

import (
	"context"
	"fmt"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func (b *backend) SetUp(ctx context.Context, target api.Location) error {
	name := b.name(target)
	for _, statement := range []string{
		"CREATE TABLE IF NOT EXISTS " + b.qualified(target.WorkSchema, "RUNS") + b.columnList(warehouse.RunsColumns),
		"CREATE STAGE IF NOT EXISTS " + b.stage(),
		// Seeded in one statement, so that it has exactly one row however many runs race.
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (TARGET_SCHEMA VARCHAR, TARGET_TABLE VARCHAR, TOKEN VARCHAR, STATE VARCHAR, INTENT VARCHAR) "+
			"AS SELECT %s, %s, '', '', ''", b.stateTable(target).SQL, literal(name.Schema), literal(name.Table)),
	} {
		if err := b.create(ctx, target.WorkSchema, statement); err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) Define(ctx context.Context, definition warehouse.Definition) (warehouse.Name, error) {
	name := definition.Name
	switch {
	case definition.Lifetime == warehouse.Scratch:
		return name, b.createFromQuery(ctx, name.Schema, "CREATE OR REPLACE TEMPORARY TABLE "+name.SQL+" AS "+definition.Query)
	case definition.Query != "":
		return name, b.defineByQuery(ctx, definition)
	case definition.Lifetime == warehouse.Staged:
		return name, b.create(ctx, name.Schema, "CREATE TRANSIENT TABLE "+name.SQL+b.columnList(definition.Columns))
	}
	return name, b.create(ctx, name.Schema, "CREATE TABLE "+name.SQL+b.columnList(definition.Columns)+" COMMENT = "+literal(definition.Comment))
}

func (b *backend) columnList(columns schema.Columns) string {
	if columns == nil {
		return ""
	}
	return " (" + b.dialect().Definitions(columns...) + ")"
}

func (b *backend) defineByQuery(ctx context.Context, definition warehouse.Definition) (err error) {
	if definition.IsView {
		if definition.Query, err = syntax.Query(definition.Query); err != nil {
			return err
		}
	}
	statement := fmt.Sprintf("CREATE OR REPLACE %s %s%s COPY GRANTS COMMENT = %s AS %s",
		warehouse.Kind(definition.IsView), definition.Name.SQL, b.columnList(definition.Columns), literal(definition.Comment), definition.Query)
	switch old := definition.Replaces; {
	case old == nil:
		err = b.createFromQuery(ctx, definition.Name.Schema, statement)
	case old.IsView == definition.IsView:
		err = b.exec(ctx, statement)
	default:
		err = b.changeKind(ctx, definition, statement)
	}
	switch {
	case err != nil && !warehouse.IsAnswer(err):
		b.signOut() // That ends the statement, if it is still under way.
	case hasCode(err, codePrivilege) && (warehouse.Object{Comment: definition.Comment}).Derived():
		return b.explainDeniedModel(definition, err)
	}
	return err
}

// changeKind tries the query first, so that the old table or view goes only if the new one can be made.
func (b *backend) changeKind(ctx context.Context, definition warehouse.Definition, create string) error {
	old := definition.Replaces
	for _, statement := range []string{
		"SELECT COUNT(*) FROM (" + definition.Query + ") WHERE FALSE", "DROP " + warehouse.Kind(old.IsView) + " IF EXISTS " + old.SQL, create,
	} {
		if err := b.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// create runs a CREATE, and makes its schema if it has to. Asking first would need a privilege that a role may rightly lack.
func (b *backend) create(ctx context.Context, schema, statement string) error {
	err := b.exec(ctx, statement)
	if hasCode(err, codeMissing) {
		if err = b.createSchema(ctx, schema); err == nil {
			err = b.exec(ctx, statement)
		}
	}
	return b.explainCreate(err, schema)
}

// createFromQuery is create where what is missing may as well be a table that the query reads.
func (b *backend) createFromQuery(ctx context.Context, schema, statement string) error {
	err := b.exec(ctx, statement)
	if hasCode(err, codeMissing) && b.createSchema(ctx, schema) == nil {
		return b.exec(ctx, statement)
	}
	return err
}

func (b *backend) createSchema(ctx context.Context, schema string) error {
	err := b.exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+b.schema(schema))
	if err == nil { // Snowflake puts a new schema in use.
		b.login.schema, b.login.missingSchema = "", ""
	}
	return err
}
