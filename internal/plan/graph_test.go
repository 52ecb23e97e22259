package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

const inSnowflake = "destination: {duckdb: null, snowflake: {secretRef: {name: loader}, database: RAW, warehouse: W}}, "

const inPostgres = "destination: {duckdb: null, postgres: {secretRef: {name: analytics}}}, "

// specs are Pipelines by name, each as for pipelineOf but with no view of its own.
type specs map[string]string

func graphOf(t *testing.T, all specs) plan.Graph {
	t.Helper()
	var pipelines []api.Pipeline
	var viewTasks []api.ViewTask
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pipeline := pipelineOf(t, all[name])
		pipeline.Name = name
		if !strings.Contains(all[name], "views:") {
			pipeline.Spec.Views = nil
		}
		pipelines, viewTasks = append(pipelines, *pipeline), append(viewTasks, plan.ViewTasks(pipeline)...)
	}
	for i := range viewTasks {
		viewTasks[i].UID, viewTasks[i].CreationTimestamp = types.UID(viewTasks[i].Name), metav1.NewTime(at("09:00:00"))
	}
	return plan.NewGraphInCluster(pipelines, viewTasks)
}

func taskIn(t *testing.T, tasks []plan.Task, name string) plan.Task {
	t.Helper()
	i := slices.IndexFunc(tasks, func(task plan.Task) bool { return task.Name == name })
	require.GreaterOrEqual(t, i, 0, name)
	return tasks[i]
}

func TestOnePipelineGivesALinkedPlan(t *testing.T) {
	pipeline := pipelineOf(t, `publish: Together, vars: {id: "7", unused: x}, defaults: {mode: Full, history: {}, timeout: 5m},
		references: [{name: events, table: "ga_{id}.events_*", columns: [{name: day, type: date}]}],
		models: [
			{name: top, sql: '{{ ref "sums" }} {{ refs "*s" | join "," }} {{ var "id" }}'},
			{name: sums, schema: marts, select: {from: [v]}, materialize: true},
			{name: whole, select: {from: [v]}, materialize: true, refresh: Full}]`)
	got := plan.ForRun(pipeline, "id", api.SyncRunSpec{Action: api.ActionSync}, plan.Resolve(pipeline, plan.ViewTasks(pipeline)))
	require.True(t, got.Together)
	var order []string
	for _, task := range got.Tasks {
		order = append(order, task.Name)
	}
	require.Equal(t, []string{"shop-v", "shop-events", "shop-sums", "shop-whole", "shop-top"}, order)

	sums := api.Location{WorkSchema: "_viewsync", Table: api.TableName{Schema: "marts", Table: "sums"}}
	events := &api.ReferencePlan{Schema: "ga_7", Table: "events_*", Columns: []api.TypedColumn{{Name: "day", Type: "date"}}}
	require.Equal(t, []api.Location{sums}, got.Tasks[0].Consumers)
	require.Equal(t, api.TaskPlan{
		Name: "shop-events", Relation: "events", Target: api.TableName{Schema: "ga_7", Table: "events_*"}, Timeout: "5m", Reference: events,
	}, got.Tasks[1])
	require.Equal(t, &api.ModelPlan{
		Definition: pipeline.Spec.Models[0].Definition,
		Upstreams: []api.Upstream{
			{Task: "shop-sums", Pipeline: "shop", Name: "sums", Location: sums},
			{Task: "shop-events", Pipeline: "shop", Name: "events", Location: api.Location{WorkSchema: "_viewsync"}, Reference: events},
		},
		Refs: map[string][]int{"sums": {0}, "*s": {1, 0}},
		Vars: map[string]string{"id": "7"},
	}, got.Tasks[4].Model)
}

