package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const cleanUpTimeout = 20 * time.Second

// attempt is one try at one task.
type attempt struct {
	*run
	task    api.TaskPlan
	started time.Time
	target  warehouse.Target
	engine  warehouse.Engine
	detour  detour
	// snapshotRefused says that an earlier try met source.ErrSnapshotRefused.
	snapshotRefused bool

	// found is what the warehouse held, once it has been looked at.
	found *warehouse.Found
	// next is the state that the attempt is going to publish.
	next warehouse.State
	// events count only if the attempt publishes.
	events []api.Event
	// settled are an earlier run's events, which count either way.
	settled []api.Event
	// audits are the results of the last try at publishing.
	audits   []api.AuditResult
	rowsRead int64
	// ranges are those of the last read, and awaits is set while other pods are at them.
	ranges []api.RangeResult
	awaits *api.Delegation
	log    changeLog
	// staged is the publication of a sync that waits for the others of its group.
	staged *warehouse.Publication
	// redefined says that a model has been given a new definition, which no failure takes back.
	redefined bool
	// result is the one that is stored with the publication.
	result api.TaskResult
}

func (a *attempt) syncs() bool { return a.task.Model == nil && a.task.Reference == nil }

func (a *attempt) do(ctx context.Context) (result api.TaskResult, err error) {
	switch {
	case a.syncs() == (a.plan.Action == api.ActionEvaluate) && !a.plan.Action.Loads():
		return result, fault.New(api.ReasonInvalidSpec, "action %s does not apply to %s: CheckKey and Promote are for views and tables, "+
			"and Evaluate is for materialized models", a.plan.Action, a.task.Name)
	case a.plan.Action == api.ActionEvaluate:
		return a.evaluate(ctx)
	case !a.syncs():
		g := &group{run: a.run, members: []*attempt{a}}
		err := g.publish(ctx)
		return a.result, err
	}

	if err := a.inspect(ctx); err != nil || a.repeats() {
		return a.result, err
	}
	defer a.cleanUp(ctx)
	if !a.plan.Action.Loads() {
		return a.keyAction(ctx)
	}
	s, err := a.claim(ctx)
	if err != nil {
		return result, err
	}
	return s.sync(ctx)
}

func (a *attempt) inspect(ctx context.Context) error {
	a.step(api.StepClaim)
	a.target, a.engine = a.warehouse.Target(a.task.Target, a.task.Name), a.warehouse.Engine(a.task.Name)
	err := a.look(ctx, a.target.Inspect)
	if err == nil {
		a.settleEarlierRun()
	}
	return err
}

// repeats reports whether this very run has published the task before, and then takes the result that it stored.
func (a *attempt) repeats() bool {
	last := a.stored().LastRun
	if last.ID != a.plan.RunID || last.Result.Task != a.task.Name {
		return false
	}
	a.result = last.Result
	return true
}

func (a *attempt) look(ctx context.Context, how func(context.Context) (warehouse.Found, error)) error {
	found, err := how(ctx)
	if fault.Reason(err) != "" {
		return fmt.Errorf("cannot use %s: %w", a.task.Target, err)
	}
	if err != nil {
		return err
	}
	a.found = &found
	a.next = a.stored()
	return nil
}

// stored returns the state that the attempt found, which is empty for a new target.
func (a *attempt) stored() warehouse.State {
	if a.found.State == nil {
		return warehouse.State{}
	}
	return *a.found.State
}

// settleEarlierRun passes on what a run had to tell if it published, but could not report.
func (a *attempt) settleEarlierRun() {
	last := a.stored().LastRun
	if last.ID == "" || last.ID != a.task.UnsettledRunID {
		return
	}
	a.settled = append([]api.Event{{
		Type: api.EventNormal, Reason: api.ReasonOutcomeSettled,
		Message: fmt.Sprintf("the previous run did publish before it was lost: %s, %d rows read, generation %d",
			last.Result.Mode, last.Result.Rows.Read, last.Result.Generation),
	}}, last.Result.Events...)
}

func (a *attempt) cleanUp(ctx context.Context) {
	a.step(api.StepCleanUp)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	_ = a.target.CleanUp(ctx) // The outcome is settled, and the next run removes what is left.
}

func (a *attempt) step(step api.Step) {
	a.observer.Progress(api.Progress{Task: a.task.Name, Step: step, RowsRead: a.rowsRead, RowsExpected: a.rowsBefore(), Awaits: a.awaits})
}

func (a *attempt) rowsBefore() int64 {
	if a.found == nil || a.found.Table == nil {
		return 0
	}
	return a.found.Table.Rows
}

func (a *attempt) tell(reason api.Reason, format string, args ...any) {
	a.events = append(a.events, api.Event{Type: api.EventNormal, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (a *attempt) warn(reason api.Reason, format string, args ...any) {
	a.events = append(a.events, api.Event{Type: api.EventWarning, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (a *attempt) newResult(outcome api.Outcome) api.TaskResult {
	return api.TaskResult{
		Task: a.task.Name, Target: a.task.Target.String(), Outcome: outcome,
		Key: []string{}, Events: append([]api.Event{}, a.settled...), DurationMillis: time.Since(a.started).Milliseconds(),
		EndTime: new(metav1.Now()),
	}
}

// mirror copies a target's state into a result. Another owner's state is not this task's to show.
func (a *attempt) mirror(result *api.TaskResult, state warehouse.State) {
	var keys key.State
	if a.inThisPipeline(state.Owner) {
		keys, result.Generation, result.ContentID = state.Keys, state.Generation, state.ContentID
	}
	result.NextMode = api.ModeFull
	result.KeyDetails = api.KeyDetails{
		CandidateKey: slices.Clone(keys.Candidate), LastDowngrade: keys.LastDowngrade, Explanation: keys.Explain(a.task),
	}
	if keys.InUse != nil && a.task.Mode != api.ModeFull {
		result.NextMode, result.Key, result.KeyOrigin = api.ModeRowHash, slices.Clone(keys.InUse), keys.Origin
		a.mirrorWatermark(result, state)
	}
}

func (a *attempt) inThisPipeline(owner warehouse.Owner) bool {
	return owner.Namespace == a.plan.Namespace && owner.Pipeline == a.plan.Pipeline
}
