package task

import (
	"fmt"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/state"
)

// statusOf returns the part of a result that says how a sync's target stands, and how its next run will load.
func statusOf(plan api.Plan, task api.TaskPlan, target state.State) api.TaskResult {
	if !target.Owner.InPipeline(plan) { // Another owner's state is not this task's to show.
		target = state.State{}
	}
	result := keyStatusOf(task, target)
	result.Generation, result.ContentID = target.Generation, target.ContentID
	result.Explanation += decide.ExplainSkipping(task, target.Proof)
	return result
}

func keyStatusOf(task api.TaskPlan, target state.State) (result api.TaskResult) {
	keys, isKeyless := target.Keys, decide.GoesKeyless(task, target)
	result.NextMode = api.ModeFull
	if isKeyless {
		result.NextMode = api.ModeRowHash
	}
	result.KeyDetails = api.KeyDetails{CandidateKey: slices.Clone(keys.Candidate), LastDowngrade: keys.LastDowngrade, Explanation: keys.Explain(task, isKeyless)}
	if keys.InUse == nil || task.Mode == api.ModeFull {
		return result
	}

	result.NextMode, result.Key, result.KeyOrigin = api.ModeRowHash, keys.InUse, keys.Origin
	switch mark, candidate := decide.MarkOf(task, target), target.Evidence.Candidate(target.Columns); {
	case mark != nil:
		result.NextMode = api.ModeWatermark
		result.Explanation = fmt.Sprintf("Watermark on %s, with key %s. Only rows in which it has moved are read. "+
			"The first run after %s reads all, to repair any that were missed.",
			task.Watermark.Column, keys.InUse, decide.ReconcileTime(task, mark).Format(time.RFC3339))
	case task.Mode == api.ModeWatermark:
		result.Explanation += fmt.Sprintf(" Watermark starts once a whole read finds a value in %s that is not in the future.", task.Watermark.Column)
	case candidate != "":
		result.WatermarkCandidate = candidate
		result.Explanation += fmt.Sprintf(" To read only those, %s.", howToUseWatermark(candidate))
	}
	return result
}

func howToUseWatermark(column string) string {
	return fmt.Sprintf("set mode: Watermark and watermark: {column: %q}", column)
}
