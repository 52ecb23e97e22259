//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
)

// largeShop has its ids ever further apart. Its gate is in the SELECT list, and so holds up only the first range.
const largeShop = `
	INSERT INTO t SELECT n * n, md5(n::text) FROM generate_series(2, 39998) n;
	CREATE OR REPLACE VIEW v AS SELECT id, CASE WHEN passes(id) THEN colour END AS colour FROM t`

// holdFirstRange starts a run, and returns it and the pod of its first range once that is in the middle of its read.
func (s *space) holdFirstRange(name string) (api.SyncRun, corev1.Pod) {
	s.sql("SELECT setval('gate', 0)")
	s.apply(syncRun(name))
	s.awaitGate()
	run, pods := s.awaitRun(name, "Running Working"), corev1.PodList{}
	s.eventually(func(c *assert.CollectT) {
		s.list(c, &pods, client.MatchingLabels{api.RunUIDLabel: string(run.UID), batchv1.JobCompletionIndexAnnotation: "0"})
		require.Len(c, pods.Items, 1)
		require.Equal(c, corev1.PodRunning, pods.Items[0].Status.Phase)
	})
	return run, pods.Items[0]
}

func TestFourPodsSyncOneView(t *testing.T) {
	t.Parallel()
	for _, kind := range []destination.Kind{destination.Snowflake, destination.Postgres} {
		t.Run(string(kind), func(t *testing.T) { syncInFourPods(t, kind) })
	}
}

func syncInFourPods(t *testing.T, kind destination.Kind) {
	s := newSpace(t)
	s.loadInto(kind)
	s.sql(largeShop)
	s.apply(s.secret() + s.pipeline("", "key: {precheck: false}, partitions: {count: 4, column: id}"))
	require.EqualValues(t, 40_000, *s.awaitTask(synced).Status.Rows)

	s.sql("UPDATE t SET colour = 'green' WHERE id % 100 = 1; DELETE FROM t WHERE id % 1000 = 4; INSERT INTO t VALUES (-1, 'first'), (2000000000, 'last');" +
		"CREATE TABLE as_read AS TABLE t")
	run, pod := s.holdFirstRange("killed")
	s.sql("UPDATE t SET colour = 'too late' WHERE id = 2") // The pod that takes its place has to join the old snapshot.
	s.kill(pod)
	s.openGate()
	result := s.awaitRun("killed", "Succeeded Succeeded").Status.Results[0]
	t.Logf("%s %+v in the ranges %+v", result.Mode, result.Rows, result.Ranges)
	require.Equal(t, api.RowCounts{Read: 39_842, Inserted: 2, Updated: 1599, Deleted: 160}, result.Rows)
	s.sql("SELECT 1 / (md5(string_agg(id || ':' || colour, ',' ORDER BY id)) = '" + s.value("md5("+rowsText+")") + "')::int FROM as_read")
	require.Len(t, result.Ranges, 4)
	for _, each := range result.Ranges {
		require.InEpsilon(t, 10_000, each.Hashes, 0.1)
	}
	var pods corev1.PodList
	s.list(t, &pods, client.MatchingLabels{api.RunUIDLabel: string(run.UID)}, client.HasLabels{api.RangesLabel})
	require.Len(t, pods.Items, 5, "only the lost range was read again")
	require.Contains(t, s.kubectl("viewsync", "logs", "killed"), "waiting for the ranges around")

	run, _ = s.holdFirstRange("cancelled")
	s.kubectl("viewsync", "cancel", "cancelled")
	s.awaitRun("cancelled", "Cancelled Cancelled")
	s.eventually(func(c *assert.CollectT) {
		s.list(c, &pods, client.MatchingLabels{api.RunUIDLabel: string(run.UID)})
		require.Empty(c, pods.Items)
	})
	require.Equal(t, "0", s.value("count(*) FILTER (WHERE colour = 'too late')"))
}
