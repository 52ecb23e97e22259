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
	tools   diff.Tools
	results *resultBuilder
	found   warehouse.Found
}

func (k *keyJob) inspect(ctx context.Context) (state.State, error) {
	return k.remember(k.tools.Target.Inspect(ctx))
}

func (k *keyJob) claim(ctx context.Context) (state.State, error) {
	if err := k.requireLoaded(); err != nil { // A task that is refused must not fence off the table's owner.
		return state.State{}, err
	}
	return k.remember(k.tools.Target.Claim(ctx))
}

// remember takes in what an inspection or a claim has found.
func (k *keyJob) remember(found warehouse.Found, err error) (state.State, error) {
	if err != nil {
		return state.State{}, aboutTarget(k.tools.Task, err)
	}
	k.found, k.results.stored = found, new(found.Stored())
	return found.Stored(), nil
}

func (k *keyJob) requireLoaded() error {
	if found := k.found; found.HasOwnRows() && found.State.Owner.InPipeline(k.tools.Plan) && found.Table.Fits(found.State.Columns) {
		return nil
	}
	return fault.New(api.ReasonNotLoaded, "%s is not as a sync of this pipeline left it, so there are no rows to check: sync it first", k.tools.Task.Target)
}

func (k *keyJob) stage(ctx context.Context, _ []decide.Fallback) (_ staged, _ *decide.Fallback, err error) {
	if err := k.requireLoaded(); err != nil {
		return staged{}, nil, err
	}
	k.tools.Progress.Step(api.StepCheck)
	plan, next := k.tools.Plan, k.found.Stored()
	var events event.List
	keeper := key.Keeper{
		Task: k.tools.Task, Action: plan.Action, Columns: next.Columns.Synced().WithIgnored(k.tools.Task), Offered: next.Keys.Candidate,
		Generated: next.Generated, State: &next.Keys, Events: &events,
	}
	if plan.Action == api.ActionPromote {
		err = keeper.Promote(ctx, k.tools.Target.Published())
	} else {
		err = keeper.CheckKey(ctx, k.tools.Target.Published(), k.found.Rows())
	}
	if err != nil {
		return staged{}, nil, err
	}
	result := statusOf(plan, k.tools.Task, next)
	result.Events = events
	next.LastRun = state.Run{ID: plan.RunID, Result: k.results.success(result)}
	return staged{part: &sqlcore.Part{Target: k.tools.Target, Change: sqlcore.Change{State: next}}}, nil, nil
}

// sleep stays awake, since these actions read the target's rows.
func (*keyJob) sleep(state.State) error { return nil }

func (k *keyJob) noted(published state.State) sqlcore.Noted {
	return notedOf(k.tools.Plan, k.tools.Task, published)
}
