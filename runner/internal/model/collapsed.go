package model

import (
	"context"
	"fmt"

	"github.com/viewsync/viewsync/runner/internal/state"
)

// countCollapsed counts all the rows that a union's key leaves out for those of other upstreams. It returns nil for any other model.
// Later increments build on the count, so it also returns nil if that may not be of the generations that the model has seen.
func (b *Build) countCollapsed(ctx context.Context) (*int64, error) {
	if b.compiled == nil || !b.compiled.HasContest() {
		return nil, nil
	}
	var rows int64
	if !b.compiled.MayCollapse() {
		return &rows, nil
	}
	if err := b.task.Target.Counts(ctx, b.compiled.Collapsed(), &rows); err != nil {
		return nil, err
	}
	if !b.task.Spec.Model.Materialize || !b.allTracked() {
		return &rows, nil
	}
	moved, err := b.firstUpstreamThat(ctx, func(seen, now *state.State) bool { return now.Generation != seen.Generation })
	if err != nil || moved != "" {
		return nil, err
	}
	return &rows, nil
}

// advanceCollapsed brings the last run's count up to date from the keys that an increment touches. It returns nil if that run has none.
func (b *Build) advanceCollapsed(ctx context.Context, o outlook) (*int64, error) {
	last := b.found.State.LastRun.Result.CollapsedRows
	if last == nil || o.backlog.Groups == 0 || !b.compiled.MayCollapse() {
		return last, nil
	}
	var before, after int64
	countBefore, countAfter := o.increment.CollapsedInTouched()
	if err := b.task.Target.Counts(ctx, countBefore, &before); err != nil {
		return nil, err
	}
	err := b.task.Target.Counts(ctx, countAfter, &after)
	return new(*last - before + after), err
}

// explainCollapsed returns what a model's explanation gains.
func explainCollapsed(rows *int64) string {
	if rows == nil || *rows == 0 {
		return ""
	}
	return fmt.Sprintf(" Its primaryKey collapses rows across upstreams, and leaves out %d.", *rows)
}
