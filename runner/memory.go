package runner

import (
	"runtime/debug"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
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