func TestUpstreamNames(t *testing.T) {
	for from, want := range map[string]string{
		"own": "marts-own", "OWN": "marts-own", "wh.own": "marts-own", "src.Mine": "marts-own", "marts-own": "marts-own",
		"orders": "marts-orders", "eu/orders": "eu-orders", "us/us.orders": "us-orders", "stock": "eu-stock", "events": "us-events",
		`"*"`: "eu-orders eu-stock marts-orders marts-own us-events us-orders", `"eu/*"`: "eu-orders eu-stock", `"us.ord*"`: "us-orders",
		"tier=gold": "eu-orders us-events", `"tier=gold,region!=eu"`: "us-events", `us/orders, "ord*"`: "us-orders eu-orders marts-orders",
	} {
		model := taskIn(t, graphOf(t, specs{
			"eu":    "destination: {schema: eu}, views: [{name: stock}, {name: orders, labels: {tier: gold, region: eu}}]",
			"us":    "destination: {schema: us}, views: [{name: orders}], references: [{name: events, table: e, labels: {tier: gold}}]",
			"marts": "views: [{name: src.Mine, target: own}, {name: orders}], models: [{name: m, union: {from: [" + from + "]}}]",
		}), "marts-m")
		require.Nil(t, model.Problem, from)
		var got []string
		for _, upstream := range model.Plan.Model.Upstreams {
			got = append(got, upstream.Task)
		}
		require.Equal(t, want, strings.Join(got, " "), from)
	}
}

func TestGraphProblems(t *testing.T) {
	const orders, reads = "views: [{name: orders}]", "models: [{name: m, union: {from: [orders]}}]"
	for says, all := range map[string]specs{
		`UpstreamNotFound model m: upstream "orders" is no table, model or reference of any Pipeline (did you mean "order"?)`: {"a": "views: [{name: order}]", "p": reads},

		`UpstreamNotFound model m: "m*" matches no table`:     {"p": `models: [{name: m, union: {from: ["m*"]}}]`},
		"fits several tasks: write one of a/orders, b/orders": {"a": orders, "b": orders, "p": reads},
		"write one of p/p-orders, p/p-orders-":                {"p": orders + ", references: [{name: orders, table: t}], " + reads},
		"is a pattern or a label selector: use refs":          {"p": `models: [{name: m, sql: '{{ ref "o*" }}'}]`},
		"write a label selector as in":                        {"p": `models: [{name: m, union: {from: ["a=b=c"]}}]`},
		"InvalidSpec model m: it is on a cycle, p/m -> p/m,":  {"p": "models: [{name: m, union: {from: [m]}}]"},
		"a cycle, p/m -> a/orders -> a/x -> p/m,":             {"a": "models: [{name: orders, union: {from: [x]}}, {name: x, select: {from: [m]}}]", "p": reads},

		"UpstreamUnreachable model m: upstream a/orders is in the DuckDB file x of claim c": {"a": "destination: {duckdb: {path: x}}, " + orders, "p": reads},
		"is in the DuckDB file w.duckdb of claim d":                                         {"a": "destination: {duckdb: {claimName: d}}, " + orders, "p": reads},
		"is in Snowflake, out of reach":                                                     {"a": inSnowflake + orders, "p": reads},
		"is in PostgreSQL, out of reach from Snowflake":                                     {"a": inPostgres + orders, "p": inSnowflake + reads},
		"of claim c, out of reach from PostgreSQL":                                          {"a": orders, "p": inPostgres + reads},
		"upstream a/orders has dialect snowflake":                                           {"a": "references: [{name: orders, table: t, dialect: snowflake}]", "p": reads},

		"TargetConflict model m: wh.m is written by a/M too": {"a": "views: [{name: orders}, {name: M}]", "p": reads},
		"model m: wh.m is written by a/m too":                {"a": inPostgres + "views: [{name: orders}, {name: m}]", "p": inPostgres + reads},
		"wh.m_history is written by a/m too":                 {"a": "views: [{name: m, history: {}}]", "p": "models: [{name: m_history, sql: select 1}]"},
		"2 entries would land in wh.m (m, model m)":          {"p": "views: [{name: m}], models: [{name: m, sql: select 1}]"},
		"this has p/a, p/b: select from a materialized":      {"p": `views: [{name: a}, {name: b}], models: [{name: m, select: {from: ["*"]}, materialize: true}]`},
		"by way of another (a/orders -> p/v)":                {"a": "models: [{name: orders, union: {from: [v]}}]", "p": "publish: Together, views: [{name: v}], " + reads},
		"by way of another (a/orders -> a/n -> p/v)": {
			"a": "publish: Together, models: [{name: 'n', union: {from: [v]}}], " + orders, "p": "publish: Together, views: [{name: v}], " + reads,
		},
	} {
		tasks := graphOf(t, all).Of("p")
		problem := tasks[len(tasks)-1].Problem
		require.NotNil(t, problem, says)
		require.Contains(t, fmt.Sprint(problem.Reason, " ", problem.Message), says)
	}
}

