package snowflake

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"

	sf "github.com/snowflakedb/gosnowflake/v2"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// tagged gives statements a query tag, which shows in the account's query history.
func (b *backend) tagged(ctx context.Context) context.Context {
	tag, _ := json.Marshal(map[string]string{ //nolint:errchkjson // Strings always encode.
		"app": "viewsync", "pipeline": b.options.Pipeline, "task": warehouse.TaskOf(ctx).Name, "run": b.options.Run,
	})
	return sf.WithQueryTag(ctx, string(tag))
}

func (b *backend) Run(ctx context.Context, statement warehouse.Statement) (written int64, err error) {
	if statement.Kind == warehouse.Poll {
		b.renewLogin()
	}
	args := make([]any, len(statement.Args))
	for i, arg := range statement.Args {
		args[i] = arg
	}
	switch {
	case statement.Each != nil:
		err = b.eachRow(ctx, statement.SQL, func(rows resultRows) error { return statement.Each(rows) }, args...)
	case statement.Kind == warehouse.DDL:
		err = b.exec(ctx, statement.SQL)
	default:
		written, err = b.write(ctx, statement.SQL, args...)
	}
	if statement.Kind == warehouse.Claim && err == nil {
		b.renewLogin()
	}
	return written, err
}

// querying runs a statement, and lets read go through its result.
func querying(statement string, read func(resultRows) error, args ...any) request {
	return func(ctx context.Context, conn *sql.Conn, dog *watchdog) (err error) {
		rows, err := conn.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, rows.Close()) }()
		dog.waiting.Store(false)
		if err := read(resultRows{rows, dog}); err != nil {
			return err
		}
		return rows.Err()
	}
}

func (b *backend) query(ctx context.Context, statement string, read func(resultRows) error, args ...any) error {
	return b.send(ctx, querying(statement, read, args...))
}

func (b *backend) eachRow(ctx context.Context, statement string, scan func(resultRows) error, args ...any) error {
	return b.query(ctx, statement, func(rows resultRows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return nil
	}, args...)
}

// record is a row of a small result, by lower-case column name. NULL is "".
type record map[string]string

func (b *backend) records(ctx context.Context, statement string) (all []record, err error) {
	err = b.eachRow(ctx, statement, func(rows resultRows) error {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		cells, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		err = rows.Scan(into...)
		row := record{}
		for i, name := range columns {
			row[strings.ToLower(name)] = cells[i].String
		}
		all = append(all, row)
		return err
	})
	return all, err
}

func ignoreResult(resultRows) error { return nil }

func (b *backend) exec(ctx context.Context, statement string) error {
	return b.query(ctx, statement, ignoreResult)
}

// execOnce is for a statement that must not be repeated on a new login.
func (b *backend) execOnce(ctx context.Context, statement string) error {
	return b.sendOnce(ctx, querying(statement, ignoreResult))
}

// write runs DML, and returns how many rows it changed.
func (b *backend) write(ctx context.Context, statement string, args ...any) (written int64, err error) {
	err = b.send(ctx, func(ctx context.Context, conn *sql.Conn, _ *watchdog) error {
		result, err := conn.ExecContext(ctx, statement, args...)
		if err == nil {
			written, err = result.RowsAffected()
		}
		return err
	})
	return written, err
}
