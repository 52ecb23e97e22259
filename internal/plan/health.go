package plan

import (
	"fmt"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// stallAfter is how many failures in a row it takes to rule out bad luck.
const stallAfter = 3

// State is what kstatus sees. The order is from best to worst.
type State int

// The states of a resource.
const (
	Ready State = iota
	// Idle is not ready, with nothing under way and nothing wrong.
	Idle
	Reconciling
	Stalled
)

// Health is a resource's state and its cause.
type Health struct {
	State   State
	Reason  api.Reason
	Message string
}

// Health returns the health of a resource that has this problem.
func (p *Problem) Health() Health {
	if p.Reason == api.ReasonUpstreamNotFound { // Resources may be applied in any order.
		return Health{Reconciling, p.Reason, p.Message}
	}
	return Health{Stalled, p.Reason, p.Message}
}

// Health judges a task by its settings and its last attempt. Routine runs do not change it.
func (t Task) Health() Health {
	last := t.Status.LastAttempt
	switch cause := t.HeldBy(); {
	case t.Problem != nil:
		return t.Problem.Health()
	case t.ScheduleProblem != nil:
		return t.ScheduleProblem.Health()
	case cause != nil && !t.paused():
		return cause.healthBelow()
	case t.awaitsRun() && !t.paused():
		if last == nil {
			return Health{Reconciling, api.ReasonSyncPending, "waiting for the first sync"}
		}
		return Health{Reconciling, api.ReasonSyncPending, "waiting for a sync with the new settings"}
	case last == nil:
		return Health{Idle, api.ReasonSuspended, "suspended before the first sync: unset suspend, or create a SyncRun"}
	case last.Outcome == api.OutcomeSucceeded && t.edited():
		return Health{Ready, api.ReasonSynced, "the last sync succeeded; new settings apply from the next one"}
	case last.Outcome == api.OutcomeSucceeded:
		return Health{Ready, api.ReasonSynced, "the last sync succeeded"}
	case last.Outcome == api.OutcomeCancelled:
		return Health{Idle, api.ReasonCancelled,
			fmt.Sprintf("run %s was cancelled: wait for the schedule, or create a SyncRun", last.Run)}
	case t.paused():
		return Health{Idle, last.Reason, last.Message}
	case t.retries() && last.Failures < stallAfter:
		return Health{Reconciling, last.Reason, last.Message}
	}
	return Health{Stalled, last.Reason, last.Message}
}

// healthBelow is the health of the models that a task holds back.
func (t Task) healthBelow() Health {
	own := t.Health()
	if t.Problem != nil || t.failing() {
		return Health{own.State, api.ReasonUpstreamFailed, fmt.Sprintf("held back by upstream %s: %s", t.Name, own.Message)}
	}
	if own.Reason == api.ReasonSyncPending {
		return Health{own.State, own.Reason, "waiting for the first sync of upstream " + t.Name}
	}
	return Health{own.State, api.ReasonUpstreamNotLoaded, fmt.Sprintf("waiting for the first sync of upstream %s: %s", t.Name, own.Message)}
}

// Secondhand reports whether a reason only passes on another task's failure, which is then the one to show.
func Secondhand(reason api.Reason) bool {
	return reason == api.ReasonUpstreamFailed || reason == api.ReasonNotPublished
}

// FreshUntil returns when the last sync outlives maxAge. It is zero before the first sync.
func (t Task) FreshUntil() time.Time {
	if t.Status.LastSyncTime == nil {
		return time.Time{}
	}
	return t.Status.LastSyncTime.Add(t.MaxAge)
}

// RollUp gives a Pipeline the health of its worst task, and counts the ready
// ones. A task that is suspended on its own is left out of the verdict.
func RollUp(tasks []Task) (health Health, ready int32) {
	var worst string
	for _, task := range InOrder(tasks) {
		own := task.Health()
		worse := own.State > health.State || own.State == health.State && Secondhand(health.Reason) && !Secondhand(own.Reason)
		if own.State == Ready {
			ready++
		} else if worse && !task.Suspended {
			health, worst = own, task.Name
		}
	}
	summary := fmt.Sprintf("%d of %d tasks ready", ready, len(tasks))
	if health.State == Ready && ready == 0 && len(tasks) > 0 {
		return Health{Idle, api.ReasonSuspended, summary + "; all are suspended"}, ready
	}
	if health.State == Ready {
		return Health{Ready, api.ReasonSynced, summary}, ready
	}
	health.Message = fmt.Sprintf("%s; %s: %s", summary, worst, health.Message)
	return health, ready
}
