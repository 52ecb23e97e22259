package duckdb

// DuckDB fills whatever memory it is granted, if only as a cache. So a task starts with little, which makes
// DuckDB spill, and gets more as its rows need it. SQL whose needs cannot be known gets all that the budget has.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
)

const (
	// perThread holds the row group that a thread is filling, if the rows are ordinary.
	perThread = 64 * memory.MiB
	// leastThreads lets one thread compress while the other takes rows.
	leastThreads = 2
	// idleBytes is enough between tasks, and scanBytes to read one column.
	idleBytes, scanBytes = 8 * memory.MiB, 24 * memory.MiB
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
	// TablesTogether is how many tables one transaction is going to write, if several.
	TablesTogether int
}

// grant is DuckDB's own memory limit, and its number of threads.
type grant struct {
	bytes   int64
	threads int
}

func (b *backend) setGrant(ctx context.Context, next grant) error {
	if next == b.granted {
		return nil
	}
	limit := fmt.Sprint(next.bytes, "B")
	if next.bytes == math.MaxInt64 { // RESET would change only the setting that is shown, and leave the last limit in force.
		limit = b.defaultLimit
	}
	err := b.exec(ctx, fmt.Sprintf("SET memory_limit = %s; SET threads = %d", literal(limit), next.threads))
	if err == nil {
		b.granted = next
	}
	return err
}

func threadsFor(bytes, each int64) int {
	return int(max(min(bytes/each, int64(runtime.GOMAXPROCS(0))), 1))
}

// resetGrant empties DuckDB's memory, and grants what a task starts with.
func (b *backend) resetGrant(ctx context.Context) error {
	if b.inTransaction {
		return nil
	}
	evicted, err := b.evict(ctx)
	if err == nil && !evicted { // A checkpoint frees the versions that earlier tasks' deletes have left.
		if err = b.exec(ctx, "CHECKPOINT "+alias); err == nil {
			evicted, err = b.evict(ctx)
		}
	}
	if !evicted {
		return err
	}
	threads := min(max(b.Readers, leastThreads), runtime.GOMAXPROCS(0))
	bytes := min(int64(max(threads, leastThreads))*perThread, b.Budget.DuckDB(0))
	return b.setGrant(ctx, grant{bytes: bytes, threads: threadsFor(bytes, perThread)})
}

// evict takes back nearly all memory, unless DuckDB holds what cannot go to the disk, such as an index. It then keeps its grant.
func (b *backend) evict(ctx context.Context) (evicted bool, err error) {
	if b.inTransaction { // A refusal would abort it.
		return false, nil
	}
	inFile, outside := b.pinnedByStaged()
	err = b.setGrant(ctx, grant{bytes: idleBytes + inFile + outside, threads: b.granted.threads})
	if isOutOfMemory(err) {
		return false, nil
	}
	return err == nil, err
}

// grantMore adds to what DuckDB has, as far as the budget goes.
func (b *backend) grantMore(ctx context.Context, bytes int64) error {
	return b.setGrant(ctx, grant{bytes: min(b.granted.bytes, b.ceiling.bytes-bytes) + bytes, threads: b.granted.threads})
}

// grantAll lasts until the next task starts.
func (b *backend) grantAll(ctx context.Context) error {
	if b.Budget.Limit > 0 && b.ceiling.bytes > b.granted.bytes {
		debug.FreeOSMemory() // A hash set that is done with may still take that room.
	}
	return b.setGrant(ctx, b.ceiling)
}

// grantAtLeast makes room for one thread that needs that much, and keeps no more threads than fit.
func (b *backend) grantAtLeast(ctx context.Context, needed int64) error {
	bytes := max(b.granted.bytes, min(needed, b.ceiling.bytes))
	return b.setGrant(ctx, grant{bytes: bytes, threads: min(b.granted.threads, threadsFor(bytes, needed))})
}

// grantOrRefuse is grantAtLeast, but refuses what the budget has no room for beside a hash set of that many bytes.
func (b *backend) grantOrRefuse(ctx context.Context, needed, hashSet int64, what, otherCure string) error {
	if needed > b.Budget.DuckDB(hashSet) {
		return fault.New(api.ReasonMemoryTooSmall, "DuckDB needs %s for %s, which a memory limit of %s has no room for: %s, or %s",
			memory.InMiB(needed), what, memory.InMiB(b.Budget.Limit), memory.Cure(b.Budget.Needs(hashSet, needed)), otherCure)
	}
	return b.grantAtLeast(ctx, needed)
}

// besideHashSet runs work while Go holds a hash set of that many bytes. DuckDB keeps no more than the budget
// has beside that, and if the set is large, the work starts with only the least that it needs.
func (b *backend) besideHashSet(ctx context.Context, hashSet int64, isLarge bool, least int64, work func() error) error {
	after := b.granted
	if room := b.Budget.DuckDB(hashSet); room < after.bytes {
		after = grant{bytes: room, threads: min(after.threads, threadsFor(room, perThread))}
	}
	during := after
	if isLarge {
		inFile, outside := b.pinnedByStaged()
		during = grant{bytes: least + inFile + outside, threads: 1}
	}
	if during == b.granted {
		return work()
	}

	evicted, err := b.evict(ctx)
	if err != nil {
		return err
	}
	if !evicted {
		return work()
	}
	if err = b.setGrant(ctx, during); err == nil {
		err = work()
	}
	if !isLarge { // The work may have been granted more, and still hold it.
		return err
	}
	return errors.Join(err, b.setGrant(context.WithoutCancel(ctx), after))
}

// bytesToMove returns what one thread takes to move rows of so many columns, of which it holds so many bytes at once.
func (b *backend) bytesToMove(columns int, held int64) int64 {
	// Each column has a block for its values, one for its NULLs, and one that is being written.
	return 24*memory.MiB + int64(columns)*3*b.blockSize + copiesOfAValue*held
}

// retryWithAllMemory runs a statement or a transaction, and again with all memory if it could not spill enough.
func (b *backend) retryWithAllMemory(ctx context.Context, work func() error) error {
	err := work()
	if !isOutOfMemory(err) || b.inTransaction || b.granted.bytes == b.ceiling.bytes {
		return err
	}
	if err := b.grantAll(ctx); err != nil {
		return err
	}
	return work()
}
