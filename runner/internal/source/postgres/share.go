package postgres

import (
	"context"
	"errors"
	"regexp"

	"github.com/jackc/pgx/v5/pgconn"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

var snapshotID = regexp.MustCompile(`^[0-9A-F-]+$`)

func (s *snapshot) Share(ctx context.Context) (moment string, err error) {
	rows, err := s.source.query(ctx, "SELECT pg_export_snapshot()")
	if err != nil {
		return "", s.source.explain(ctx, err, s.relation)
	}
	return rows[0][0], nil
}

// join does not wait long for a lock: see source.LockedOut.
func (s *Source) join(ctx context.Context, relation names.Relation) error {
	says := "its ID cannot be read"
	if snapshotID.MatchString(s.moment) {
		err := s.exec(ctx, "SET TRANSACTION SNAPSHOT '"+s.moment+"'; SET LOCAL lock_timeout = '2s'")
		server, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			return err
		}
		says = server.Message
	}
	return fault.New(api.ReasonSourceFailed, "cannot read %s: %w, since a range could not join it (%s). "+
		"All connections have to reach one server: name it in Secret %q, and not a balancer over several", relation, source.ErrStale, says, s.server.Secret)
}
