package runner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// These races lie within one step, so a lock of the test's own holds a run in the middle of it.

// holdLock runs statements in a transaction of the destination, and leaves it open.
func (p intoPostgres) holdLock(statements string) (commit func()) {
	p.t.Helper()
	conn := connect(p.t, p.destination)
	execute(p.t, conn, "BEGIN; SET LOCAL search_path = wh; "+statements)
	return func() { execute(p.t, conn, "COMMIT") }
}

// startBlocked starts a run, and returns once it waits for a lock.
func (p intoPostgres) startBlocked(plan api.Plan) *rival {
	p.t.Helper()
	run := p.startRival(plan, "", never)
	require.False(p.t, isClosed(run.ended), "%+v", run.results)
	return run
}

func TestPodThatStartsTwiceReportsTheCommitThatItWaitedFor(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.sync(firstSync)
	p.source("INSERT INTO t VALUES (4, 'pink', 1)")
	plan := p.plan(api.ActionSync)

	unlock := p.holdLock("LOCK TABLE v IN SHARE MODE")
	first := p.startBlocked(plan)
	second := p.startRival(plan, "", never)
	require.Eventually(t, func() bool { return p.store.(*postgresStore).countLockWaits() == 2 }, time.Minute, 10*time.Millisecond)
	unlock()

	for _, run := range []*rival{first, second} {
		require.Equal(t, "RowHash +1 ~0 -0 key=id", summary(run.finish()[0]))
	}
	p.requireEqual()
}

func TestIncrementNoticesThatItsUpstreamWasReloadedMeanwhile(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.spec(`models: [{name: m, materialize: true, refresh: Incremental, select: {from: [v], groupBy: [colour]}}]`)
	p.build(api.ActionSync)
	p.source("INSERT INTO t VALUES (4, 'pink', 1)")
	p.build(api.ActionSync, "v")

	unlock := p.holdLock("LOCK TABLE m IN SHARE MODE")
	model := p.startBlocked(p.planFor(api.ActionSync, "m"))
	p.source("DELETE FROM t WHERE colour = 'blue'")
	p.build(api.ActionFull, "v")
	unlock()

	result := model.finish()[0]
	require.Equal(t, api.OutcomeSucceeded, result.Outcome, result.Message)
	require.Equal(t, []string{"pink", "red"}, p.rowsOf("m"), refresh(result))
}

func TestAdoptionKeepsARowThatTheFormerLoaderCommitsMeanwhile(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.inDestination("CREATE TABLE v (id integer); INSERT INTO v VALUES (8)")

	commit := p.holdLock("INSERT INTO v VALUES (9)")
	adoption := p.startBlocked(p.plan(api.ActionSync, api.GuardAdopt))
	commit()

	result := adoption.finish()[0]
	require.Equal(t, api.OutcomeSucceeded, result.Outcome, result.Message)
	require.Equal(t, []string{"8", "9"}, p.inDestination("SELECT id FROM "+p.onlyTable("_before_")+" ORDER BY id"))
}
