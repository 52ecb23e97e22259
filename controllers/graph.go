package controllers

import (
	"context"
	"errors"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

func isModel(task *api.ViewTask) bool { return plan.KindOf(task).IsModel() }

func hasModel(tasks []api.ViewTask) bool {
	return slices.ContainsFunc(tasks, func(task api.ViewTask) bool { return isModel(&task) })
}

// resolve returns a Pipeline's tasks in the order given, and how many it had to look at.
// If linked, the namespace's other Pipelines count too, as the cache has them.
func (c clients) resolve(ctx context.Context, pipeline *api.Pipeline, own []api.ViewTask, linked bool) (resolved []plan.Task, read int, err error) {
	if !linked {
		return plan.ResolveInCluster(pipeline, own), len(own), nil
	}
	pipelines, tasks, err := c.listNamespace(ctx, pipeline.Namespace)
	if err != nil {
		return nil, 0, err
	}
	pipelines = slices.DeleteFunc(pipelines, func(other api.Pipeline) bool { return other.Name == pipeline.Name })
	tasks = append(slices.DeleteFunc(tasks, func(task api.ViewTask) bool { return task.Spec.Pipeline == pipeline.Name }), own...)
	return plan.NewGraphInCluster(append(pipelines, *pipeline), tasks).Of(pipeline.Name), len(tasks), nil
}

// listNamespace leaves out what is being deleted. The rest shares memory with the cache, and so must not be changed.
func (c clients) listNamespace(ctx context.Context, namespace string) ([]api.Pipeline, []api.ViewTask, error) {
	var pipelines api.PipelineList
	var tasks api.ViewTaskList
	shared := []client.ListOption{client.InNamespace(namespace), client.UnsafeDisableDeepCopy}
	err := errors.Join(c.List(ctx, &pipelines, shared...), c.List(ctx, &tasks, shared...))
	return slices.DeleteFunc(pipelines.Items, func(pipeline api.Pipeline) bool { return pipeline.DeletionTimestamp != nil }),
		slices.DeleteFunc(tasks.Items, func(task api.ViewTask) bool { return task.DeletionTimestamp != nil }), err
}

// listingChanged matters to the models that wait for a Pipeline's first listing.
var listingChanged = predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
	return plan.Listed(update.ObjectOld.(*api.Pipeline)) != plan.Listed(update.ObjectNew.(*api.Pipeline))
}}

// watchGraph wakes every model of a namespace for an edit, which may change what any name means,
// and for a task's status only the models built from it. name says what to reconcile for a model.
func (c clients) watchGraph(controller *builder.Builder, name func(model *api.ViewTask) string) *builder.Builder {
	wake := func(find func(context.Context, client.Object) ([]api.ViewTask, error)) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []ctrl.Request) {
			models, err := find(ctx, changed)
			if err != nil {
				ctrl.LoggerFrom(ctx).Error(err, "cannot list models")
			}
			for i := range models {
				requests = append(requests, request(changed.GetNamespace(), name(&models[i])))
			}
			return requests
		})
	}
	edits := builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))
	return controller.
		Watches(&api.Pipeline{}, wake(c.modelsBeside), edits).
		Watches(&api.Pipeline{}, wake(c.modelsBeside), builder.WithPredicates(listingChanged)).
		Watches(&api.ViewTask{}, wake(c.modelsBeside), edits).
		Watches(&api.ViewTask{}, wake(c.modelsBelow))
}

func (c clients) modelsBeside(ctx context.Context, object client.Object) ([]api.ViewTask, error) {
	return c.modelsIn(ctx, object.GetNamespace())
}

func (c clients) modelsIn(ctx context.Context, namespace string) ([]api.ViewTask, error) {
	return c.indexed(ctx, namespace, modelIndex, "true")
}

func (c clients) modelsBelow(ctx context.Context, task client.Object) (below []api.ViewTask, err error) {
	seen := map[string]bool{}
	for queue := []string{task.GetName()}; len(queue) > 0; queue = queue[1:] {
		models, err := c.indexed(ctx, task.GetNamespace(), upstreamIndex, queue[0])
		if err != nil {
			return below, err
		}
		for _, model := range models {
			if !seen[model.Name] {
				seen[model.Name], below, queue = true, append(below, model), append(queue, model.Name)
			}
		}
	}
	return below, nil
}

// indexed returns ViewTasks that share memory with the cache, and so must not be changed.
func (c clients) indexed(ctx context.Context, namespace, index, value string) ([]api.ViewTask, error) {
	var list api.ViewTaskList
	err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}
