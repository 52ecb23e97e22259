package task

import (
	"context"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// job is the part of the flow that differs between kinds of task: a sync, an action on a key, a model, or one that only reads.
type job interface {
	// inspect returns the target's state, and writes nothing.
	inspect(ctx context.Context) (state.State, error)
	// claim is called again before each new snapshot.
	claim(ctx context.Context) error
	// prepare does all that comes before the commit. With neither a part nor a fallback, the task has its result.
	prepare(ctx context.Context) (*sqlcore.Part, *decide.Fallback, error)
	// explain gives an error of the commit the reason that it has for this kind of task.
	explain(err error) error
}

// member is a task in its group.
type member struct {
	tools  diff.Tools
	job    job
	record *record

	inspected bool
	// part is set once the task is ready for the commit.
	part *sqlcore.Part
	// finished says that the task has its result, and nothing to commit.
	finished bool
}

// newMember takes the tasks that have failed earlier in the run, and the states that its group is going to publish.
func newMember(env *Env, task api.TaskPlan, started time.Time, failed map[string]bool, pending map[string]*state.State) *member {
	m := &member{tools: env.Tools(task), record: &record{plan: env.Plan, task: task, started: started}}
	model := env.Model(m.tools, started, failed, pending)
	switch action := env.Plan.Action; {
	case action.Loads() && syncs(task):
		m.job = &syncJob{env: env, tools: m.tools, record: m.record, pending: pending}
	case action.Loads() && task.Model != nil:
		m.job = &modelJob{model: model, progress: m.tools.Progress, record: m.record}
	case action.Loads():
		m.job = readOnlyJob{record: m.record, progress: m.tools.Progress, step: api.StepDescribe, read: referenceReader(m.tools)}
	case action == api.ActionEvaluate && !syncs(task):
		m.job = readOnlyJob{record: m.record, progress: m.tools.Progress, step: api.StepCheck, read: model.Evaluate}
	case action != api.ActionEvaluate && syncs(task):
		m.job = &keyJob{tools: m.tools, record: m.record}
	default:
		m.job = readOnlyJob{record: m.record, progress: m.tools.Progress, step: api.StepDescribe, read: func(context.Context) (api.TaskResult, error) {
			return api.TaskResult{}, fault.New(api.ReasonInvalidSpec, "action %s does not apply to %s: CheckKey and Promote are for views and tables, "+
				"and Evaluate is for materialized models", action, task.Name)
		}}
	}
	return m
}

func syncs(task api.TaskPlan) bool { return task.Model == nil && task.Reference == nil }

// claim leaves out a task that this very run has published before, as when its pod starts twice.
func (m *member) claim(ctx context.Context) error {
	m.tools.Progress.Step(api.StepClaim)
	if !m.inspected {
		stored, err := m.job.inspect(ctx)
		if err != nil {
			return err
		}
		m.inspected = true
		m.finished = m.record.recall(stored.LastRun)
		if m.finished {
			return nil
		}
	}
	return m.job.claim(ctx)
}

func (m *member) prepare(ctx context.Context) (fallback *decide.Fallback, err error) {
	if m.part != nil {
		return nil, nil
	}
	m.part, fallback, err = m.job.prepare(ctx)
	m.finished = m.part == nil && fallback == nil && err == nil
	return fallback, err
}

func (m *member) discard(ctx context.Context) error {
	m.part = nil
	return m.tools.Target.Discard(ctx)
}

func (m *member) cleanUp(ctx context.Context) {
	if !m.inspected || m.finished {
		return
	}
	m.tools.Progress.Step(api.StepCleanUp)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diff.CleanUpTimeout)
	defer cancel()
	_ = m.discard(ctx) // The outcome stands, and the next run removes what is left.
}
