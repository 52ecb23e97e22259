// Package sqlserver reads Microsoft SQL Server, from version 2016 on, and Azure SQL.
package sqlserver

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

// Example is the usual form of a connection string.
const Example = "sqlserver://user:password@host:1433?database=name"

// New returns the Source that credentials name, without connecting.
func New(credentials source.Credentials) (source.Source, error) {
	config, err := parse(credentials)
	if err != nil {
		return nil, sqldb.BadConnectionString(credentials, err, Example)
	}
	return sqldb.New(serverOf(config, credentials.Secret), &dialect{user: config.User}), nil
}

type dialect struct {
	// user is the login's name in the database.
	user string
}

var timeLiterals = axis.TimeLiterals{
	landing.Date: "CAST('%[1]s' AS date)", landing.Timestamp: "CAST('%sT%s' AS datetime2)", landing.Instant: "CAST('%sT%s+00:00' AS datetimeoffset)",
}

var valueTypes = map[string]sqldb.ValueType{
	"REAL": {Kind: landing.Real}, "DATE": {Kind: landing.Date}, "TIME": {Kind: landing.Time}, "DATETIMEOFFSET": {Kind: landing.Instant},
	"UNIQUEIDENTIFIER": {Kind: landing.Text, Text: appendGUID},
}

var syntax = sqltext.NewSyntax(`'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]`, `--[^\r\n]*`)

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

func (d *dialect) Traits() sqldb.Traits {
	return sqldb.Traits{
		Quote: quote, Count: "COUNT_BIG", Syntax: syntax, TimeLiterals: timeLiterals, ValueTypes: valueTypes, Errors: meanings,
		Grant: func(relation string) string { return "GRANT SELECT ON " + relation + " TO " + quote(d.user) },
	}
}

const (
	readCommitted = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
	// settings lift what would cut a result, and are those that an indexed view needs.
	settings = `SET TEXTSIZE 2147483647; SET ROWCOUNT 0; SET NUMERIC_ROUNDABORT OFF;
SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON; ` + readCommitted
)

func (d *dialect) SetUp(ctx context.Context, session *sqldb.Session) error {
	if err := session.Exec(ctx, settings); err != nil {
		return err
	}
	row, err := session.QueryRow(ctx, "SELECT USER_NAME()")
	if err == nil {
		d.user = row[0]
	}
	return err
}

func (*dialect) Check(ctx context.Context, session *sqldb.Session) (warnings []string, err error) {
	row, err := session.QueryRow(ctx, "SELECT DB_NAME()")
	if err == nil && row[0] == "master" {
		warnings = append(warnings, "the login is in database master: if the views are in another, add database=name to the connection string")
	}
	return warnings, err
}

// kindOf is the source.Kind of o, from sys.objects.
const kindOf = `CASE WHEN o.type = 'U' THEN 'table'
  WHEN EXISTS (SELECT 1 FROM sys.indexes i WHERE i.object_id = o.object_id AND i.index_id = 1 AND i.is_disabled = 0) THEN 'indexed view'
  ELSE 'view' END`

const listRelations = `SELECT s.name, o.name, ` + kindOf + `,
  CASE WHEN s.name IN (SCHEMA_NAME(), 'dbo') THEN 1 ELSE 0 END, o.is_ms_shipped
FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE o.type IN ('U', 'V')
ORDER BY CASE WHEN s.name = SCHEMA_NAME() THEN 0 ELSE 1 END, s.name, o.name`

func (*dialect) List(ctx context.Context, session *sqldb.Session) ([]source.Listed, error) {
	rows, err := session.Query(ctx, listRelations)
	return sqldb.ParseListing(rows), err
}

const aboutRelation = `SELECT ` + kindOf + `, d.name, d.snapshot_isolation_state, d.is_read_committed_snapshot_on
FROM sys.objects o CROSS JOIN sys.databases d WHERE o.object_id = OBJECT_ID(@p1) AND d.name = DB_NAME()`

