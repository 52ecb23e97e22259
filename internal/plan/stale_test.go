package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

// world plays runs against a graph, as the runner and the controllers would.
type world struct {
	*testing.T
	graph plan.Graph
	now   time.Time
	// content is what the warehouse holds, by task.
	content map[string]string
}

func newWorld(t *testing.T, all specs) *world {
	return &world{T: t, graph: graphOf(t, all), now: at("10:00:00"), content: map[string]string{}}
}

func (w *world) task(name string) plan.Task { return taskIn(w.T, w.graph, name) }

// edit keeps each task's status.
func (w *world) edit(all specs) {
	graph := graphOf(w.T, all)
	for _, task := range graph {
		if i := slices.IndexFunc(w.graph, func(old plan.Task) bool { return old.Name == task.Name }); i >= 0 {
			task.Status = w.graph[i].Status
		}
	}
	w.graph = graph
}

// start plays a run of "task", "task=content" and "task!Reason", and folds nothing.
func (w *world) start(outcomes string, takes time.Duration) *api.SyncRun {
	run := &api.SyncRun{Spec: api.SyncRunSpec{Action: api.ActionSync}, Status: api.SyncRunStatus{
		Phase: api.PhaseSucceeded, StartTime: new(metav1.NewTime(w.now)), CompletionTime: new(metav1.NewMicroTime(w.now.Add(takes))),
	}}
	run.UID, w.now = types.UID(w.now.String()), w.now.Add(takes+time.Second)
	for outcome := range strings.FieldsSeq(outcomes) {
		outcome, reason, fails := strings.Cut(outcome, "!")
		name, content, changes := strings.Cut(outcome, "=")
		task, result := w.task(name), api.TaskResult{Task: name, Outcome: api.OutcomeFailed, Reason: api.Reason(reason), Message: "it broke"}
		if !fails {
			if changes || w.content[name] == "" {
				w.content[name] = "id" + content
			}
			result = api.TaskResult{Task: name, Outcome: api.OutcomeSucceeded, ContentID: w.content[name]}
			for _, upstream := range task.Upstreams {
				result.Upstreams = append(result.Upstreams, api.UpstreamUse{Task: upstream.Name, ContentID: w.content[upstream.Name]})
			}
		}
		run.Status.Tasks = append(run.Status.Tasks, api.PinnedTask{Name: name, UID: task.UID, Revision: task.Revision})
		run.Status.Results = append(run.Status.Results, result)
	}
	return run
}

func (w *world) run(each ...string) {
	for _, outcomes := range each {
		run := w.start(outcomes, time.Second)
		for _, task := range run.Status.Tasks {
			plan.Fold(w.task(task.Name).ViewTask, run)
		}
	}
}

func (w *world) due(pipeline string, runs ...api.SyncRun) string {
	earlier := api.SyncRun{Status: api.SyncRunStatus{Phase: api.PhaseSucceeded}}
	batches, _ := plan.Due(w.graph.Of(pipeline), append(runs, earlier), w.now)
	return batchText(batches)
}

func batchText(batches [][]plan.Task) string {
	var all []string
	for _, batch := range batches {
		var names []string
		for _, task := range batch {
			names = append(names, task.Name)
			if task.Problem != nil {
				names[len(names)-1] += "!" + string(task.Problem.Reason)
			}
		}
		all = append(all, strings.Join(names, " "))
	}
	return strings.Join(all, " | ")
}

const chain = "views: [{name: a}], models: [{name: top, union: {from: [m]}}, {name: m, union: {from: [a]}}]"

