package postgres_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/postgres"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

// These tests shorten times for the whole package, and need its server idle, so they do not run in parallel.

func shorten(t *testing.T, limit *time.Duration, to time.Duration) {
	before := *limit
	*limit = to
	t.Cleanup(func() { *limit = before })
}

func await(t *testing.T, server *testenv.Postgres, database, condition string) {
	t.Helper()
	require.Eventually(t, func() bool {
		return server.Exec(t.Context(), database, "SELECT 1 / ("+condition+")::int") == nil
	}, time.Minute, 20*time.Millisecond, condition)
}

func TestStandbyThatLags(t *testing.T) {
	shorten(t, postgres.TolerableLag, 0)
	standby, err := running.StartStandby(t.Context(), sandbox)
	require.NoError(t, err)
	s := newSite(t, "postgres", "CREATE TABLE replicated (n int); GRANT SELECT ON replicated TO LOGIN_HERE")
	await(t, standby, s.database, "SELECT count(*) = 0 FROM replicated")
	url := standby.URLFor(s.user, "p", s.database)
	set := func(setting string) {
		require.NoError(t, standby.Exec(t.Context(), s.database, "ALTER SYSTEM SET "+setting))
		require.NoError(t, standby.Exec(t.Context(), s.database, "SELECT pg_reload_conf()"))
	}
	warnings := func() string {
		snapshot := open(t, connect(t, url), "replicated")
		defer snapshot.Close()
		require.True(t, snapshot.Position().Standby)
		return fmt.Sprint(snapshot.Warnings())
	}
	require.Equal(t, "[]", warnings(), "an idle primary is no lag")

	// A migration on the primary waits on the standby as its replay does.
	reader, observer := connect(t, url), connect(t, url)
	snapshot := open(t, reader, "replicated")
	session, err := reader.Session(t.Context())
	require.NoError(t, err)
	blocks, err := observer.Blocks(t.Context(), session)
	require.NoError(t, err)
	require.False(t, blocks)
	s.administer("ALTER TABLE replicated ADD m int")
	await(t, standby, s.database, "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
	blocks, err = observer.Blocks(t.Context(), session)
	require.NoError(t, err)
	require.True(t, blocks)
	snapshot.Close()
	_, err = connect(t, s.url).Blocks(t.Context(), session)
	require.ErrorContains(t, err, "did not reach the server that is read")
	await(t, standby, s.database, "SELECT count(m) = 0 FROM replicated")

	set("recovery_min_apply_delay = '1h'")
	await(t, standby, s.database, "current_setting('recovery_min_apply_delay') = '1h'")
	s.administer("INSERT INTO replicated VALUES (1)")
	await(t, standby, s.database, "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'RecoveryApplyDelay'")
	require.Contains(t, warnings(), "StandbyLagging the source is a standby that lags")
	shorten(t, postgres.TolerableLag, time.Hour)
	require.Equal(t, "[]", warnings(), "a short lag is tolerated")

	shorten(t, postgres.TolerableLag, 0)
	set("recovery_min_apply_delay = 0")
	set("primary_conninfo = ''")
	await(t, standby, s.database, "SELECT count(*) = 0 FROM pg_stat_wal_receiver")
	require.Contains(t, warnings(), "not connected to its primary")
}

func TestWaitForAPoolEndsAtOnce(t *testing.T) {
	shorten(t, postgres.AnswerTime, 100*time.Millisecond)
	pooled, err := running.StartPgBouncer(t.Context(), sandbox, 1)
	require.NoError(t, err)
	url := pooled.URL("postgres")
	require.NoError(t, connect(t, url).(source.Pooled).Reserve(t.Context()))

	observer := connect(t, url)
	_, err = observer.Blocks(t.Context(), "")
	sourcetest.RequireFault(t, err, api.ReasonSourceUnreachable, "make its pool larger")

	second := connect(t, url)
	require.NoError(t, second.Connect(t.Context()))
	waiting, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer stop()
	require.Error(t, second.(source.Pooled).Reserve(waiting))
	for _, each := range []source.Source{observer, second} {
		each.Close()
		require.True(t, postgres.IsCleanedUp(each), "Close has not had to give up")
	}
}
