package mysql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

const (
	tableDenied   = 1142
	columnDenied  = 1143
	noSavepoints  = 1178
	inTransaction = 1568
)

const invoker = "a SQL SECURITY INVOKER view needs SELECT on its tables too"

var meanings = sqldb.Errors{
	Read: readError,
	AtLogin: []sqldb.Meaning{
		{Class: sqldb.Denied, Codes: []int{1045, 1130, 1698}, Fix: "check the user and password, the host that the account is for, and whether it requires TLS"},
		{Class: sqldb.Denied, Codes: []int{1044, 1049}, Fix: "correct the database's name, or grant the login SELECT on a view in it"},
		{Class: sqldb.Denied, Codes: []int{1820, 1862, 3118, 4151}, Fix: "unlock the account, or renew its password"},
		{Codes: []int{3159}, Fix: "turn TLS on with ssl-mode=REQUIRED"},
	},
	AtQuery: []sqldb.Meaning{
		{Class: sqldb.Denied, Codes: []int{1044, tableDenied, columnDenied, 1370}, Fix: invoker + ": grant that if it is one"},
		{Class: sqldb.Broken, Codes: []int{1356}, Fix: "a table, column or function that it uses is gone, so mend the view; or rights are missing, since " +
			invoker + ", and any other view needs that for its definer"},
		{Class: sqldb.Broken, Codes: []int{1045, 1449, 4151}, Fix: "the account that defined the view is gone or locked, so give it another with ALTER DEFINER = ... VIEW"},
		{Class: sqldb.Missing, Codes: []int{1049, 1146}},
		{Class: sqldb.ColumnGone, Codes: []int{1054}},
		{Class: sqldb.Stale, Codes: []int{1412, 1615}},
		{Class: sqldb.Lost, Codes: []int{1053, 1927, 4031}},
		{Class: sqldb.Transient, Codes: []int{1969}, Fix: "add max_statement_time=0 to the connection string, or make the view faster"},
		{Class: sqldb.Transient, Codes: []int{3024}, Fix: "add max_execution_time=0 to the connection string, or make the view faster"},
		{Class: sqldb.Transient, Codes: []int{1040, 1213, 1317}},
		{Class: sqldb.LockWait, Codes: []int{1205}},
		{Codes: []int{1260}, Fix: cuts["1260"]}, // Inside a function it is an error.
		{Codes: []int{3636}, Fix: "if the recursion is meant to go so deep, add a larger cte_max_recursion_depth to the connection string"},
	},
}

func readError(err error) (codes []int, says string) {
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return []int{int(server.Number)}, fmt.Sprintf("%s, error %d", server.Message, server.Number)
	}
	return nil, ""
}

func hasCode(err error, wanted ...int) bool {
	codes, _ := readError(err)
	return codes != nil && slices.Contains(wanted, codes[0])
}
