package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
)

// Discovery returns the listing of a Pipeline's source as a task, so that it is
// scheduled, retried, queued and pruned like any other.
func Discovery(pipeline *api.Pipeline) Task {
	spec, status := pipeline.Spec, pipeline.Status.Discovery.DeepCopy()
	task := Task{
		ViewTask: &api.ViewTask{
			ObjectMeta: metav1.ObjectMeta{Name: api.DiscoveryTask, UID: pipeline.UID, CreationTimestamp: pipeline.CreationTimestamp},
			Status:     api.ViewTaskStatus{LastAttempt: status.LastAttempt, LastSkipTime: status.LastSkipTime, ObservedRunTime: status.ObservedRunTime},
		},
		Pipeline:          pipeline,
		Resources:         spec.Runner.Resources,
		Problem:           resourceProblem(spec.Runner.Resources),
		pipelineSuspended: spec.Suspend,
	}
	if _, err := NewSelector(spec.Discover); err != nil {
		task.Problem = problemf(api.ReasonInvalidSpec, "%v", err)
	}
	if len(spec.Discover) == 0 {
		task.Problem = problemf(api.ReasonInvalidSpec, "the Pipeline has no discover patterns to resolve: add some, or see all relations with viewsync list")
	}
	task.schedule, task.ScheduleProblem = ParseSchedule(cmp.Or(spec.Schedule, spec.Defaults.Schedule), spec.TimeZone)
	settings, _ := json.Marshal([]any{spec.Discover, spec.Source, spec.Runner}) //nolint:errchkjson // These types were decoded from JSON.
	task.Revision = names.Digest(string(settings))
	return task
}

// Lists is true for the Discovery, and false for the tasks that sync.
func (t Task) Lists() bool { return t.Name == api.DiscoveryTask }

// AwaitsListing reports whether a Pipeline is about to list its source for patterns that are new.
func AwaitsListing(pipeline *api.Pipeline) bool {
	discovery := Discovery(pipeline)
	_, runs := discovery.NextRun()
	return runs && discovery.awaitsRun()
}

// FoldListings brings a Pipeline's status up to date with its List runs and its patterns, and returns the Events to report.
func FoldListings(pipeline *api.Pipeline, runs []api.SyncRun) (events []api.Event) {
	status, discovery := &pipeline.Status.Discovery, Discovery(pipeline)
	selector, err := NewSelector(pipeline.Spec.Discover)
	for _, run := range UnobservedRuns(discovery.ViewTask, runs) {
		Fold(discovery.ViewTask, &run)
		// A listing for other patterns would make a relation seem to vanish.
		if result := ResultFor(&run, discovery.Name); result.Outcome == api.OutcomeSucceeded && pinned(discovery.ViewTask, &run).Revision == discovery.Revision {
			events = append(events, foldRelations(status, selector, result.Relations)...)
			status.OnlyInternal = result.OnlyInternal
		}
	}
	status.LastAttempt, status.LastSkipTime, status.ObservedRunTime = discovery.Status.LastAttempt, discovery.Status.LastSkipTime, discovery.Status.ObservedRunTime
	if err == nil { // A mistyped pattern removes nothing.
		kept := selector.Filter(status.Relations)
		if len(kept) < len(status.Relations) && status.LastAttempt != nil {
			status.LastAttempt.Revision = "" // Even if the patterns are changed back, only a new listing can return these.
		}
		status.Relations, status.Vanished = kept, selector.Filter(status.Vanished)
	}
	if len(pipeline.Spec.Discover) == 0 {
		*status = api.DiscoveryStatus{ObservedRunTime: status.ObservedRunTime}
	}
	return events
}

func foldRelations(status *api.DiscoveryStatus, selector Selector, listed []api.ListedRelation) (events []api.Event) {
	position := func(among []api.ListedRelation, relation api.ListedRelation) int {
		return slices.IndexFunc(among, func(other api.ListedRelation) bool { return other.Name == relation.Name })
	}
	var stay, gone []api.ListedRelation
	for _, known := range selector.Filter(status.Relations) {
		if i := position(listed, known); i >= 0 {
			stay = append(stay, listed[i])
		} else {
			gone = append(gone, known)
		}
	}
	added := slices.DeleteFunc(slices.Clone(listed), func(relation api.ListedRelation) bool { return position(stay, relation) >= 0 })
	vanished := slices.DeleteFunc(slices.Concat(status.Vanished, gone), func(relation api.ListedRelation) bool { return position(listed, relation) >= 0 })
	status.Relations, status.Vanished = slices.Concat(stay, added), vanished[max(len(vanished)-api.MaxDiscovered, 0):]

	if len(added) > 0 {
		events = append(events, api.Event{Type: api.EventNormal, Reason: api.ReasonRelationDiscovered, Message: "discover found " + listOf(added)})
	}
	if len(gone) > 0 {
		events = append(events, api.Event{Type: api.EventWarning, Reason: api.ReasonRelationVanished, Message: fmt.Sprintf(
			"the source no longer lists %s: what was synced stays in the warehouse, and goes stale", listOf(gone))})
	}
	return events
}

