package duckdb

// DuckDB fills whatever memory it is given, if only as a cache. So a sync starts with little, which makes
// DuckDB spill, and gets more as its rows need it. SQL whose needs cannot be known gets all that the budget has.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

const (
	// perThread holds the row group that a thread is filling, if the rows are ordinary.
	perThread = 64 * memory.MiB
	// leastThreads lets one thread compress while the other takes rows.
	leastThreads = 2
	// tinyLoad is the most that is loaded under a limit that has no room for DuckDB's least memory.
	tinyLoad = 8 * memory.MiB
	// toIdle is enough between tasks, and toScan to read one column.
	toIdle, toScan = 8 * memory.MiB, 24 * memory.MiB
	// copiesOfAValue is how often DuckDB holds a large value on its way to the file.
	copiesOfAValue = 3
	// versionBytes is what DuckDB holds for a row, and cannot put on disk, from a delete among the 2,048 around it until a checkpoint.
	versionBytes = 9
)

// Resources are what DuckDB may use.
type Resources struct {
	Budget memory.Budget
	// Readers is the most connections that read the source for one load.
	Readers int
}

// grant is what DuckDB has been given.
type grant struct {
	bytes   int64
	threads int
}

func (w *Warehouse) give(ctx context.Context, next grant) error {
	if next == w.granted {
		return nil
	}
	limit := fmt.Sprintf("SET memory_limit = '%dB'", next.bytes)
	if next.bytes == math.MaxInt64 {
		limit = "RESET memory_limit"
	}
	err := w.exec(ctx, fmt.Sprintf("%s; SET threads = %d", limit, next.threads))
	if err == nil {
		w.granted = next
	}
	return err
}

func threadsFor(bytes, each int64) int {
	return int(max(min(bytes/each, int64(runtime.GOMAXPROCS(0))), 1))
}

// giveLittle starts a sync of a table with so many rows.
func (w *Warehouse) giveLittle(ctx context.Context, rows int64) error {
	if w.inTransaction {
		return nil
	}
	released, err := w.release(ctx)
	if err == nil && !released { // A checkpoint frees the versions that earlier tasks' deletes have left.
		if err = w.exec(ctx, "CHECKPOINT "+alias); err == nil {
			released, err = w.release(ctx)
		}
	}
	if !released {
		return err
	}
	threads := min(max(w.Readers, leastThreads), runtime.GOMAXPROCS(0))
	bytes := min(int64(max(threads, leastThreads))*perThread, w.Budget.DuckDB(rowhash.SetBytes(rows)))
	return w.give(ctx, grant{bytes: bytes, threads: threadsFor(bytes, perThread)})
}

// release takes back nearly all memory, unless DuckDB holds what cannot go to the disk, such as an index. It then keeps what it has.
func (w *Warehouse) release(ctx context.Context) (released bool, err error) {
	if err = w.give(ctx, grant{bytes: toIdle, threads: w.granted.threads}); IsOutOfMemory(err) {
		return false, nil
	}
	return err == nil, err
}

// giveMore adds to what DuckDB has, as far as the budget goes.
func (w *Warehouse) giveMore(ctx context.Context, bytes int64) error {
	return w.give(ctx, grant{bytes: min(w.granted.bytes, w.Budget.DuckDB(0)-bytes) + bytes, threads: w.granted.threads})
}

// giveAll lasts until the next sync starts.
func (w *Warehouse) giveAll(ctx context.Context) error {
	bytes := w.Budget.DuckDB(0)
	if w.Budget.Limit > 0 && bytes > w.granted.bytes {
		debug.FreeOSMemory() // A hash set that is done with may still take that room.
	}
	return w.give(ctx, grant{bytes: bytes, threads: threadsFor(bytes, 2*perThread)})
}

// sparingly has work start with only so many bytes, since a large hash set is held meanwhile.
func (w *Warehouse) sparingly(ctx context.Context, bytes int64, work func() error) error {
	before := w.granted
	released, err := w.release(ctx)
	if released {
		err = w.give(ctx, grant{bytes: bytes, threads: 1})
	}
	if err == nil {
		err = work()
	}
	return errors.Join(err, w.give(context.WithoutCancel(ctx), before))
}

// needs returns what one thread takes to move rows of so many columns, of which it holds so many bytes at once.
func (w *Warehouse) needs(columns int, held int64) int64 {
	// Each column has a block for its values, one for its NULLs, and one that is being written.
	return 24*memory.MiB + int64(columns)*3*w.blockSize + copiesOfAValue*held
}

// giveAtLeast makes room for one thread that needs that much, and keeps no more threads than fit.
func (w *Warehouse) giveAtLeast(ctx context.Context, needed int64) error {
	bytes := max(w.granted.bytes, min(needed, w.Budget.DuckDB(0)))
	return w.give(ctx, grant{bytes: bytes, threads: min(w.granted.threads, threadsFor(bytes, needed))})
}

// require is giveAtLeast, but refuses what the budget has no room for beside a hash set of that many bytes.
func (w *Warehouse) require(ctx context.Context, needed, set int64, what, otherCure string) error {
	if needed > w.Budget.DuckDB(set) {
		return fault.New(api.ReasonMemoryTooSmall, "DuckDB needs %s for %s, which a memory limit of %s has no room for: %s, or %s",
			memory.InMiB(needed), what, memory.InMiB(w.Budget.Limit), memory.Cure(w.Budget.Needs(set, needed)), otherCure)
	}
	return w.giveAtLeast(ctx, needed)
}

// persist runs a query or a transaction, and again with all memory if it could not spill enough.
func (w *Warehouse) persist(ctx context.Context, query func() error) error {
	err := query()
	if !IsOutOfMemory(err) || w.inTransaction || w.granted.bytes == w.Budget.DuckDB(0) {
		return err
	}
	if err := w.giveAll(ctx); err != nil {
		return err
	}
	return query()
}

// IsOutOfMemory reports whether DuckDB has met its limit. A COMMIT or a checkpoint gives such an error a type of its own.
func IsOutOfMemory(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "Increasing the memory limit") || strings.Contains(err.Error(), "Failed to change memory limit"))
}