func TestWhatIsDueAndStale(t *testing.T) {
	const all = "p-a p-m p-top"
	for name, tc := range map[string]struct {
		spec       string
		runs       []string
		wait       time.Duration
		due, stale string
	}{
		"all are new":                    {chain, nil, 0, all, ""},
		"all are up to date":             {chain, []string{all}, time.Hour, "", ""},
		"no change":                      {chain, []string{all, "p-a"}, 0, "", ""},
		"a change":                       {chain, []string{all, "p-a=2"}, 0, "p-m p-top", "p-top p-m"},
		"a change that goes no further":  {chain, []string{all, "p-a=2", "p-m"}, 0, "", ""},
		"a change that goes on":          {chain, []string{all, "p-a=2", "p-m=2"}, 0, "p-top", "p-top"},
		"the schedule":                   {"schedule: '@hourly', " + chain, []string{all}, time.Hour, all, ""},
		"suspended":                      {"suspend: true, " + chain, []string{all, "p-a=2"}, 0, "", "p-top p-m"},
		"a failure waits":                {chain, []string{all, "p-a=2", "p-m!ModelFailed"}, time.Hour, "", "p-top p-m"},
		"a failure in the same run":      {chain, []string{all, "p-a=2 p-m!ModelFailed", "p-a"}, time.Hour, "", "p-top p-m"},
		"a failure, then a change":       {chain, []string{all, "p-a=2", "p-m!ModelFailed", "p-a=3"}, 0, "p-m p-top", "p-top p-m"},
		"back-off has not ended":         {chain, []string{all, "p-a=2", "p-m!DestinationBusy"}, 0, "", "p-top p-m"},
		"back-off has ended":             {chain, []string{all, "p-a=2", "p-m!DestinationBusy"}, time.Minute, "p-m", "p-top p-m"},
		"an upstream is failing":         {chain, []string{all, "p-a=2", "p-a!AuditFailed"}, 0, "", "p-top p-m"},
		"held back, and retried with it": {chain, []string{"p-a!SourceFailed p-m!UpstreamFailed p-top!UpstreamFailed"}, time.Minute, all, ""},
		"held back for good":             {chain, []string{all, "p-a!AuditFailed p-m!UpstreamFailed p-top!UpstreamFailed"}, time.Hour, "", ""},
		"let go, with no change":         {chain, []string{all, "p-a!AuditFailed p-m!UpstreamFailed p-top!UpstreamFailed", "p-a"}, 0, "p-m p-top", ""},
		"a pod of its own":               {strings.Replace(chain, "name: a", "name: a, resources: {limits: {cpu: 9}}", 1), nil, 0, "p-a", ""},
		"a pod of its own, on schedule": {"schedule: '@hourly', " + strings.Replace(chain, "name: a", "name: a, resources: {limits: {cpu: 9}}", 1),
			[]string{all}, time.Hour, "p-a", ""},

		"together": {"publish: Together, tables: [{name: b, resources: {limits: {cpu: 9}}}, {name: c, suspend: true}], " + chain,
			[]string{all}, 0, "p-a p-b p-m p-top", ""},
		"together, one model": {"publish: Together, " + chain, []string{"p-a p-m"}, 0, "p-top", "p-top"},
		"together, a retry":   {"publish: Together, " + chain, []string{"p-a!NotPublished p-m!DestinationBusy p-top!NotPublished"}, time.Hour, all, ""},
		"together, no retry":  {"publish: Together, " + chain, []string{"p-a!NotPublished p-m!ModelFailed p-top!NotPublished"}, time.Hour, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, specs{"p": tc.spec})
			w.run(tc.runs...)
			w.now = w.now.Add(tc.wait)
			require.Equal(t, tc.due, w.due("p"))
			require.Equal(t, tc.stale, batchText([][]plan.Task{slices.DeleteFunc(w.graph.Of("p"), func(task plan.Task) bool { return !task.Stale() })}))
		})
	}
}

func TestAWarehouseAheadOfStatusStartsNoLoop(t *testing.T) {
	w := newWorld(t, specs{"p": chain})
	w.run("p-a p-m p-top", "p-a=2")
	w.content["p-a"] = "unreported"
	w.run("p-m p-top")
	require.Empty(t, w.due("p"))
	require.False(t, w.task("p-m").Stale())
}

