package runner

import (
	"runtime/debug"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

// largeSet is the size from which a hash set matters to the garbage collector.
const largeSet = 16 * memory.MiB

// budgetFor divides the process's memory for a plan.
func budgetFor(plan api.Plan) (memory.Budget, error) {
	limit, err := memory.FindLimit()
	if err != nil {
		return memory.Budget{}, fault.New(api.ReasonInvalidSpec, "%w", err)
	}
	return memory.Budget{Limit: limit, HasDuckDB: plan.Destination.Snowflake == nil}, nil
}

// limitGo keeps Go within its share, or within a lower GOMEMLIMIT, until undo is called.
func limitGo(budget memory.Budget) (undo func()) {
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, budget.Go()))
	return func() { debug.SetMemoryLimit(before) }
}

// checkHashSetFits comes before a set for that many rows is made, so that the run is refused and not killed.
// If the set fits, it makes room for it, until forgetHashSet.
func (r *run) checkHashSetFits(task api.TaskPlan, rows int64) error {
	set := rowhash.SetBytes(rows)
	if !r.budget.Fits(set) {
		cures := "or set mode: Full, which needs no hashes"
		if !r.budget.HasDuckDB {
			cures = "or raise partitions.count, since each range's pod holds only its share, " + cures
		}
		return fault.New(api.ReasonMemoryTooSmall, "the hashes of %d rows of %s take %s, which a memory limit of %s has no room for: %s, %s",
			rows, task.Target, memory.InMiB(set), memory.InMiB(r.budget.Limit), memory.Cure(r.budget.Needs(set, 0)), cures)
	}
	if set >= largeSet {
		r.forgetHashSet()
		before := debug.SetGCPercent(memory.GCPercent(set))
		r.restoreGC = func() { debug.SetGCPercent(before) }
	}
	return nil
}

// forgetHashSet gives the memory of the last large set back to the system, so that no later task finds it taken.
func (r *run) forgetHashSet() {
	if r.restoreGC != nil {
		r.restoreGC()
		r.restoreGC = nil
		debug.FreeOSMemory()
	}
}
