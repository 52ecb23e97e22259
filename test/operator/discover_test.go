package operator

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

func (s *space) awaitTaskNames(want string) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) {
		var tasks api.ViewTaskList
		s.list(&tasks)
		var got []string
		for _, task := range tasks.Items {
			got = append(got, task.Name)
		}
		require.Equal(c, want, strings.Join(got, " "))
	})
}

func (s *space) awaitPipelineMessage(part string) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) { require.Contains(c, s.kubectl("get", "pipeline", "p"), part) })
}

func TestDiscover(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.sql("CREATE SCHEMA r; CREATE VIEW r.v_one AS TABLE t; CREATE VIEW r.v_two AS TABLE t; CREATE VIEW r.v_one_old AS TABLE t")
	s.request("with-the-pipeline", "")
	s.pipeline(`discover: [{match: "r.v_*", except: ["*_old"]}], views: [{name: R.V_Two, target: two}]`)
	require.Len(t, s.awaitRun("with-the-pipeline", "Succeeded Succeeded").Status.Results, 2, "it waits for the listing")
	first := s.awaitTask("p-v-one", synced)
	s.awaitTaskNames("p-two p-v-one")
	s.awaitHealth("Pipeline", "p", kstatus.CurrentStatus)

	s.setSecret(postgres.URLFor("postgres", "wrong", s.database))
	s.request("refused", "action: List")
	s.awaitRun("refused", "Failed SourceLoginFailed")
	s.awaitPipelineMessage("2 of 2 tasks ready; discover: PostgreSQL")
	require.Equal(t, first.UID, s.awaitTask("p-v-one", synced).UID)

	// The retry finds these by itself.
	s.sql("DROP VIEW r.v_one; CREATE VIEW r.v_three AS TABLE t")
	s.setSecret(postgres.URL(s.database))
	s.awaitTask("p-v-three", synced)
	s.awaitTaskNames("p-two p-v-three")
	s.awaitEvents("p", api.ReasonRelationVanished, "r.v_one")
	s.awaitEvents("p", api.ReasonRelationDiscovered, "r.v_one, r.v_two", "found r.v_three")
	s.awaitPipelineMessage("2 of 2 tasks ready; vanished from the source: r.v_one")
	require.Equal(t, "3", s.query("select count(*) from v_one"))

	s.sql("CREATE VIEW r.v_one AS TABLE t")
	listing := s.sync("again", "action: List")
	require.Equal(t, "discover matches 3 relations", listing.Status.Message)
	require.Zero(t, *s.awaitTask("p-v-one", synced).Status.ChangedRows, "it carries on from the warehouse's state")
	var job batchv1.Job
	require.NoError(t, s.get(listing.Status.Job, &job))
	require.Len(t, job.Spec.Template.Spec.Volumes, 2, "the plan and the source's Secret")

	s.pipeline(`views: [{name: r.v_one}]`)
	s.awaitTaskNames("p-v-one")
	s.request("pointless", "action: List")
	s.awaitRun("pointless", "Failed InvalidSpec")
}

func TestDiscoverOnTheSchedule(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.pipeline(`schedule: "* * * * *", keepRuns: {succeeded: 0}, discover: [{match: "new_*"}]`)
	s.awaitPipelineMessage(`"new_*" matches nothing`)
	s.sql("CREATE VIEW new_one AS TABLE t")
	s.awaitTask("p-new-one", synced)
	s.eventually(func(c *assert.CollectT) {
		require.False(c, slices.ContainsFunc(s.runs(), func(run api.SyncRun) bool { return run.Spec.Action == api.ActionList }))
	})
}

func TestDiscoverTenants(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	s.sql("CREATE SCHEMA t_a; CREATE SCHEMA t_b; CREATE VIEW t_a.orders AS SELECT 1 AS id, 'x' AS ssn; CREATE VIEW t_b.orders AS SELECT 1 AS id, 'y' AS api_token")
	define := func(exclude, target string) {
		s.pipeline(`defaults: {exclude: [` + exclude + `]}, discover: [{match: "t_*.orders", target: "` + target + `", labels: {tenant: "{schema}", holds: orders}},
  {match: "pg_catalog.*"}], models: [{name: everything, materialize: true,
  union: {from: [holds=orders], primaryKey: [tenant, id], originColumn: tenant, originValue: "{labels.tenant}"}}]`)
	}
	define(`ssn, "*_token", snn`, "{schema}_{name}")
	s.awaitTask("p-everything", "Synced Full id,tenant")
	s.awaitTaskNames("p-everything p-t-a-orders p-t-b-orders")
	s.awaitPipelineMessage(`3 of 3 tasks ready; discover: "pg_catalog.*" matches nothing, since the server's own relations`)
	s.awaitPipelineMessage(`no column of any task matches "snn" in defaults.exclude`)
	s.awaitEvents("p", api.ReasonNoColumnMatched, `"snn"`)
	s.awaitHealth("Pipeline", "p", kstatus.CurrentStatus)
	require.Equal(t, "1,t_a 1,t_b", s.query("select columns(c -> c not like '_vs_%') from everything order by tenant"))

	define(`ssn, "*_token"`, "{name}_{schema}")
	s.awaitTaskNames("p-everything p-orders-t-a p-orders-t-b")
	s.eventually(func(c *assert.CollectT) {
		var pipeline api.Pipeline
		require.NoError(c, s.get("p", &pipeline))
		require.EqualValues(c, 3, pipeline.Status.ReadyTasks)
		require.Empty(c, pipeline.Status.UnmatchedDefaults)
	})
}
