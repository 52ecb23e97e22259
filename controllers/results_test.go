package controllers

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

func TestAWideModelFitsItsShare(t *testing.T) {
	use := api.UpstreamUse{Task: "p-a", ContentID: "id", Projection: slices.Repeat([]string{"amount"}, 100)}
	result := api.TaskResult{Derivation: api.Derivation{
		Columns: slices.Repeat([]api.DescribedColumn{{Name: "amount", Type: "text"}}, 100), Upstreams: slices.Repeat([]api.UpstreamUse{use}, 30),
	}}
	for share, want := range map[int][]int{100_000: {100, 30}, 10_000: {100, 30}, 2000: {0, 30}, 500: {0, 0}} {
		got := fitted(result, share)
		text, err := json.Marshal(got)
		require.NoError(t, err)
		require.Less(t, len(text), share)
		require.Equal(t, want, []int{len(got.Columns), len(got.Upstreams)}, share)
	}
}

func TestAFailedRunNamesTheCauseAndNotWhatItHeldBack(t *testing.T) {
	run := &api.SyncRun{Status: api.SyncRunStatus{Results: []api.TaskResult{
		unreported("p-a", api.OutcomeFailed, api.ReasonNotPublished, "withheld"), unreported("p-b", api.OutcomeFailed, api.ReasonAuditFailed, "too few rows"),
	}}}
	conclude(run)
	require.Equal(t, "0 of 2 tasks succeeded; p-b: too few rows", run.Status.Message)
}

func TestTextsThatFitTogetherStayWhole(t *testing.T) {
	result := api.TaskResult{Message: strings.Repeat("m", 900), Audits: make([]api.AuditResult, 20)}
	require.Equal(t, result, fitted(result, 1000))
	require.LessOrEqual(t, len(fitted(result, 500).Message), 500)
}

func TestMatchedDefaultsStayWholeOrGo(t *testing.T) {
	result := api.TaskResult{MatchedDefaults: &api.MatchedDefaults{Basis: "b", Names: api.ColumnNames{"exclude": slices.Repeat([]string{"secret"}, 100)}}}
	require.Equal(t, result, fitted(result, 4000))
	require.Nil(t, fitted(result, 400).MatchedDefaults)
}
