package task

import (
	"context"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// keyJob does CheckKey or Promote, on the loaded rows and never on the source. Its change is only a state.
type keyJob struct {
	tools  diff.Tools
	record *record
	found  warehouse.Found
}

func (k *keyJob) inspect(ctx context.Context) (state.State, error) {
	err := k.note(k.tools.Target.Inspect(ctx))
	return k.found.Stored(), err
}

func (k *keyJob) claim(ctx context.Context) error { return k.note(k.tools.Target.Claim(ctx)) }

// note takes in what an inspection or a claim has found, and fails unless that has rows to check.
func (k *keyJob) note(found warehouse.Found, err error) error {
	if err != nil {
		return aboutTarget(k.tools.Task, err)
	}
	k.found, k.record.stored = found, new(found.Stored())
	if !found.HasOwnRows() || !found.State.Owner.InPipeline(k.tools.Plan) || !found.Table.Fits(found.State.Columns) {
		return fault.New(api.ReasonNotLoaded, "%s is not as a sync of this pipeline left it, so there are no rows to check: sync it first", k.tools.Task.Target)
	}
	return nil
}

func (k *keyJob) prepare(ctx context.Context) (_ *sqlcore.Part, _ *decide.Fallback, err error) {
	k.tools.Progress.Step(api.StepCheck)
	plan, next := k.tools.Plan, k.found.Stored()
	var events event.List
	keeper := key.Keeper{Task: k.tools.Task, Action: plan.Action, Columns: next.Columns.Synced(), Offered: next.Keys.Candidate, State: &next.Keys, Events: &events}
	if plan.Action == api.ActionPromote {
		err = keeper.Promote(ctx, k.tools.Target.Published())
	} else {
		err = keeper.CheckKey(ctx, k.tools.Target.Published(), k.found.Rows())
	}
	if err != nil {
		return nil, nil, err
	}
	result := describeState(plan, k.tools.Task, next)
	result.Events = events
	next.LastRun = state.Run{ID: plan.RunID, Result: k.record.succeed(result)}
	return &sqlcore.Part{Target: k.tools.Target, Change: sqlcore.Change{State: next}}, nil, nil
}

func (*keyJob) explain(err error) error { return err }
