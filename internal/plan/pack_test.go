package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

const intoSnowflake = "destination: {duckdb: null, snowflake: {secretRef: {name: s}, database: d, warehouse: w}}, "

// manyViews is a spec's list of the views v0, v1 and so on.
func manyViews(count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf("{name: v%d}", i)
	}
	return "views: [" + strings.Join(entries, ", ") + "]"
}

func took(duration time.Duration) api.TaskResult {
	return api.TaskResult{Outcome: api.OutcomeSucceeded, DurationMillis: duration.Milliseconds()}
}

func failedAfter(duration time.Duration, reason api.Reason) api.TaskResult {
	return api.TaskResult{Outcome: api.OutcomeFailed, Reason: reason, DurationMillis: duration.Milliseconds()}
}

func play(task plan.Task, results ...api.TaskResult) {
	for i, result := range results {
		plan.Fold(task.ViewTask, endedRun(task, i, result))
	}
}

func TestPacksAreBoundedAndSpread(t *testing.T) {
	const four = intoSnowflake + "runner: {maxConcurrentRuns: 4}, "
	for name, tc := range map[string]struct {
		spec        string
		views, busy int
		each        time.Duration
		want        []int
	}{
		"by count":                   {"", 250, 0, time.Millisecond, []int{100, 100, 50}},
		"by time":                    {"", 30, 0, 10 * time.Second, []int{12, 12, 6}},
		"by half of the timeout":     {"runner: {timeout: 1m}, ", 7, 0, 10 * time.Second, []int{3, 3, 1}},
		"with no history":            {"", 50, 0, 0, []int{24, 24, 2}},
		"DuckDB is not spread":       {"runner: {maxConcurrentRuns: 4}, ", 40, 0, 2 * time.Second, []int{40}},
		"Snowflake is":               {four, 40, 0, 2 * time.Second, []int{10, 10, 10, 10}},
		"and PostgreSQL":             {inPostgres + "runner: {maxConcurrentRuns: 4}, ", 40, 0, 2 * time.Second, []int{10, 10, 10, 10}},
		"over the places left":       {four, 40, 2, 2 * time.Second, []int{20, 20}},
		"with no place left":         {four, 40, 5, 2 * time.Second, []int{40}},
		"in even rounds":             {four, 64, 0, 10 * time.Second, []int{8, 8, 8, 8, 8, 8, 8, 8}},
		"too little for a second":    {four, 40, 0, 300 * time.Millisecond, []int{40}},
		"ranges in pods":             {four + "defaults: {partitions: {count: 2}}, ", 3, 0, time.Second, []int{1, 1, 1}},
		"ranges into PostgreSQL":     {inPostgres + "defaults: {partitions: {count: 2}}, ", 3, 0, time.Second, []int{1, 1, 1}},
		"ranges in one process":      {"defaults: {partitions: {count: 2}}, ", 3, 0, time.Second, []int{3}},
		"together, whatever it cost": {"publish: Together, " + four, 150, 0, time.Hour, []int{150}},
	} {
		t.Run(name, func(t *testing.T) {
			tasks := tasksOf(t, tc.spec+"schedule: '@hourly', "+manyViews(tc.views))
			for _, task := range tasks {
				if tc.each > 0 {
					play(task, took(tc.each))
				}
			}
			var runs []api.SyncRun
			for range tc.busy {
				runs = append(runs, api.SyncRun{Status: api.SyncRunStatus{Phase: api.PhaseRunning}})
			}
			batches, _ := plan.Due(tasks, runs, at("12:00:00"))
			var sizes []int
			for _, batch := range batches {
				sizes = append(sizes, len(batch))
			}
			require.Equal(t, tc.want, sizes)
		})
	}
}

