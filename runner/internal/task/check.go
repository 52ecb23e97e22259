package task

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/definition"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/volatile"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// checked is what a pass comes to once its staged rows have been checked.
type checked struct {
	// next has the keys that the rows allow.
	next   state.State
	events event.List
	rows   api.RowCounts
	// pairBy is the key by which the history tells an update from a delete. It is nil if none can be trusted to.
	pairBy key.Key
	// compared is set if rows with a new hash may land as they already are. overlap counts those that do, in a merge.
	compared schema.Columns
	overlap  sqlcore.Overlap
	// volatile names the columns that were found to change with every read.
	volatile []string
	// lost is what people have given the table that it is going to lose, if anything.
	lost string
}

// checker holds one pass's staged rows against the key and the target.
type checker struct {
	target   *sqlcore.Target
	decision *decide.Decision
	delta    diff.Delta
	checked
}

func newChecker(target *sqlcore.Target, decision *decide.Decision, delta diff.Delta) *checker {
	return &checker{target, decision, delta, checked{
		next: decision.Next, events: slices.Concat(decision.Events, delta.Events), compared: decision.Compared(delta.Findings.Substitutes),
	}}
}

func (c *checker) keeper() key.Keeper { return c.decision.Keeper(&c.next, &c.events) }

// readDefinition comes after all else that needs the snapshot. If it fails, what was known stays: the rows are read, and worth more.
func (c *checker) readDefinition(ctx context.Context, snapshot source.Snapshot) error {
	definitions, err := snapshot.Definitions(ctx)
	if err == nil {
		var columns []string
		for _, column := range snapshot.Columns() {
			columns = append(columns, column.Name)
		}
		c.next.Generated = definition.Read(definitions, columns)
	}
	return ctx.Err()
}

// checkFull looks for the next run's key. It is done with the snapshot first, since the source need not hold its locks through that.
func (c *checker) checkFull(ctx context.Context, snapshot source.Snapshot, closeSnapshot func()) (err error) {
	task, read := c.decision.Facts.Task, c.delta.Findings.Read
	if !c.decision.Key.Trusted && (task.Mode != api.ModeFull || task.History != nil) {
		if err := c.readDefinition(ctx, snapshot); err != nil {
			return err
		}
	}
	closeSnapshot()

	c.rows, c.next.Volatile = api.RowCounts{Read: read, Inserted: read, Deleted: c.decision.Facts.Found.Rows()}, volatile.Streak{}
	if task.Mode != api.ModeFull {
		if err := c.keeper().ChooseNext(ctx, c.target.RowsOf(c.delta.Staged.Candidate), read, c.decision.Key); err != nil {
			return err
		}
	}
	c.pairBy = c.keeper().PairsBy()
	if err := c.findVolatileInFull(ctx); err != nil {
		return err
	}
	c.lost, err = c.target.Loses(ctx, c.next.Columns)
	return err
}

// checkMerge falls back if the key does not hold.
func (c *checker) checkMerge(ctx context.Context, snapshot source.Snapshot) (*decide.Fallback, error) {
	chosen, found := c.decision.Key, c.delta.Findings
	counts, overlap, err := c.postCheck(ctx, chosen.Columns, c.compared)
	if err != nil {
		return nil, err
	}
	if !counts.Holds() {
		return decide.KeyRejected(key.PostCheck, chosen.Key, counts), nil
	}
	c.overlap, c.pairBy = overlap, chosen.Key
	c.rows = api.RowCounts{
		Read: found.Read, Inserted: found.Staged - overlap.Leaving, Updated: overlap.Leaving - overlap.Alike, Deleted: c.delta.Staged.Removed - overlap.Leaving,
	}
	c.keeper().Use(chosen.Key, chosen.Origin)

	// A key from an earlier release has never been judged, and a view may have been redefined with the same columns.
	if !chosen.Trusted && (c.next.Generated == nil || c.sweeping() || c.keyIsSuspect()) {
		if err := c.readDefinition(ctx, snapshot); err != nil {
			return nil, err
		}
	}
	hasMoved, err := c.judgeKey(ctx)
	streak := c.next.Volatile
	c.next.Volatile = volatile.Streak{}
	if hasMoved || err != nil { // Every column differs between rows that are wrongly paired.
		return nil, err
	}
	return nil, c.findVolatileInMerge(ctx, streak)
}

// postCheck judges a key on the rows really read, by their landed values. It also counts the staged rows that replace one with the same key.
func (c *checker) postCheck(ctx context.Context, columns, compared schema.Columns) (counts key.Counts, overlap sqlcore.Overlap, err error) {
	found := c.delta.Findings
	counts = key.Counts{Rows: found.Read, Distinct: found.Read - found.Repeats}
	if found.Staged == 0 {
		return counts, overlap, nil
	}
	staged, err := c.target.RowsOf(c.delta.Staged.Candidate).Count(ctx, columns)
	if err != nil {
		return counts, overlap, err
	}
	overlap, err = c.target.OverlapAlike(ctx, c.delta.Staged, sqlcore.Likeness{Key: columns, Columns: compared}, c.decision.Window)
	counts.Nulls = staged.Nulls
	counts.Distinct -= staged.Rows - staged.Distinct + overlap.Staying
	return counts, overlap, err
}
