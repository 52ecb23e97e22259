package postgres

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// startsQuery keeps out the statements that a read-only transaction allows, such as COMMIT and COPY. The server itself refuses
// a second statement. Comments nest in PostgreSQL, so one ahead of the query must not hold the start of another.
var startsQuery = regexp.MustCompile(`(?i)^(?:\s|\(|--[^\r\n]*[\r\n]|/\*(?:[^*/]|\*+[^*/]|/+[^*/])*\*+/)*(?:select|with|values|table|show|explain)\b`)

var (
	floatTypes   = []uint32{pgtype.Float4OID, pgtype.Float8OID}
	textTypes    = []uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID}
	literalTypes = append([]uint32{pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.JSONOID, pgtype.JSONBOID}, floatTypes...)
)

func (b *backend) Select(ctx context.Context, defaultSchema, query string, sink warehouse.Sink) error {
	if !startsQuery.MatchString(query) {
		return sqltext.Refused("only a SELECT, EXPLAIN or SHOW can be run")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ownsTransaction := !b.inTransaction
	read := func(result *pgconn.ResultReader) error {
		err := passOn(result, sink)
		if err != nil && ownsTransaction { // Nobody wants the rest.
			stop()
		}
		return err
	}
	return b.tentatively(ctx, func() error {
		settings := "SET LOCAL transaction_read_only = on"
		if ownsTransaction { // It holds up no run, and its sink may be a pager.
			settings += "; SET LOCAL idle_in_transaction_session_timeout = 0"
		}
		if err := b.control(ctx, settings); err != nil {
			return err
		}
		_, err := b.send(ctx, command{sql: query, userSchema: cmp.Or(defaultSchema, "public"), read: read})
		return err
	})
}

// passOn leaves an error of the server's to its caller.
func passOn(result *pgconn.ResultReader, sink warehouse.Sink) error {
	fields := slices.Clone(result.FieldDescriptions())
	hasRow := result.NextRow()
	if !hasRow && hasFailed(result) {
		return nil
	}
	columns := make([]warehouse.ResultColumn, len(fields))
	for i, field := range fields {
		columns[i] = warehouse.ResultColumn{
			Name: field.Name, Literal: slices.Contains(literalTypes, field.DataTypeOID),
			IsText: slices.Contains(textTypes, field.DataTypeOID), IsFloat: slices.Contains(floatTypes, field.DataTypeOID),
		}
	}
	if err := sink.Columns(columns); err != nil {
		return err
	}
	for cells := make([]*string, len(fields)); hasRow; hasRow = result.NextRow() {
		for i, raw := range result.Values() {
			cells[i] = cellText(raw, fields[i].DataTypeOID)
		}
		if err := sink.Row(cells); err != nil {
			return err
		}
	}
	return nil
}

func hasFailed(result *pgconn.ResultReader) bool {
	_, err := result.Close()
	return err != nil
}

func cellText(raw []byte, oid uint32) *string {
	switch {
	case raw == nil:
		return nil
	case oid != pgtype.BoolOID:
		return new(string(raw))
	case raw[0] == 't':
		return new("true")
	}
	return new("false")
}
