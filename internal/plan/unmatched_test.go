package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func TestUnmatchedDefaults(t *testing.T) {
	const others = "views: [{name: a}, {name: b}], models: [{name: m, sql: x}], references: [{name: r, table: t}], "
	tasks := tasksOf(t, others+"defaults: {exclude: [ssn, '*mail', snn, snn]}")
	minute := 0
	run := func(task int, columns ...string) {
		minute++
		result := api.TaskResult{Outcome: api.OutcomeSucceeded, MatchedDefaults: plan.MatchDefaults(tasks[task].Plan, columns)}
		plan.Fold(tasks[task].ViewTask, endedRun(tasks[task], minute, result))
	}
	edit := func(exclude string) {
		edited := tasksOf(t, others+"defaults: {exclude: "+exclude+"}")
		for i := range edited {
			edited[i].Status = tasks[i].Status
		}
		tasks = edited
	}
	var unmatched api.ColumnNames
	expect := func(why string, want ...string) {
		t.Helper()
		unmatched = plan.UnmatchedDefaults(tasks, true, unmatched)
		require.Equal(t, want, unmatched["exclude"], why)
	}

	expect("no task has run, or only under an earlier release")
	run(0, "id", "SSN")
	expect("the other task may have the columns")
	run(1, "id", "email")
	require.Nil(t, plan.UnmatchedDefaults(tasks, false, nil), "a task may be missing")
	expect("all have run", "snn")
	run(1)
	require.Equal(t, unmatched, plan.UnmatchedDefaults(tasks, true, nil), "a run that saw no columns changes nothing")

	edit("[ssn, snn, phone, fax]")
	expect("the old name is still wrong, and the new ones have not been tried", "snn")
	run(0, "id", "ssn")
	run(1, "id", "phone")
	told := unmatched
	expect("all have run again", "snn", "fax")
	news := plan.UnmatchedWarnings(unmatched, told)
	require.Len(t, news, 1)
	require.Contains(t, news[0].Message, `matches "fax" in defaults.exclude`)
	require.Empty(t, plan.UnmatchedWarnings(unmatched, unmatched))

	run(0, "id", "social_security", "fax")
	expect("the source has renamed a column", "ssn", "snn")
	edit("[phone]")
	expect("the names are gone")
	require.Nil(t, plan.MatchDefaults(tasksOf(t, "")[0].Plan, []string{"id"}), "a result without defaults stays as it was")
}
