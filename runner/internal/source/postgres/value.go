package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

// grantedColumns stands in for *, which a login with grants on only some columns is refused.
const grantedColumns = `
SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT')`

func (s *snapshot) Value(ctx context.Context, query string) (*string, error) {
	query, err := sqltext.PostgreSQL.Query(query)
	if err != nil {
		return nil, err
	}
	granted := s.source.conn.ExecParams(ctx, grantedColumns, [][]byte{[]byte(quote(s.relation))}, nil, nil, nil).Read()
	if granted.Err != nil {
		return nil, s.source.explain(granted.Err, s.relation)
	}
	// The savepoint outlives an error, and takes back any setting that the query made.
	if err := s.source.exec(ctx, "SAVEPOINT audit"); err != nil {
		return nil, s.source.explain(err, s.relation)
	}
	query = fmt.Sprintf("WITH %s AS (SELECT %s%s) SELECT (%s)", names.Quote(s.relation.Name), granted.Rows[0][0], s.from(), query)
	result := s.source.conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	if err := s.source.exec(ctx, "ROLLBACK TO audit; RELEASE audit"); err != nil {
		return nil, s.source.explain(err, s.relation)
	}
	if result.Err != nil {
		return nil, s.explainValue(result.Err)
	}
	if cell := result.Rows[0][0]; cell != nil {
		return new(string(cell)), nil
	}
	return nil, nil
}

func (s *snapshot) explainValue(err error) error {
	explained := s.source.explain(err, s.relation)
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Reason(explained) == api.ReasonSourceUnreachable || server.Code == queryCancelled || server.Code == recoveryConflict {
		return explained
	}
	return sqltext.Refused(server.Message)
}
