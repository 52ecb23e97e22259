package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/hack/standin"
	"github.com/viewsync/viewsync/internal/testenv"
)

const (
	namespace = "default"
	// Of this many tasks, one is a model.
	modelEvery = 20
	patience   = 30 * time.Minute
	poll       = 3 * time.Second
)

// pipelines has each one's number of tasks. They share a namespace, which is the hard case for models.
var pipelines = map[string]int{"largest": api.MaxTasks, "north": 250, "south": 250, "east": 250, "west": 250}

type workload struct {
	postgres *testenv.Postgres
	cluster  *standin.Cluster
}

func (w *workload) create(ctx context.Context) error {
	if err := w.postgres.Exec(ctx, "postgres", testenv.SmallViews(api.MaxTasks)); err != nil {
		return err
	}
	manifests := []string{fmt.Sprintf("# YAML\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {url: %q}}", w.postgres.URL("postgres"))}
	for name, tasks := range pipelines {
		manifests = append(manifests, pipelineManifest(name, tasks))
	}
	start := time.Now()
	if _, err := w.cluster.Kubectl(ctx, strings.Join(manifests, ""), "apply", "-f", "-"); err != nil {
		return err
	}
	return w.awaitSynced(ctx, start, "")
}

func pipelineManifest(name string, tasks int) string {
	var entries, models []string
	for i := range tasks {
		if i%modelEvery < modelEvery-1 {
			entries = append(entries, fmt.Sprintf("{name: public.small_view_%d}", i))
			continue
		}
		models = append(models, fmt.Sprintf("{name: totals_%d, materialize: true, refresh: Incremental, select: "+
			"{from: [small_view_%d], groupBy: [region], columns: [{name: region}, {name: total, sum: amount}]}}", i, i-1))
	}
	return fmt.Sprintf(`
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: %[1]s}, spec: {source: {secretRef: {name: db}},
  destination: {schema: %[1]s, duckdb: {path: wh.duckdb, claimName: %[1]s}}, defaults: {maxAge: 24h}, views: [%s], tables: [%s], models: [%s]}}`,
		name, strings.Join(entries[:len(entries)/2], ", "), strings.Join(entries[len(entries)/2:], ", "), strings.Join(models, ", "))
}

// tick changes a row of every view, and has the schedule's next slot be the only one of the day.
func (w *workload) tick(ctx context.Context) error {
	err := w.postgres.Exec(ctx, "postgres", testenv.ChangeSmallViews)
	slot := time.Now().UTC().Add(time.Minute).Truncate(time.Minute)
	for name := range pipelines {
		_, patchErr := w.cluster.Kubectl(ctx, "", "patch", "pipeline", name, "--type=merge",
			fmt.Sprintf(`--patch={"spec": {"schedule": "%d %d * * *"}}`, slot.Minute(), slot.Hour()))
		err = errors.Join(err, patchErr)
	}
	if err != nil {
		return err
	}
	return w.awaitSynced(ctx, slot, "")
}

func (w *workload) runAll(ctx context.Context) error {
	run := &api.SyncRun{Spec: api.SyncRunSpec{Pipeline: "largest"}}
	run.Namespace, run.Name = namespace, "all"
	start := time.Now()
	if err := w.cluster.Client.Create(ctx, run); err != nil {
		return err
	}
	return w.awaitSynced(ctx, start, run.Spec.Pipeline)
}

// exceed adds a hand-written task to the Pipeline that is at the limit, and takes it away once that and a run have been refused.
func (w *workload) exceed(ctx context.Context) (err error) {
	kubectl := func(stdin string, args ...string) {
		if err == nil {
			_, err = w.cluster.Kubectl(ctx, "# YAML\n"+stdin, args...)
		}
	}
	const refused = `--for=jsonpath={.status.conditions[?(@.type=="Stalled")].reason}=` + string(api.ReasonTooManyTasks)
	kubectl("{apiVersion: viewsync.dev/v1alpha1, kind: ViewTask, metadata: {name: extra}, spec: {pipeline: largest, name: small}}", "create", "-f", "-")
	kubectl("{apiVersion: viewsync.dev/v1alpha1, kind: SyncRun, metadata: {name: refused}, spec: {pipeline: largest}}", "create", "-f", "-")
	kubectl("", "wait", refused, "pipeline/largest", "syncrun/refused")
	kubectl("", "delete", "viewtask/extra")
	kubectl("", "wait", "--for=condition=Ready", "pipeline/largest")
	return err
}

// fromWatchCache makes a poll cheap for the API server.
func fromWatchCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

// awaitSynced waits until no run is left, and each task of a Pipeline, or of all, has synced since a time.
func (w *workload) awaitSynced(ctx context.Context, since time.Time, only string) error {
	return wait.PollUntilContextTimeout(ctx, poll, patience, false, func(ctx context.Context) (bool, error) {
		var runs api.SyncRunList
		if err := w.cluster.Client.List(ctx, &runs, fromWatchCache()); err != nil {
			return false, err
		}
		for _, run := range runs.Items {
			if run.Status.Phase == api.PhaseFailed {
				return false, fmt.Errorf("run %s failed: %s", run.Name, run.Status.Message)
			}
		}
		if slices.ContainsFunc(runs.Items, func(run api.SyncRun) bool { return !run.Status.Phase.Finished() }) {
			return false, nil
		}
		for name := range pipelines {
			if only != "" && name != only {
				continue
			}
			if synced, err := w.synced(ctx, name, since); !synced {
				return false, err
			}
		}
		return true, pause(ctx, poll) // For the last Events, and the pruning.
	})
}

func (w *workload) synced(ctx context.Context, name string, since time.Time) (bool, error) {
	var tasks api.ViewTaskList
	var pipeline api.Pipeline
	err := errors.Join(w.cluster.Client.List(ctx, &tasks, fromWatchCache(), client.MatchingFields{"spec.pipeline": name}),
		w.cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &pipeline))
	return err == nil && int(pipeline.Status.ReadyTasks) == pipelines[name] && !slices.ContainsFunc(tasks.Items, func(task api.ViewTask) bool {
		return task.Status.LastSyncTime == nil || task.Status.LastSyncTime.Time.Before(since) || task.Status.Stale
	}), err
}
