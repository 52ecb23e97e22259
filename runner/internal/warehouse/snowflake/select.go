package snowflake

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var (
	queryStart   = regexp.MustCompile(`(?i)^[\s(]*(?:select|with)\b`)
	listingStart = regexp.MustCompile(`(?i)^(?:show|desc|describe)\b`)
)

// onlyReading returns a user's text as one statement that only reads.
func onlyReading(text string) (string, error) {
	statement, err := syntax.Statement(text)
	switch {
	case err != nil:
		return "", fmt.Errorf("the query cannot be run: %w", err)
	case queryStart.MatchString(statement): // A WITH could otherwise define a procedure, and call it.
		return parenthesized(statement), nil
	case listingStart.MatchString(statement):
		return statement, nil
	}
	return "", errors.New("only a SELECT, DESCRIBE or SHOW can be run")
}

func (b *backend) Select(ctx context.Context, defaultSchema, query string, sink warehouse.Sink) error {
	query, err := onlyReading(query)
	if err != nil {
		return err
	}
	if !b.inTransaction && (b.login == nil || b.login.missingSchema != defaultSchema) {
		if err := b.use(ctx, defaultSchema); err != nil {
			return err
		}
	}
	return b.query(ctx, query, func(rows resultRows) error { return passRows(rows, sink) })
}

// use lets a query name tables without their schema. It does nothing if there is no such schema, as before a first load.
func (b *backend) use(ctx context.Context, schema string) error {
	if schema == "" || b.login != nil && b.login.schema == schema {
		return nil
	}
	switch err := b.exec(ctx, "USE SCHEMA "+b.schema(schema)); {
	case err == nil:
		b.login.schema, b.login.missingSchema = schema, ""
	case warehouse.IsAnswer(err) && b.login.schema != "":
		b.signOut() // Else the query would find the tables of the schema that is still in use.
	case warehouse.IsAnswer(err):
		b.login.missingSchema = schema
	default:
		return err
	}
	return nil
}

var literalTypes = []string{"FIXED", "REAL", "BOOLEAN", "VARIANT", "OBJECT", "ARRAY"}

func passRows(rows resultRows, sink warehouse.Sink) error {
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	columns := make([]warehouse.ResultColumn, len(types))
	values, into, cells := make([]any, len(types)), make([]any, len(types)), make([]*string, len(types))
	for i, column := range types {
		kind := column.DatabaseTypeName()
		columns[i] = warehouse.ResultColumn{Name: column.Name(), Literal: slices.Contains(literalTypes, kind), IsText: kind == "TEXT", IsFloat: kind == "REAL"}
		into[i] = &values[i]
	}
	if err := sink.Columns(columns); err != nil {
		return err
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for i, value := range values {
			cells[i] = text(value, types[i].DatabaseTypeName())
		}
		if err := sink.Row(cells); err != nil {
			return err
		}
	}
	return nil
}

var timeLayouts = map[string]string{"DATE": time.DateOnly, "TIME": "15:04:05.999999999", "TIMESTAMP_NTZ": "2006-01-02 15:04:05.999999999"}

func text(value any, kind string) *string {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return new(hex.EncodeToString(value))
	case time.Time:
		if layout, ok := timeLayouts[kind]; ok {
			return new(value.Format(layout))
		}
		return new(value.UTC().Format("2006-01-02 15:04:05.999999999-07"))
	}
	if kind == "BOOLEAN" { // Text or bool, by the format of the result.
		return new(fmt.Sprint(value == true || value == "1" || value == "true"))
	}
	return new(fmt.Sprint(value))
}
