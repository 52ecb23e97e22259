package release_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/hack/standin"
	"github.com/viewsync/viewsync/internal/testenv"
)

const (
	resourcesFile = "resources.json.gz"
	patience      = 3 * time.Minute
	tick          = 100 * time.Millisecond
)

// resources are what a release's manager made of its samples.
type resources struct {
	Pipelines []api.Pipeline `json:"pipelines"`
	Tasks     []api.ViewTask `json:"tasks"`
	Runs      []api.SyncRun  `json:"runs"`
	// Plans are those in the runs' ConfigMaps, in the order in which they ran.
	Plans []json.RawMessage `json:"plans"`
}

// TestUpgradeInCluster starts the manager on the resources that a release left, on a real API server.
func TestUpgradeInCluster(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		if pinning() {
			r.write(t, resourcesFile, compress(t, runSamplesInCluster(t, r)))
		}
		text := decompress(t, r.read(t, resourcesFile))
		var released resources
		require.NoError(t, json.Unmarshal(text, &released))
		t.Run("samples", func(t *testing.T) { requireSameTasks(t, r, released) })
		t.Run("pinned plans", func(t *testing.T) { runPinnedPlans(t, r, released.Plans) })

		cluster := startCluster(t)
		restoreResources(t, cluster, text)
		manager := startManager(t, cluster)
		awaitRunOfNewPipeline(t, cluster)

		writes, err := cluster.ManagerWrites()
		require.NoError(t, err)
		for _, write := range writes {
			if write.Namespace == "default" && write.Resource != "events" {
				require.NotEqual(t, "create", write.Verb, "the upgrade started something: %+v", write)
			}
		}
		requireAllReady(t, listResources(t, cluster), len(released.Pipelines))
		r.requireKept(t, "metrics.json", scrape(t, manager))
		requirePluginExitCodes(t, cluster)
	})
}

func startCluster(t *testing.T) *standin.Cluster {
	sandbox, err := testenv.NewSandbox()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sandbox.Close()) })
	cluster, err := standin.StartWith(t.Context(), sandbox, *programsDir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	return cluster
}

func startManager(t *testing.T, cluster *standin.Cluster) *standin.Manager {
	manager, err := cluster.StartManager(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, manager.Stop(syscall.SIGTERM)) })
	return manager
}

func apply(t *testing.T, cluster *standin.Cluster, manifests string) {
	t.Helper()
	_, err := cluster.Kubectl(t.Context(), "# YAML\n"+manifests, "apply", "-f", "-")
	require.NoError(t, err)
}

func listResources(t *testing.T, cluster *standin.Cluster) resources {
	var pipelines api.PipelineList
	var tasks api.ViewTaskList
	var runs api.SyncRunList
	for _, list := range []client.ObjectList{&runs, &tasks, &pipelines} {
		assert.NoError(t, cluster.Client.List(t.Context(), list, client.InNamespace("default")))
	}
	return resources{Pipelines: pipelines.Items, Tasks: tasks.Items, Runs: runs.Items}
}

func requireAllReady(t require.TestingT, all resources, pipelines int) {
	require.Len(t, all.Pipelines, pipelines)
	for _, pipeline := range all.Pipelines {
		require.True(t, meta.IsStatusConditionTrue(pipeline.Status.Conditions, api.ConditionReady), "%s: %v", pipeline.Name, pipeline.Status.Conditions)
	}
	for _, run := range all.Runs {
		require.Equal(t, api.PhaseSucceeded, run.Status.Phase, "%s: %s", run.Name, run.Status.Message)
	}
}

// byTheClock matches the settings by which a sample would come due, or grow old, as time passes.
var byTheClock = regexp.MustCompile(`(?m)^  schedule: .*\n|^  defaults:\n    maxAge: .*\n`)

