// Package sqlcore does all that viewsync does in a warehouse, once for every backend: it claims
// and inspects targets, stages rows, judges keys, and commits changes with their history and audits.
package sqlcore

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Session runs SQL on behalf of one task. Where a model's statement is itself at fault, the error is a sqltext.Refused.
type Session struct {
	Dialect   *warehouse.Dialect
	warehouse *warehouse.Warehouse
	task      warehouse.Task
}

// NewSession returns a task's Session.
func NewSession(w *warehouse.Warehouse, task warehouse.Task) Session {
	return Session{Dialect: w.Dialect, warehouse: w, task: task}
}

func (s Session) tagged(ctx context.Context) context.Context { return warehouse.WithTask(ctx, s.task) }

func (s Session) run(ctx context.Context, statement warehouse.Statement) (int64, error) {
	return s.warehouse.Run(s.tagged(ctx), statement)
}

func (s Session) runAll(ctx context.Context, kind warehouse.StatementKind, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.run(ctx, warehouse.Statement{SQL: statement, Kind: kind}); err != nil {
			return err
		}
	}
	return nil
}

// queryRow scans a query's only row.
func (s Session) queryRow(ctx context.Context, kind warehouse.StatementKind, query string, into ...any) error {
	found := false
	_, err := s.run(ctx, warehouse.Statement{SQL: query, Kind: kind, Each: func(row warehouse.Row) error {
		found = true
		return row.Scan(into...)
	}})
	if err == nil && !found {
		return sql.ErrNoRows
	}
	return err
}

func (s Session) countRows(ctx context.Context, from string) (rows int64, err error) {
	err = s.queryRow(ctx, warehouse.Routine, "SELECT COUNT(*) FROM "+from, &rows)
	return rows, err
}

func (s Session) define(ctx context.Context, definition warehouse.Definition) (warehouse.Name, error) {
	return s.warehouse.Define(s.tagged(ctx), definition)
}

func (s Session) describe(ctx context.Context, name warehouse.Name) (*warehouse.Description, error) {
	return s.warehouse.Describe(s.tagged(ctx), warehouse.Object{Name: name}, false)
}

// asRefusal returns a sqltext.Refused if the statement itself is at fault, and not the connection or the server.
func asRefusal(ctx context.Context, err error) error {
	server, ok := errors.AsType[warehouse.ServerError](err)
	if !ok || server.Cause == warehouse.Interrupted || ctx.Err() != nil || fault.Reason(err) != "" {
		return err
	}
	return sqltext.Refused(server.Message)
}

// List returns the tables and views of a schema whose names start with a prefix, less the staged ones beside targets.
func (s Session) List(ctx context.Context, database, schema api.Identifier, prefix string) ([]warehouse.Object, error) {
	listed, err := s.warehouse.List(s.tagged(ctx), database, schema, prefix)
	return slices.DeleteFunc(listed, func(object warehouse.Object) bool { return strings.HasPrefix(object.Table, warehouse.CandidatePrefix) }), err
}

// Find returns nil if there is no such table or view.
func (s Session) Find(ctx context.Context, at api.Location) (*warehouse.Object, error) {
	listed, err := s.List(ctx, at.Database, api.Identifier(at.Table.Schema), at.Table.Table)
	if name := s.Dialect.Name(at); s.Dialect.CaseSensitive {
		listed = slices.DeleteFunc(listed, func(object warehouse.Object) bool { return object.Schema != name.Schema || object.Table != name.Table })
	}
	return Pick(listed, at.Table.Table), err
}

// Pick prefers the exact name to one that differs by case. It returns nil if there is neither.
func Pick(listed []warehouse.Object, name string) *warehouse.Object {
	all := make([]string, len(listed))
	for i, object := range listed {
		all[i] = object.Table
	}
	if matches := names.Match(names.Quote(name), all); matches != nil {
		return &listed[matches[0]]
	}
	return nil
}

// Exists is cheaper than Find, where the kind and the comment do not matter.
func (s Session) Exists(ctx context.Context, at api.Location) (bool, error) {
	description, err := s.describe(ctx, s.Dialect.Name(at))
	return description != nil, err
}

// Columns returns those of any table or view, each with the landing type that is most like its own.
func (s Session) Columns(ctx context.Context, name warehouse.Name) (columns schema.Columns, err error) {
	description, err := s.describe(ctx, name)
	if err != nil {
		return nil, asRefusal(ctx, err)
	}
	if description == nil {
		return nil, sqltext.Refused(name.InModel + " does not exist, or the role may not see it")
	}
	for _, column := range description.Columns {
		if column.Type.Kind != landing.Decimal {
			column.Type = landing.Parse(string(column.Type.Kind))
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// Scratch makes a table of a query's rows that lasts no longer than the run, and returns it as SQL.
func (s Session) Scratch(ctx context.Context, at api.Location, query string) (string, error) {
	name, err := s.define(ctx, warehouse.Definition{Name: s.Dialect.Name(at), Lifetime: warehouse.Scratch, Query: query})
	return name.SQL, asRefusal(ctx, err)
}

// Exec runs a model's statement, and returns how many rows it wrote.
func (s Session) Exec(ctx context.Context, statement string) (int64, error) {
	rows, err := s.run(ctx, warehouse.Statement{SQL: statement, Kind: warehouse.Unbounded})
	return rows, asRefusal(ctx, err)
}

// Delete removes the rows of a model's table, as T, that the rest of a DELETE picks.
func (s Session) Delete(ctx context.Context, table, rest string) (int64, error) {
	rows, err := s.run(ctx, deletion(table, rest, warehouse.Unbounded))
	return rows, asRefusal(ctx, err)
}

func deletion(table, rest string, kind warehouse.StatementKind) warehouse.Statement {
	return warehouse.Statement{SQL: "DELETE FROM " + table + " T" + rest, Kind: kind, DeletesFrom: table}
}

// Counts scans the only row of a model's query.
func (s Session) Counts(ctx context.Context, query string, into ...any) error {
	return asRefusal(ctx, s.queryRow(ctx, warehouse.Unbounded, query, into...))
}
