// Package mysql reads MySQL and MariaDB.
package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

// Example is the usual form of a connection string.
const Example = "mysql://user:password@host:3306/database"

// New returns the Source that credentials name, without connecting.
func New(credentials source.Credentials) (source.Source, error) {
	server, asked, err := parse(credentials)
	if err != nil {
		return nil, sqldb.BadConnectionString(credentials, err, Example)
	}
	return sqldb.New(server, &dialect{
		secret: credentials.Secret, database: server.Schema, wishes: asked,
		engineWarnings: map[names.Relation][]source.Warning{}, lineages: map[names.Relation]*lineage{},
	}), nil
}

// dialect's SQL reads the same under every sql_mode, which is left as the view's users have it.
type dialect struct {
	// database is the connection string's.
	secret, database string
	wishes
	// engineWarnings are those of the last time that each relation was opened alone.
	engineWarnings map[names.Relation][]source.Warning
	// lineages are as of the last time that each relation was opened.
	lineages map[names.Relation]*lineage
	// condition is that of the relation that was opened last.
	condition string

	// The rest is about the current session.
	transaction
	version, server string
	mariadb         bool
	// account is the login as a GRANT names it.
	account string
	// zone and collation are those that the session began in.
	zone, collation string
	inUTC           bool
	// sortLength is how many bytes of a value count when rows are grouped.
	sortLength int
}

// timeLiterals need no zone: a relation with an instant is read in UTC.
var timeLiterals = axis.TimeLiterals{landing.Date: "'%[1]s'", landing.Timestamp: "'%s %s'", landing.Instant: "'%s %s'"}

var valueTypes = map[string]sqldb.ValueType{"FLOAT": {Kind: landing.Real}}

var syntax = sqltext.NewSyntax(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`+"`[^`]*`", `(?:#|--(?:[ \t]|(?m:$)))[^\n]*`)

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// withoutRunning has a query checked. Neither LIMIT 0 nor a false condition keeps MySQL from working out a view of one row.
func withoutRunning(query string) string {
	return "SELECT 1 FROM DUAL WHERE FALSE AND EXISTS (" + query + ")"
}

func (d *dialect) Traits() sqldb.Traits {
	return sqldb.Traits{
		Quote: quote, CountsTuples: true, Syntax: syntax, TimeLiterals: timeLiterals, ValueTypes: valueTypes, Errors: d.errors(), DryRun: withoutRunning,
		Holder: d.holder,
		Grant:  func(relation string) string { return "GRANT SELECT ON " + relation + " TO " + d.account },
	}
}

func (d *dialect) Check(ctx context.Context, session *sqldb.Session) (warnings []string, err error) {
	timeout, unit := "max_execution_time", "ms"
	if d.mariadb {
		timeout, unit = "max_statement_time", "s"
	}
	row, err := session.QueryRow(ctx, "SELECT @@"+timeout)
	if err != nil {
		return nil, err
	}
	if limit, _ := strconv.ParseFloat(row[0], 64); limit > 0 {
		warnings = append(warnings, fmt.Sprintf("a read that takes over %g %s is cancelled: if one may, add %s=0 to the connection string", limit, unit, timeout))
	}
	aboutRole, err := d.checkRole(ctx, session)
	return append(warnings, aboutRole...), err
}

const listRelations = `
SELECT TABLE_SCHEMA, TABLE_NAME, IF(TABLE_TYPE LIKE '%VIEW', 'view', 'table'), CAST(TABLE_SCHEMA AS BINARY) = CAST(DATABASE() AS BINARY),
  TABLE_SCHEMA IN ('information_schema', 'mysql', 'performance_schema', 'sys')
FROM information_schema.TABLES WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW', 'SYSTEM VIEW') ORDER BY 1, 2`

func (*dialect) List(ctx context.Context, session *sqldb.Session) ([]source.Listed, error) {
	rows, err := session.Query(ctx, listRelations)
	return sqldb.ParseListing(rows), err
}