func TestWhichTaskGetsItsOwnPod(t *testing.T) {
	type history = []api.TaskResult
	quick, slow, crash := took(time.Second), took(time.Minute), failedAfter(0, api.ReasonOutcomeUnknown)
	slowFailure, unstarted := failedAfter(time.Minute, api.ReasonAuditFailed), failedAfter(0, api.ReasonStartTimeout)
	for name, tc := range map[string]struct {
		history
		alone bool
	}{
		"new":                           {nil, false},
		"quick":                         {history{quick}, false},
		"slow":                          {history{quick, slow}, true},
		"large":                         {history{{Outcome: api.OutcomeSucceeded, TargetRows: 1_000_000}}, true},
		"crashed":                       {history{quick, crash}, true},
		"timed out":                     {history{quick, failedAfter(time.Second, api.ReasonTimeout)}, true},
		"failed quickly":                {history{quick, failedAfter(time.Second, api.ReasonAuditFailed)}, false},
		"failed slowly":                 {history{quick, slowFailure}, true},
		"slow, then failed quickly":     {history{slow, failedAfter(time.Second, api.ReasonViewBroken)}, true},
		"failed slowly, then unstarted": {history{slowFailure, unstarted}, true},
		"crashed, then unstarted":       {history{crash, unstarted}, true},
		"was behind one that crashed":   {history{quick, failedAfter(0, api.ReasonNotStarted)}, false},
		"waited for a connection":       {history{quick, failedAfter(time.Minute, api.ReasonDestinationUnreachable)}, false},
		"lost it in a long read":        {history{quick, failedAfter(time.Hour, api.ReasonSourceUnreachable)}, true},
		"quick again":                   {history{slow, crash, slowFailure, quick}, false},
	} {
		t.Run(name, func(t *testing.T) {
			tasks := tasksOf(t, "schedule: '@hourly', "+manyViews(3))
			play(tasks[0], tc.history...)
			batches, _ := plan.Due(tasks, nil, at("12:00:00"))
			require.Equal(t, map[bool]string{false: "shop-v0 shop-v1 shop-v2", true: "shop-v1 shop-v2 | shop-v0"}[tc.alone], batchText(batches))
		})
	}
}

func TestModelsGatherWhileOlderPacksQueue(t *testing.T) {
	w := newWorld(t, specs{"p": "views: [{name: a}, {name: b}], models: [{name: m, union: {from: [a]}}]"})
	w.run("p-a p-b p-m")
	queued := api.SyncRun{
		ObjectMeta: metav1.ObjectMeta{
			CreationTimestamp: metav1.NewTime(w.now), OwnerReferences: []metav1.OwnerReference{{Kind: "Pipeline", Name: "p", Controller: new(true)}},
		},
		Spec:   api.SyncRunSpec{Pipeline: "p", Action: api.ActionSync, Tasks: []string{"p-b"}},
		Status: api.SyncRunStatus{Phase: api.PhaseQueued, Reason: api.ReasonWaitingForTurn},
	}
	w.run("p-a=2")
	require.Empty(t, w.due("p", queued))

	started, later := queued, queued
	started.Status.Phase, later.CreationTimestamp = api.PhaseRunning, metav1.NewTime(w.now)
	require.Equal(t, "p-m", w.due("p", started, later))
}

func TestModelsFollowAcrossPacks(t *testing.T) {
	w := newWorld(t, specs{"p": "schedule: '@hourly', views: [{name: a}, {name: b}], models: [{name: ma, union: {from: [a]}}, {name: mab, union: {from: [a, b]}}]"})
	w.run("p-a p-b p-ma p-mab")
	w.task("p-b").Status.LastSyncDurationMillis = time.Hour.Milliseconds()
	w.now = w.now.Add(time.Hour)
	require.Equal(t, "p-a p-ma | p-b", w.due("p"))

	w.run("p-a p-ma")
	require.Empty(t, w.due("p", api.SyncRun{Spec: api.SyncRunSpec{Action: api.ActionSync, Tasks: []string{"p-b"}}}))
	w.run("p-b=2")
	require.Equal(t, "p-mab", w.due("p"))
}
