// Package oracle reads Oracle Database, from version 12.1 on.
package oracle

import (
	"context"
	"database/sql"
	"fmt"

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
	return sqldb.New(settings.server(credentials.Secret), &dialect{secret: credentials.Secret, options: settings.session, usesTLS: settings.tls != nil}), nil
}

type dialect struct {
	secret  string
	options sessionOptions
	usesTLS bool

	// user is the login's name in the catalog.
	user string
	// characterSet is the database's.
	characterSet string
	standing     standing
}

// timeLiterals have a DATE for any time without a zone, since a TIMESTAMP would keep a DATE column's index from use.
var timeLiterals = axis.TimeLiterals{landing.Timestamp: "TO_DATE('%s %s', 'YYYY-MM-DD HH24:MI:SS')", landing.Instant: "TIMESTAMP '%s %s +00:00'"}

var valueTypes = map[string]sqldb.ValueType{
	"IBFloat": {Kind: landing.Real}, "TimeStampTZ": {Kind: landing.Instant}, "TimeStampTZ_DTY": {Kind: landing.Instant},
	"TimeStampeLTZ": {Kind: landing.Instant}, "TimeStampLTZ_DTY": {Kind: landing.Instant},
}

var syntax = sqltext.NewSyntax(`[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|!.*?!|#.*?#)'|'[^']*'|"[^"]*"`, `--[^\r\n]*`)

func (d *dialect) Traits() sqldb.Traits {
	errors := meanings
	errors.Explain = d.explain
	if d.usesTLS {
		errors.Handshake = handshakeFix
	}
	return sqldb.Traits{
		Quote: names.Quote, Count: "COUNT", Syntax: syntax, TimeLiterals: timeLiterals, ValueTypes: valueTypes, Errors: errors,
		SessionID: "SYS_CONTEXT('USERENV', 'SID')", FromNothing: " FROM DUAL",
		Grant: func(relation string) string { return "GRANT SELECT ON " + relation + " TO " + names.Quote(d.user) },
	}
}

const aboutSession = "SELECT USER, VALUE, SYS_CONTEXT('USERENV', 'DATABASE_ROLE') FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = 'NLS_CHARACTERSET'"

func (d *dialect) SetUp(ctx context.Context, session *sqldb.Session) error {
	if err := session.Exec(ctx, "ALTER SESSION SET TIME_ZONE = '+00:00'"); err != nil { // It would be the runner's.
		return err
	}
	for _, setting := range d.options.settings {
		if err := setting.Apply(ctx, session, meanings, d.secret); err != nil {
			return err
		}
	}
	// This is for the dates that are selected as text. A territory may have brought another calendar.
	if err := session.Exec(ctx, "ALTER SESSION SET NLS_CALENDAR = 'GREGORIAN'"); err != nil {
		return err
	}
	row, err := session.QueryRow(ctx, aboutSession)
	if err != nil {
		return err
	}
	d.user, d.characterSet, d.standing = row[0], row[1], standing{standby: row[2] == "PHYSICAL STANDBY"}
	return d.standing.measureLag(ctx, session)
}

const aboutLocale = `SELECT VALUE, SYS_CONTEXT('USERENV', 'NLS_TERRITORY'), TO_CHAR(SYSTIMESTAMP, 'TZH:TZM')
FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = 'NLS_TERRITORY'`

func (d *dialect) Check(ctx context.Context, session *sqldb.Session) (warnings []string, err error) {
	if d.user == "SYS" {
		warnings = append(warnings, "SYS gets no read-only transaction, so a key's check and the read may see different rows: use another login")
	}
	row, err := session.QueryRow(ctx, aboutLocale)
	if err != nil {
		return nil, err
	}
	if theirs, ours := row[0], row[1]; theirs != ours && !d.options.has(territory) {
		warnings = append(warnings, fmt.Sprintf("the database's territory is %s and the session's is %s, which changes TRUNC(d, 'DAY'), TO_CHAR(d, 'D') "+
			"and default formats in a view: choose one with TERRITORY in the connection string", theirs, ours))
	}
	if offset := row[2]; offset != "+00:00" && !d.options.has(timeZone) {
		warnings = append(warnings, fmt.Sprintf("the server's clock is at %s and the session is in UTC, which changes CURRENT_DATE and "+
			"local times in a view: choose a zone with TIME_ZONE in the connection string", offset))
	}
	return append(warnings, d.checkStandby(ctx, session)...), nil
}

// Blocks is never so. A query takes no lock that anybody waits for: DDL goes ahead, and the read fails if it has to.
func (*dialect) Blocks(context.Context, *sqldb.Session, string) (bool, error) { return false, nil }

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
		return reading, d.explainRefusal(ctx, session, request.Relation, err)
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
	if !session.InTransaction() {
		err = d.standing.observe(ctx, session, func() error { return beginReadOnly(ctx, session) })
	}
	reading.Position, reading.Warnings = d.standing.position, append(reading.Warnings, d.standing.warnings...)
	return reading, err
}

// beginReadOnly takes the snapshot. The driver refuses to begin a transaction of any but the default kind.
func beginReadOnly(ctx context.Context, session *sqldb.Session) error {
	if err := session.Begin(ctx, sql.TxOptions{}); err != nil {
		return err
	}
	// Describing a view over a database link has opened a transaction, and this has to be one's first statement.
	if err := session.Exec(ctx, "ROLLBACK"); err != nil {
		return err
	}
	return session.Exec(ctx, "SET TRANSACTION READ ONLY")
}
