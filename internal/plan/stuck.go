package plan

import (
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

const (
	// A task is stuck once it has waited for the source stuckFactor times as long as the longest of its recentReads, and at least leastStuck.
	stuckFactor = 20
	leastStuck  = 10 * time.Minute
	recentReads = 10
	// longestStuck is the longest that a run may be given.
	longestStuck = 8784 * time.Hour
)

// stuckAfter is empty for a task that has a timeout, or has never read its relation whole.
// Each try that was stopped doubles it, so that a view which has only become slow still syncs.
func (t Task) stuckAfter() api.Duration {
	reads := t.Status.RecentReadMillis
	if t.Plan.Timeout != "" || len(reads) == 0 {
		return ""
	}
	limit := max(stuckFactor*time.Duration(slices.Max(reads))*time.Millisecond, leastStuck)
	if last := t.Status.LastAttempt; last != nil {
		for range last.TimesStuck {
			limit = min(2*limit, longestStuck)
		}
	}
	return api.Duration(limit.Round(time.Second).String())
}

// noteRead remembers how long a whole read took.
func noteRead(status *api.ViewTaskStatus, result *api.TaskResult) {
	if result.ReadMillis > 0 {
		reads := append(slices.Clone(status.RecentReadMillis), result.ReadMillis)
		status.RecentReadMillis = reads[max(len(reads)-recentReads, 0):]
	}
}
