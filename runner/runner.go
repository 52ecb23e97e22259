// Package runner carries out one run, from plan to results. It knows nothing of Kubernetes.
package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/notify"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
)

// Observer follows a run. Its methods are called one at a time.
type Observer interface {
	// Progress is called before each step of a task, and now and then during the read.
	Progress(progress api.Progress)
	// Result is called when a task has ended.
	Result(result api.TaskResult)
}

// run is what a plan's tasks share. If an end could not be opened, each task reports why.
type run struct {
	plan     api.Plan
	secrets  Secrets
	observer Observer
	budget   memory.Budget
	// restoreGC is set while the garbage collector is tuned for a hash set.
	restoreGC func()
	// failed marks the tasks that have ended, and did not succeed.
	failed map[string]bool

	source       source.Source
	sourceErr    error
	warehouse    warehouse.Warehouse
	warehouseErr error
}

// Run does a plan's tasks one after another and gives each a result. A task that
// fails leaves its target as it was, and stops only the models that read it. The error is
// about closing the warehouse; what was published stands all the same.
func Run(ctx context.Context, plan api.Plan, secrets Secrets, observer Observer) error {
	if plan.Action == api.ActionList {
		observer.Result(Discover(ctx, plan, secrets))
		return nil
	}
	ctx, cancel := withTimeout(ctx, plan.Timeout, "the run", "runner.timeout")
	defer cancel()

	r := &run{plan: plan, secrets: secrets, observer: observer, failed: map[string]bool{}}
	if r.source, r.sourceErr = openSource(plan.Source, secrets.Source); r.sourceErr == nil {
		defer r.source.Close()
	}
	if r.budget, r.warehouseErr = budgetFor(plan); r.warehouseErr == nil {
		r.warehouse, r.warehouseErr = openWarehouse(ctx, plan, secrets, r.budget)
	}
	defer limitGo(r.budget)()
	notifier := notify.New(plan, secrets.Notify)
	report := func(result api.TaskResult) {
		r.forgetHashSet()
		r.failed[result.Task] = result.Outcome != api.OutcomeSucceeded
		result.Events = append(result.Events, notifier.Send(ctx, result)...)
		observer.Result(result)
	}
	if plan.Together && plan.Action.Loads() && r.warehouseErr == nil {
		for _, result := range r.together(ctx) {
			report(result)
		}
	} else {
		for _, task := range plan.Tasks {
			report(r.do(ctx, task))
		}
	}
	if r.warehouseErr != nil {
		return nil
	}
	return r.warehouse.Close()
}

func withTimeout(ctx context.Context, timeout api.Duration, what, setting string) (context.Context, context.CancelFunc) {
	if timeout == "" {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout.Value(), fault.New(api.ReasonTimeout,
		"%s took longer than %s, and this target is unchanged: raise %s, or make the view faster", what, timeout, setting))
}

// stalePauses come before each new start of a task whose snapshot did not hold. Oracle refuses one for some seconds after DDL.
var stalePauses = []time.Duration{0, 5 * time.Second}

// awaitNewSnapshot reports whether an error calls for another try, once it is time for that.
func awaitNewSnapshot(ctx context.Context, err error, try int) bool {
	if !errors.Is(err, source.ErrStale) || try == len(stalePauses) {
		return false
	}
	select {
	case <-time.After(stalePauses[try]):
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *run) do(runCtx context.Context, task api.TaskPlan) api.TaskResult {
	ctx, cancel := withTimeout(runCtx, task.Timeout, "the task", "its timeout")
	defer cancel()

	a := &attempt{run: r, task: task, started: time.Now()}
	switch {
	case r.warehouseErr != nil:
		return a.failure(ctx, r.warehouseErr)
	case errors.Is(runCtx.Err(), context.DeadlineExceeded):
		return a.failure(context.WithoutCancel(ctx), fault.New(api.ReasonNotStarted,
			"the run reached runner.timeout (%s) before this task's turn", r.plan.Timeout))
	}
	for try := 0; ; try++ {
		result, err := a.do(ctx)
		if err == nil {
			return result
		}
		if !awaitNewSnapshot(ctx, err, try) {
			return a.failure(ctx, err)
		}
		a = &attempt{run: r, task: task, started: a.started, snapshotRefused: a.snapshotRefused || errors.Is(err, source.ErrSnapshotRefused)}
	}
}

// failure reports an error beside the state that the attempt found, and left as it was.
func (a *attempt) failure(ctx context.Context, err error) api.TaskResult {
	result := a.newResult(api.OutcomeFailed)
	if a.found != nil && a.syncs() {
		a.mirror(&result, a.stored())
	}
	switch cause := context.Cause(ctx); {
	case fault.Reason(err) == api.ReasonOutcomeUnknown: // Nothing below may say that the target is unchanged.
		result.NextMode, result.Key, result.KeyDetails = "", []string{}, api.KeyDetails{}
	case fault.Reason(err) == api.ReasonDestinationBusy && !errors.Is(ctx.Err(), context.Canceled):
	case fault.Reason(cause) == api.ReasonTimeout:
		err = cause
	case cause != nil:
		result.Outcome = api.OutcomeCancelled
		err = fault.New(api.ReasonInterrupted, "the run was stopped before this task published, so its target is unchanged")
	case errors.Is(err, warehouse.ErrSuperseded):
		result.Outcome = api.OutcomeSuperseded
		err = fault.New(api.ReasonSuperseded, "%s: %w, so this one published nothing", a.task.Target, err)
	case a.budget.Limit > 0 && duckdb.IsOutOfMemory(err):
		err = fault.New(api.ReasonMemoryTooSmall, "DuckDB could not write %s within a memory limit of %s, even with the help of the disk: %s",
			a.task.Target, memory.InMiB(a.budget.Limit), memory.Cure(2*a.budget.Limit))
	}
	result.Reason, result.Message = fault.Reason(err), err.Error()
	if result.Reason == "" { // Sources give every error a reason.
		result.Reason = api.ReasonDestinationFailed
		result.Message = fmt.Sprintf("cannot write %s: %v", a.task.Target, err)
	}
	if result.Reason == api.ReasonAuditFailed {
		a.showAudits(&result)
	}
	if result.Outcome == api.OutcomeFailed {
		result.Events = append(result.Events, api.Event{Type: api.EventWarning, Reason: api.ReasonSyncFailed, Message: result.Message})
	}
	return result
}
