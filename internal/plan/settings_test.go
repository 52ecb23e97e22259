package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func planOf(t *testing.T, defaults, entry string) api.TaskPlan {
	t.Helper()
	task := tasksOf(t, "defaults: {"+defaults+"}, views: [{name: v, "+entry+"}]")[0]
	require.Nil(t, task.Problem)
	return task.Plan
}

func TestAuditsReplaceTheDefaultList(t *testing.T) {
	for entry, want := range map[string][]api.Audit{"": {{Sum: "a"}}, "audits: [{minRows: 1}]": {{MinRows: 1}}, "audits: []": {}} {
		require.Equal(t, want, planOf(t, "audits: [{sum: a}]", entry).Audits, entry)
	}
}

func TestHistoryIsTakenWhole(t *testing.T) {
	for _, tc := range []struct {
		defaults, entry string
		want            *api.HistoryPlan
	}{
		{"", "", nil},
		{"history: {retention: 48h}", "", &api.HistoryPlan{Retention: "48h"}},
		{"history: {retention: 48h}", "history: {}", &api.HistoryPlan{}},
		{"history: {retention: 48h}", "history: {enabled: false}", nil},
		{"history: {enabled: false}", "", nil},
		{"history: {enabled: false}", "history: {retention: 1h}", &api.HistoryPlan{Retention: "1h"}},
	} {
		require.Equal(t, tc.want, planOf(t, tc.defaults, tc.entry).History, tc)
	}
}

func TestWatermarkIsOverriddenOneByOne(t *testing.T) {
	for entry, want := range map[string]api.Watermark{
		"":                                     {Column: "at", Lookback: "1h", ReconcileEvery: "24h"},
		"watermark: {column: id, lookback: 0}": {Column: "id", Lookback: "0", ReconcileEvery: "24h"},
		"watermark: {reconcileEvery: 2h}":      {Column: "at", Lookback: "1h", ReconcileEvery: "2h"},
		"mode: RowHash":                        {},
	} {
		require.Equal(t, want, planOf(t, "mode: Watermark, watermark: {column: at, lookback: 1h}", entry).Watermark, entry)
	}
}

func TestPartitionsAreOverriddenOneByOne(t *testing.T) {
	for entry, want := range map[string]api.Partitions{
		"":                         {Count: 4, Column: "id"},
		"partitions: {count: 8}":   {Count: 8, Column: "id"},
		"partitions: {column: at}": {Count: 4, Column: "at"},
		"partitions: {count: 1}":   {},
	} {
		require.Equal(t, want, planOf(t, "partitions: {count: 4, column: id}", entry).Partitions, entry)
	}
	require.Zero(t, planOf(t, "partitions: {column: id}", "").Partitions, "a default column is for the tasks that have a count")
	require.Contains(t, tasksOf(t, "views: [{name: v, partitions: {column: id}}]")[0].Problem.Message, "no partitions.count")
}

func TestSchemaEvolutionIsOverriddenOneByOne(t *testing.T) {
	require.Equal(t, api.SchemaEvolution{Added: api.OnAddedAdd, Removed: api.OnRemovedKeep, Retyped: api.OnRetypedWiden}, planOf(t, "", "").SchemaEvolution)
	require.Equal(t, api.SchemaEvolution{Added: api.OnAddedIgnore, Removed: api.OnRemovedDrop, Retyped: api.OnRetypedWiden},
		planOf(t, "schemaEvolution: {added: Fail, removed: Drop}", "schemaEvolution: {added: Ignore}").SchemaEvolution)
}

func TestSettingsThatCannotRun(t *testing.T) {
	for defaults, says := range map[string]string{
		"mode: Watermark":                    "v has mode Watermark and no watermark.column",
		"audits: [{sum: a, tolerance: far}]": `v: audit "sum(a)" has the tolerance "far"`,
	} {
		problem := tasksOf(t, "defaults: {"+defaults+"}")[0].Problem
		require.Equal(t, api.ReasonInvalidSpec, problem.Reason)
		require.Contains(t, problem.Message, says)
	}
}

func TestTargetInAnotherTasksHistory(t *testing.T) {
	for views, collides := range map[string]bool{
		"{name: a, history: {}}, {name: a_history}":                  true,
		"{name: b, target: A_HISTORY}, {name: a, history: {}}":       true,
		"{name: OpenOrders, history: {}}, {name: OpenOrdersHistory}": true,
		"{name: a_history, history: {}}, {name: a_history_history}":  true,
		"{name: a}, {name: a_history, history: {}}":                  false,
		"{name: a, history: {}}, {name: a_history, schema: other}":   false,
	} {
		tasks := tasksOf(t, "destination: {naming: SnakeCase}, views: ["+views+"]")
		require.Equal(t, plan.RivalKey(tasks[0].ViewTask), plan.RivalKey(tasks[1].ViewTask), "each has to find the other: %s", views)
		for _, task := range tasks {
			require.Equal(t, collides, task.Problem != nil, views)
			if collides {
				require.Equal(t, api.ReasonTargetConflict, task.Problem.Reason)
				require.Contains(t, task.Problem.Message, "which holds the history of")
			}
		}
	}
}
