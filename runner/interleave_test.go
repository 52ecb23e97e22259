package runner_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// numberedView shows the counter in its lowest id. Each step of the counter adds a row, removes one, changes half and leaves the others.
const numberedView = `
	CREATE TABLE counter AS SELECT 1 AS n;
	CREATE VIEW v AS SELECT id, id % 2 * n AS odd, id AS c0, id AS c1, id AS c2, id AS c3 FROM counter, generate_series(n, n + 9) id`

// race plays pairs of runs of one task on one table, and moves the source on between any two of their moves.
type race struct {
	*fixture
	action api.Action
	// reshapes gives each run other columns than its rival and than the table.
	reshapes bool
	// counter is the source's, and shown the one that the table was last seen with.
	counter, shown int
	// columnOf has each run's own column, by its ID.
	columnOf map[string]string
}

// onEachRace runs a test for each kind of write, with the steps that such a run takes.
func onEachRace(t *testing.T, test func(r *race, steps []api.Step)) {
	onWarehousesThat(t, func(w *warehouse) bool { return w.concurrentRuns && w.transactionalDDL }, func(t *testing.T, w *warehouse) {
		for name, tc := range map[string]struct {
			action   api.Action
			reshapes bool
			want     string
		}{
			"a merge":             {api.ActionSync, false, "RowHash +1 ~5 -1 key=id"},
			"a Full load":         {api.ActionFull, false, "Full +10 ~0 -10 key=id"},
			"a change of columns": {api.ActionSync, true, "Full +10 ~0 -10 key=id SchemaChanged"},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := &race{fixture: w.newFixture(t, numberedView), action: tc.action, reshapes: tc.reshapes, counter: 1, columnOf: map[string]string{}}
				r.runPlan(t.Context(), r.nextPlan())
				var steps []api.Step
				r.during = func(progress api.Progress) {
					if !slices.Contains(steps, progress.Step) {
						steps = append(steps, progress.Step)
					}
				}
				require.Equal(t, tc.want, summary(r.runPlan(t.Context(), r.nextPlan())[0]))
				require.Subset(t, steps, []api.Step{api.StepClaim, api.StepDescribe, api.StepRead, api.StepCheck, api.StepPublish, api.StepCleanUp})

				test(r, steps)
				r.awaitIdle()
				r.requirePublished(r.runPlan(t.Context(), r.nextPlan())[0])
				require.Equal(t, r.counter, r.requireOneRuns("after the races"))
				r.requireNothingLeftOver()
			})
		}
	})
}

func TestTwoRunsInterleavedAtEveryPairOfSteps(t *testing.T) {
	onEachRace(t, func(r *race, steps []api.Step) {
		for _, first := range steps {
			for _, second := range steps {
				for _, order := range bothOrders {
					r.play([2]api.Step{first, second}, order, nobody)
				}
			}
		}
	})
}

// Each of the two is killed at each step. The survivor waits where it has most to lose, and with -every-pair at each step.
func TestOneOfTwoRunsKilledAtEveryStep(t *testing.T) {
	onEachRace(t, func(r *race, steps []api.Step) {
		survivorSteps := []api.Step{api.StepPublish}
		if *everyPair {
			survivorSteps = steps
		}
		for _, step := range steps {
			for _, other := range survivorSteps {
				r.play([2]api.Step{step, other}, [2]int{0, 1}, 0)
				r.play([2]api.Step{other, step}, [2]int{1, 0}, 1)
			}
		}
	})
}

const nobody = -1

var bothOrders = [][2]int{{0, 1}, {1, 0}}

// play takes one run to its step, then the other to its own, and then lets them go in an order. The victim is killed in place of going on.
func (r *race) play(steps [2]api.Step, order [2]int, victim int) {
	r.t.Helper()
	scene := fmt.Sprintf("paused at %v, resumed in the order %v, victim %d", steps, order, victim)
	var runs [2]*rival
	for i, step := range steps {
		start := r.startRival
		if i == victim {
			start = r.startVictim
		}
		runs[i] = start(r.nextPlan(), "", step)
		r.requireOneRuns(scene)
	}
	require.True(r.t, isClosed(runs[0].paused), "%s: the first run never reached its step", scene)
	for _, i := range order {
		r.advance()
		runs[i].resume()
		r.requireOneRuns(scene)
	}
	results := [2][]api.TaskResult{runs[0].finish(), runs[1].finish()}
	r.awaitIdle()
	shown := r.requireOneRuns(scene)

	winner := lastToClaim(steps, order)
	for i, result := range results {
		switch {
		case i == victim:
		case i == winner:
			require.Equal(r.t, shown, r.requirePublished(result[0], scene), "%s: the table is not that of the last run to claim it", scene)
		case result[0].Outcome != api.OutcomeSuperseded:
			require.LessOrEqual(r.t, r.requirePublished(result[0], scene), shown, "%s: a run reported rows that the table never had", scene)
		}
	}
}

// lastToClaim is the second run, unless the first paused before its claim and made it later.
func lastToClaim(steps [2]api.Step, order [2]int) int {
	switch {
	case steps[0] != api.StepClaim:
		return 1
	case steps[1] != api.StepClaim:
		return 0
	}
	return order[1]
}

func (r *race) advance() {
	r.counter++
	r.source("UPDATE counter SET n = n + 1")
}

// nextPlan moves the source on, and plans a run whose audit reports the counter that it read.
func (r *race) nextPlan() api.Plan {
	r.advance()
	column := "c0"
	if r.reshapes {
		column = fmt.Sprint("c", len(r.columnOf)%4)
	}
	r.entry("timeout: 2m, key: {columns: [id]}, audits: [{min: id}], include: [id, odd, " + column + "], " + freelyChanging)
	plan := r.plan(r.action)
	r.columnOf[plan.RunID] = column
	return plan
}

// requirePublished returns the counter that a run read.
func (r *race) requirePublished(result api.TaskResult, scene ...any) int {
	r.t.Helper()
	require.Equal(r.t, api.OutcomeSucceeded, result.Outcome, "%v: %s", scene, result.Message)
	counter, err := strconv.Atoi(result.Audits[1].Source)
	require.NoError(r.t, err)
	return counter
}

// requireOneRuns checks that the rows are those of one snapshot, no older than was seen before, in the columns of the run that was logged last.
// It returns that snapshot's counter.
func (r *race) requireOneRuns(scene string) int {
	r.t.Helper()
	// One statement has one snapshot, even while a run commits.
	rows := r.plainQuery(`SELECT id, to_jsonb(v) - '{_vs_hash,_vs_generation,_vs_written_at}'::text[],
		(SELECT run_id FROM _viewsync.runs ORDER BY generation DESC, finished_at DESC LIMIT 1) FROM v ORDER BY id`)
	require.NotEmpty(r.t, rows, scene)
	first := strings.Split(rows[0], "|")
	counter, err := strconv.Atoi(first[0])
	require.NoError(r.t, err)
	runID := first[2]

	var want []string
	for id := counter; id < counter+10; id++ {
		want = append(want, fmt.Sprintf(`%d|{%q: %[1]d, "id": %[1]d, "odd": %[3]d}|%s`, id, r.columnOf[runID], id%2*counter, runID))
	}
	require.Equal(r.t, want, rows, "%s: the table is not wholly one run's", scene)
	require.GreaterOrEqual(r.t, counter, r.shown, "%s: an older run wrote over a newer one", scene)
	r.shown = counter
	return counter
}