func TestWhatIsNoConflict(t *testing.T) {
	for _, task := range graphOf(t, specs{
		"a": "views: [{name: m}], references: [{name: r, table: wh.m}, {name: again, table: m}]",
		"b": "destination: {duckdb: {path: other.duckdb}}, models: [{name: m, sql: select 1}]",
		"c": inSnowflake + "models: [{name: m, sql: select 1}]",
		"d": strings.Replace(inSnowflake, "RAW", "MARTS", 1) + "models: [{name: m, union: {from: [c/m]}}]",
		"e": inPostgres + "models: [{name: m, sql: select 1, dialect: postgres}]",
		"f": strings.Replace(inPostgres, "analytics", "marts", 1) + "models: [{name: m, sql: select 1}]",
		"g": strings.Replace(inPostgres, "analytics", "analytics, key: marts", 1) + "models: [{name: m, sql: select 1}]",
	}) {
		require.Nil(t, task.Problem, task.Name)
	}
}

func TestAnUpstreamCarriesAnotherSecret(t *testing.T) {
	model := taskIn(t, graphOf(t, specs{
		"a": inSnowflake + "views: [{name: x}]",
		"b": strings.NewReplacer("loader", "other", "RAW", "EU").Replace(inSnowflake) + "views: [{name: z}]",
		"p": inSnowflake + "models: [{name: m, union: {from: [x, z]}}]",
	}), "p-m").Plan.Model
	require.Empty(t, model.Upstreams[0].Secret)
	require.Equal(t, "other EU", fmt.Sprint(model.Upstreams[1].Secret, " ", model.Upstreams[1].Database))
}

func TestAnUpstreamInPostgresCarriesItsSecretAndKey(t *testing.T) {
	for secretRef, want := range map[string]api.SecretKeyRef{
		"analytics":           {},
		"analytics, key: url": {},
		"analytics, key: eu":  {Name: "analytics", Key: "eu"},
		"other":               {Name: "other", Key: "url"},
	} {
		model := taskIn(t, graphOf(t, specs{
			"a": strings.Replace(inPostgres, "analytics", secretRef, 1) + "views: [{name: x}]",
			"p": inPostgres + "models: [{name: m, union: {from: [x]}}]",
		}), "p-m")
		require.Nil(t, model.Problem, secretRef)
		upstream := model.Plan.Model.Upstreams[0]
		require.Equal(t, want, api.SecretKeyRef{Name: upstream.Secret, Key: upstream.SecretKey}, secretRef)
		require.Empty(t, upstream.Database)
	}
}

func TestASubsetHasThePipelinesOfOneNamespace(t *testing.T) {
	given := []api.Pipeline{*pipelineOf(t, ""), *pipelineOf(t, "defaults: {maxShrinkPercent: 0}"), *pipelineOf(t, "")}
	given[1].Name, given[2].Name, given[2].Namespace = "strict", "far", "elsewhere"
	require.Equal(t, &api.Subset{Pipelines: []string{"shop", "strict"}, MaxShrinkPercent: 50}, plan.SubsetOf(&given[0], given))
	require.Equal(t, &api.Subset{Pipelines: []string{"shop", "strict"}, MaxShrinkPercent: 0}, plan.SubsetOf(&given[1], given))
}

func TestUpstreamsCountInARevisionAndConsumersDoNot(t *testing.T) {
	const model = `models: [{name: m, union: {from: ["x*"]}, materialize: true}]`
	alone, one := graphOf(t, specs{"a": "views: [{name: x1}]"}), graphOf(t, specs{"a": "views: [{name: x1}]", "p": model})
	two := graphOf(t, specs{"a": "views: [{name: x1}, {name: x2}]", "p": model})
	require.Len(t, one[0].Plan.Consumers, 1)
	require.Equal(t, alone[0].Revision, one[0].Revision)
	require.NotEqual(t, taskIn(t, one, "p-m").Revision, taskIn(t, two, "p-m").Revision)

	read := graphOf(t, specs{"a": "views: [{name: x1}]", "p": model, "q": "models: [{name: top, select: {from: [m]}, materialize: true}]"})
	require.Len(t, taskIn(t, read, "p-m").Plan.Consumers, 1)
	require.Equal(t, taskIn(t, one, "p-m").Revision, taskIn(t, read, "p-m").Revision)
}
