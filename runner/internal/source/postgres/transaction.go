package postgres

import (
	"context"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
)

// begin fixes how values are printed. It leaves TimeZone alone, since a view
// that groups instants by day would give other numbers than its users see.
const begin = `
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL DateStyle = ISO;
SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex`

// refuseRowSecurity turns silent filtering into an error, unless someone chose row_security for this login.
const refuseRowSecurity = `
SELECT set_config(name, 'off', true) FROM pg_settings
WHERE name = 'row_security' AND source NOT IN ('user', 'database user', 'client')`

// Hold implements source.Source.
func (s *Source) Hold(ctx context.Context, relations []names.Relation) (release func(), err error) {
	if err := s.begin(ctx, relations...); err != nil {
		return nil, err
	}
	s.held = true
	return func() {
		s.held = false
		s.rollBack()
	}, nil
}

func (s *Source) begin(ctx context.Context, relations ...names.Relation) error {
	if err := s.Connect(ctx); err != nil {
		return err
	}
	statements := begin
	if s.conn.ParameterStatus("server_encoding") == "SQL_ASCII" {
		// Such a server refuses bad text without naming its column. viewsync's own check names it.
		statements += "; SET LOCAL client_encoding = SQL_ASCII"
	}
	err := s.exec(ctx, statements)
	if err == nil && s.moment != "" {
		err = s.join(ctx, relations[0])
	}
	// A table truncated after the snapshot reads as empty. The first query takes the
	// snapshot, so the lock comes before it. Where the lock cannot be had (materialized
	// views, grants on columns, tables behind a function), Read checks afterwards.
	for _, relation := range relations {
		if err == nil && s.moment == "" && s.exec(ctx, "SAVEPOINT attempt; LOCK TABLE "+quote(relation)+" IN ACCESS SHARE MODE; RELEASE attempt") != nil {
			err = s.exec(ctx, "ROLLBACK TO attempt; RELEASE attempt")
		}
	}
	if err == nil {
		err = s.exec(ctx, refuseRowSecurity)
	}
	if err != nil {
		s.rollBack()
		return s.explain(err, relations[0])
	}
	return nil
}

func (s *Source) rollBack() {
	if !s.conn.IsClosed() && s.conn.TxStatus() == 'I' {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), pgconnect.CloseTimeout)
	defer cancel()
	if s.exec(ctx, "ROLLBACK") != nil {
		s.Close()
	}
}
