package runner_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"github.com/viewsync/viewsync/runner"
)

// null stands for NULL in lines.
const null = "∅"

// lines are rows with | between their values.
type lines []string

func (*lines) Columns([]runner.QueryColumn) error { return nil }

func (l *lines) Row(cells []*string) error {
	*l = append(*l, asLine(cells))
	return nil
}

func asLine(cells []*string) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = ptr.Deref(cell, null)
	}
	return strings.Join(texts, "|")
}

func asLines(rows [][]*string) (all []string) {
	for _, row := range rows {
		all = append(all, asLine(row))
	}
	return all
}

// connect opens a session of the superuser's, which ends with the test.
func connect(t *testing.T, database string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), postgres.URL(database))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// execute returns the last statement's rows.
func execute(t *testing.T, conn *pgconn.PgConn, statements string) (rows [][]*string) {
	t.Helper()
	results, err := conn.Exec(t.Context(), statements).ReadAll()
	require.NoError(t, err, statements)
	if len(results) == 0 {
		return nil
	}
	for _, row := range results[len(results)-1].Rows {
		cells := make([]*string, len(row))
		for i, cell := range row {
			if cell != nil {
				cells[i] = new(string(cell))
			}
		}
		rows = append(rows, cells)
	}
	return rows
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// scanLines returns the rows of all the statements.
func scanLines(t *testing.T, db querier, statements string) (found []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), statements)
	require.NoError(t, err, statements)
	defer rows.Close() //nolint:errcheck // Err has what it would say.
	for more := true; more; more = rows.NextResultSet() {
		columns, _ := rows.Columns()
		cells, targets := make([]*string, len(columns)), make([]any, len(columns))
		for i := range cells {
			targets[i] = &cells[i]
		}
		for rows.Next() {
			require.NoError(t, rows.Scan(targets...))
			found = append(found, asLine(cells))
		}
	}
	require.NoError(t, rows.Err(), statements)
	return found
}
