package duckdb_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

// withRoomFor returns the least resources that have room for a hash set of that many bytes.
func withRoomFor(hashSet int64) duckdb.Resources {
	budget := memory.Budget{HasDuckDB: true}
	budget.Limit = budget.Needs(hashSet, 0)
	return duckdb.Resources{Budget: budget}
}

// DuckDB's notes of such deletes take more than a sync starts with, and cannot go to the disk.
func TestDeletesAllOverALargeTableFitTheLimitThatItsHashesNeed(t *testing.T) {
	const rows, apart = 20_000_000, 1000
	f := open(t, newPath(t), withRoomFor(rowhash.SetBytes(rows)))
	defer f.close()
	f.exec("CREATE TABLE t AS SELECT CASE range % 1000 " +
		"WHEN 0 THEN '00000000-0000-0000-0000-000000000001'::UUID WHEN 1 THEN '00000000-0000-0000-0000-000000000002'::UUID END AS _vs_hash FROM range(20000000)")

	for run := range int64(2) {
		f.claim("t")
		held := f.count("SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()")
		require.Less(t, held, int64(16*memory.MiB), "the last task's notes are still there, and this one's hashes would come on top")

		target := f.claim("t") // The query above was granted all memory.
		var hashes int64
		require.NoError(t, target.Hashes(t.Context(), nil, rows-run*rows/apart, func(rowhash.Hash) bool { hashes++; return true }))
		require.Equal(t, rows-run*rows/apart, hashes)
		removals, err := target.StageRemovals(t.Context(), []rowhash.Hash{{Lo: uint64(run) + 1}})
		require.NoError(t, err)
		change := sqlcore.Change{State: state.State{Rows: hashes - rows/apart}, Staged: sqlcore.Staged{Removals: removals, Removed: 1}}
		require.NoError(t, warehousetest.Commit(t.Context(), sqlcore.Part{Target: target, Change: change}))
	}
}

func bigIntColumns(count int) (columns schema.Columns) {
	for i := range count {
		columns = append(columns, schema.Stored(fmt.Sprint("c", i), landing.Parse("BIGINT")))
	}
	return columns
}

func TestColumnsHaveToFitBesideTheHashSet(t *testing.T) {
	const set = 400 * memory.MiB
	f := open(t, newPath(t), withRoomFor(set))
	defer f.close()

	columns := bigIntColumns(500)
	target, rows := sqlcore.NewTarget(f.Warehouse, sqlcore.NewShared(1, nil), "task", inMain("t")), sqlcore.Rows{Columns: columns, Table: columns}
	_, err := target.Stage(t.Context(), rows, noBatches(), 0)
	require.NoError(t, err)
	_, err = target.Stage(t.Context(), rows, noBatches(), set)
	require.Equal(t, api.ReasonMemoryTooSmall, fault.Reason(err))
	require.ErrorContains(t, err, "at least 722Mi")
}

func TestRunningOutUnderALimitNamesTheTargetAndACure(t *testing.T) {
	f := open(t, newPath(t), withRoomFor(0))
	defer f.close()
	_, err := f.claim("t").Exec(t.Context(), "CREATE TABLE t AS SELECT list(range) FROM range(20_000_000)")
	require.Equal(t, api.ReasonMemoryTooSmall, fault.Reason(err))
	require.EqualError(t, err, "DuckDB could not write main.t within a memory limit of 216Mi, even with the help of the disk: "+
		"set resources.limits.memory (without a cluster, VIEWSYNC_MEMORY_LIMIT) to at least 432Mi")
}

func TestWithNoLimitAModelGetsMoreThanATaskStartsWith(t *testing.T) {
	f := open(t, newPath(t), duckdb.Resources{})
	defer f.close()
	f.claim("t")
	require.EqualValues(t, 20_000_000, f.count("SELECT len(l) FROM (SELECT list(range) AS l FROM range(20_000_000))"), "a list cannot go to the disk")
}
