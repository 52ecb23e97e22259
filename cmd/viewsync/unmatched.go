package main

import (
	"iter"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
)

// noteMatches keeps what was seen of a task's columns in its status, as a cluster would.
func (s stage) noteMatches(name string, matched *api.MatchedDefaults) {
	if i := slices.IndexFunc(s.tasks, func(task plan.Task) bool { return task.Name == name }); i >= 0 && matched != nil {
		s.tasks[i].Status.MatchedDefaults = matched
	}
}

// unmatchedDefaults yields a Pipeline's name and a warning for each list in its defaults that has names which match no column.
func (l *localPlans) unmatchedDefaults() iter.Seq2[string, api.Event] {
	return func(yield func(string, api.Event) bool) {
		judged := map[*api.Pipeline]bool{}
		for _, first := range l.tasks {
			pipeline := first.Pipeline
			if judged[pipeline] {
				continue
			}
			judged[pipeline] = true
			own := slices.DeleteFunc(slices.Clone(l.tasks), func(task plan.Task) bool { return task.Pipeline != pipeline })
			complete := len(pipeline.Spec.Discover) == 0 || l.undiscovered == nil
			for _, warning := range plan.UnmatchedWarnings(plan.UnmatchedDefaults(own, complete, nil), nil) {
				if !yield(pipeline.Name, warning) {
					return
				}
			}
		}
	}
}
