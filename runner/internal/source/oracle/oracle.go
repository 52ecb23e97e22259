// Package oracle reads Oracle Database, from version 12.1 on.
package oracle

import (
	"context"
	"database/sql"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

// Example is the usual form of a connection string.
const Example = "oracle://user:password@host:1521/service"

// New returns the Source that credentials name, without connecting.
func New(credentials source.Credentials) (source.Source, error) {
	settings, err := parse(credentials)
	if err != nil {
		return nil, sqldb.BadConnectionString(credentials, err, Example)
	}
	return sqldb.New(settings.server(credentials.Secret), &dialect{}), nil
}

type dialect struct {
	// user is the login's name in the catalog.
	user string
	// characterSet is the database's.
	characterSet string
}

// timeLiterals have a DATE for any time without a zone, since a TIMESTAMP would keep a DATE column's index from use.
var timeLiterals = axis.TimeLiterals{landing.Timestamp: "TO_DATE('%s %s', 'YYYY-MM-DD HH24:MI:SS')", landing.Instant: "TIMESTAMP '%s %s +00:00'"}

var valueTypes = map[string]sqldb.ValueType{
	"IBFloat": {Kind: landing.Real}, "TimeStampTZ": {Kind: landing.Instant}, "TimeStampTZ_DTY": {Kind: landing.Instant},
	"TimeStampeLTZ": {Kind: landing.Instant}, "TimeStampLTZ_DTY": {Kind: landing.Instant},
}

var syntax = sqltext.NewSyntax(`[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|!.*?!|#.*?#)'|'[^']*'|"[^"]*"`, `--[^\r\n]*`)

func (d *dialect) Traits() sqldb.Traits {
	return sqldb.Traits{
		Quote: names.Quote, Count: "COUNT", Syntax: syntax, TimeLiterals: timeLiterals, ValueTypes: valueTypes, FromNothing: " FROM DUAL", Errors: meanings,
		Grant: func(relation string) string { return "GRANT SELECT ON " + relation + " TO " + names.Quote(d.user) },
	}
}

const aboutSession = "SELECT USER, VALUE FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = 'NLS_CHARACTERSET'"

func (d *dialect) SetUp(ctx context.Context, session *sqldb.Session) error {
	// The session would have the runner's zone. The calendar is for the dates that are selected as text.
	for _, setting := range []string{"TIME_ZONE = '+00:00'", "NLS_CALENDAR = 'GREGORIAN'"} {
		if err := session.Exec(ctx, "ALTER SESSION SET "+setting); err != nil {
			return err
		}
	}
	row, err := session.QueryRow(ctx, aboutSession)
	if err == nil {
		d.user, d.characterSet = row[0], row[1]
	}
	return err
}

func (d *dialect) Check(context.Context, *sqldb.Session) (warnings []string, err error) {
	if d.user == "SYS" {
		warnings = append(warnings, "SYS gets no read-only transaction, so a key's check and the read may see different rows: use another login")
	}
	return warnings, nil
}

// listRelations finds a materialized view by its table, which is what a login is granted.
const listRelations = `SELECT o.OWNER, o.OBJECT_NAME, CASE WHEN m.MVIEW_NAME IS NULL THEN LOWER(o.OBJECT_TYPE) ELSE 'materialized view' END,
  CASE WHEN o.OWNER = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') THEN 1 ELSE 0 END,
  CASE WHEN o.SECONDARY = 'Y' OR o.GENERATED = 'Y' OR o.TEMPORARY = 'Y' OR o.OBJECT_NAME LIKE 'MLOG$%' THEN 1 ELSE 0 END
FROM ALL_OBJECTS o
JOIN ALL_USERS u ON u.USERNAME = o.OWNER
LEFT JOIN ALL_MVIEWS m ON m.OWNER = o.OWNER AND m.MVIEW_NAME = o.OBJECT_NAME
WHERE o.OBJECT_TYPE IN ('TABLE', 'VIEW') AND u.ORACLE_MAINTAINED = 'N' AND o.OBJECT_NAME NOT LIKE 'BIN$%'
ORDER BY o.OWNER, o.OBJECT_NAME`

func (*dialect) List(ctx context.Context, session *sqldb.Session) ([]source.Listed, error) {
	rows, err := session.Query(ctx, listRelations)
	return sqldb.ParseListing(rows), err
}

// uniqueKeys has constraints and bare indexes. A view's constraints are never enabled, and a materialized view is taken for a view.
const uniqueKeys = `SELECT CONCAT(k.KEY_RANK, k.KEY_NAME), k.COLUMN_NAME, CASE WHEN t.NULLABLE = 'N' THEN 0 ELSE 1 END
FROM (
  SELECT c.OWNER, c.TABLE_NAME, CASE WHEN c.CONSTRAINT_TYPE = 'P' THEN 1 ELSE 2 END AS KEY_RANK, c.CONSTRAINT_NAME AS KEY_NAME,
    p.COLUMN_NAME, p.POSITION AS KEY_POSITION
  FROM ALL_CONSTRAINTS c JOIN ALL_CONS_COLUMNS p ON p.OWNER = c.OWNER AND p.CONSTRAINT_NAME = c.CONSTRAINT_NAME
  WHERE c.CONSTRAINT_TYPE IN ('P', 'U') AND c.STATUS = 'ENABLED' AND c.VALIDATED = 'VALIDATED'
  UNION ALL
  SELECT i.TABLE_OWNER, i.TABLE_NAME, 3, i.INDEX_NAME, p.COLUMN_NAME, p.COLUMN_POSITION
  FROM ALL_INDEXES i JOIN ALL_IND_COLUMNS p ON p.INDEX_OWNER = i.OWNER AND p.INDEX_NAME = i.INDEX_NAME
  WHERE i.UNIQUENESS = 'UNIQUE' AND i.INDEX_TYPE = 'NORMAL' AND i.STATUS = 'VALID'
) k
LEFT JOIN ALL_TAB_COLUMNS t ON t.OWNER = k.OWNER AND t.TABLE_NAME = k.TABLE_NAME AND t.COLUMN_NAME = k.COLUMN_NAME
WHERE k.OWNER = :1 AND k.TABLE_NAME = :2
  AND NOT EXISTS (SELECT 1 FROM ALL_MVIEWS m WHERE m.OWNER = k.OWNER AND m.MVIEW_NAME = k.TABLE_NAME)
ORDER BY k.KEY_RANK, k.KEY_NAME, k.KEY_POSITION`

func (d *dialect) Begin(ctx context.Context, session *sqldb.Session, request sqldb.Request) (reading sqldb.Reading, err error) {
	reading.Describe = func(ctx context.Context) ([]sqldb.Column, error) { return d.describe(ctx, session, request.Relation) }
	if reading.Columns, err = reading.Describe(ctx); err != nil {
		return reading, err
	}
	rows, err := session.Query(ctx, uniqueKeys, request.Relation.Schema, request.Relation.Name)
	if err != nil {
		return reading, err
	}
	reading.Keys.Keys = sqldb.ParseKeys(rows)
	if d.characterSet == "US7ASCII" {
		reading.Warnings = []source.Warning{{Reason: api.ReasonSourceWarned, Message: "the database's character set is US7ASCII, so any other " +
			"byte that was stored in its text lands as ?: to keep such bytes, select them with UTL_RAW.CAST_TO_RAW in a view"}}
	}
	if session.InTransaction() {
		return reading, nil
	}
	// The driver refuses to begin a transaction of any but the default kind.
	if err := session.Begin(ctx, sql.TxOptions{}); err != nil {
		return reading, err
	}
	// Describing a view over a database link has opened a transaction, and this has to be one's first statement.
	if err := session.Exec(ctx, "ROLLBACK"); err != nil {
		return reading, err
	}
	return reading, session.Exec(ctx, "SET TRANSACTION READ ONLY")
}
