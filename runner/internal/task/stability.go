package task

// This file tells whether a merge's key stays with its rows. An ordinary run sends no statement for that.

import (
	"context"
	"fmt"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// tellingRows is the fewest rows whose changes say more about a key or a column than chance would.
const tellingRows = 4

// replaced counts the target's rows that the merge updates or deletes.
func (c *checker) replaced() int64 { return c.rows.Updated + c.rows.Deleted }

// sweeping reports whether that is half of them or more.
func (c *checker) sweeping() bool {
	return c.replaced() > 0 && c.replaced()*2 >= c.decision.Facts.Found.Rows()
}

// renumbered reports whether the staged keys are what a row number gives after an insert or a delete: every number from some point to the last.
func (c *checker) renumbered() bool {
	found := c.delta.Findings
	return c.rows.Updated >= tellingRows && found.Keys.High == found.Read && found.Keys.High-found.Keys.Low+1 == found.Staged
}

// keyIsSuspect reports whether rows may have moved between keys. One that a table enforces is the source's own word on what a row is.
func (c *checker) keyIsSuspect() bool {
	chosen := c.decision.Key
	if chosen.Enforced || c.replaced() == 0 || c.delta.Findings.Staged == 0 {
		return false
	}
	return c.keeper().Doubt(chosen.Key) != "" || c.replaced() >= tellingRows && c.sweeping() || c.renumbered()
}

// movedRows returns how many rows have moved between keys, or zero if those that seem to may have been edited instead.
func (c *checker) movedRows(ctx context.Context) (int64, error) {
	chosen := c.decision.Key
	lasting := slices.DeleteFunc(c.decision.Columns.Hashed(), func(column schema.Column) bool {
		return slices.Contains(chosen.Key, column.Name) || c.next.Generated[column.Name] != "" ||
			c.next.Volatile.Runs > 1 && slices.Contains(c.next.Volatile.Columns, column.Name)
	})
	madeUp := key.MadeUp(chosen.Key, c.next.Generated) != ""
	if len(lasting) == 0 || !madeUp && !key.Identifying(lasting) {
		return 0, nil
	}
	moved, err := c.target.Moved(ctx, c.delta.Staged, chosen.Columns, lasting)
	if !madeUp && moved*2 < c.replaced() {
		return 0, err
	}
	return moved, err
}

// judgeKey warns of a key that does not stay with its rows, and keeps the history from pairing versions by it.
// It reports whether rows have moved between keys.
func (c *checker) judgeKey(ctx context.Context) (hasMoved bool, err error) {
	chosen, suspect := c.decision.Key, c.keyIsSuspect()
	var moved int64
	if suspect {
		if moved, err = c.movedRows(ctx); err != nil {
			return false, err
		}
	}
	madeUp, discovered := key.MadeUp(chosen.Key, c.next.Generated), chosen.Origin == api.KeyDiscovered
	noneSurvives := suspect && c.rows.Deleted == c.decision.Facts.Found.Rows() && (discovered || madeUp != "")

	var why string
	switch {
	case noneSurvives:
		why = fmt.Sprintf("none of its %d values has survived this run", c.rows.Deleted)
	case moved > 0:
		why = fmt.Sprintf("%d rows have moved to another of its values", moved)
	case madeUp == "" || !discovered:
		return false, nil
	case key.MadeUp(chosen.Key, c.decision.Next.Generated) != "": // An earlier run has said so.
		return false, c.pairByCandidate(ctx)
	}
	return moved > 0, c.reportUnstable(ctx, why, madeUp, moved > 0)
}

// reportUnstable takes what the run has seen, and what the definition says. Either may be empty.
func (c *checker) reportUnstable(ctx context.Context, seen, madeUp string, hasMoved bool) error {
	keeper, inUse := c.keeper(), c.decision.Key.Key
	better, err := keeper.Stable(ctx, c.target.Published(), inUse)
	if err != nil {
		return err
	}
	holds, paired, err := c.tryKey(ctx, better)
	if err != nil {
		return err
	}
	// Unless some other key finds the old rows among the new ones, they may really all have been replaced.
	proven := hasMoved || madeUp != "" || holds && paired*2 >= c.replaced()
	if !holds || !proven {
		better = nil
	}
	if proven {
		c.pairBy = better
	}
	if proven && madeUp == "" {
		c.next.Keys.Moved = inUse
	}

	why := seen + madeUp
	switch {
	case !proven:
		c.events.Warn(api.ReasonKeyUnstable, "key %s may not stay with its rows: %s. If they really were all replaced, name it in key.columns "+
			"to end this warning. Else add the main table's key to the view's SELECT", inUse, seen)
		return nil
	case seen != "" && madeUp != "":
		why = madeUp + ", and " + seen
	}
	c.next.Keys.Candidate = nil
	keeper.WarnUnstable(why, better, c.rows.Read)
	return nil
}

// pairByCandidate has the history go by the key on offer, while that holds.
func (c *checker) pairByCandidate(ctx context.Context) error {
	candidate := c.next.Keys.Candidate
	if c.replaced() == 0 {
		return nil
	}
	holds, _, err := c.tryKey(ctx, candidate)
	if holds {
		c.pairBy = candidate
	}
	return err
}

// tryKey reports whether a key that holds on the target's rows still does after the merge, and how many staged rows it pairs with old ones.
func (c *checker) tryKey(ctx context.Context, other key.Key) (holds bool, paired int64, err error) {
	columns, missing := c.decision.Columns.Only(other)
	if other == nil || missing != nil {
		return false, 0, nil
	}
	counts, overlap, err := c.postCheck(ctx, columns, nil)
	return err == nil && counts.Holds(), overlap.Leaving, err
}
