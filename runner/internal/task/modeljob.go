package task

import (
	"context"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/model"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// Model returns the work on a task's model, given the tasks that have failed earlier in the run, and the states that its group is going to publish.
func (e *Env) Model(tools diff.Tools, started time.Time, failed map[string]bool, pending map[string]*state.State) model.Task {
	mayRead := func(upstream api.Upstream) error {
		if failed[upstream.Task] {
			return fault.New(api.ReasonUpstreamFailed, "its upstream %s did not succeed in this run, so %s is unchanged: mend that task", upstream.Task, tools.Task.Target)
		}
		return e.CheckUpstream(tools.Task, upstream)
	}
	return model.Task{Plan: e.Plan, Spec: tools.Task, Target: tools.Target, Started: started, MayRead: mayRead, Pending: pending}
}

// modelJob builds a model. Its change depends on those of its upstreams, and so is derived within the commit.
type modelJob struct {
	model    model.Task
	progress *event.Progress
	results  *resultBuilder
	found    model.Found
}

func (m *modelJob) inspect(ctx context.Context) (_ state.State, err error) {
	m.found, err = m.model.Inspect(ctx)
	return m.found.State, aboutTarget(m.model.Spec, err)
}

func (m *modelJob) claim(ctx context.Context) (state.State, error) {
	if err := m.model.GuardAdopt(m.found); err != nil { // A model that is refused must not fence off the table's owner.
		return state.State{}, err
	}
	stored, err := m.model.Target.ClaimModel(ctx)
	return stored, aboutTarget(m.model.Spec, err)
}

func (m *modelJob) stage(context.Context, []decide.Fallback) (*sqlcore.Part, *decide.Fallback, error) {
	m.progress.Step(api.StepDescribe)
	derive := func(ctx context.Context) (sqlcore.Change, error) { return m.model.Derive(ctx, m.results.success) }
	return &sqlcore.Part{Target: m.model.Target, Derive: derive}, nil, nil
}

func referenceReader(tools diff.Tools) func(context.Context) (api.TaskResult, error) {
	return func(ctx context.Context) (api.TaskResult, error) {
		found, err := model.ResolveReference(ctx, tools.Target.Session, *tools.Task.Reference)
		return found.Result(), err
	}
}
