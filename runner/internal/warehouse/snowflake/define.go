package snowflake

import (
	"context"
	"fmt"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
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
	name, columns := definition.Name, b.columnList(definition.Columns)
	switch {
	case definition.Lifetime == warehouse.Scratch:
		return name, b.defineScratch(ctx, definition)
	case definition.Query != "":
		return name, b.defineByQuery(ctx, definition)
	case definition.Lifetime == warehouse.Staged: // Time Travel would keep its rows, and bill them, for a day after the drop.
		return name, b.create(ctx, name.Schema, "CREATE TRANSIENT TABLE "+name.SQL+columns+" DATA_RETENTION_TIME_IN_DAYS = 0")
	}
	return name, b.create(ctx, name.Schema, "CREATE "+b.kindOf(ctx, definition, nil)+" "+name.SQL+columns+" COMMENT = "+literal(definition.Comment))
}

func (b *backend) columnList(columns schema.Columns) string {
	if columns == nil {
		return ""
	}
	return " (" + b.dialect().Definitions(columns...) + ")"
}

// kindOf keeps the kind of the old table or view, if there is one. Of new tables only a task's own
// may be transient: no run could bring back the rows of a history, or of a copy that an adoption made.
func (b *backend) kindOf(ctx context.Context, definition warehouse.Definition, old *ddl) string {
	isTransient := b.options.Spec.Transient && definition.Name == b.name(api.Location{Table: warehouse.TaskOf(ctx).Target})
	if old != nil && !definition.Replaces.IsView {
		isTransient = old.isTransient
	}
	switch {
	case definition.IsView && old != nil && old.isSecure:
		return "SECURE VIEW"
	case !definition.IsView && isTransient:
		return "TRANSIENT TABLE"
	}
	return warehouse.Kind(definition.IsView)
}

func (b *backend) defineScratch(ctx context.Context, definition warehouse.Definition) error {
	err := b.createFromQuery(ctx, definition.Name.Schema, "CREATE OR REPLACE TEMPORARY TABLE "+definition.Name.SQL+" AS "+definition.Query)
	if err == nil {
		b.login.hasScratch = true
	}
	return err
}

func (b *backend) defineByQuery(ctx context.Context, definition warehouse.Definition) (err error) {
	if definition.IsView {
		if definition.Query, err = syntax.Query(definition.Query); err != nil {
			return err
		}
		definition.Query = parenthesized(definition.Query)
	}
	old, err := b.replaceable(ctx, definition)
	if err != nil {
		return err
	}
	statement := fmt.Sprintf("CREATE OR REPLACE %s %s%s COPY GRANTS COMMENT = %s AS %s",
		b.kindOf(ctx, definition, old), definition.Name.SQL, b.columnList(definition.Columns), literal(definition.Comment), definition.Query)
	switch {
	case definition.Replaces == nil:
		err = b.createFromQuery(ctx, definition.Name.Schema, statement)
	case definition.Replaces.IsView == definition.IsView:
		err = b.execOnce(ctx, statement) // The refusal of a second try would hide that the first has published.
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

// replaceable returns the DDL of what a definition replaces, if anything. It is the last look for policies and tags, just before they would go.
func (b *backend) replaceable(ctx context.Context, definition warehouse.Definition) (*ddl, error) {
	if definition.Replaces == nil {
		return nil, nil
	}
	old, err := b.readDDL(ctx, *definition.Replaces)
	if old == nil || !old.hasPolicyOrTag {
		return old, err
	}
	reason := api.ReasonInvalidSpec
	if (warehouse.Object{Comment: definition.Comment}).Derived() {
		reason = api.ReasonModelFailed
	}
	// Like an answer from the server, it says that the old one stands.
	return nil, warehouse.ServerError{Err: fault.New(reason, "%w", warehouse.ProtectedError{Name: definition.Name})}
}

// isAsDefined is the Warehouse's IsAsDefined. A view keeps the column names that it was made with, so one
// over SELECT * has to be made anew once the table has other columns, or has them in another order.
func (b *backend) isAsDefined(ctx context.Context, view warehouse.Definition) (bool, error) {
	query, err := syntax.Query(view.Query)
	if err != nil {
		return false, err
	}
	present, err := b.readDDL(ctx, *view.Replaces)
	if present == nil || present.query != parenthesized(query) && present.query != query { // An earlier release set no parentheses.
		return false, err
	}
	columns, err := b.columnsOf(ctx, view.Name.Schema, parenthesized(query))
	return err == nil && slices.Equal(columns, present.columns), err
}

// columnsOf compiles a query that is in parentheses, as a view in a schema would, and reads no row.
func (b *backend) columnsOf(ctx context.Context, schema, query string) (columns []string, err error) {
	if err := b.use(ctx, schema); err != nil {
		return nil, err
	}
	err = b.query(ctx, "SELECT * FROM "+query+" LIMIT 0", func(rows resultRows) (err error) {
		columns, err = rows.Columns()
		return err
	})
	return columns, err
}

// changeKind tries the query first, so that the old table or view goes only if the new one can be made.
func (b *backend) changeKind(ctx context.Context, definition warehouse.Definition, create string) error {
	query, old := definition.Query, definition.Replaces
	if !definition.IsView {
		query = parenthesized(query)
	}
	if _, err := b.columnsOf(ctx, definition.Name.Schema, query); err != nil {
		return err
	}
	if err := b.exec(ctx, "DROP "+warehouse.Kind(old.IsView)+" IF EXISTS "+old.SQL); err != nil {
		return err
	}
	return b.exec(ctx, create)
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
	if err == nil {
		b.signOut() // Snowflake puts a new schema in use, and a user's query would find its tables.
	}
	return err
}
