package main

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// await reports a new run's progress until it ends, and returns it or the run that did its work.
// It watches all runs of the Pipeline from that moment on, since one may be pruned as soon as it ends.
func (c *cluster) await(ctx context.Context, created *api.SyncRun, show func(string)) (*api.SyncRun, error) {
	runs := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return c.Watch(ctx, &api.SyncRunList{}, &client.ListOptions{Namespace: created.Namespace, Raw: &options}, ofPipeline(created.Spec.Pipeline))
	}}
	trail := &trail{name: created.Name, seen: map[string]*api.SyncRun{}, show: show}
	_, err := watchtools.Until(ctx, created.ResourceVersion, runs, trail.observe)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("stopped waiting (%w), and run %s carries on: stop it with kubectl viewsync cancel %[2]s -n %s",
			context.Cause(ctx), trail.name, created.Namespace)
	}
	return trail.seen[trail.name], err
}

// trail leads from a run through those that supersede it.
type trail struct {
	// name is the run that has the work now.
	name  string
	seen  map[string]*api.SyncRun
	show  func(string)
	shown string
}

func (t *trail) observe(event watch.Event) (ended bool, err error) {
	changed, ok := event.Object.(*api.SyncRun)
	if !ok {
		return false, fmt.Errorf("cannot watch run %s (%w): see how it goes with kubectl viewsync status", t.name, apierrors.FromObject(event.Object))
	}
	t.seen[changed.Name] = changed
	run := t.seen[t.name]
	for run != nil && run.Status.SupersededBy != "" {
		t.show(fmt.Sprintf("%s: Superseded: following run %s, which does the same work", run.Name, run.Status.SupersededBy))
		t.name = run.Status.SupersededBy
		run = t.seen[t.name]
	}
	switch {
	case run == nil:
		return false, nil
	case run.Status.Phase.Finished():
		return true, nil
	case run == changed && event.Type == watch.Deleted:
		return false, fmt.Errorf("run %s was deleted before it ended: sync again", run.Name)
	}
	if line := run.Name + ": " + runState(run); line != t.shown {
		t.shown = line
		t.show(line)
	}
	return false, nil
}

func runState(run *api.SyncRun) string {
	if run.Status.Phase == "" {
		return "waiting for the manager"
	}
	return fmt.Sprintf("%s: %s", run.Status.Phase, run.Status.Message)
}
