package postgres

import (
	"context"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/pgconnect"
)

// serverStart tells apart the servers behind a balancer, whose process ids may be alike.
const serverStart = "extract(epoch FROM pg_postmaster_start_time())::numeric(20,3)::text"

// anyoneWaits has a case of its own for a standby's replay, of which pg_blocking_pids knows nothing.
const anyoneWaits = `
WITH locks AS (SELECT * FROM pg_locks)
SELECT ` + serverStart + ` = $2, EXISTS (
  SELECT FROM locks waiting WHERE NOT waiting.granted AND (
    $1::int = ANY (pg_blocking_pids(waiting.pid))
    OR waiting.mode = 'AccessExclusiveLock' AND EXISTS (
      SELECT FROM locks held WHERE held.pid = $1::int AND held.granted AND held.database = waiting.database AND held.relation = waiting.relation)))`

var catalogOfLocks = names.Relation{Schema: "pg_catalog", Name: "pg_locks"}

// answerTime is a variable for the tests' sake.
var answerTime = 5 * time.Second

// Session implements source.Source.
func (s *Source) Session(ctx context.Context) (string, error) {
	rows, err := s.ask(ctx, "SELECT pg_backend_pid() || ' ' || "+serverStart)
	if err != nil {
		return "", s.explain(ctx, err, catalogOfLocks)
	}
	if len(rows) == 0 {
		return "", nil // Blocks then fails for the same cause, which does not stop the read.
	}
	return rows[0][0], nil
}

// Blocks implements source.Source.
func (s *Source) Blocks(ctx context.Context, session string) (bool, error) {
	if err := s.Connect(ctx); err != nil {
		return false, err
	}
	pid, started, known := strings.Cut(session, " ")
	if !known {
		pid = "0"
	}
	asking, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	rows, err := s.query(asking, anyoneWaits, pid, started)
	if s.conn.IsClosed() {
		pgconnect.Drop(s.conn)
	}
	switch {
	case err != nil && asking.Err() != nil:
		return false, fault.New(api.ReasonSourceUnreachable, "PostgreSQL at %s gave a further connection no answer in %s: "+
			"if that is a pooler, make its pool larger", s.server.Address(), answerTime)
	case err != nil:
		return false, s.explain(ctx, err, catalogOfLocks)
	case rows[0][0] != "t":
		return false, fault.New(api.ReasonSourceFailed, "a further connection did not reach the server that is read: "+
			"name that in Secret %q, and not a balancer over several", s.server.Secret)
	}
	return rows[0][1] == "t", nil
}
