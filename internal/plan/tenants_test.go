package plan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// landings reads "task schema.table labels" for each task.
func landings(pipeline *api.Pipeline, tasks []api.ViewTask) (all []string) {
	for _, task := range tasks {
		all = append(all, fmt.Sprint(task.Name, " ", targetOf(pipeline, task.Spec.Entry), " ", task.Spec.Labels))
	}
	return all
}

func TestDiscoverGivesTargetsAndLabels(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, relations string
		want            []string
		conflicts       int
	}{
		"side by side": {`discover: [{match: "t_*.*", target: "{schema}_{name}", labels: {holds: "{name}", tier: raw}}]`, "t_a.orders t_b.orders",
			[]string{"p-t-a-orders wh.t_a_orders map[holds:orders tier:raw]", "p-t-b-orders wh.t_b_orders map[holds:orders tier:raw]"}, 0},
		"in schemas": {`discover: [{match: "*.*", schema: "raw_{schema}"}]`, "a.orders b.orders",
			[]string{"p-raw-a-orders raw_a.orders map[]", "p-raw-b-orders raw_b.orders map[]"}, 0},
		"naming spells the values": {`destination: {schema: wh, naming: SnakeCase}, discover: [{match: "*.*", target: "X_{ Schema }__{NAME}"}]`, "TenantA.OrderLines",
			[]string{"p-x-tenant-a-order-lines wh.X_tenant_a__order_lines map[]"}, 0},
		"a name is only text": {`discover: [{match: "*.*", target: "{name}"}]`, `s.{schema} s."""q""" s."a.b"`,
			[]string{"p-schema wh.{schema} map[]", `p-q wh."q" map[]`, "p-a-b wh.a.b map[]"}, 0},
		"the first pattern wins": {`discover: [{match: "a.*"}, {match: "*.*", except: [c.*], target: "{schema}_{name}", labels: {k: v}}, {match: "*.*", target: z}]`,
			"a.x b.x c.x", []string{"p-x wh.x map[]", "p-b-x wh.b_x map[k:v]", "p-z wh.z map[]"}, 0},
		"targets that still collide": {`discover: [{match: "*.*", target: "{schema}_{name}"}]`, "a_b.c a.b_c", []string{"p-a-b-c wh.a_b_c map[]"}, 1},
		"an entry wins":              {`views: [{name: a.x}], discover: [{match: "*.*", target: "{schema}_{name}"}]`, "a.x b.x", []string{"p-b-x wh.b_x map[]"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			pipeline := discovering(t, "views: []")
			require.NoError(t, yaml.UnmarshalStrict([]byte("{"+tc.spec+"}"), &pipeline.Spec))
			pipeline.Status.Discovery.Relations = listed(tc.relations)
			tasks, conflicts := Discovered(pipeline, ViewTasks(pipeline), nil)
			require.Equal(t, tc.want, landings(pipeline, tasks))
			require.Len(t, conflicts, tc.conflicts)
			again, _ := Discovered(pipeline, ViewTasks(pipeline), tasks)
			require.Equal(t, tasks, again)
		})
	}
}

func TestDiscoverRefusesWhatItCannotFill(t *testing.T) {
	for settings, says := range map[string]string{
		`target: "{schema}_{table}"`:  `for "*", target "{schema}_{table}" has the placeholder {table}, which stands for nothing: use {name} or {schema}`,
		`target: "{schema_{name}"`:    "has a brace too many or too few",
		`target: "{schema}.{name}"`:   "put what comes before it in schema",
		`schema: "{}"`:                `schema "{}" has the placeholder {}`,
		`labels: {tenant: "{tenat}"}`: `labels.tenant "{tenat}" has the placeholder`,
	} {
		problem := Discovery(discovering(t, `discover: [{match: "*", `+settings+"}]")).Problem
		require.NotNil(t, problem, settings)
		require.Contains(t, problem.Message, says)
	}
}

func TestEditsOfDiscover(t *testing.T) {
	var tasks []api.ViewTask
	expect := func(settings string, want ...string) {
		t.Helper()
		pipeline := discovering(t, `discover: [{match: "*.*", `+settings+"}]")
		pipeline.Status.Discovery.Relations = listed("a.x b.x")
		tasks, _ = Discovered(pipeline, nil, tasks)
		require.Equal(t, want, landings(pipeline, tasks), settings)
	}
	expect("", "p-x wh.x map[]")
	expect(`target: "{schema}_{name}"`, "p-a-x wh.a_x map[]", "p-b-x wh.b_x map[]")
	tasks[1].Name = "p-kept"
	expect(`target: "{schema}_{name}", labels: {k: v}`, "p-a-x wh.a_x map[k:v]", "p-kept wh.b_x map[k:v]")
	expect(`target: "{shema}_{name}"`, "p-a-x wh.a_x map[k:v]", "p-kept wh.b_x map[k:v]")
	expect(`schema: "{schema}"`, "p-a-x a.x map[]", "p-b-x b.x map[]")

	lostStatus := discovering(t, `discover: [{match: "*.*", schema: "{schema}"}]`)
	require.True(t, AwaitsVerdict(lostStatus, &tasks[1], tasks[:1]), "one tenant does not take another's place")
}

func TestIdlePatterns(t *testing.T) {
	discover := discovering(t, `discover: [{match: "*.*"}, {match: "a.*"}, {match: "a.x", labels: {k: v}}, {match: "none.*"}, {match: "sys.*"}]`).Spec.Discover
	selector, err := NewSelector(discover)
	require.NoError(t, err)
	notes := IdlePatterns(discover, listed("a.x"), selector.OnlyInternal(listed("sys.y a.part"), listed("a.x")))
	require.Len(t, notes, 3)
	require.Contains(t, notes[0], `labels of "a.x" apply to nothing`)
	require.Equal(t, `discover: "none.*" matches nothing`, notes[1])
	require.Contains(t, notes[2], `"sys.*" matches nothing, since the server's own relations, an extension's and the parts of a table are left out`)
}
