package duckdb_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
)

// DuckDB's notes of such deletes take more than a sync starts with, and cannot go to the disk.
func TestDeletesAllOverALargeTable(t *testing.T) {
	const rows, apart = 20_000_000, 1000
	path := filepath.Join(t.TempDir(), "wh.duckdb")
	for run := range int64(2) {
		w, err := duckdb.Open(t.Context(), path, "work", duckdb.Resources{})
		require.NoError(t, err)
		_, err = w.Engine("task").Exec(t.Context(), "CREATE TABLE IF NOT EXISTS t AS SELECT CASE range % 1000 "+
			"WHEN 0 THEN '00000000-0000-0000-0000-000000000001'::UUID WHEN 1 THEN '00000000-0000-0000-0000-000000000002'::UUID END AS _vs_hash FROM range(20000000)")
		require.NoError(t, err)
		target := w.Target(api.TableName{Schema: "main", Table: "t"}, "task")
		_, err = target.Claim(t.Context())
		require.NoError(t, err)

		var hashes int64
		require.NoError(t, target.Hashes(t.Context(), func(rowhash.Hash) bool { hashes++; return true }))
		require.Equal(t, rows-run*rows/apart, hashes)
		require.NoError(t, target.StageRemovals(t.Context(), []rowhash.Hash{{Lo: uint64(run) + 1}}))
		require.NoError(t, target.Publish(t.Context(), warehouse.Publication{Write: warehouse.WriteMerge, Rows: hashes - rows/apart}))
		require.NoError(t, w.Close())
	}
}
