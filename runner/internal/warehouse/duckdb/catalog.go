package duckdb

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// folded is names.FoldASCII for a column of the catalog.
func folded(column string) string {
	return "translate(" + column + ", 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')"
}

func foldedName(name warehouse.Name) api.TableName {
	return api.TableName{Schema: names.FoldASCII(name.Schema), Table: names.FoldASCII(name.Table)}
}

// catalogRows picks a table's rows from one of DuckDB's catalog functions.
func catalogRows(function, nameColumn string, name warehouse.Name) string {
	key := foldedName(name)
	return "FROM " + function + "() WHERE database_name = " + literal(alias) +
		" AND " + folded("schema_name") + " = " + literal(key.Schema) + " AND " + folded(nameColumn) + " = " + literal(key.Table)
}

// List implements warehouse.Backend.
func (b *backend) List(ctx context.Context, _, schema api.Identifier, prefix string) (objects []warehouse.Object, err error) {
	err = b.eachRow(ctx, func(row warehouse.Row) error {
		var object warehouse.Object
		err := row.Scan(&object.Schema, &object.Table, &object.IsView, &object.Comment)
		object.Name = nameOf(object.Schema, object.Table)
		objects = append(objects, object)
		return err
	}, "SELECT table_schema, table_name, table_type = 'VIEW', coalesce(table_comment, '') FROM information_schema.tables "+
		"WHERE table_catalog = ? AND "+folded("table_schema")+" = ? AND starts_with(lower(table_name), lower(?)) ORDER BY 2",
		alias, names.FoldASCII(names.Bare(string(schema))), prefix)
	return objects, b.classify(ctx, err)
}

// Describe implements warehouse.Backend.
func (b *backend) Describe(ctx context.Context, object warehouse.Object, withExtras bool) (*warehouse.Description, error) {
	description, err := b.describe(ctx, object.Name)
	if err == nil && description != nil && withExtras {
		description.HasExtras, err = b.hasExtras(ctx, object.Name)
	}
	return description, b.classify(ctx, err)
}

// describe avoids duckdb_tables and duckdb_columns, whose time grows with all that the file holds.
func (b *backend) describe(ctx context.Context, name warehouse.Name) (*warehouse.Description, error) {
	if err := b.use(ctx, alias); err != nil {
		return nil, err
	}
	description := &warehouse.Description{}
	err := b.scanRow(ctx, "SELECT EXISTS ("+catalogRows("duckdb_views", "view_name", name)+")", &description.IsView)
	if err != nil {
		return nil, err
	}
	addColumn := func(row warehouse.Row) error {
		var column, kind string
		err := row.Scan(&column, &kind)
		description.Columns = append(description.Columns, schema.Stored(column, typeOf(kind)))
		return err
	}
	err = b.eachRow(ctx, addColumn, "SELECT column_name, column_type FROM (DESCRIBE "+name.SQL+")")
	switch {
	case err == nil || description.IsView:
		return description, err
	case missingObject.MatchString(err.Error()):
		return nil, nil
	}
	// DuckDB may have taken the name of a missing table for a file's. The catalog knows.
	err = b.eachRow(ctx, addColumn, "SELECT column_name, data_type "+catalogRows("duckdb_columns", "table_name", name))
	if err != nil || description.Columns == nil {
		return nil, err
	}
	return description, nil
}

// hasExtras has to read the whole catalog, so one reading serves all the tasks that were claimed before it.
func (b *backend) hasExtras(ctx context.Context, name warehouse.Name) (bool, error) {
	if b.withExtras == nil {
		found := map[api.TableName]bool{}
		err := b.eachRow(ctx, func(row warehouse.Row) error {
			var name warehouse.Name
			err := row.Scan(&name.Schema, &name.Table)
			found[foldedName(name)] = true
			return err
		}, "SELECT schema_name, table_name FROM duckdb_tables() "+
			"WHERE database_name = $1 AND (index_count + check_constraint_count > 0 OR NOT starts_with(comment, $2)) UNION "+
			"SELECT schema_name, table_name FROM duckdb_columns() WHERE database_name = $1 AND (NOT is_nullable OR comment IS NOT NULL)",
			alias, warehouse.CommentPrefix)
		if err != nil {
			return false, err
		}
		b.withExtras = found
	}
	return b.withExtras[foldedName(name)], nil
}
