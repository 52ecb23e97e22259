package task

import (
	"context"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// job is the part of the flow that differs between the kinds of task that write: a sync, an action on a key, and a model.
type job interface {
	// inspect returns the target's state, and writes nothing.
	inspect(ctx context.Context) (state.State, error)
	// claim returns the state as it then is. It is called again before each new snapshot.
	claim(ctx context.Context) (state.State, error)
	// stage does all that comes before the commit, given what earlier passes found.
	stage(ctx context.Context, fallbacks []decide.Fallback) (*sqlcore.Part, *decide.Fallback, error)
}

// member is a task in its group.
type member struct {
	tools   diff.Tools
	results *resultBuilder
	// job is set for a task that writes, and sync too if it is one. A task that only reads has read instead, which returns its part of the result.
	job  job
	sync *syncJob
	read func(context.Context) (api.TaskResult, error)

	inspected bool
	fallbacks []decide.Fallback
	// part is set once the task is ready for the commit.
	part *sqlcore.Part
	// result is set once the task has succeeded.
	result *api.TaskResult
}

// newMember takes the tasks that have failed earlier in the run, and the states that its group is going to publish.
func newMember(env *Env, task api.TaskPlan, started time.Time, failed map[string]bool, pending map[string]*state.State, locks *lockWatch) *member {
	m := &member{tools: env.Tools(task), results: &resultBuilder{plan: env.Plan, task: task, started: started}}
	model, syncs := env.Model(m.tools, started, failed, pending), task.Model == nil && task.Reference == nil
	switch action := env.Plan.Action; {
	case action.Loads() && syncs:
		m.sync = &syncJob{env: env, tools: m.tools, results: m.results, pending: pending, locks: locks}
		m.job = m.sync
	case action.Loads() && task.Model != nil:
		m.job = &modelJob{model: model, progress: m.tools.Progress, results: m.results}
	case action.Loads():
		m.read = referenceReader(m.tools)
	case action == api.ActionEvaluate && !syncs:
		m.read = model.Evaluate
	case action != api.ActionEvaluate && syncs:
		m.job = &keyJob{tools: m.tools, results: m.results}
	default:
		m.read = func(context.Context) (api.TaskResult, error) {
			return api.TaskResult{}, fault.New(api.ReasonInvalidSpec, "action %s does not apply to %s: CheckKey and Promote are for views and tables, "+
				"and Evaluate is for materialized models", action, task.Name)
		}
	}
	return m
}

// claim finds the result of a task that this very run has published before, as when its pod starts twice.
// It looks again after the claim, which may have waited for that commit.
func (m *member) claim(ctx context.Context) error {
	if m.job == nil {
		return nil
	}
	m.tools.Progress.Step(api.StepClaim)
	if !m.inspected {
		stored, err := m.job.inspect(ctx)
		if err != nil {
			return err
		}
		m.inspected, m.result = true, m.results.recall(stored.LastRun)
		if m.result != nil {
			return nil
		}
	}
	stored, err := m.job.claim(ctx)
	if err == nil {
		m.result = m.results.recall(stored.LastRun)
	}
	return err
}

// stage leaves the member with its part of the commit or with its result, unless it has to fall back.
func (m *member) stage(ctx context.Context) (fallback *decide.Fallback, err error) {
	if m.job != nil {
		m.part, fallback, err = m.job.stage(ctx, m.fallbacks)
		return fallback, err
	}
	m.tools.Progress.Step(api.StepDescribe)
	result, err := m.read(ctx)
	if err == nil {
		m.result = new(m.results.success(result))
	}
	return nil, err
}

// closeSnapshot drops the fallbacks that were found in it, since they say nothing of the next. It keeps those that asked for a new one.
func (m *member) closeSnapshot() {
	m.fallbacks = slices.DeleteFunc(m.fallbacks, func(fallback decide.Fallback) bool { return fallback.Redo == decide.RedoRead })
	if m.sync != nil {
		m.sync.closeSnapshot()
	}
}

func (m *member) discard(ctx context.Context) error {
	m.part = nil
	return m.tools.Target.Discard(ctx)
}

func (m *member) cleanUp(ctx context.Context) {
	if !m.inspected {
		return
	}
	m.tools.Progress.Step(api.StepCleanUp)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diff.CleanUpTimeout)
	defer cancel()
	_ = m.discard(ctx) // The outcome stands, and the next run removes what is left.
}
