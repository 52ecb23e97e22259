package duckdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	stateRow = " WHERE target_schema = ? AND target_table = ?"
	// catalogRow picks the target from one of DuckDB's catalog functions, by the rule of names.FoldASCII.
	catalogRow = " WHERE database_name = '" + alias + "'" +
		" AND translate(schema_name, " + upperToLower + ") = $1 AND translate(table_name, " + upperToLower + ") = $2"
	upperToLower = "'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz'"
)

type target struct {
	*Warehouse
	name api.TableName
	task string
	// folded is the name under which the state is kept.
	folded api.TableName
	token  string
	// generation is the one that the claim found.
	generation int64
	// candidate and removals are the tables that this attempt has staged, if any, as SQL.
	candidate, removals string
	// removed is how many rows are in removals.
	removed int64
	// heldAtOnce is how many bytes of the candidate's rows DuckDB holds while it copies them.
	heldAtOnce int64
	// carried is a second candidate, which a Full load makes for the history's sake.
	carried string
	// seen is the table as it was last described, and customised whether it had indexes, constraints or comments.
	seen       *warehouse.Table
	customised bool
}

// Target implements warehouse.Warehouse.
func (w *Warehouse) Target(name api.TableName, task string) warehouse.Target {
	folded := api.TableName{Schema: names.FoldASCII(name.Schema), Table: names.FoldASCII(name.Table)}
	return &target{Warehouse: w, name: name, task: task, folded: folded, token: rand.Text()}
}

func (t *target) Inspect(ctx context.Context) (found warehouse.Found, err error) {
	if found.State, err = t.readState(ctx, t.workSchema, t.name); err != nil {
		return warehouse.Found{}, err
	}
	t.seen, err = t.describe(ctx)
	found.Table = t.seen
	return found, err
}

func (f *file) readState(ctx context.Context, workSchema string, name api.TableName) (*warehouse.State, error) {
	var text sql.NullString
	err := f.conn.QueryRowContext(ctx, "SELECT state::VARCHAR FROM "+qualified(api.TableName{Schema: workSchema, Table: "state"})+stateRow,
		names.FoldASCII(name.Schema), names.FoldASCII(name.Table)).Scan(&text)
	// A file that is only checked has no state table.
	failure, _ := errors.AsType[*duckdb.Error](err)
	if err != nil && !errors.Is(err, sql.ErrNoRows) && (failure == nil || failure.Type != duckdb.ErrorTypeCatalog) {
		return nil, err
	}
	if !text.Valid {
		return nil, nil
	}
	return warehouse.DecodeState(text.String)
}

// describe avoids duckdb_tables and duckdb_columns, whose time grows with all that the file holds.
func (t *target) describe(ctx context.Context) (*warehouse.Table, error) {
	var isView bool
	err := t.conn.QueryRowContext(ctx, "SELECT EXISTS (FROM (SELECT database_name, schema_name, view_name AS table_name FROM duckdb_views())"+catalogRow+")",
		t.folded.Schema, t.folded.Table).Scan(&isView)
	switch {
	case err != nil:
		return nil, err
	case isView:
		return nil, fault.New(api.ReasonTargetConflict, "it is a view, which viewsync never replaces: drop it, or set another target")
	}
	table, own := &warehouse.Table{Shape: schema.Shape{}}, 0
	scan := func(rows *sql.Rows) error {
		var name, kind string
		err := rows.Scan(&name, &kind)
		if ownTypes[name] == kind {
			own++
		} else {
			table.Shape[name] = typeOf(kind)
		}
		return err
	}
	err = t.each(ctx, scan, "SELECT column_name, column_type FROM (DESCRIBE "+qualified(t.name)+")")
	if err != nil && strings.HasPrefix(err.Error(), "Catalog Error: Table with name "+t.name.Table+" does not exist") {
		return nil, nil
	}
	if err != nil { // The schema may be missing, or the name taken for a file's. The catalog knows.
		err = t.each(ctx, scan, "SELECT column_name, data_type FROM duckdb_columns()"+catalogRow, t.folded.Schema, t.folded.Table)
	}
	if err != nil || own+len(table.Shape) == 0 {
		return nil, err
	}
	table.HasOwnColumns = own == len(ownTypes)
	return table, t.conn.QueryRowContext(ctx, "SELECT count(*) FROM "+qualified(t.name)).Scan(&table.Rows)
}

// noteCustomised reads the whole catalog, and so is left until it matters.
func (t *target) noteCustomised(ctx context.Context) error {
	if t.seen == nil {
		return nil
	}
	return t.conn.QueryRowContext(ctx, "SELECT "+
		"EXISTS (FROM duckdb_tables()"+catalogRow+" AND (index_count + check_constraint_count > 0 OR NOT starts_with(comment, $3))) OR "+
		"EXISTS (FROM duckdb_columns()"+catalogRow+" AND (NOT is_nullable OR comment IS NOT NULL))",
		t.folded.Schema, t.folded.Table, warehouse.CommentPrefix).Scan(&t.customised)
}

func (t *target) Claim(ctx context.Context) (found warehouse.Found, err error) {
	if found.State, err = t.ClaimState(ctx); err != nil {
		return warehouse.Found{}, err
	}
	t.seen, err = t.describe(ctx)
	if found.Table = t.seen; err != nil {
		return found, err
	}
	var rows int64
	if t.seen != nil {
		rows = t.seen.Rows
	}
	return found, t.giveLittle(ctx, rows)
}

func (t *target) ClaimState(ctx context.Context) (*warehouse.State, error) {
	err := t.exec(ctx, "MERGE INTO "+t.workTable("state")+
		" USING (SELECT ?::VARCHAR AS target_schema, ?::VARCHAR AS target_table, ?::VARCHAR AS token) claim"+
		" USING (target_schema, target_table)"+
		" WHEN MATCHED THEN UPDATE SET token = claim.token WHEN NOT MATCHED THEN INSERT BY NAME",
		t.folded.Schema, t.folded.Table, t.token)
	if err != nil {
		return nil, err
	}
	state, err := t.readState(ctx, t.workSchema, t.name)
	if state != nil {
		t.generation = state.Generation
	}
	return state, err
}

func (t *target) Published() key.Rows { return tableRows{t.Warehouse, qualified(t.name)} }

func (t *target) Staged() key.Rows { return tableRows{t.Warehouse, t.candidate} }
