package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// marts is a Pipeline with no source, beside the shop's tables.
func marts(models string) string {
	return fmt.Sprintf(`
apiVersion: viewsync.dev/v1alpha1
kind: Pipeline
metadata: {name: marts}
spec:
  destination: {schema: marts, duckdb: {path: out/shop.duckdb}}
  models: [%s]
---`, models)
}

const totals = "{name: totals, select: {from: [orders], groupBy: [note], columns: [{name: note}, {name: orders, count: '*'}]}, materialize: true}"

func resultsOf(t *testing.T, stdout string) (results []api.TaskResult, outcomes []string) {
	t.Helper()
	for line := range strings.Lines(stdout) {
		var result api.TaskResult
		require.NoError(t, json.Unmarshal([]byte(line), &result))
		results, outcomes = append(results, result), append(outcomes, strings.TrimSpace(result.Task+" "+string(result.Reason)))
	}
	return results, outcomes
}

func TestGraph(t *testing.T) {
	for _, format := range []string{"tree", "mermaid"} {
		want, err := os.ReadFile("testdata/graph." + format)
		require.NoError(t, err)
		stdout, _ := viewsync(t, 0, "", "graph", "-f", "testdata/graph.yaml", "-o", format)
		require.Equal(t, string(want), stdout)
	}
	stdout, stderr := viewsync(t, exitBadInput, marts(totals), "graph", "-f", "-")
	require.Equal(t, "marts/totals (select table, refused: UpstreamNotFound)\n", stdout)
	require.Contains(t, stderr, `model totals: upstream "orders" is no table`)
}

func TestWhatModelsAreRefusedFor(t *testing.T) {
	manifest := marts("{name: plain, union: {from: [orders]}}") + shop(t, "{name: orders}")
	for says, args := range map[string][]string{
		"there is nothing to evaluate":           {"evaluate"},
		"marts-plain has no refresh to evaluate": {"evaluate", "--task", "plain"},
		"model plain has no key":                 {"run", "--action", "Promote", "--task", "marts/plain"},
	} {
		_, stderr := viewsync(t, exitBadInput, manifest, append(args, "-f", "-")...)
		require.Contains(t, stderr, says)
	}
	stdout, _ := viewsync(t, 0, manifest, "list", "-f", "-")
	require.Contains(t, stdout, "public.orders")
	_, stderr := viewsync(t, exitBadInput, marts(totals), "list", "-f", "-")
	require.Contains(t, stderr, "has a source to list")
}

func TestAFailedListingHoldsBackWhatItMayHaveFed(t *testing.T) {
	manifest := marts(totals+`, {name: all, union: {from: ["shop/*"]}}`) + shop(t, "{name: hits}") + "  discover: [{match: orders}]\n"
	stdout, _ := viewsync(t, exitFailed, strings.Replace(manifest, postgres.Password, "wrong", 1), "run", "-f", "-", "-o", "json", "--task", "totals", "--task", "all")
	_, outcomes := resultsOf(t, stdout)
	require.Equal(t, []string{"(discover) SourceLoginFailed", "marts-totals UpstreamFailed", "marts-all UpstreamFailed"}, outcomes)
}

func TestPipelinesRunInDependencyOrder(t *testing.T) {
	manifest := marts(totals+", {name: lost, union: {from: [missing]}}") + shop(t, "{name: orders}, {name: missing}")
	stdout, stderr := viewsync(t, exitFailed, manifest, "run", "-f", "-", "-o", "json")
	_, outcomes := resultsOf(t, stdout)
	require.Equal(t, []string{"shop-orders", "shop-missing RelationNotFound", "marts-totals", "marts-lost UpstreamFailed"}, outcomes)
	require.Contains(t, stderr, "marts-lost: UpstreamFailed: held back by upstream shop-missing")

	noSecret := strings.Replace(manifest, "metadata: {name: db}", "metadata: {name: other}", 1)
	stdout, _ = viewsync(t, 0, noSecret, "run", "-f", "-", "-o", "json", "--task", "totals")
	_, outcomes = resultsOf(t, stdout)
	require.Equal(t, []string{"marts-totals"}, outcomes)
	stdout, _ = viewsync(t, 0, noSecret, "query", "-f", "-", "-o", "csv", "select orders from marts.totals")
	require.Equal(t, "orders\n2\n", stdout)
	stdout, _ = viewsync(t, 0, noSecret, "check", "-f", "-", "--task", "totals")
	require.Contains(t, stdout, "destination")
}

func TestEvaluate(t *testing.T) {
	manifest := marts(totals) + shop(t, "{name: orders}")
	viewsync(t, 0, manifest, "run", "-f", "-")
	viewsync(t, 0, strings.Replace(manifest, "{name: orders}]", "{name: orders, where: order_id = 1}]", 1), "run", "-f", "-", "--task", "orders")
	stdout, _ := viewsync(t, 0, manifest, "evaluate", "-f", "-")
	require.Regexp(t, `(?m)^marts-totals +Succeeded +1 +1 +yes +\S+s +\S+s +[\d.]+x +(Full|Incremental)\n\nmarts-totals: Auto would choose`, stdout)
	stdout, _ = viewsync(t, 0, manifest, "evaluate", "-f", "-", "-o", "json", "--task", "totals")
	results, _ := resultsOf(t, stdout)
	require.EqualValues(t, 1, results[0].Evaluation.PendingChanges, "the first evaluation took none away")
}

func TestRunThatLacksAPipelineDoesNotShrinkTheUnion(t *testing.T) {
	require.NoError(t, postgres.Exec(t.Context(), "postgres", "CREATE OR REPLACE VIEW ids AS SELECT generate_series(1, 1000) AS id"))
	some := marts("{name: parts, union: {from: [part_*]}, materialize: true}") + shop(t, "{name: ids, target: part_small, where: id <= 10}")
	all := some + `---
apiVersion: viewsync.dev/v1alpha1
kind: Pipeline
metadata: {name: large}
spec:
  source: {secretRef: {name: db}}
  destination: {schema: large, duckdb: {path: out/shop.duckdb}}
  views: [{name: ids, target: part_large}]
`
	requireRows := func(want string) {
		t.Helper()
		stdout, _ := viewsync(t, 0, some, "query", "-f", "-", "-o", "csv", "select count(*) as n from marts.parts")
		require.Equal(t, "n\n"+want+"\n", stdout)
	}
	viewsync(t, 0, all, "run", "-f", "-")
	requireRows("1010")

	_, stderr := viewsync(t, exitFailed, some, "run", "-f", "-")
	require.Contains(t, stderr, "marts-parts: ShrinkRefused")
	requireRows("1010")

	stdout, _ := viewsync(t, 0, some, "run", "-f", "-", "--allow", "Shrink")
	require.Contains(t, stdout, "UpstreamRemoved")
	requireRows("10")
}
