package duckdb_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
)

// DuckDB's notes of such deletes take more than a sync starts with, and cannot go to the disk.
func TestDeletesAllOverALargeTableFitTheLimitThatItsHashesNeed(t *testing.T) {
	const rows, apart = 20_000_000, 1000
	budget := memory.Budget{HasDuckDB: true}
	budget.Limit = budget.Needs(rowhash.SetBytes(rows), 0)
	w, err := duckdb.Open(t.Context(), filepath.Join(t.TempDir(), "wh.duckdb"), "work", duckdb.Resources{Budget: budget})
	require.NoError(t, err)
	defer func() { require.NoError(t, w.Close()) }()
	_, err = w.Engine("task").Exec(t.Context(), "CREATE TABLE t AS SELECT CASE range % 1000 "+
		"WHEN 0 THEN '00000000-0000-0000-0000-000000000001'::UUID WHEN 1 THEN '00000000-0000-0000-0000-000000000002'::UUID END AS _vs_hash FROM range(20000000)")
	require.NoError(t, err)

	for run := range int64(2) {
		target := w.Target(api.TableName{Schema: "main", Table: "t"}, "task")
		_, err = target.Claim(t.Context())
		require.NoError(t, err)
		var held, hashes int64
		require.NoError(t, w.Engine("task").Counts(t.Context(), "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()", &held))
		require.Less(t, held, int64(16*memory.MiB), "the last task's notes are still there, and this one's hashes would come on top")

		_, err = target.Claim(t.Context()) // The query above was given all memory.
		require.NoError(t, err)
		require.NoError(t, target.Hashes(t.Context(), func(rowhash.Hash) bool { hashes++; return true }))
		require.Equal(t, rows-run*rows/apart, hashes)
		require.NoError(t, target.StageRemovals(t.Context(), []rowhash.Hash{{Lo: uint64(run) + 1}}))
		require.NoError(t, target.Publish(t.Context(), warehouse.Publication{Write: warehouse.WriteMerge, Rows: hashes - rows/apart}))
	}
}

func TestColumnsHaveToFitBesideTheHashSet(t *testing.T) {
	const set = 400 * memory.MiB
	budget := memory.Budget{HasDuckDB: true}
	budget.Limit = budget.Needs(set, 0)
	w, err := duckdb.Open(t.Context(), filepath.Join(t.TempDir(), "wh.duckdb"), "work", duckdb.Resources{Budget: budget})
	require.NoError(t, err)
	defer func() { require.NoError(t, w.Close()) }()

	var columns schema.Columns
	for i := range 500 {
		columns = append(columns, schema.Stored(fmt.Sprint("c", i), landing.Parse("BIGINT")))
	}
	none := make(chan arrow.RecordBatch)
	close(none)
	target, load := w.Target(api.TableName{Schema: "main", Table: "t"}, "task"), warehouse.Load{Write: warehouse.WriteMerge, Columns: columns, Table: columns, Batches: none}
	require.NoError(t, target.Stage(t.Context(), load))
	load.HashSet = set
	err = target.Stage(t.Context(), load)
	require.Equal(t, api.ReasonMemoryTooSmall, fault.Reason(err))
	require.ErrorContains(t, err, "at least 722Mi")
}
