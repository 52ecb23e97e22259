package plan

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
)

// Listed reports whether a Pipeline knows what its discover patterns match, if it has any.
func Listed(pipeline *api.Pipeline) bool {
	found, last := pipeline.Status.Discovery.Relations, pipeline.Status.Discovery.LastAttempt
	return len(pipeline.Spec.Discover) == 0 || len(found) > 0 || last != nil && last.Outcome == api.OutcomeSucceeded
}

// Missing says why a Pipeline in a cluster may lack some of its ViewTasks, if it may.
func Missing(pipeline *api.Pipeline, own []api.ViewTask) string {
	if !Listed(pipeline) {
		return "its discover patterns have yet to be resolved"
	}
	present := map[string]bool{}
	for _, task := range own {
		present[task.Name] = true
	}
	for _, wanted := range ViewTasks(pipeline) {
		if !present[wanted.Name] {
			return fmt.Sprintf("%s has no ViewTask", wanted.Spec.Name)
		}
	}
	return ""
}

// awaitMissing holds back each model whose pattern or selector may match a task that is not there yet. It would be built without it, and seem whole.
func (g Graph) awaitMissing(pipelines []api.Pipeline, viewTasks []api.ViewTask) {
	models := catalog(pointersTo(g)).where(func(task *Task) bool { return task.Problem == nil && task.Gathers() })
	for i := 0; i < len(pipelines) && len(models) > 0; i++ {
		pipeline := &pipelines[i]
		lack := Missing(pipeline, slices.DeleteFunc(slices.Clone(viewTasks), func(task api.ViewTask) bool { return task.Spec.Pipeline != pipeline.Name }))
		for _, model := range models {
			if lack != "" && model.identity.Warehouse == destination.Of(pipeline.Spec.Destination).Identity(true).Warehouse && model.gathersFrom(pipeline.Name) {
				model.refuse(problemf(api.ReasonUpstreamNotFound, "Pipeline %q may have upstreams for it, and %s: "+
					"see to that Pipeline, or put pipeline/ before the pattern", pipeline.Name, lack))
			}
		}
	}
}

func (t Task) gathersFrom(pipeline string) bool {
	for _, call := range upstreamCalls(t.Spec.Definition) {
		scope, _, scoped := strings.Cut(call.Argument, "/")
		if picksSeveral(call.Argument) && (!scoped || scope == pipeline || strings.Contains(call.Argument, "=")) {
			return true
		}
	}
	return false
}
