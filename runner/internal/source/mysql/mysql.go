// Package mysql reads MySQL and MariaDB.
package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

// Example is the usual form of a connection string.
const Example = "mysql://user:password@host:3306/database"

// New returns the Source that credentials name, without connecting.
func New(credentials source.Credentials) (source.Source, error) {
	server, variables, err := parse(credentials)
	if err != nil {
		return nil, sqldb.BadConnectionString(credentials, err, Example)
	}
	return sqldb.New(server, &dialect{secret: credentials.Secret, variables: variables, engineWarnings: map[names.Relation][]source.Warning{}}), nil
}

// dialect's SQL reads the same under every sql_mode, which is left as the view's users have it.
type dialect struct {
	secret    string
	variables source.Options
	// engineWarnings are those of the last time that each relation was opened alone.
	engineWarnings map[names.Relation][]source.Warning

	// The rest is about the current session.
	mariadb bool
	// account is the login as a GRANT names it.
	account string
	// zone is the time zone that the session began in.
	zone  string
	inUTC bool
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
		Quote: quote, CountsTuples: true, Syntax: syntax, TimeLiterals: timeLiterals, ValueTypes: valueTypes, Errors: meanings, DryRun: withoutRunning,
		Grant: func(relation string) string { return "GRANT SELECT ON " + relation + " TO " + d.account },
	}
}

// settings lift what would cut a result or end a slow read.
const settings = "SET NAMES utf8mb4, autocommit = 1, sql_select_limit = 18446744073709551615, net_write_timeout = 86400, sql_notes = 0"

// serverName distinguishes one server from another behind the same address.
const serverName = "CONCAT_WS(':', @@hostname, @@port, @@server_id)"

func (d *dialect) SetUp(ctx context.Context, session *sqldb.Session) error {
	for _, variable := range d.variables {
		if err := d.set(ctx, session, variable); err != nil {
			return err
		}
	}
	if err := session.Exec(ctx, settings); err != nil {
		return err
	}
	row, err := session.QueryRow(ctx, "SELECT VERSION(), CURRENT_USER(), @@time_zone, @@max_sort_length, CONNECTION_ID(), "+serverName+", "+zoneIsUTC)
	if err != nil {
		return err
	}
	at := max(strings.LastIndexByte(row[1], '@'), 0)
	d.mariadb, d.account, d.zone = strings.Contains(row[0], "MariaDB"), quote(row[1][:at])+"@"+quote(strings.TrimPrefix(row[1][at:], "@")), row[2]
	d.sortLength, d.inUTC = sqldb.Number(row[3]), row[6] == "1"

	// The server goes on with a query whose client has left.
	session.Interrupt = func(ctx context.Context, second *sqldb.Session) error {
		if here, err := second.QueryRow(ctx, "SELECT "+serverName); err != nil || here[0] != row[5] {
			return err
		}
		return second.Exec(ctx, fmt.Sprint("KILL ", sqldb.Number(row[4])))
	}
	if d.mariadb { // Room for the warning that a result was cut. MySQL keeps 1,024, and lets only administrators change that.
		return session.Exec(ctx, "SET max_error_count = 65535")
	}
	return nil
}

func (d *dialect) set(ctx context.Context, session *sqldb.Session, variable source.Option) error {
	var value any = strings.Trim(variable.Value, `'" `)
	if whole, err := strconv.ParseInt(variable.Value, 10, 64); err == nil {
		value = whole
	} else if fraction, err := strconv.ParseFloat(variable.Value, 64); err == nil {
		value = fraction
	}
	err := session.Exec(ctx, "SET SESSION "+quote(variable.Name)+" = ?", value)
	if codes, says := readError(err); codes != nil {
		return fault.New(api.ReasonSecretInvalid, "the connection string in Secret %q sets the session variable %s, which the server refused (%s): "+
			"correct it, or remove it", d.secret, variable.Name, says)
	}
	return err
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
	return warnings, nil
}

const listRelations = `
SELECT TABLE_SCHEMA, TABLE_NAME, IF(TABLE_TYPE LIKE '%VIEW', 'view', 'table'), CAST(TABLE_SCHEMA AS BINARY) = CAST(DATABASE() AS BINARY),
  TABLE_SCHEMA IN ('information_schema', 'mysql', 'performance_schema', 'sys')
FROM information_schema.TABLES WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW', 'SYSTEM VIEW') ORDER BY 1, 2`

func (*dialect) List(ctx context.Context, session *sqldb.Session) ([]source.Listed, error) {
	rows, err := session.Query(ctx, listRelations)
	return sqldb.ParseListing(rows), err
}
