package runner

import (
	"runtime/debug"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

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
func (r *run) checkHashSetFits(task api.TaskPlan, rows int64) error {
	set := rowhash.SetBytes(rows)
	if r.budget.Fits(set) {
		return nil
	}
	cures := "or set mode: Full, which needs no hashes"
	if !r.budget.HasDuckDB {
		cures = "or raise partitions.count, since each range's pod holds only its share, " + cures
	}
	return fault.New(api.ReasonMemoryTooSmall, "the hashes of %d rows of %s take %dMi, which a memory limit of %dMi has no room for: "+
		"set resources.limits.memory (without a cluster, %s) to at least %dMi, %s",
		rows, task.Target, (set+memory.MiB-1)/memory.MiB, r.budget.Limit/memory.MiB, memory.Variable, r.budget.Needs(set)/memory.MiB, cures)
}
