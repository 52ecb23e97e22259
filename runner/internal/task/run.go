// Package task takes a plan's tasks through the one flow:
//
//	claim -> describe -> decide -> diff -> check -> commit -> clean up
//
// Tasks that publish together go through it as a group, and a lone task is a group of one.
package task

import (
	"context"
	"errors"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/scrub"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// Env is what a plan's tasks share. If an end could not be opened, each task that needs it reports why.
type Env struct {
	Plan   api.Plan
	Budget memory.Budget
	// Observe hears of each task's progress.
	Observe func(api.Progress)
	// Scrubber is for all text that is reported or stored.
	Scrubber scrub.Scrubber

	Source    source.Source
	SourceErr error
	// Connect opens a further connection to the source.
	Connect func() (source.Source, error)

	Warehouse    *warehouse.Warehouse
	WarehouseErr error
	// CheckUpstream fails for an upstream of a model that lies in another warehouse.
	CheckUpstream func(model api.TaskPlan, upstream api.Upstream) error
}

// Run does the plan's tasks, and reports each one's result. A task that fails leaves
// its target as it was, and stops only the models that read it and the tasks of its group.
func Run(ctx context.Context, env *Env, report func(api.TaskResult)) {
	failed := map[string]bool{}
	runGroup := func(ctx context.Context, tasks ...api.TaskPlan) {
		for _, result := range newGroup(env, tasks, failed).run(ctx) {
			failed[result.Task] = result.Outcome != api.OutcomeSucceeded
			report(result)
		}
	}
	if env.Plan.Together && env.Plan.Action.Loads() && env.WarehouseErr == nil {
		runGroup(ctx, env.Plan.Tasks...)
		return
	}
	for _, task := range env.Plan.Tasks {
		switch {
		case env.WarehouseErr != nil:
			report(unstarted(ctx, env, task, env.WarehouseErr))
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			report(unstarted(context.WithoutCancel(ctx), env, task,
				fault.New(api.ReasonNotStarted, "the run reached runner.timeout (%s) before this task's turn", env.Plan.Timeout)))
		default:
			taskCtx, cancel := withTaskTimeout(ctx, task)
			runGroup(taskCtx, task)
			cancel()
		}
	}
}

func unstarted(ctx context.Context, env *Env, task api.TaskPlan, err error) api.TaskResult {
	return (&resultBuilder{plan: env.Plan, task: task, started: time.Now()}).failure(ctx, err)
}

// WithTimeout ends a context with a cause that names the setting to raise.
func WithTimeout(ctx context.Context, timeout api.Duration, what, setting string) (context.Context, context.CancelFunc) {
	if timeout == "" {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout.Value(), fault.New(api.ReasonTimeout,
		"%s took longer than %s, and this target is unchanged: raise %s, or make the view faster", what, timeout, setting))
}

func withTaskTimeout(ctx context.Context, task api.TaskPlan) (context.Context, context.CancelFunc) {
	return WithTimeout(ctx, task.Timeout, "the task", "its timeout")
}

// WorkSchema returns the name of a plan's work schema.
func WorkSchema(plan api.Plan) string { return names.Bare(string(plan.Destination.WorkSchema)) }

// Locate returns where a table of a plan's Pipeline is.
func Locate(plan api.Plan, table api.TableName) api.Location {
	return api.Location{Database: destination.Of(plan.Destination).Database, WorkSchema: WorkSchema(plan), Table: table}
}

// Tools returns those for one task, with a new hold on its target.
func (e *Env) Tools(task api.TaskPlan) diff.Tools {
	return diff.Tools{
		Plan: e.Plan, Task: task, Connect: e.Connect, Budget: e.Budget,
		Target: sqlcore.NewTarget(e.Warehouse, task.Name, Locate(e.Plan, task.Target)), Progress: event.NewProgress(task.Name, e.Observe),
	}
}
