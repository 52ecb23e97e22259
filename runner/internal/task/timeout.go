package task

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/clock"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

func timedOut(timeout api.Duration, what, setting string) error {
	return fault.New(api.ReasonTimeout, "%s took longer than %s, and this target is unchanged: raise %s, or make the view faster", what, timeout, setting)
}

// WithTimeout ends a context with a cause that names the setting to raise.
func WithTimeout(ctx context.Context, timeout api.Duration, what, setting string) (context.Context, context.CancelFunc) {
	if timeout == "" {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout.Value(), timedOut(timeout, what, setting))
}

// withTaskTimeout counts from now. A task has a timeout, or a time after which it is stuck, or neither.
func withTaskTimeout(ctx context.Context, times *clock.Task, task api.TaskPlan) (context.Context, context.CancelFunc) {
	switch {
	case task.Timeout != "":
		return times.Work.Limit(ctx, task.Timeout.Value(), timedOut(task.Timeout, "the task", "its timeout"))
	case task.StuckAfter != "":
		return times.Source.Limit(ctx, task.StuckAfter.Value(), fault.New(api.ReasonStuck, "the source has kept the task waiting for %s, far longer than its "+
			"recent reads of %s took, and this target is unchanged: look for a lock or a slow query there. The next try gets twice as long; "+
			"to choose the time yourself, set the task's timeout", task.StuckAfter, task.Relation))
	}
	return context.WithCancel(ctx)
}

// ranOutOfTime reports whether a context's cause is one of those above.
func ranOutOfTime(cause error) bool {
	return fault.Reason(cause) == api.ReasonTimeout || fault.Reason(cause) == api.ReasonStuck
}
