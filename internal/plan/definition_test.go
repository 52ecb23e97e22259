package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func TestModelProblems(t *testing.T) {
	for definition, says := range map[string]string{
		"schema: s":                                                          "set exactly one of",
		"materialize: true":                                                  "set exactly one of",
		"sql: x, union: {from: [v]}":                                         "set exactly one of",
		"sql: x, materialize: true":                                          "only a union or a select",
		"sql: x, refresh: Auto":                                              "only a union or a select",
		"sql: x, dialect: snowflake":                                         "it has dialect snowflake, and the destination is duckdb",
		"sql: x, dialect: postgres":                                          "it has dialect postgres, and the destination is duckdb",
		"sql: x, schema: _viewsync":                                          "is the work schema",
		`sql: '{{ var "regon" }}'`:                                           `var "regon" is not set (did you mean "region"?)`,
		`sql: '{{ ref v }}'`:                                                 "write an upstream as",
		"union: {from: [v]}, refresh: Full":                                  "a view needs no refresh",
		"union: {from: [v], latestBy: [a]}":                                  "set primaryKey",
		"union: {from: [v], deletedWhen: a}":                                 "set primaryKey",
		"select: {from: [v], columns: [{name: a, sum: b, max: b}]}":          `column "a" has two sources`,
		"select: {from: [v], columns: [{name: a, column: b, count: b}]}":     `column "a" has two sources`,
		"select: {from: [v], columns: [{name: a}, {name: A, column: b}]}":    `two columns are named "A"`,
		"select: {from: [v], columns: [{name: a}, {name: b, count: '*'}]}":   `add "a" to groupBy`,
		"select: {from: [v], groupBy: [a], columns: [{name: a, column: b}]}": `add "b" to groupBy`,
		"select: {from: [v], where: [{column: a, op: '<'}]}":                 "give it value, and no values",
		"select: {from: [v], where: [{column: a, op: in, value: 1}]}":        "give it values, and no value",
		"select: {from: [v], where: [{column: a, op: isNull, values: [1]}]}": "neither value nor values",
		"select: {from: [v], groupBy: [A], columns: [{name: b, column: a}], where: [{column: a, op: '=', value: ''}]}": "",
	} {
		problem := tasksOf(t, "vars: {region: eu}, models: [{name: m, "+definition+"}]")[1].Problem
		if says == "" {
			require.Nil(t, problem, definition)
			continue
		}
		require.NotNil(t, problem, definition)
		require.Equal(t, api.ReasonInvalidSpec, problem.Reason)
		require.Regexp(t, "^model m: ", problem.Message)
		require.Contains(t, problem.Message, says)
	}
}

func TestHandWrittenTasks(t *testing.T) {
	for spec, says := range map[string]string{
		"sql: x, mode: Full, history: {}, columns: [{name: c}]": "can have columns, history, mode:",
		"table: t, columns: [{name: c, target: d}]":             "can have columns[].target:",
		"sql: x, ignoreChanges: [c]":                            "can have ignoreChanges:",
		"table: t, ignoreChanges: [c]":                          "can have ignoreChanges:",
		"table: t, sql: x":                                      "set exactly one of",
		"table: t, materialize: true":                           "only a union or a select",
		"mode: Full":                                            "the Pipeline has none: set its source.secretRef",
	} {
		task := api.ViewTask{Spec: api.ViewTaskSpec{Entry: api.Entry{Name: "m"}}}
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &task.Spec))
		require.Contains(t, plan.Resolve(pipelineOf(t, "views: []"), []api.ViewTask{task})[0].Health().Message, says)
	}
}

func TestReferenceNames(t *testing.T) {
	for table, want := range map[string]string{
		"t": "RAW|wh|t", "s.t_*": "RAW|s|t_*", "d.s.t": "d|s|t", `"a.b"."c*"`: `RAW|"a.b"|"c*"`, "ga_{id}.{id}_*": "RAW|ga_7|7_*",
		"{dot}": "RAW|wh|a.b", "{star}.{star}": `RAW|"a*"|"a*"`, "{quote}": `RAW|wh|"""x"""`, `"{quote}"`: `RAW|wh|"""x"""`, "{braces}": "RAW|wh|{id}",

		"{star}_*": "cannot be part of the pattern", "{quote}*": "cannot be part of the pattern", "s_*.t": "a * before its last part",
		"{ids}": `var "ids" is not set`, "s.{empty}": "an empty or unreadable part", "a.b.c.d": "has 4 parts", `"s.t`: "not closed",
	} {
		task := tasksOf(t, inSnowflake+fmt.Sprintf(
			`vars: {id: "7", dot: a.b, star: "a*", quote: '"x"', braces: "{id}", empty: ""}, references: [{name: r, table: %q}]`, table))[1]
		if got := task.Plan.Reference; task.Problem == nil {
			require.Equal(t, want, fmt.Sprintf("%s|%s|%s", got.Database, got.Schema, got.Table), table)
		} else {
			require.Contains(t, task.Problem.Message, want)
		}
	}
	require.Contains(t, tasksOf(t, "references: [{name: r, table: d.s.t}]")[1].Health().Message, "a DuckDB file has only one")
	require.Contains(t, tasksOf(t, inPostgres+"references: [{name: r, table: d.s.t}]")[1].Health().Message, "a PostgreSQL connection has only one")
}

func TestAReferenceTakesNothingFromASync(t *testing.T) {
	tasks := tasksOf(t, "references: [{name: v, table: v}]")
	require.Equal(t, "shop-v", tasks[0].Name)
	require.Regexp(t, `^shop-v-\w{10}$`, tasks[1].Name)

	pipeline := pipelineOf(t, "discover: [{match: '*'}], references: [{name: orders, table: other.orders}]")
	pipeline.Status.Discovery.Relations = []api.ListedRelation{{Name: "public.orders", Unqualified: true}}
	discovered, conflicts := plan.Discovered(pipeline, plan.ViewTasks(pipeline), nil)
	require.Empty(t, conflicts)
	require.Len(t, discovered, 1)
}
