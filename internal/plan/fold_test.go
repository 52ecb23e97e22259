package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func TestFoldAddsUpTotals(t *testing.T) {
	task := tasksOf(t, "")[0]
	downgrade := []api.Event{{Reason: api.ReasonSyncMethodDowngraded}, {Reason: api.ReasonNoKeyFound}}
	for i, result := range []api.TaskResult{
		{Outcome: api.OutcomeSucceeded, Rows: api.RowCounts{Inserted: 1, Updated: 2, Deleted: 3}, DurationMillis: 10},
		{Outcome: api.OutcomeFailed, Reason: api.ReasonStartTimeout},
		{Outcome: api.OutcomeSucceeded, Rows: api.RowCounts{Inserted: 7, Deleted: 6}, DurationMillis: 20, Events: downgrade},
		{Outcome: api.OutcomeCancelled},
		{Outcome: api.OutcomeFailed, Reason: api.ReasonTimeout, DurationMillis: 30},
	} {
		plan.Fold(task.ViewTask, endedRun(task, i, result))
	}
	promote := endedRun(task, 9, failed(1, api.ReasonNoCandidateKey)[0])
	promote.Spec.Action = api.ActionPromote
	plan.Fold(task.ViewTask, promote)

	require.Equal(t, api.Totals{Inserted: 8, Updated: 2, Deleted: 9, Downgrades: 1, Failures: 2}, task.Status.Totals)
	require.EqualValues(t, 20, task.Status.LastSyncDurationMillis)
}

func TestNotifyIsNoEditOfATask(t *testing.T) {
	require.Equal(t, tasksOf(t, "")[0].Revision, tasksOf(t, "notify: {secretRef: {name: chat}}")[0].Revision)
}

func TestLastSyncTimeIsTheTasksOwn(t *testing.T) {
	for reported, want := range map[string]string{"10:00:05": "10:00:05", "09:00:00": "10:00:00", "11:00:00": "10:00:30"} {
		task := tasksOf(t, "defaults: {maxAge: 1m}")[0]
		plan.Fold(task.ViewTask, endedRun(task, 0, api.TaskResult{Outcome: api.OutcomeSucceeded, EndTime: new(metav1.NewTime(at(reported)))}))
		require.WithinDuration(t, at(want).Add(time.Minute), task.FreshUntil(), 0, reported)
		require.WithinDuration(t, at("10:00:30"), task.Status.LastSyncRunTime.Time, 0)
	}
}

func TestAReadThatGaveWayOrWasBehindIsRetried(t *testing.T) {
	for _, reason := range []api.Reason{api.ReasonSourceBusy, api.ReasonSourceBehind} {
		task := tasksOf(t, "source: {secretRef: {name: db}, yieldAfter: 2s}")[0]
		plan.Fold(task.ViewTask, endedRun(task, 0, api.TaskResult{Outcome: api.OutcomeFailed, Reason: reason}))
		retry, _ := task.NextRun()
		require.WithinDuration(t, at("10:00:40"), retry, 0, reason)

		edited := tasksOf(t, "source: {secretRef: {name: db}, yieldAfter: 1m}")[0]
		edited.Status = task.Status
		retry, _ = edited.NextRun()
		require.True(t, retry.Before(at("10:00:00")), "an edit of yieldAfter does not wait for the back-off")
	}
}

func TestIgnoreChangesAddsUp(t *testing.T) {
	task := tasksOf(t, "defaults: {ignoreChanges: [a]}, views: [{name: v, ignoreChanges: [b]}], models: [{name: m, sql: x}]")
	require.Equal(t, [][]api.Identifier{{"a"}, {"b"}}, [][]api.Identifier{task[0].Plan.IgnoreChangesIfPresent, task[0].Plan.IgnoreChanges})
	require.Nil(t, task[1].Problem, "a default is not held against a model")
}
