package runner_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

func TestSnowflakeFaults(t *testing.T) {
	released := make(chan struct{})
	close(released)
	const merged, refused = "RowHash +1 ~7000 -0 key=id", "Failed DestinationFailed"
	for name, tc := range map[string]struct {
		form       string
		fault      snowflaketest.Fault
		want, says string
	}{
		"429":                          {"merge", snowflaketest.Fault{Status: http.StatusTooManyRequests}, merged, ""},
		"503":                          {"commit", snowflaketest.Fault{Status: http.StatusServiceUnavailable}, merged, ""},
		"an expired token":             {"merge", snowflaketest.Fault{ExpireToken: true}, merged, ""},
		"a slow query":                 {"hashes", snowflaketest.Fault{Hold: released}, merged, ""},
		"a lost reply to a MERGE":      {"merge", snowflaketest.Fault{LoseReply: true}, merged, ""},
		"a lost reply to a COMMIT":     {"commit", snowflaketest.Fault{LoseReply: true}, merged, ""},
		"a login lost after a COMMIT":  {"commit", snowflaketest.Fault{EndLoginAfter: true}, merged, ""},
		"a login lost before a COMMIT": {"commit", snowflaketest.Fault{EndLoginBefore: true}, refused, "nothing was published"},
		"a login lost mid-transaction": {"merge", snowflaketest.Fault{EndLoginAfter: true}, refused, "Session no longer exists"},
		"a failed PUT":                 {"put", snowflaketest.Fault{FailUpload: true}, refused, "did not reach the stage"},
		"a short COPY":                 {"copy", snowflaketest.Fault{ShortCopy: true}, refused, "COPY loaded 14000 of the 14001 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := snowflake.newFixture(t, largeView(7000)) // Its hashes come in three chunks.
			f.run(api.ActionSync)
			old := f.plainQuery(fingerprint)
			f.source("UPDATE t SET version = 1; INSERT INTO t VALUES (0, '', 1)")
			f.snowflake.Once(tc.form, tc.fault)
			require.Contains(t, f.sync(tc.want).Message, tc.says)
			require.Equal(t, tc.want == merged, f.requireWhole(old, 1))
			f.requireNothingLeftOver()
			f.run(api.ActionSync)
			require.True(t, f.requireWhole(old, 1))
		})
	}
}

func TestSnowflakeCommitThatCannotBeSettled(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	var lost atomic.Bool
	f.snowflake.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		return snowflaketest.Fault{EndLoginBefore: lost.Load(), EndLoginAfter: statement.Form == "commit" && !lost.Swap(true)}
	})
	require.Empty(t, f.fails(api.ReasonOutcomeUnknown, "wholly old or wholly new").NextMode)
	f.snowflake.Intercept(nil)
	f.sync(noChange)
	f.requireNothingLeftOver()
}

// stallAt holds the next statement of a form, and starts a run that sends one.
func (f *fixture) stallAt(ctx context.Context, form string, plan api.Plan) (wake func() api.TaskResult) {
	reached, hold, ended := make(chan struct{}), make(chan struct{}), make(chan api.TaskResult, 1)
	var used atomic.Bool
	f.snowflake.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if statement.Form != form || used.Swap(true) {
			return snowflaketest.Fault{}
		}
		close(reached)
		return snowflaketest.Fault{Hold: hold}
	})
	stalled := *f
	go func() { ended <- stalled.runPlan(ctx, plan)[0] }()
	select {
	case <-reached:
	case result := <-ended:
		f.t.Fatalf("the run never sent %s: %+v", form, result)
	}
	return func() api.TaskResult {
		if ctx.Err() == nil {
			close(hold)
		}
		return <-ended
	}
}

func TestSnowflakeStalledRunPublishesNothing(t *testing.T) {
	for _, tc := range []struct{ form, view string }{
		{"hashes", "*"}, {"put", "*"}, {"copy", "*"}, {"check key", "*"}, {"begin", "*"}, {"merge", "*"}, {"commit", "*"},
		{"add columns", "*, 1 AS extra"}, {"rebuild", "id, colour, size::text"},
	} {
		t.Run(tc.form, func(t *testing.T) {
			t.Parallel()
			f := snowflake.newFixture(t, smallView)
			f.sync(firstSync)
			f.entry(freelyChanging)
			f.source("UPDATE t SET size = 100; DROP VIEW v; CREATE VIEW v AS SELECT " + tc.view + " FROM t")
			wake := f.stallAt(t.Context(), tc.form, f.plan(api.ActionSync))

			f.source("UPDATE t SET size = 200")
			later := f.run(api.ActionSync)
			require.Equal(t, api.OutcomeSucceeded, later.Outcome, later.Message)
			result := wake()
			require.NotEqual(t, api.OutcomeSucceeded, result.Outcome)
			if tc.form != "commit" { // There it cannot know, once another run has published.
				require.Equal(t, api.OutcomeSuperseded, result.Outcome, result.Message)
			}
			f.requireEqual()
			f.requireNothingLeftOver()
			f.sync(noChange)
		})
	}
}

