package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func TestPatternWaitsForTasksThatMayYetCome(t *testing.T) {
	const unlisted = "discover: [{match: 'orders_*'}]"
	for from, waits := range map[string]bool{"orders_*": true, "us/orders_*, orders_eu": false, "orders_eu": false, "p/orders_*": false} {
		w := newWorld(t, specs{"us": unlisted, "p": "views: [{name: orders_eu}], models: [{name: m, union: {from: [" + from + "]}}]"})
		problem := w.task("p-m").Problem
		require.Equal(t, waits, problem != nil && strings.Contains(problem.Message, `Pipeline "us" may have upstreams`), from)
	}
}

func TestTogetherPublishesNothingWhileATaskIsMissing(t *testing.T) {
	own := newWorld(t, specs{"p": "publish: Together, views: [{name: a}, {name: b}], discover: [{match: c*}]"}).graph.Of("p")
	pipeline, viewTasks := own[0].Pipeline, []api.ViewTask{*own[0].ViewTask, *own[1].ViewTask}
	plan.WithholdAll(own, plan.Missing(pipeline, viewTasks))
	require.Equal(t, "p-a!NotPublished p-b!NotPublished", batchText([][]plan.Task{own}))
	pipeline.Status.Discovery.LastAttempt = &api.Attempt{Outcome: api.OutcomeSucceeded}
	require.Empty(t, plan.Missing(pipeline, viewTasks))
	require.Equal(t, "b has no ViewTask", plan.Missing(pipeline, viewTasks[:1]))
}

func TestModelStaysStaleUntilItIsRefreshed(t *testing.T) {
	w := newWorld(t, specs{"p": chain})
	w.run("p-a p-m p-top", "p-a=2")
	cancelled := w.start("p-m!Cancelled", time.Second)
	cancelled.Status.StartTime, cancelled.Status.Results[0].Outcome = nil, api.OutcomeCancelled
	plan.Fold(w.task("p-m").ViewTask, cancelled)
	require.True(t, w.task("p-m").Stale(), "after a run that was cancelled in the queue")

	const model = "models: [{name: m, union: {from: ['x*']}, materialize: true}]"
	w = newWorld(t, specs{"a": "views: [{name: x1}]", "b": "views: [{name: x2}]", "p": model})
	w.run("a-x1", "b-x2", "p-m")
	w.edit(specs{"a": "views: [{name: x1}]", "p": model})
	w.run("p-m!DestinationBusy")
	require.True(t, w.task("p-m").Stale(), "after it has lost an upstream, and failed")
}

func TestTogetherRunsAgainOnceAnOutsideUpstreamChanges(t *testing.T) {
	w := newWorld(t, specs{"o": "views: [{name: x}]", "p": "publish: Together, views: [{name: a}], models: [{name: m, union: {from: [a, x]}}]"})
	w.run("o-x", "p-a p-m", "o-x=2", "p-a!NotPublished p-m!ModelFailed", "o-x=3")
	w.now = w.now.Add(time.Hour)
	require.Equal(t, "p-a p-m", w.due("p"))
}

func TestLargeModelsAreKeptWithinBounds(t *testing.T) {
	var views, models, calls []string
	for i := range 201 {
		views, calls = append(views, fmt.Sprintf("{name: orders_%d}", i)), append(calls, fmt.Sprintf(`{{ ref "orders_%d" }}`, i))
		models = append(models, fmt.Sprintf("{name: m%d, select: {from: ['orders_*']}}", i))
	}
	w := newWorld(t, specs{
		"o": "views: [" + strings.Join(views, ", ") + "]", "p": "models: [" + strings.Join(models[:50], ", ") + "]",
		"q": "models: [{name: m, sql: '" + strings.Join(calls, "") + "'}]",
	})
	require.Contains(t, w.task("q-m").Problem.Message, "201 different calls")
	for _, task := range w.graph.Of("o") {
		w.run(task.Name)
	}
	for _, task := range w.graph.Of("p") {
		task.Status.LastSyncTime, task.Status.LastSyncRunTime = &task.CreationTimestamp, &task.CreationTimestamp // Quick, so that only their size parts them.
	}
	require.Equal(t, 1, strings.Count(w.due("p"), "|"), "their plan would not fit one ConfigMap")
}
