package task

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// checked is what a pass comes to once its staged rows have been checked.
type checked struct {
	// next has the keys that the rows allow.
	next   state.State
	events event.List
	rows   api.RowCounts
	// lost is what people have given the table that it is going to lose, if anything.
	lost string
}

// check holds the staged rows against the key. After a Full load it looks for the next run's key.
func check(ctx context.Context, target *sqlcore.Target, decision *decide.Decision, delta diff.Delta) (c checked, _ *decide.Fallback, err error) {
	read := delta.Findings.Read
	c = checked{next: decision.Next, events: slices.Concat(decision.Events, delta.Events)}
	keeper := decision.Keeper(&c.next, &c.events)

	if decision.Mode == api.ModeFull {
		c.rows = api.RowCounts{Read: read, Inserted: read, Deleted: decision.Facts.Found.Rows()}
		if decision.Facts.Task.Mode != api.ModeFull {
			if err := keeper.ChooseNext(ctx, target.RowsOf(delta.Staged.Candidate), read, decision.Key); err != nil {
				return c, nil, err
			}
		}
		c.lost, err = target.Loses(ctx, c.next.Columns)
		return c, nil, err
	}

	counts, updated, err := postCheck(ctx, target, decision.Key, delta)
	if err != nil {
		return c, nil, err
	}
	if !counts.Holds() {
		return c, decide.KeyRejected(key.PostCheck, decision.Key.Key, counts), nil
	}
	c.rows = api.RowCounts{Read: read, Inserted: delta.Findings.Staged - updated, Updated: updated, Deleted: delta.Staged.Removed - updated}
	keeper.Use(decision.Key.Key, decision.Key.Origin)
	return c, nil, nil
}

// postCheck judges the key on the rows really read, by their landed values. It also counts the staged rows that replace one with the same key.
func postCheck(ctx context.Context, target *sqlcore.Target, chosen key.Choice, delta diff.Delta) (counts key.Counts, updated int64, err error) {
	counts = key.Counts{Rows: delta.Findings.Read, Distinct: delta.Findings.Read - delta.Findings.Repeats}
	if delta.Findings.Staged == 0 {
		return counts, 0, nil
	}
	staged, err := target.RowsOf(delta.Staged.Candidate).Count(ctx, chosen.Columns)
	if err != nil {
		return counts, 0, err
	}
	overlap, err := target.Overlap(ctx, delta.Staged, chosen.Columns)
	counts.Nulls = staged.Nulls
	counts.Distinct -= staged.Rows - staged.Distinct + overlap.Staying
	return counts, overlap.Leaving, err
}