func TestSnowflakeCancelAbortsTheStatement(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.sync(firstSync)
	before := f.landed()
	f.source("DELETE FROM t WHERE id = 1")
	ctx, cancel := context.WithCancel(t.Context())
	wake := f.stallAt(ctx, "overwrite", f.plan(api.ActionFull))
	time.Sleep(100 * time.Millisecond) // For the server to register what it was sent.
	cancel()
	require.Equal(t, "Cancelled Interrupted", summary(wake()))
	require.Eventually(t, func() bool { return f.snowflake.Aborted() == 1 }, time.Minute, 10*time.Millisecond)
	require.Equal(t, before, f.landed())
	f.requireNothingLeftOver()
}

// dieAfter lets a statement of a form through, and nothing after it, which is all that the server sees of a kill.
func (f *fixture) dieAfter(form string) { f.dieAfterIn(f.plan(api.ActionSync), form) }

func (f *fixture) dieAfterIn(plan api.Plan, form string) {
	var dead atomic.Bool
	f.snowflake.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if dead.Load() {
			return snowflaketest.Fault{EndLoginBefore: true}
		}
		dead.Store(statement.Form == form)
		return snowflaketest.Fault{}
	})
	f.runPlan(f.t.Context(), plan)
	require.True(f.t, dead.Load(), "the run never sent %s", form)
	f.snowflake.Intercept(nil)
}

func TestSnowflakeChangeOfShapeThatIsCutShort(t *testing.T) {
	const moved, retyped, again = "id, size, 'new' AS extra", "id, colour, size::text", "Full +3 ~0 -3 key=id SchemaChanged"
	for _, tc := range []struct{ view, form, next string }{
		{moved, "fence", again}, {moved, "add columns", again}, {moved, "overwrite", again},
		{moved, "commit", noChange}, {moved, "drop columns", noChange},
		{retyped, "fence", again + " TargetReloaded"}, {retyped, "rebuild", noChange},
	} {
		t.Run(tc.view+" after "+tc.form, func(t *testing.T) {
			t.Parallel()
			f := snowflake.newFixture(t, smallView)
			f.sync(firstSync)
			f.entry(freelyChanging)
			f.source("DROP VIEW v; CREATE VIEW v AS SELECT " + tc.view + " FROM t")
			f.dieAfter(tc.form)
			f.sync(tc.next)
			f.requireEqual()
			f.requireNothingLeftOver()
			require.Equal(t, []string{"2"}, f.query("SELECT count(DISTINCT generation) FROM _viewsync.runs"))
		})
	}
}

func TestSnowflakeLoadsThatAreCutShortLeaveNoHalfTable(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.dieAfter("overwrite")
	f.sync(firstSync)

	// The column comes back empty, and no hash would show that.
	require.NoError(t, f.snowflake.Administer(t.Context(), "ALTER TABLE "+sfTable+` DROP COLUMN "SIZE"`))
	f.dieAfter("add columns")
	f.sync("Full +3 ~0 -3 key=id TargetReloaded")
	f.requireEqual()
}

func TestSnowflakeRebuildWhoseReplyIsLost(t *testing.T) {
	for want, fault := range map[string]snowflaketest.Fault{
		"Full +3 ~0 -3 key=id SchemaChanged TargetReloaded": {EndLoginAfter: true},
		"Failed OutcomeUnknown":                             {EndLoginBefore: true}, // It might yet be running.
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := snowflake.newFixture(t, smallView)
			f.sync(firstSync)
			f.source("DROP VIEW v; CREATE VIEW v AS SELECT id, colour, size::text FROM t")
			f.entry(freelyChanging)
			f.snowflake.Once("rebuild", fault)
			f.sync(want)
			f.run(api.ActionSync)
			f.sync(noChange)
		})
	}
}

func TestSnowflakeWorkSchemaChangedByHand(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.sync(firstSync)
	require.NoError(t, f.snowflake.Administer(t.Context(), `DROP TABLE IF EXISTS "RAW"."_VIEWSYNC"."RUNS"`))
	f.fails(api.ReasonDestinationFailed, "run again")
	f.sync(noChange)

	f.tamper("DELETE FROM " + f.stateTable())
	require.Contains(t, f.expect(api.ActionSync, "Failed DestinationFailed", api.GuardAdopt).Message, "DROP TABLE")
}