func TestAChangeDuringARefreshCounts(t *testing.T) {
	w := newWorld(t, specs{"a": "views: [{name: x}]", "p": "models: [{name: m, union: {from: [x]}}]"})
	w.run("a-x")
	slow := w.start("p-m", time.Minute)
	w.now = slow.Status.StartTime.Time
	w.run("a-x=2")
	plan.Fold(w.task("p-m").ViewTask, slow)
	w.now = w.now.Add(time.Minute)
	require.Equal(t, "p-m", w.due("p"))
}

func TestHalfFoldedRunsStartNothing(t *testing.T) {
	for _, first := range []string{"p-a", "p-m"} {
		w := newWorld(t, specs{"p": "views: [{name: a}], models: [{name: m, union: {from: [a]}}]"})
		w.run("p-a p-m")
		w.now = w.task("p-a").Status.LastChangeTime.Time // Times are whole seconds, so they cannot tell these two runs apart.
		run := w.start("p-a=2 p-m=2", time.Second)
		plan.Fold(w.task(first).ViewTask, run)
		require.Empty(t, w.due("p", *run), first)
	}
}

func TestPipelinesRefreshInDependencyOrder(t *testing.T) {
	w := newWorld(t, specs{"a": "views: [{name: x}]", "b": "models: [{name: m, union: {from: [x]}}]", "c": "models: [{name: top, union: {from: [x, m]}}]"})
	require.Empty(t, w.due("b"))
	require.Equal(t, plan.Health{State: plan.Reconciling, Reason: api.ReasonSyncPending, Message: "waiting for the first sync of upstream a-x"}, w.task("b-m").Health())
	w.run("a-x", "b-m", "c-top", "a-x=2")
	require.Equal(t, "b-m,", w.due("b")+","+w.due("c"))
	w.run("b-m", "a-x=3")
	require.Equal(t, "b-m,c-top", w.due("b")+","+w.due("c"), "it has waited for one refresh, and waits no longer")

	w.run("a-x!AuditFailed")
	require.Equal(t, plan.Health{State: plan.Stalled, Reason: api.ReasonUpstreamFailed, Message: "held back by upstream a-x: it broke"}, w.task("c-top").Health())
}

func TestAModelFollowsItsSetOfUpstreams(t *testing.T) {
	const model = "schedule: '@daily', models: [{name: m, union: {from: [tier=gold]}}]"
	one := specs{"a": "views: [{name: x, labels: {tier: gold}}, {name: z}]", "p": model}
	two := specs{"a": "views: [{name: x, labels: {tier: gold}}, {name: z, labels: {tier: gold}}]", "p": model}
	w := newWorld(t, one)
	w.run("a-x a-z", "p-m")
	for _, next := range []specs{two, one} {
		w.edit(next)
		require.True(t, w.task("p-m").Stale())
		require.Len(t, w.task("p-m").Lineage(), 2)
		require.Equal(t, "p-m", w.due("p"))
		w.run("p-m")
		require.Empty(t, w.due("p"))
	}
}

func TestAModelRecoversFromAnEditElsewhere(t *testing.T) {
	const model = "models: [{name: m, union: {from: [x]}}]"
	for _, broken := range []specs{{"p": model}, {"p": model, "a": "models: [{name: x, union: {from: [m]}}]"}} {
		w := newWorld(t, broken)
		w.run("p-m!" + string(w.task("p-m").Problem.Reason))
		w.edit(specs{"p": model, "a": "models: [{name: x, sql: select 1}]"})
		w.run("a-x")
		require.Equal(t, "p-m", w.due("p"))
	}
}

func TestEvaluateLeavesStatusAlone(t *testing.T) {
	w := newWorld(t, specs{"p": chain})
	w.run("p-a p-m")
	task, run := w.task("p-m"), w.start("p-m=2", time.Second)
	run.Spec.Action, run.Status.Results[0].NextMode = api.ActionEvaluate, api.ModeIncremental
	want := *task.Status.DeepCopy()
	want.ObservedRunTime = run.Status.CompletionTime
	plan.Fold(task.ViewTask, run)
	require.Equal(t, want, task.Status)
}
