package sqlcore

import (
	"context"
	"errors"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Claim writes a fresh token into the state, which bars earlier runs from publishing, and finishes what they have left
// half done. It returns the table as it then is. A second call takes nothing back from a later run.
func (t *Target) Claim(ctx context.Context) (warehouse.Found, error) {
	if !t.claimed {
		if claimed, err := t.claimUnchanged(ctx); err != nil {
			return warehouse.Found{}, t.diagnose(ctx, err)
		} else if claimed {
			return t.found()
		}
	}
	return t.ClaimAndSeeAll(ctx)
}

// ClaimAndSeeAll is Claim for a run that also has to see all that has been committed to other tables.
func (t *Target) ClaimAndSeeAll(ctx context.Context) (warehouse.Found, error) {
	if t.claimed {
		t.stored = nil // A commit that failed may have changed the table's shape.
	}
	if err := inOrder(ctx, t.claim, t.inspectAgain, t.recoverIntent); err != nil {
		return warehouse.Found{}, t.diagnose(ctx, err)
	}
	return t.found()
}

// claimUnchanged claims a target that nobody has claimed since its last commit, if that is the one which was inspected.
// Nothing is half done then, no stalled run is left, and the inspection stands.
func (t *Target) claimUnchanged(ctx context.Context) (claimed bool, err error) {
	last := t.storedState.Commit
	if !t.Dialect.SlowStatements || t.stored == nil || last.Token == "" || last.Token != t.stored.token || t.stored.intent.encode() != "" || !t.isWhole() {
		return false, nil
	}
	var leftOver []warehouse.Object
	if last.Staged { // Before the claim, none of these can be a later run's.
		if leftOver, err = t.shared.list(ctx, t, stagedKind); err != nil {
			return false, err
		}
	}
	table, condition := t.Dialect.State(t.location)
	text := func(position int) string { return t.Dialect.Parameter(position, landing.Text) }
	rows, err := t.run(ctx, warehouse.Statement{
		SQL:  "UPDATE " + table.SQL + " SET TOKEN = " + text(1) + where(condition, "TOKEN = "+text(2), "STATE = "+text(3)),
		Args: []string{t.token, last.Token, t.stored.text}, Kind: warehouse.ClaimUnchanged,
	})
	if err != nil || rows != 1 {
		return false, err
	}
	t.claimed = true
	return true, t.discardLeftOver(ctx, leftOver)
}

// ClaimModel is Claim for a model, whose table or view may have any columns. It returns only the state, which is empty for a new one.
func (t *Target) ClaimModel(ctx context.Context) (state.State, error) {
	if err := t.claim(ctx); err != nil {
		return state.State{}, t.diagnose(ctx, err)
	}
	stored, err := t.StateAt(ctx, t.location)
	return warehouse.Found{State: stored}.Stored(), t.diagnose(ctx, err)
}

func (t *Target) claim(ctx context.Context) error {
	if t.claimed {
		return t.fenced(ctx, warehouse.Claim)
	}
	table, condition := t.Dialect.State(t.location)
	takeToken := warehouse.Statement{
		SQL:  "UPDATE " + table.SQL + " SET TOKEN = " + t.Dialect.Parameter(1, landing.Text) + where(condition),
		Args: []string{t.token}, Kind: warehouse.Claim,
	}
	rows, err := t.run(ctx, takeToken)
	if warehouse.HasCause(err, warehouse.Missing) || err == nil && rows == 0 {
		if err = t.warehouse.SetUp(t.tagged(ctx), t.location); err == nil {
			rows, err = t.run(ctx, takeToken)
		}
	}
	if err != nil {
		return err
	}
	if rows != 1 {
		cure := "DROP TABLE " + table.SQL
		if condition != "" {
			cure = "DELETE FROM " + table.SQL + where(condition)
		}
		return fault.New(api.ReasonDestinationFailed, "its state has %d rows, and needs one: run %s, then sync once with allow Adopt", rows, cure)
	}
	t.claimed = true
	return t.discardEarlierRuns(ctx)
}

// isSuperseded is for use outside a transaction.
func (t *Target) isSuperseded(ctx context.Context) bool {
	return t.claimed && !t.Dialect.Exclusive && errors.Is(t.confirmClaim(ctx), warehouse.ErrSuperseded)
}
