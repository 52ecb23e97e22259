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
	settings, err := parse(credentials)
	if err != nil {
		return nil, sqldb.BadConnectionString(credentials, err, Example)
	}
	return sqldb.New(settings.server(credentials.Secret), &dialect{secret: credentials.Secret, options: settings.session}), nil
}

type dialect struct {
	secret  string
	options sessionOptions
	about   aboutLogin
	// standing is the last that the server has told.
	standing standing
}

// aboutLogin holds for as long as a session does. A replica ends its sessions when its role changes.
type aboutLogin struct {
	// user is the login's name in the database.
	login, user, database string
	// azure means Azure SQL Database, and not a Managed Instance.
	azure, replicated, readOnly bool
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

func literal(text string) string { return "N'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (d *dialect) Traits() sqldb.Traits {
	errors := meanings
	errors.Explain = d.explain
	return sqldb.Traits{
		Quote: quote, Count: "COUNT_BIG", SessionID: "@@SPID", Syntax: syntax, TimeLiterals: timeLiterals, ValueTypes: valueTypes, Errors: errors,
		Grant: func(relation string) string { return "GRANT SELECT ON " + relation + " TO " + quote(d.about.user) },
	}
}

const (
	readCommitted = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
	// fixedSettings lift what would cut a result or let a refused probe end a transaction, and are those that an indexed view needs.
	fixedSettings = `SET TEXTSIZE 2147483647; SET ROWCOUNT 0; SET NUMERIC_ROUNDABORT, XACT_ABORT OFF;
SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON; ` + readCommitted
)

const aboutSession = `SELECT SUSER_SNAME(), USER_NAME(), DB_NAME(),
  CASE WHEN CONVERT(int, SERVERPROPERTY('EngineEdition')) = 5 THEN 1 ELSE 0 END,
  (SELECT COUNT(d.replica_id) FROM sys.databases d WHERE d.name = DB_NAME()),
  CASE WHEN CONVERT(nvarchar(128), DATABASEPROPERTYEX(DB_NAME(), 'Updateability')) = N'READ_ONLY' THEN 1 ELSE 0 END`

func (d *dialect) SetUp(ctx context.Context, session *sqldb.Session) error {
	if err := session.Exec(ctx, fixedSettings); err != nil {
		return err
	}
	for _, setting := range d.options.settings {
		if err := setting.Apply(ctx, session, meanings, d.secret); err != nil {
			return err
		}
	}
	row, err := session.QueryRow(ctx, aboutSession)
	if err == nil {
		d.about = aboutLogin{login: row[0], user: row[1], database: row[2], azure: row[3] == "1", replicated: row[4] == "1", readOnly: row[5] == "1"}
		d.standing = standing{}
	}
	return err
}

func (d *dialect) Check(ctx context.Context, session *sqldb.Session) (warnings []string, err error) {
	if d.about.database == "master" {
		warnings = append(warnings, "the login is in database master: if the views are in another, add database=name to the connection string")
	}
	return append(warnings, d.checkStandby(ctx, session)...), nil
}

// kindOf is the source.Kind of o, from sys.objects.
const kindOf = `CASE WHEN o.type = 'U' THEN 'table'
  WHEN EXISTS (SELECT 1 FROM sys.indexes i WHERE i.object_id = o.object_id AND i.index_id = 1 AND i.is_disabled = 0) THEN 'indexed view'
  ELSE 'view' END`

const listRelations = `SELECT s.name, o.name, ` + kindOf + `,
  CASE WHEN s.name IN (SCHEMA_NAME(), 'dbo') THEN 1 ELSE 0 END, o.is_ms_shipped
FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE o.type IN ('U', 'V')
ORDER BY CASE WHEN s.name = SCHEMA_NAME() THEN 0 ELSE 1 END, s.name, o.name`

func (d *dialect) List(ctx context.Context, session *sqldb.Session) ([]source.Listed, error) {
	rows, err := session.Query(ctx, listRelations)
	catalog := sqldb.ParseListing(rows)
	if d.options.schema != "" {
		for i := range catalog {
			catalog[i].Unqualified = strings.EqualFold(catalog[i].Schema, d.options.schema)
		}
	}
	return catalog, err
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
	versionsReads = versionsReads || d.about.readOnly // A secondary reads row versions whatever the database says.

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

	d.observe(ctx, session)
	reading.Position, reading.Warnings = d.standing.position, append(reading.Warnings, d.standing.warnings...)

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

// usable is false after an error that has rolled the transaction back, since the driver then refuses every query.
func usable(ctx context.Context, session *sqldb.Session) bool {
	_, err := session.Query(ctx, "SELECT 1")
	return err == nil
}

// resume is needed since a failed conversion rolls a transaction back, savepoints and all.
func resume(ctx context.Context, session *sqldb.Session) (anew bool, err error) {
	if usable(ctx, session) {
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
		"so values may be under the wrong names: run EXEC sp_refreshview %s", rows[0][0], view, literal(view))}}, err
}
