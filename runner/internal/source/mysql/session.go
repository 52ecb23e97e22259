package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// settings lift what would cut a result, end a slow read, or end a transaction that waits while a table loads.
const (
	settings = "SET NAMES utf8mb4, autocommit = 1, sql_select_limit = " + unlimited + ", net_write_timeout = 86400, wait_timeout = 86400, sql_notes = 0"
	// mariadbSettings also make room for the warning that a result was cut. MySQL keeps 1,024, and lets only administrators change that.
	mariadbSettings = "SET max_error_count = 65535 /*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */"
)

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
	if stated := d.encoding.collation; stated != "" {
		if err := d.set(ctx, session, variable{name: "collation_connection", value: stated}); err != nil {
			return err
		}
	}
	row, err := session.QueryRow(ctx, "SELECT VERSION(), CURRENT_USER(), @@time_zone, @@max_sort_length, CONNECTION_ID(), "+
		serverName+", "+zoneIsUTC+", @@collation_connection")
	if err != nil {
		return err
	}
	d.version, d.mariadb, d.account, d.zone = row[0], strings.Contains(row[0], "MariaDB"), quoteAccount(row[1]), row[2]
	d.sortLength, d.server, d.inUTC, d.collation = sqldb.Number(row[3]), row[5], row[6] == "1", row[7]

	// The server goes on with a query whose client has left.
	session.Interrupt = func(ctx context.Context, second *sqldb.Session) error {
		if here, err := second.QueryRow(ctx, "SELECT "+serverName); err != nil || here[0] != row[5] {
			return err
		}
		return second.Exec(ctx, fmt.Sprint("KILL ", sqldb.Number(row[4])))
	}
	if d.mariadb {
		return session.Exec(ctx, mariadbSettings)
	}
	return nil
}

// quoteAccount takes user@host. A role of MariaDB's has no host.
func quoteAccount(account string) string {
	at := strings.LastIndexByte(account, '@')
	if at < 0 || at == len(account)-1 {
		return quote(strings.TrimSuffix(account, "@"))
	}
	return quote(account[:at]) + "@" + quote(account[at+1:])
}

func (d *dialect) set(ctx context.Context, session *sqldb.Session, variable variable) error {
	var value any = strings.Trim(variable.value, `'" `)
	if whole, err := strconv.ParseInt(variable.value, 10, 64); err == nil {
		value = whole
	} else if fraction, err := strconv.ParseFloat(variable.value, 64); err == nil {
		value = fraction
	}
	target := "SESSION " + quote(variable.name)
	if name, isUsers := strings.CutPrefix(variable.name, "@"); isUsers {
		target = "@" + quote(name)
	}
	err := session.Exec(ctx, "SET "+target+" = ?", value)
	codes, _ := readError(err) // The server's text would quote the value.
	switch {
	case codes == nil:
		return err
	case codes[0] != unknownVariable:
		return fault.New(api.ReasonSecretInvalid, "the connection string in Secret %q sets the session variable %s, which the server refused (error %d): "+
			"correct its value, or remove it", d.secret, variable.name, codes[0])
	case variable.doubtful:
		return nil
	}
	return fault.New(api.ReasonSecretInvalid, "the connection string in Secret %q has the option %s, which is neither a session variable of this server "+
		"nor a known option of a client: correct it, or remove it", d.secret, variable.name)
}
