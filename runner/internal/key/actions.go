package key

import (
	"context"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

// CheckKey is that action: it looks for a key in the target's rows. count is their number.
func (k Keeper) CheckKey(ctx context.Context, rows Rows, count int64) error {
	k.State.RestUntil = time.Time{}
	switch {
	case count == 0:
		return fault.New(api.ReasonNotLoaded, "%s is empty, and zero rows are no evidence of a key: sync some rows first", k.Task.Target)
	case k.Task.Mode != api.ModeFull && k.State.InUse == nil:
		choice, err := Choose(*k.State, k.Task, Declared{}, k.Columns)
		if err != nil {
			return err
		}
		return k.ChooseNext(ctx, rows, count, choice)
	case k.State.InUse != nil && k.State.Origin != api.KeyDiscovered:
		return nil // The spec or the source decides, so no other key could be promoted.
	}
	_, err := k.search(ctx, rows, count)
	return err
}

// Promote is that action: it puts the candidate to use if it still holds on the target's rows.
func (k Keeper) Promote(ctx context.Context, rows Rows) error {
	candidate := k.State.Candidate
	switch {
	case k.Task.Mode == api.ModeFull:
		return fault.New(api.ReasonInvalidSpec, "the task's mode is Full, so it would use no key: set mode to RowHash first")
	case candidate == nil && k.State.InUse != nil:
		return nil
	case len(k.Task.Key.Columns) > 0:
		return fault.New(api.ReasonInvalidSpec, "key.columns decides this task's key: sync to put it to use, or remove it to promote another")
	case candidate == nil:
		return fault.New(api.ReasonNoCandidateKey,
			"%s has no candidate key to promote: look for one with action CheckKey, or set key.columns", k.Task.Target)
	}
	columns, missing := k.Columns.Hashed().Only(candidate)
	if missing != nil {
		return fault.New(api.ReasonNoCandidateKey, "candidate key %s has a column that is gone or in ignoreChanges: look for another with action CheckKey", candidate)
	}
	counts, err := rows.Count(ctx, columns)
	if err != nil {
		return err
	}
	if !counts.Holds() {
		return fault.New(api.ReasonKeyRejected,
			"candidate key %s no longer holds (%s), so nothing changed: look for another with action CheckKey", candidate, counts)
	}
	k.Use(candidate, api.KeyDiscovered)
	return nil
}
