package postgres

import (
	"context"
	"fmt"
	"strconv"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/position"
	"github.com/viewsync/viewsync/runner/internal/source"
)

const (
	// longestRecord is a generous bound on a record of the WAL.
	longestRecord = 64 << 10
	// replayTime is how long a standby gets to apply what it has received, before that counts as a backlog.
	replayTime = 250 * time.Millisecond
)

// tolerableLag is a variable for the tests' sake.
var tolerableLag = 5 * time.Minute

// askState needs no privilege. A primary answers with what it has flushed, since that is all that it sends to its standbys.
// A standby's timeline is NULL without pg_read_all_stats: those in its control file can be minutes old.
const askState = `
SELECT (pg_catalog.pg_control_system()).system_identifier, standby, reached - '0/0',
  CASE WHEN standby THEN (SELECT received_tli FROM pg_catalog.pg_stat_wal_receiver WHERE receive_start_lsn <= reached)
    ELSE ('x' || left(pg_catalog.pg_walfile_name(reached), 8))::bit(32)::int END,
  CASE WHEN standby THEN pg_catalog.pg_last_wal_receive_lsn() - '0/0' END,
  CASE WHEN standby THEN pg_catalog.pg_is_wal_replay_paused() END,
  EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver),
  current_setting('recovery_min_apply_delay', true) <> '0',
  extract(epoch FROM clock_timestamp() - coalesce(pg_catalog.pg_last_xact_replay_timestamp(), pg_catalog.pg_postmaster_start_time()))::bigint * 1000,
  current_setting('wal_block_size')
FROM pg_catalog.pg_is_in_recovery() AS standby,
  LATERAL (SELECT CASE WHEN standby THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_flush_lsn() END AS reached OFFSET 0) AS wal`

// serverState answers askState. Its zero value is that of a server that won't tell.
type serverState struct {
	// cluster is the number that initdb gave, which a primary shares with its standbys.
	cluster string
	standby bool
	// reached is where in the WAL the server is.
	reached, timeline uint64

	// The rest is a standby's. received is 0 unless it streams, or has tried to.
	received                   uint64
	paused, connected, delayed bool
	// age is that of the last transaction that it has applied.
	age      time.Duration
	pageSize uint64
}

func readState(rows [][]string) serverState {
	if len(rows) == 0 || rows[0][2] == "" {
		return serverState{}
	}
	row := rows[0]
	number := func(i int) uint64 {
		n, _ := strconv.ParseUint(row[i], 10, 64) // NULL is 0.
		return n
	}
	return serverState{
		cluster: row[0], standby: row[1] == "t", reached: number(2), timeline: number(3), received: number(4),
		paused: row[5] == "t", connected: row[6] == "t", delayed: row[7] == "t", age: time.Duration(number(8)) * time.Millisecond, pageSize: number(9),
	}
}

// caughtUpTo counts the start of a record as applied, where a standby has nothing else left to do. A primary flushes whole pages
// between commits, and may keep the end of the last record to itself for many seconds.
func (s serverState) caughtUpTo() uint64 {
	if s.received > s.reached && s.received-s.reached < longestRecord && s.received%s.pageSize == 0 && !s.paused && !s.delayed {
		return s.received
	}
	return s.reached
}

func (s serverState) at(lsn uint64) position.Position {
	return position.Position{Streams: map[string]uint64{"PostgreSQL " + s.cluster: lsn}, Timeline: s.timeline}
}

// startAfterAsking is start, and returns how far the server had come before that.
func (s *Source) startAfterAsking(ctx context.Context) (serverState, error) {
	if !s.wontTell {
		results, err := s.start(ctx, "BEGIN;"+askState+"; COMMIT;")
		if err == nil {
			return readState(asText(results[1].Rows)), nil
		}
		if s.rollBack(); s.conn.IsClosed() || ctx.Err() != nil {
			return serverState{}, err
		}
		s.wontTell = !isTransient(err)
	}
	_, err := s.start(ctx, "")
	return serverState{}, err
}

// locate notes where the new snapshot lies, given the server's state before it.
func (s *Source) locate(ctx context.Context, before serverState) error {
	s.observed, s.lagWarnings = position.Observed{}, nil
	if before.cluster == "" {
		return nil
	}
	rows, err := s.query(ctx, askState)
	after := readState(rows)
	if err != nil || after.cluster == "" {
		return err
	}
	s.observed = position.Observed{From: before.at(before.caughtUpTo()), To: after.at(after.reached), Standby: before.standby}
	trouble, err := s.findLag(ctx, after)
	if trouble != "" {
		s.lagWarnings = []source.Warning{{Reason: api.ReasonStandbyLagging,
			Message: fmt.Sprintf("the source is a standby %s, or read from its primary. Until then the rows may be out of date", trouble)}}
	}
	return err
}

// findLag says what keeps a standby from having its primary's rows, if anything. The age alone says nothing, since the primary may be idle.
func (s *Source) findLag(ctx context.Context, state serverState) (trouble string, err error) {
	age := state.age.Round(time.Second)
	switch {
	case state.paused:
		return "whose replay is paused: run SELECT pg_wal_replay_resume() on it", nil
	case state.received == 0 || state.age < tolerableLag:
		return "", nil
	case !state.connected:
		return fmt.Sprintf("that is not connected to its primary, and has applied no change of the last %s: see its log", age), nil
	case state.caughtUpTo() >= state.received:
		return "", nil
	}
	if !s.hasBacklog { // A primary that was idle may have begun to write this very moment.
		select {
		case <-time.After(replayTime):
		case <-ctx.Done():
		}
		rows, err := s.query(ctx, askState)
		if later := readState(rows); err != nil || later.caughtUpTo() >= state.received || later.age < tolerableLag {
			return "", err
		}
		s.hasBacklog = true
	}
	return fmt.Sprintf("that lags: it has changes to apply, and the last that it did apply is %s old. Let it catch up", age), nil
}

func (s *snapshot) Position() position.Observed { return s.source.observed }