const uniqueIndexes = `SELECT i.index_id, c.name, c.is_nullable FROM sys.indexes i
JOIN sys.objects o ON o.object_id = i.object_id
JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE i.object_id = OBJECT_ID(@p1) AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
  AND (o.type = 'U' OR i.index_id = 1)
ORDER BY i.is_primary_key DESC, i.index_id, k.key_ordinal`

// outdatedColumns finds a view whose tables have changed under it. One with SELECT * then gives values under the wrong names.
const outdatedColumns = `SELECT c.name FROM sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + @p1, NULL, 0) r
JOIN sys.columns c ON c.object_id = OBJECT_ID(@p1) AND c.column_id = r.column_ordinal
WHERE c.system_type_id <> r.system_type_id ORDER BY c.column_id`

func (d *dialect) Begin(ctx context.Context, session *sqldb.Session, request sqldb.Request) (reading sqldb.Reading, err error) {
	name := d.Traits().Qualify(request.Relation)
	reading.Describe = func(ctx context.Context) ([]sqldb.Column, error) { return describeColumns(ctx, session, name) }
	if reading.Columns, err = reading.Describe(ctx); err != nil {
		return reading, err
	}
	about, err := session.QueryRow(ctx, aboutRelation, name)
	if err != nil {
		return reading, err
	}
	kind, database, allowsSnapshot, versionsReads := source.Kind(about[0]), about[1], about[2] == "1", about[3] == "1"

	if kind == source.View {
		reading.Warnings, err = checkOutdated(ctx, session, name)
	} else {
		var indexes [][]string
		indexes, err = session.Query(ctx, uniqueIndexes, name)
		reading.Keys = key.Declared{Keys: sqldb.ParseKeys(indexes), OnView: kind == source.IndexedView}
	}
	if kind == source.IndexedView {
		reading.Hint = " WITH (NOEXPAND)" // Else most editions ignore the index.
	}

	// Without a snapshot a transaction would add nothing, and linked servers and memory-optimized tables refuse one.
	switch {
	case err != nil:
	case request.NoSnapshot:
		reading.Warnings = append(reading.Warnings, sqldb.NoSnapshot(request.Relation,
			"it reads a linked server, a memory-optimized table, or a database that allows none",
			"for the last, run ALTER DATABASE ... SET ALLOW_SNAPSHOT_ISOLATION ON there"))
	case allowsSnapshot:
		reading.Reset = readCommitted
		reading.Resume = func(ctx context.Context) (bool, error) { return resume(ctx, session) }
		err = session.Begin(ctx, inSnapshot)
	case !versionsReads || request.Shared: // With that, each query has a snapshot of its own.
		reading.Warnings = append(reading.Warnings, sqldb.NoSnapshot(request.Relation, "its database allows none",
			"run ALTER DATABASE "+quote(database)+" SET ALLOW_SNAPSHOT_ISOLATION ON"))
	}
	return reading, err
}

var inSnapshot = sql.TxOptions{Isolation: sql.LevelSnapshot}

// resume is needed since a failed conversion rolls a transaction back, savepoints and all. The driver then refuses every query.
func resume(ctx context.Context, session *sqldb.Session) (anew bool, err error) {
	if _, err := session.Query(ctx, "SELECT 1"); err == nil {
		return false, nil
	}
	_ = session.Rollback(ctx) // The server has done that already.
	return true, session.Begin(ctx, inSnapshot)
}

func checkOutdated(ctx context.Context, session *sqldb.Session, view string) ([]source.Warning, error) {
	rows, err := session.Query(ctx, outdatedColumns, view)
	if len(rows) == 0 {
		return nil, err
	}
	return []source.Warning{{Reason: api.ReasonSourceWarned, Message: fmt.Sprintf("column %q of %s has another type than the view was made with, "+
		"so values may be under the wrong names: run EXEC sp_refreshview N'%s'", rows[0][0], view, strings.ReplaceAll(view, "'", "''"))}}, err
}
