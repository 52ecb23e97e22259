package runner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// gatedView cannot be read while someone holds the advisory lock 1, except for the bounds of ranges.
const gatedView = smallView + `
	CREATE FUNCTION gate() RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';
	CREATE OR REPLACE VIEW v AS SELECT * FROM t WHERE (SELECT current_query() LIKE 'SELECT min(%' OR gate());
	CREATE TABLE first AS SELECT 1 AS id`

// onceWaiting runs statements in a session of their own, as soon as so many others wait for a kind of lock.
func (f *fixture) onceWaiting(sessions int, lockType, statements string) <-chan error {
	conn, done := connect(f.t, f.database), make(chan error, 1)
	go func() {
		done <- conn.Exec(f.t.Context(), fmt.Sprintf(`DO $$ BEGIN WHILE (SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = '%s'
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) < %d LOOP PERFORM pg_sleep(0.01); END LOOP; END $$; %s`,
			lockType, sessions, statements)).Close()
	}()
	return done
}

func TestPostgresReadGivesWay(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, gatedView)
		user := f.asNewLogin()
		f.source("GRANT SELECT ON v, first TO " + user)
		f.pipeline.Spec.Source.YieldAfter = "100ms"
		f.sync(firstSync)
		rows := f.landed()
		f.source("DELETE FROM t WHERE id = 2; SELECT pg_advisory_lock(1)")

		givesWay := func(readers int, table string) {
			var migrated <-chan error
			selected := f.onceWaiting(1, "relation", "SELECT FROM "+table)
			f.at(api.StepRead, func() {
				migrated = f.onceWaiting(readers, "advisory", "ALTER TABLE "+table+" ADD extra int; ALTER TABLE "+table+" DROP extra")
			})
			for _, result := range f.runPlan(t.Context(), f.plan(api.ActionSync)) {
				require.Equal(t, "Failed SourceBusy", summary(result), result.Message)
			}
			require.NoError(t, <-migrated)
			require.NoError(t, <-selected)
			require.Equal(t, rows, f.landed())
		}
		const settings = "timeout: 1m, key: {precheck: false}"
		f.entry(settings)
		givesWay(1, "t")
		f.requireNothingLeftOver()

		f.entry(settings + ", " + inThree)
		if f.concurrentRuns {
			f.pods = func(int, rangePod) {} // They have yet to start.
			givesWay(0, "t")
		} else {
			givesWay(3, "t")
		}
		f.requireNothingLeftOver()

		f.entry(settings)
		f.pipeline.Spec.Publish, f.pipeline.Spec.Views = api.PublishTogether, append([]api.Entry{{Name: "first"}}, f.pipeline.Spec.Views...)
		givesWay(1, "first") // Its read is over, and its lock is still held.

		f.entry("")
		f.source("SELECT pg_advisory_unlock(1)")
		f.sync("RowHash +0 ~0 -1 key=id")
	})
}

func TestPostgresReadThatCannotSeeWhoWaits(t *testing.T) {
	t.Parallel()
	f := duckDB.fixtureOn(t, postgres.NewDatabase(t, ""), smallView+"REVOKE ALL ON FUNCTION pg_blocking_pids FROM PUBLIC")
	user := f.asNewLogin()
	f.source("GRANT SELECT ON v TO " + user)
	f.pipeline.Spec.Source.YieldAfter = "1h"
	grants := grantsOf(f.check())
	require.Contains(t, grants, `GRANT EXECUTE ON FUNCTION "pg_catalog"."pg_blocking_pids"(integer) TO "`+user+`"`)
	f.sync(firstSync)
	for _, grant := range grants {
		f.source(grant)
	}
	require.NotContains(t, fmt.Sprint(f.check()), "yieldAfter")
}

func TestPostgresSnapshotMaySitIdle(t *testing.T) {
	t.Parallel()
	f := duckDB.newFixture(t, smallView)
	user := f.asNewLogin()
	f.source("GRANT SELECT ON v TO " + user + "; ALTER ROLE " + user + " SET idle_in_transaction_session_timeout = '10ms'")
	if f.source("SELECT count(*) FROM pg_settings WHERE name = 'transaction_timeout'")[0] == "1" {
		f.source("ALTER ROLE " + user + " SET transaction_timeout = '300ms'")
	}
	f.sync(firstSync)
	for _, publish := range []api.Publish{api.PublishSeparately, api.PublishTogether} {
		f.pipeline.Spec.Publish = publish
		f.at(api.StepRead, func() { time.Sleep(400 * time.Millisecond) })
		f.sync(noChange)
	}
}

func (f *fixture) behindPgBouncer(poolSize int, options string) {
	f.t.Helper()
	pooled, err := postgres.StartPgBouncer(f.t.Context(), sandbox, poolSize)
	require.NoError(f.t, err)
	f.secret["url"] = []byte(pooled.URL(f.database) + options)
}

func TestPoolOfOneConnection(t *testing.T) {
	t.Parallel()
	f := duckDB.newFixture(t, `CREATE SCHEMA app; CREATE TABLE app.t AS SELECT generate_series(1, 100000) AS id, '7' AS tenant;
		CREATE VIEW app.v AS SELECT id FROM app.t WHERE tenant = current_setting('app.tenant')`)
	f.behindPgBouncer(1, "&currentSchema=app&options=-c%20app.tenant%3D7")
	f.entry("timeout: 1m")
	f.sync("Full +100000 ~0 -0 key=id KeyDiscovered Promoted")

	f.source("DELETE FROM app.t WHERE id = 50000; INSERT INTO app.t VALUES (0, '7')")
	f.entry("timeout: 1m, " + inThree)
	result := f.sync("RowHash +1 ~0 -1 key=id PartitionsNotUsed")
	require.Contains(t, result.Events[0].Message, "3 of the 3 ranges of v were read one after another")
	require.Contains(t, result.Events[0].Message, "pool")
	require.Len(t, result.Ranges, 3)

	// The PreCheck that was to run beside the read follows it.
	f.source("INSERT INTO app.t VALUES (1, '7')")
	f.entry("timeout: 1m, key: {onRejected: Fail}")
	f.fails(api.ReasonKeyRejected, "[PreCheck]")

	f.secret["url"] = append(f.secret["url"], "&work_mem=1MB"...)
	f.fails(api.ReasonSecretInvalid, "pooler", "work_mem", "ALTER ROLE")
	f.behindPgBouncer(1, "")
	f.secret["password"] = []byte("wrong")
	f.fails(api.ReasonSourceLoginFailed, "password")
}

func TestRangesTakeTurnsOnTheConnectionsThatThereAre(t *testing.T) {
	t.Parallel()
	f := duckDB.newFixture(t, largeView(40))
	f.entry("timeout: 1m, key: {columns: [id]}, partitions: {count: 4}")
	user := f.asNewLogin()
	f.source("GRANT SELECT ON v TO " + user + "; ALTER ROLE " + user + " CONNECTION LIMIT 1")
	result := f.run(api.ActionSync)
	require.Contains(t, fmt.Sprint(messages(result, api.ReasonPartitionsNotUsed)), "too many connections", result.Message)
	f.requireEqual()

	f.behindPgBouncer(2, "")
	f.source("UPDATE t SET version = 1")
	f.at(api.StepRead, func() { f.source("UPDATE t SET version = 2") })
	require.EqualValues(t, 40, f.run(api.ActionSync).Rows.Updated)
	require.Equal(t, []string{"1"}, f.query("SELECT DISTINCT version FROM v"), "all ranges are of one snapshot")
}
