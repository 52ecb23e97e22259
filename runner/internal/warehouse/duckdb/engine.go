package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// inFile starts each statement of a model. Its names leave the database out, since a view is also read under the file's own name.
const inFile = "USE " + alias + "; "

type engine struct {
	*Warehouse
	task string
}

// Engine implements warehouse.Warehouse.
func (w *Warehouse) Engine(task string) warehouse.Engine { return engine{w, task} }

// refusal tells a statement's own fault from one of the machine.
func refusal(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok || ctx.Err() != nil || failure.Type == duckdb.ErrorTypeIO || failure.Type == duckdb.ErrorTypeOutOfMemory {
		return err
	}
	message, _, _ := strings.Cut(withoutWrapper(err).Error(), `Use "SET `) // No setting is the user's to make.
	return sqltext.Refused(strings.Join(strings.Fields(message), " "))
}

func (engine) Dialect() warehouse.Dialect { return warehouse.Dialect{Dialect: dialect, Text: literal} }

func (engine) Name(at api.Location) string {
	return names.Quote(at.Table.Schema) + "." + names.Quote(at.Table.Table)
}

func (e engine) StateAt(ctx context.Context, at api.Location) (*warehouse.State, error) {
	return e.readState(ctx, at.WorkSchema, at.Table)
}

func (e engine) List(ctx context.Context, _, schema api.Identifier, prefix string) (objects []warehouse.Object, err error) {
	err = e.each(ctx, func(rows *sql.Rows) error {
		var name api.TableName
		var object warehouse.Object
		err := rows.Scan(&name.Schema, &name.Table, &object.IsView, &object.Comment)
		object.Name, object.SQL = name.Table, e.Name(api.Location{Table: name})
		objects = append(objects, object)
		return err
	}, "SELECT table_schema, table_name, table_type = 'VIEW', coalesce(table_comment, '') FROM information_schema.tables WHERE table_catalog = ? "+
		"AND translate(table_schema, "+upperToLower+") = ? AND starts_with(lower(table_name), lower(?)) AND NOT starts_with(table_name, ?) ORDER BY 2",
		alias, names.FoldASCII(names.Bare(string(schema))), prefix, candidatePrefix)
	return objects, err
}

func (e engine) Describe(ctx context.Context, name string) (columns schema.Columns, err error) {
	err = e.each(ctx, func(rows *sql.Rows) error {
		var column, kind string
		err := rows.Scan(&column, &kind)
		columns = append(columns, schema.Stored(column, landing.Parse(kind)))
		return err
	}, inFile+"SELECT column_name, column_type FROM (DESCRIBE "+name+")")
	return columns, refusal(ctx, err)
}

func (e engine) Define(ctx context.Context, definition warehouse.Definition) (err error) {
	if err := e.giveAll(ctx); err != nil {
		return err
	}
	name, kind, body := qualified(definition.Table), warehouse.Kind(definition.IsView), " AS "+definition.Query
	statements := []string{"USE " + alias, "CREATE SCHEMA IF NOT EXISTS " + alias + "." + names.Quote(definition.Table.Schema)}
	switch {
	case definition.Query == "":
		columns := make([]string, len(definition.Columns))
		for i, column := range definition.Columns {
			columns[i] = names.Quote(column.Target) + " " + cmp.Or(typeName(column.Type), column.Type.String())
		}
		body = " (" + strings.Join(columns, ", ") + ")"
	case definition.IsView:
		query, err := sqltext.Postgres.Query(definition.Query)
		if err != nil {
			return err
		}
		// The function query takes nothing but one SELECT.
		if err := e.exec(ctx, strings.Join(statements, "; ")+"; USE "+alias+"."+names.Quote(definition.Table.Schema)+"; DESCRIBE FROM query("+literal(query)+")"); err != nil {
			return refusal(ctx, err)
		}
		statements, body = nil, " AS "+query
	}
	if old := definition.Replaces; old != nil && old.IsView != definition.IsView {
		statements = append(statements, "DROP "+warehouse.Kind(old.IsView)+" "+name)
	}
	return refusal(ctx, e.execAll(ctx, append(statements, "CREATE OR REPLACE "+kind+" "+name+body, comment(kind, name, warehouse.DerivedComment(e.task)))))
}

func (e engine) Drop(ctx context.Context, object warehouse.Object) error {
	return e.exec(ctx, "DROP "+warehouse.Kind(object.IsView)+" IF EXISTS "+alias+"."+object.SQL)
}

func (e engine) Scratch(ctx context.Context, name, query string) (string, error) {
	table := "temp.main." + names.Quote(name)
	_, err := e.Exec(ctx, "CREATE OR REPLACE TEMP TABLE "+table+" AS "+query)
	return table, err
}

func (e engine) Exec(ctx context.Context, statement string) (int64, error) {
	if err := e.giveAll(ctx); err != nil {
		return 0, err
	}
	result, err := e.conn.ExecContext(ctx, inFile+statement)
	if err != nil {
		return 0, refusal(ctx, err)
	}
	return result.RowsAffected()
}

func (e engine) Delete(ctx context.Context, table, rest string) (int64, error) {
	return e.Exec(ctx, loadIndexes(table)+"; DELETE FROM "+table+" T"+rest)
}

func (e engine) Counts(ctx context.Context, query string, into ...any) error {
	if err := e.giveAll(ctx); err != nil {
		return err
	}
	return refusal(ctx, e.conn.QueryRowContext(ctx, inFile+query).Scan(into...))
}
