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
	granted, err := s.source.query(ctx, grantedColumns, quote(s.relation))
	if err != nil {
		return nil, s.source.explain(ctx, err, s.relation)
	}
	query = fmt.Sprintf("WITH %s AS (SELECT %s%s) SELECT (%s)", names.Quote(s.relation.Name), granted[0][0], s.from(), query)
	var rows [][][]byte
	refusal, err := s.source.attempt(ctx, func() (err error) {
		rows, err = s.source.fetch(ctx, query, nil)
		return err
	})
	switch {
	case err != nil:
		return nil, s.source.describeError(err, s.relation)
	case refusal != nil:
		return nil, s.explainValue(refusal)
	case rows[0][0] == nil:
		return nil, nil
	}
	return new(string(rows[0][0])), nil
}

func (s *snapshot) explainValue(err error) error {
	explained := s.source.describeError(err, s.relation)
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || fault.Reason(explained) == api.ReasonSourceUnreachable || isTransient(err) {
		return explained
	}
	return sqltext.Refused(s.source.decodeError(server).Message)
}
