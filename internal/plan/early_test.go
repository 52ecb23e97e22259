package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

// hangingAt returns a run that is done with all its tasks but one, and folds their results.
func (w *world) hangingAt(hung, outcomes string) api.SyncRun {
	run := w.start(outcomes, time.Second)
	run.Status.Results = slices.DeleteFunc(run.Status.Results, func(result api.TaskResult) bool { return result.Task == hung })
	for i := range run.Status.Results {
		run.Status.Results[i].ArrivalTime = run.Status.CompletionTime
	}
	run.Status.Phase, run.Status.CompletionTime = api.PhaseRunning, nil
	for _, result := range run.Status.Results {
		require.True(w, plan.Unobserved(w.task(result.Task).ViewTask, run))
		plan.Fold(w.task(result.Task).ViewTask, run)
	}
	return *run
}

func TestTasksGoOnWhileAnotherOfTheirRunHangs(t *testing.T) {
	w := newWorld(t, specs{"p": "schedule: '@hourly', views: [{name: a}, {name: b}], models: [{name: both, union: {from: [a, b]}}, {name: one, union: {from: [a]}}]"})
	w.run("p-a p-b p-both p-one")
	hanging := w.hangingAt("p-b", "p-a=2 p-b")
	require.Equal(t, "p-one", w.due("p", hanging), "a model of both is refreshed once, when both have ended")
	w.run("p-one")
	w.now = w.now.Add(time.Hour)
	require.Equal(t, "p-a p-one", w.due("p", hanging))

	queued := func(task string) *api.SyncRun {
		return &api.SyncRun{ObjectMeta: metav1.ObjectMeta{UID: "next"}, Status: api.SyncRunStatus{Tasks: []api.PinnedTask{{Name: task}}}}
	}
	require.Nil(t, plan.Blocker(queued("p-a"), []api.SyncRun{hanging}))
	require.NotNil(t, plan.Blocker(queued("p-b"), []api.SyncRun{hanging}))

	w.run("p-a=3")
	hanging.Status.CompletionTime = new(metav1.NewMicroTime(w.now))
	require.False(t, plan.Unobserved(w.task("p-a").ViewTask, &hanging), "its old result does not come again")
}

func TestHowLongATaskMayWaitForTheSource(t *testing.T) {
	w := newWorld(t, specs{"p": "views: [{name: a}, {name: timed, timeout: 1h}]"})
	stuckAfter := func(name string) api.Duration {
		task := w.task(name)
		return plan.ForRun(task.Pipeline, "", api.SyncRunSpec{Action: api.ActionSync}, []plan.Task{task}).Tasks[0].StuckAfter
	}
	read := func(name string, took time.Duration) {
		run := w.start(name, time.Second)
		run.Status.Results[0].ReadMillis = took.Milliseconds()
		plan.Fold(w.task(name).ViewTask, run)
	}
	require.Empty(t, stuckAfter("p-a"), "before a whole read")
	read("p-a", time.Second)
	read("p-timed", time.Second)
	require.Equal(t, []api.Duration{"10m0s", ""}, []api.Duration{stuckAfter("p-a"), stuckAfter("p-timed")})

	read("p-a", 3*time.Minute)
	for range 9 {
		read("p-a", time.Second)
		read("p-a", 0) // A skipped run, or Watermark.
	}
	require.EqualValues(t, "1h0m0s", stuckAfter("p-a"))
	w.run("p-a!Stuck", "p-a!SourceUnreachable", "p-a!Stuck")
	require.EqualValues(t, "4h0m0s", stuckAfter("p-a"))
	require.True(t, w.task("p-a").Status.LastAttempt.Crashed, "so it runs in a pod of its own")
	read("p-a", time.Second)
	require.EqualValues(t, "10m0s", stuckAfter("p-a"))
}
