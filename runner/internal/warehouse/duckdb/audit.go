package duckdb

import (
	"context"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

// audited implements audit.Target, within the publishing transaction.
type audited struct{ *target }

func (a audited) Table() string { return qualified(a.name) }

func (audited) Column(column schema.Column) string { return names.Quote(column.Target) }

func (a audited) Value(ctx context.Context, query string) (figure audit.Figure, err error) {
	if query, err = sqltext.Postgres.Query(query); err != nil {
		return figure, err
	}
	if err := a.giveAll(ctx); err != nil {
		return figure, err
	}
	if err := a.exec(ctx, "USE "+alias+"."+names.Quote(a.name.Schema)); err != nil {
		return figure, err
	}
	// The function query takes nothing but one SELECT.
	err = a.conn.QueryRowContext(ctx, "SELECT v::VARCHAR, typeof(v) = 'VARCHAR', typeof(v) IN ('FLOAT', 'DOUBLE') FROM query("+
		literal("SELECT ("+query+")")+") q (v)").Scan(&figure.Text, &figure.IsText, &figure.IsFloat)
	return figure, refusal(ctx, err)
}
