package decide_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/state"
)

// proven returns the facts of a view whose last run, an hour ago, has left a proof.
func proven(t *testing.T) decide.Facts {
	facts := loaded(t)
	facts.Task.SkipUnchanged, facts.Found.State.Rows = &api.SkipPlan{ReconcileEvery: "24h"}, facts.Found.Rows()
	facts.Found.State.Proof = &state.Proof{Basis: decide.Basis(facts.Plan, facts.Task), ReconciledAt: facts.Now.Add(-time.Hour), Sum: "s", Versions: "v"}
	return facts
}

func decided(t *testing.T, facts decide.Facts) *decide.Decision {
	decision, err := decide.Sync(facts, nil)
	require.NoError(t, err)
	return decision
}

func TestAnyDoubtRulesOutASkip(t *testing.T) {
	unchanged := proven(t)
	unchanged.Task.UnsettledRunID, unchanged.Task.StuckAfter = "lost", "10m"
	require.True(t, decided(t, unchanged).MaySkip)
	for name, edit := range map[string]func(*decide.Facts){
		"another where":          func(f *decide.Facts) { f.Task.Where = "id > 1" },
		"action Full":            func(f *decide.Facts) { f.Plan.Action = api.ActionFull },
		"reconcileEvery is over": func(f *decide.Facts) { f.Now = f.Now.Add(23 * time.Hour) },
		"a row more":             func(f *decide.Facts) { f.Found.Table.Rows++ },
		"no table":               func(f *decide.Facts) { f.Found.Table = nil },
		"a column is gone":       func(f *decide.Facts) { f.Columns = f.Columns[:1] },
		"a new constraint":       func(f *decide.Facts) { f.Keys.Keys = []key.Key{{"version"}} },
		"a note has not held":    func(f *decide.Facts) { f.Doubted = true },
		"skipping has ended":     func(f *decide.Facts) { f.Found.State.Proof.Ended = true },
	} {
		facts := proven(t)
		edit(&facts)
		require.False(t, decided(t, facts).MaySkip, name)
	}
}

func TestVersionsThatCostMoreThanTheViewAreGivenUp(t *testing.T) {
	facts := proven(t)
	after := func(versions, view time.Duration) *state.Proof {
		read := decide.Read{Versions: decide.Versions{Digest: "w", Took: versions}, Took: view}
		return decided(t, facts).NextProof(read, new(event.List))
	}
	require.Equal(t, "w", after(5*time.Millisecond, time.Millisecond).Versions)
	require.Equal(t, "w", after(time.Minute, time.Hour).Versions)

	facts.Found.State.Proof = after(time.Minute, time.Second)
	require.False(t, decided(t, facts).TakesVersions())
	require.Equal(t, facts.Found.State.Proof, after(0, time.Second))
	require.Contains(t, decide.ExplainSkipping(facts.Task, facts.Found.State.Proof), "took 1m0s and the view only 1s")
	facts.Now = facts.Now.Add(24 * time.Hour)
	require.True(t, decided(t, facts).TakesVersions())
}