func listOf(relations []api.ListedRelation) string {
	all := make([]string, len(relations))
	for i, relation := range relations {
		all[i] = relation.Name
	}
	return names.List(all)
}

// AwaitsVerdict reports whether a ViewTask that nothing asks for may yet be matched, by a listing that
// has not succeeded so far. So a listing that fails, or a status that was lost, removes nothing.
func AwaitsVerdict(pipeline *api.Pipeline, task *api.ViewTask, wanted []api.ViewTask) bool {
	if KindOf(task) != KindSync {
		return false // No listing has references or models.
	}
	if slices.ContainsFunc(wanted, func(other api.ViewTask) bool {
		apart := other.Spec.Schema != "" && task.Spec.Schema != "" && other.Spec.Schema != task.Spec.Schema
		return other.Spec.Name == task.Spec.Name || targetLetters(&other) == targetLetters(task) && !apart
	}) {
		return false // Another has taken its place.
	}
	discovery := Discovery(pipeline)
	if last := discovery.Status.LastAttempt; last != nil && last.Outcome == api.OutcomeSucceeded && !discovery.edited() {
		return false
	}
	selector, err := NewSelector(pipeline.Spec.Discover)
	return err != nil || selector.Picks(api.ListedRelation{Name: task.Spec.Name, Unqualified: true})
}

// WithDiscovery adds to the health that a Pipeline has from its tasks that of its listing, and what that found amiss.
func WithDiscovery(health Health, pipeline *api.Pipeline, tasks int) Health {
	if len(pipeline.Spec.Discover) == 0 {
		return health
	}
	discovery, status := Discovery(pipeline), pipeline.Status.Discovery
	own := discovery.Health()
	switch {
	case own.State == Ready:
		for _, note := range IdlePatterns(pipeline.Spec.Discover, status.Relations, status.OnlyInternal) {
			health.Message += "; " + note
		}
		if tasks == 0 {
			health.State, health.Reason = Idle, api.ReasonNothingDiscovered
		}
	case own.State > health.State:
		if own.Reason == api.ReasonSyncPending {
			own.Message = "waiting for a listing of the source"
		}
		health = Health{own.State, own.Reason, fmt.Sprintf("%s; discover: %s", health.Message, strings.TrimPrefix(own.Message, "discover: "))}
	}
	if len(status.Vanished) > 0 {
		health.Message += "; vanished from the source: " + listOf(status.Vanished)
	}
	return health
}

// LeftOut says, for a message, which relations no pattern picks.
const LeftOut = "the server's own relations, an extension's and the parts of a table are left out"

// IdlePatterns returns a note on each pattern that has no effect, given what a listing found.
func IdlePatterns(discover []api.Discover, relations []api.ListedRelation, onlyInternal []api.NamePattern) (notes []string) {
	selector, _ := NewSelector(discover) // A pattern that cannot be read is a Problem of the Discovery.
	used := map[int]bool{}
	for _, listed := range relations {
		used[selector.firstToPick(listed)] = true
	}
	for i, each := range selector {
		switch spec, picksAny := each.spec, slices.ContainsFunc(relations, selector[i:i+1].Picks); {
		case !picksAny && slices.Contains(onlyInternal, spec.Match):
			notes = append(notes, fmt.Sprintf("discover: %q matches nothing, since %s: to sync one, name it under views or tables", spec.Match, LeftOut))
		case !picksAny:
			notes = append(notes, fmt.Sprintf("discover: %q matches nothing", spec.Match))
		case !used[i] && (spec.Target != "" || spec.Schema != "" || len(spec.Labels) > 0):
			notes = append(notes, fmt.Sprintf("discover: the target, schema and labels of %q apply to nothing, "+
				"since earlier patterns take all that it matches: put it before them", spec.Match))
		}
	}
	return notes
}

// Unmatched returns the patterns that pick none of the relations.
func Unmatched(discover []api.Discover, relations []api.ListedRelation) (matches []api.NamePattern) {
	selector, _ := NewSelector(discover) // A pattern that cannot be read is a Problem of the Discovery.
	for i := range selector {
		if !slices.ContainsFunc(relations, selector[i:i+1].Picks) {
			matches = append(matches, discover[i].Match)
		}
	}
	return matches
}
