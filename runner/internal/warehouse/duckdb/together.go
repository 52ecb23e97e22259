package duckdb

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// DuckDB's own limit leaves out what it knows of each column, such as statistics and samples. These amounts are measured.
const (
	// uncountedPerColumn is for a target and its staged tables.
	uncountedPerColumn = 10 << 10
	// uncountedPerInsert comes on top, for each column of each table that a transaction inserts into.
	uncountedPerInsert = 8 << 10
	// uncountedPerCopy comes on top of both for a second candidate.
	uncountedPerCopy = 6 << 10
	// unnoticed fits into any share, and so is never refused.
	unnoticed = 16 * memory.MiB
)

// insertsOf returns how many tables a write inserts rows into. A Full load that records its changes fills a second candidate.
func insertsOf(write *warehouse.Write) (tables int64) {
	switch {
	case write.Records && (write.Merges || write.Staged.SQL != ""):
		return 2
	case write.Merges:
		return 1
	default:
		return 0
	}
}

// heldUntilCommit returns the memory that a transaction cannot put on the disk: what DuckDB counts, and what it does not.
func (b *backend) heldUntilCommit(writes []*warehouse.Write) (pinned, uncounted int64) {
	for _, write := range writes {
		pinned += insertsOf(write) * pinnedBytes(write.Columns, b.blockSize)
		if write.Removed > 0 {
			pinned += deletesBytes
		}
		perColumn := uncountedPerColumn + insertsOf(write)*uncountedPerInsert
		if insertsOf(write) > 0 && !write.Merges {
			perColumn += uncountedPerCopy
		}
		uncounted += int64(len(write.Columns)) * perColumn
	}
	return pinned, uncounted
}

// grantForSeveral lowers the ceiling by what DuckDB does not count, and grants what the tables of one transaction pin.
// It refuses a transaction that would not fit, so that the run is not killed for it.
func (b *backend) grantForSeveral(ctx context.Context, writes []*warehouse.Write) error {
	if len(writes) < 2 {
		return nil
	}
	pinned, uncounted := b.heldUntilCommit(writes)
	if b.Budget.Limit > 0 && pinned+uncounted > unnoticed {
		inFile, outside := b.pinnedByStaged()
		widest := slices.MaxFunc(writes, func(a, b *warehouse.Write) int { return len(a.Columns) - len(b.Columns) })
		besideDuckDB, needed := memory.Budget{}.Needs(uncounted, 0), pinned+inFile+outside+b.bytesToMove(len(widest.Columns), 0)
		if least := max(besideDuckDB+needed, b.Budget.Needs(0, needed)); least > b.Budget.Limit {
			return fault.New(api.ReasonMemoryTooSmall, "DuckDB holds %s until it has published %d tables together, which a memory limit of %s "+
				"has no room for: %s, or set publish: Separately", memory.InMiB(pinned+uncounted), len(writes), memory.InMiB(b.Budget.Limit), memory.Cure(least))
		}
		b.ceiling.bytes = min(b.ceiling.bytes, b.Budget.Limit-besideDuckDB)
	}

	// With several threads, each INSERT pins a set of buffers of its own, even one that adds a row to the log of runs.
	if inParallel := 2*pinned + int64(len(writes))*pinnedBytes(warehouse.RunsColumns, b.blockSize); inParallel <= perThread {
		return b.setGrant(ctx, grant{bytes: min(b.granted.bytes, b.ceiling.bytes-inParallel) + inParallel, threads: b.granted.threads})
	}
	// So many tables get all memory, since each block that goes to the disk is a file of its own.
	b.ceiling.threads = 1
	return b.grantAll(ctx)
}
