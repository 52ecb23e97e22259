package runner_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

// spec replaces those parts of the Pipeline's spec that some YAML has.
func (f *fixture) spec(text string) {
	f.t.Helper()
	var parts api.PipelineSpec
	require.NoError(f.t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", "  ")), &parts))
	spec := &f.pipeline.Spec
	if parts.Views != nil {
		spec.Views = parts.Views
	}
	if parts.Models != nil {
		spec.Models, spec.References, spec.Vars = parts.Models, parts.References, parts.Vars
	}
	spec.Publish = cmp.Or(parts.Publish, spec.Publish)
	for _, task := range plan.Resolve(f.pipeline, plan.ViewTasks(f.pipeline)) {
		require.Nil(f.t, task.Problem)
	}
}

// outcomes are results by their tasks' names, less the Pipeline's, and with underscores.
type outcomes map[string]api.TaskResult

func shortName(task string) string {
	return strings.ReplaceAll(strings.TrimPrefix(task, "p-"), "-", "_")
}

// planFor takes only the named tasks, or all.
func (f *fixture) planFor(action api.Action, tasks ...string) api.Plan {
	plan := f.plan(action)
	plan.Tasks = slices.DeleteFunc(plan.Tasks, func(task api.TaskPlan) bool { return tasks != nil && !slices.Contains(tasks, shortName(task.Name)) })
	return plan
}

func (f *fixture) try(action api.Action, tasks ...string) outcomes {
	f.t.Helper()
	all := outcomes{}
	for _, result := range f.runPlan(f.t.Context(), f.planFor(action, tasks...)) {
		all[shortName(result.Task)] = result
	}
	return all
}

// build expects every task to succeed.
func (f *fixture) build(action api.Action, tasks ...string) outcomes {
	f.t.Helper()
	all := f.try(action, tasks...)
	for name, result := range all {
		require.Equal(f.t, api.OutcomeSucceeded, result.Outcome, "%s: %s", name, result.Message)
	}
	return all
}

// refresh reads "Incremental +1 -2".
func refresh(result api.TaskResult) string {
	return fmt.Sprintf("%s +%d -%d", result.Mode, result.Rows.Inserted, result.Rows.Deleted)
}

// rowsOf returns a table's or view's rows, sorted, without viewsync's own columns.
func (f *fixture) rowsOf(name string) []string {
	f.t.Helper()
	return slices.Sorted(slices.Values(f.query("SELECT COLUMNS(c -> NOT starts_with(lower(c), '_vs_')) FROM " + name)))
}

// logRows counts the versions in the change log of the work schema, of which there has to be one.
func (f *fixture) logRows() string {
	f.t.Helper()
	return f.query("SELECT count(*) FROM " + f.logTable())[0]
}

const changeLogs = `^_viewsync\.changes`

func (f *fixture) logTable() string {
	f.t.Helper()
	return f.onlyTable(changeLogs)
}
