package oracle

import (
	"context"
	"slices"
	"strconv"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/position"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// standing is how far a database has come, and what is amiss with it.
type standing struct {
	standby bool
	// position is that of the open transaction.
	position position.Observed
	warnings []source.Warning
	// denied is set once the login has been refused, so that a session asks only once.
	denied bool
}

const (
	limitLag   = "ALTER SESSION SET STANDBY_MAX_DATA_DELAY = 300"
	unlimitLag = "ALTER SESSION SET STANDBY_MAX_DATA_DELAY = NONE"
	// anyTable is a query that any login may run, and that reads blocks which a standby applies.
	anyTable = "SELECT COUNT(*) FROM ALL_USERS"
)

// measureLag takes no privilege: under a limit, a standby refuses every query while it lags by more.
func (s *standing) measureLag(ctx context.Context, session *sqldb.Session) error {
	if !s.standby || session.Exec(ctx, limitLag) != nil {
		return nil //nolint:nilerr // SYS may set no limit, and a standby that won't tell is read all the same.
	}
	_, err := session.Query(ctx, anyTable)
	if codes, _ := readError(err); slices.Contains(codes, lagsTooFar) {
		s.warnings = []source.Warning{{Reason: api.ReasonStandbyLagging, Message: "the source is a standby that is over five minutes behind its primary, " +
			"or cannot tell how far, so its rows may be old: check that redo reaches it and is applied, or read from the primary"}}
	}
	return session.Exec(ctx, unlimitLag)
}

// currentPosition has the time of the last RESETLOGS for a timeline. A standby has the DBID of its primary.
const currentPosition = "SELECT DBID, CURRENT_SCN, TO_CHAR(RESETLOGS_TIME, 'YYYYMMDDHH24MISS') FROM V$DATABASE"

// ask ignores any error, which ends no transaction. If the connection is lost, the next query says so.
func (s *standing) ask(ctx context.Context, session *sqldb.Session) position.Position {
	if s.denied {
		return position.Position{}
	}
	row, err := session.QueryRow(ctx, currentPosition)
	if err != nil {
		codes, _ := readError(err)
		s.denied = slices.Contains(codes, noSuchTable)
		return position.Position{}
	}
	change, err := strconv.ParseUint(row[1], 10, 64)
	if err != nil || change == 0 {
		return position.Position{}
	}
	timeline, _ := strconv.ParseUint(row[2], 10, 64)
	return position.Position{Streams: map[string]uint64{"oracle:" + row[0]: change}, Timeline: timeline}
}

// observe notes between which positions a snapshot is taken.
func (s *standing) observe(ctx context.Context, session *sqldb.Session, takeSnapshot func() error) error {
	s.position = position.Observed{}
	from := s.ask(ctx, session)
	if err := takeSnapshot(); err != nil || !from.Known() {
		return err
	}
	if to := s.ask(ctx, session); to.Known() {
		s.position = position.Observed{From: from, To: to, Standby: s.standby}
	}
	return nil
}

func (d *dialect) checkStandby(ctx context.Context, session *sqldb.Session) []string {
	if !d.standing.standby || d.standing.ask(ctx, session).Known() || !d.standing.denied {
		return nil
	}
	return []string{"the source is a standby, and the login may not see how far that has come, so a run will not notice if it is behind the last: " +
		"on the primary, run GRANT SELECT ON SYS.V_$DATABASE TO " + names.Quote(d.user)}
}
