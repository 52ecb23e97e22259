package runner_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
)

// postgresNode is a server that one test has to itself, so that its WAL stands still.
type postgresNode struct {
	*testenv.Postgres
	t    *testing.T
	conn *pgconn.PgConn
}

func newPostgresNode(t *testing.T, start func(context.Context, *testenv.Sandbox) (*testenv.Postgres, error)) *postgresNode {
	t.Helper()
	own, err := testenv.NewSandbox()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, own.Close()) })
	server, err := start(t.Context(), own)
	require.NoError(t, err)
	conn, err := pgconn.Connect(t.Context(), server.URL("postgres"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &postgresNode{Postgres: server, t: t, conn: conn}
}

func (n *postgresNode) run(statements string) []string {
	n.t.Helper()
	return asLines(execute(n.t, n.conn, statements))
}

func (n *postgresNode) await(condition string) {
	n.t.Helper()
	for deadline := time.Now().Add(time.Minute); n.run("SELECT " + condition)[0] != "t"; time.Sleep(10 * time.Millisecond) {
		require.True(n.t, time.Now().Before(deadline), condition)
	}
}

func (n *postgresNode) pause() {
	n.run("SELECT pg_wal_replay_pause()")
	n.await("pg_get_wal_replay_pause_state() = 'paused'")
}

// catchUp waits for all that the primary has committed, and all that it has sent.
func (n *postgresNode) catchUp(primary *postgresNode) {
	n.t.Helper()
	n.run("SELECT pg_wal_replay_resume()")
	primary.run("SELECT pg_current_xact_id(), pg_logical_emit_message(true, '', '')")
	n.await(fmt.Sprintf("pg_last_wal_replay_lsn() >= '%s'", primary.run("SELECT pg_current_wal_flush_lsn()")[0]))
}

func TestPostgresStandby(t *testing.T) {
	t.Parallel()
	primary, password := newPostgresNode(t, testenv.StartPostgres), rand.Text()
	primary.run("ALTER SYSTEM SET autovacuum = off")
	primary.run("SELECT pg_reload_conf()")
	primary.run(joinedView + "; CREATE TABLE other (n int); CREATE ROLE reader LOGIN PASSWORD '" + password + "'; GRANT SELECT ON v, customers TO reader")
	standby := newPostgresNode(t, primary.StartStandby)
	standby.catchUp(primary)

	f := (&fixture{warehouse: duckDB, t: t, conn: primary.conn}).with("")
	readFrom := func(node *postgresNode) {
		f.secret = map[string][]byte{"url": []byte(node.URLFor("reader", password, "postgres"))}
	}
	const tracked = "key: {columns: [id]}, history: {}"
	f.entry(tracked)
	readFrom(primary)
	f.run(api.ActionSync)

	// Each of these leaves the primary with more WAL than a standby can apply, or with a position that no record ends at.
	for _, idleAfter := range []string{"SELECT pg_switch_wal()", "BEGIN; INSERT INTO other VALUES (1)", "INSERT INTO other SELECT generate_series(1, 1000)"} {
		primary.run(idleAfter)
		if idleAfter[0] == 'I' {
			primary.await("pg_current_wal_insert_lsn() - pg_current_wal_flush_lsn() < 8192")
		}
		readFrom(primary)
		f.sync(noChange)
		standby.await(fmt.Sprintf("pg_last_wal_receive_lsn() >= '%s' AND "+
			"EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'startup' AND wait_event = 'RecoveryWalStream')",
			primary.run("SELECT pg_current_wal_flush_lsn()")[0]))
		readFrom(standby)
		f.sync(noChange)
	}
	primary.run("COMMIT")

	standby.catchUp(primary)
	standby.pause()
	require.Contains(t, f.sync(noChange + " StandbyLagging").Events[0].Message, "pg_wal_replay_resume()")
	require.Contains(t, fmt.Sprint(f.check()), "warning the source is a standby whose replay is paused")
	f.entry(tracked + ", " + inThree)
	f.sync(noChange + " StandbyLagging")
	f.entry(tracked)

	f.pay(1)
	readFrom(primary)
	f.sync(oneUpdate)
	readFrom(standby)
	require.True(t, f.fails(api.ReasonSourceBehind, "Rewind").Reason.Retried())
	require.Contains(t, fmt.Sprint(f.check()), "failed the source is a standby that has not yet got")
	f.requireSame("id, paid")
	require.Equal(t, []string{"1"}, f.query("SELECT count(*) FROM v_history WHERE _vs_end_reason IS NOT NULL"))
	standby.catchUp(primary)
	f.sync(noChange)

	// Together, a task that has never run is held back with the one that would go back.
	standby.pause()
	f.pay(2)
	readFrom(primary)
	f.sync(oneUpdate)
	readFrom(standby)
	f.pipeline.Spec.Publish, f.pipeline.Spec.Views = api.PublishTogether, append([]api.Entry{{Name: "customers"}}, f.pipeline.Spec.Views...)
	var outcomes []string
	for _, result := range f.runPlan(t.Context(), f.plan(api.ActionSync)) {
		outcomes = append(outcomes, summary(result))
	}
	require.ElementsMatch(t, []string{"Failed NotPublished", "Failed SourceBehind"}, outcomes)
	f.entry(tracked)
	f.expect(api.ActionSync, oneUpdate+" SourceRewound StandbyLagging", api.GuardRewind)
	require.Equal(t, []string{"1"}, f.query("SELECT id FROM v WHERE paid = 1"))
	f.pipeline.Spec.Publish = api.PublishSeparately

	// A server that won't tell is read, with its snapshot whole.
	primary.run("REVOKE ALL ON FUNCTION pg_control_system FROM PUBLIC")
	standby.catchUp(primary)
	f.sync(oneUpdate)
	primary.run("GRANT ALL ON FUNCTION pg_control_system TO PUBLIC")
	standby.catchUp(primary)

	// A failover loses a change. Its row's old time lies before the mark.
	standby.run("ALTER SYSTEM SET primary_conninfo = ''")
	standby.run("SELECT pg_reload_conf()")
	standby.await("NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'walreceiver')")
	f.entry(tracked + ", " + onWatermark)
	readFrom(primary)
	f.run(api.ActionSync)
	f.pay(3)
	primary.run("INSERT INTO other SELECT generate_series(1, 1000)")
	f.sync("Watermark +0 ~1 -0 key=id")
	standby.run("SELECT pg_promote()")
	readFrom(standby)
	require.EqualValues(t, 10, f.sync(oneUpdate+" SourceRewound").Rows.Read)
	f.conn = standby.conn
	f.requireSame("id, paid")
	f.sync("Watermark +0 ~0 -0 key=id")
}
