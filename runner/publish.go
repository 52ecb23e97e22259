package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// errDiverged turns a Watermark run into a RowHash one, in the same snapshot.
var errDiverged = errors.New("the target may differ from the source")

// publishRows completes a sync's publication with the history and the audits, and commits it, unless it is to wait for others.
func (s *syncing) publishRows(ctx context.Context, publication warehouse.Publication, mode api.Mode, rows api.RowCounts) (api.TaskResult, error) {
	state := s.next
	if state.Rows = publication.Rows; rows.Written() > 0 || s.reshaped {
		state.Generation, state.WrittenAt = state.Generation+1, s.at
	}
	state.WrittenAt = cmp.Or(state.WrittenAt, s.at)
	publication.History, publication.Log = s.historyChanges(&state)

	var counted []api.AuditResult
	if mode != api.ModeWatermark { // The warehouse publishes no other number of rows.
		counted = append(counted, audit.RowCount(rows.Read, publication.Rows))
	}
	report := func(audits []api.AuditResult) warehouse.State {
		s.audits = slices.Concat(counted, audits)
		s.result = s.success(state)
		s.result.Mode, s.result.Rows, s.result.TargetRows, s.result.Ranges = mode, rows, publication.Rows, s.ranges
		state.LastRun = warehouse.Run{ID: s.plan.RunID, Result: s.result}
		return state
	}
	publication.State, publication.SyncStarted = report(nil), s.started
	if s.auditor.Any() {
		publication.Audit = func(ctx context.Context, table audit.Target) (warehouse.State, error) {
			verdict, err := s.auditor.Judge(ctx, table)
			switch {
			case err != nil:
			case verdict.Stops != nil && mode == api.ModeWatermark: // What Watermark has missed may be the cause.
				err = errDiverged
			case verdict.Stops != nil:
				err = s.auditFailure(verdict)
			}
			return report(verdict.Results), err
		}
	}
	if s.plan.Together {
		s.staged = &publication
		return api.TaskResult{}, errStaged
	}

	s.step(api.StepPublish)
	err := audit.ErrAgain
	for errors.Is(err, audit.ErrAgain) {
		err = s.target.Publish(ctx, publication)
	}
	if err == nil {
		s.published(ctx)
	}
	return s.result, err
}

// published follows the commit.
func (a *attempt) published(ctx context.Context) {
	a.dropDeadLogs(ctx)
	a.result.DurationMillis, a.result.EndTime = time.Since(a.started).Milliseconds(), new(metav1.Now())
}

func (a *attempt) auditFailure(verdict audit.Verdict) error {
	advice := "mend the data or the rule, or set its severity to Warn"
	if verdict.Diverged {
		advice = "if it was edited by hand, action Full (viewsync run --full) repairs it; else " + advice
	}
	return fault.New(api.ReasonAuditFailed, "%s. %s is unchanged: %s", strings.Join(verdict.Stops, "; "), a.task.Target, advice)
}

// asRowCountAudit makes a Full load's wrong count the failure of that rule.
func (a *attempt) asRowCountAudit(err error) error {
	count, ok := errors.AsType[warehouse.RowCountError](err)
	if !ok {
		return err
	}
	a.audits = []api.AuditResult{audit.RowCount(count.Want, count.Have)}
	return fault.New(api.ReasonAuditFailed, "%s. %s is unchanged: see that nothing else writes to it, or diverts its rows", a.audits[0].Message, a.task.Target)
}

// publishState commits the state alone.
func (a *attempt) publishState(ctx context.Context) (api.TaskResult, error) {
	a.step(api.StepPublish)
	state, result := a.next, a.success(a.next)
	state.LastRun = warehouse.Run{ID: a.plan.RunID, Result: result}
	return result, a.target.Publish(ctx, warehouse.Publication{Write: warehouse.WriteNothing, State: state})
}

// success returns the result of an attempt that publishes this state.
func (a *attempt) success(state warehouse.State) api.TaskResult {
	result := a.newResult(api.OutcomeSucceeded)
	result.Events = append(result.Events, a.events...)
	a.mirror(&result, state)
	a.showAudits(&result)
	if a.plan.Together && slices.ContainsFunc(a.events, func(event api.Event) bool { return event.Reason == api.ReasonReadWithoutSnapshot }) {
		result.Explanation += " It is published together with the others, but the source gives them no one snapshot: see the ReadWithoutSnapshot Event."
	}
	return result
}

func (a *attempt) showAudits(result *api.TaskResult) {
	result.Audits = a.audits
	for _, each := range a.audits {
		if !each.Passed {
			result.Events = append(result.Events, api.Event{Type: api.EventWarning, Reason: api.ReasonAuditFailed, Message: each.Message})
		}
	}
}