// runSamplesInCluster has the release's programs sync its samples, and returns the resources as JSON.
func runSamplesInCluster(t *testing.T, r release) []byte {
	cluster := startCluster(t)
	apply(t, cluster, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: shop-db}, stringData: {url: %q}}", newSampleSource(t, r)))
	files, err := filepath.Glob(r.path("samples/*.yaml"))
	require.NoError(t, err)
	pipelines := 0
	for _, file := range files {
		text := string(r.read(t, "samples/"+filepath.Base(file)))
		pipelines += strings.Count(text, "\nkind: Pipeline\n")
		if strings.Contains(text, "\nkind: Pipeline\n") || strings.Contains(text, "\nkind: PersistentVolumeClaim\n") {
			apply(t, cluster, byTheClock.ReplaceAllString(text, ""))
		}
	}
	manager, err := cluster.StartManager(t.Context())
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) { requireAllReady(c, listResources(t, cluster), pipelines) }, patience, time.Second)
	require.NoError(t, manager.Stop(syscall.SIGTERM))

	left := listResources(t, cluster)
	slices.SortFunc(left.Runs, func(a, b api.SyncRun) int { return a.Status.CompletionTime.Compare(b.Status.CompletionTime.Time) })
	for _, run := range left.Runs {
		var pinned corev1.ConfigMap
		require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: run.Namespace, Name: run.Status.Job}, &pinned))
		left.Plans = append(left.Plans, json.RawMessage(pinned.Data["plan.json"]))
	}
	text, err := json.Marshal(left)
	require.NoError(t, err)
	return text
}

// restoreResources creates each object with its status. The API server gives it a new UID, which later objects then name.
func restoreResources(t *testing.T, cluster *standin.Cluster, text []byte) {
	var lists map[string][]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &lists))
	var uids []string // Pairs of old and new.
	decode := func(kind string, text []byte) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		require.NoError(t, json.Unmarshal([]byte(strings.NewReplacer(uids...).Replace(string(text))), &object.Object))
		object.SetGroupVersionKind(api.GroupVersion.WithKind(kind))
		object.SetManagedFields(nil)
		object.SetResourceVersion("")
		return object
	}

	var writeStatuses []func()
	for _, each := range []struct{ list, kind string }{{"pipelines", "Pipeline"}, {"tasks", "ViewTask"}, {"runs", "SyncRun"}} {
		for _, text := range lists[each.list] {
			created := decode(each.kind, text)
			oldUID := created.GetUID()
			require.NoError(t, cluster.Client.Create(t.Context(), created, client.FieldValidation("Strict")))
			uids = append(uids, string(oldUID), string(created.GetUID()))
			writeStatuses = append(writeStatuses, func() {
				created.Object["status"] = decode(each.kind, text).Object["status"]
				require.NoError(t, cluster.Client.Status().Update(t.Context(), created, client.FieldValidation("Strict")))
			})
		}
	}
	for _, write := range writeStatuses {
		write()
	}
}

// awaitRunOfNewPipeline shows that the manager starts what is due. It comes to this Pipeline after those that it found at its start.
func awaitRunOfNewPipeline(t *testing.T, cluster *standin.Cluster) {
	apply(t, cluster, `{apiVersion: v1, kind: Namespace, metadata: {name: new}}
---
{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: new, namespace: new}, spec: {
  source: {secretRef: {name: db}}, destination: {schema: new, duckdb: {path: wh.duckdb, claimName: wh}}, views: [{name: a}]}}`)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var runs api.SyncRunList
		require.NoError(c, cluster.Client.List(t.Context(), &runs, client.InNamespace("new")))
		require.NotEmpty(c, runs.Items)
		require.NotEmpty(c, runs.Items[0].Status.Phase)
	}, patience, tick)
}

// scrape returns the types of viewsync's metrics, and the samples for the restored resources.
func scrape(t *testing.T, manager *standin.Manager) map[string]string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, manager.MetricsURL, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { require.NoError(t, response.Body.Close()) }()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)

	series := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^(# TYPE viewsync_\w+|viewsync_\w+(?:\{.*namespace="default".*\})?) (\S+)$`).FindAllStringSubmatch(string(text), -1) {
		series[match[1]] = match[2]
		if strings.HasPrefix(match[1], "viewsync_task_created_") {
			series[match[1]] = "the time of the restore"
		}
	}
	return series
}

func requirePluginExitCodes(t *testing.T, cluster *standin.Cluster) {
	for command, want := range map[string]int{"status": 0, "status shop": 0, "graph": 0, "status missing": 1, "sync missing": 1, "sync shop --allow Nothing": 1} {
		out := runProgram(t, t.TempDir(), "", "kubectl-viewsync", append(strings.Fields(command), "--kubeconfig", cluster.Kubeconfig)...)
		require.Equal(t, want, out.code, "%s: %s", command, out.stderr)
	}
}
