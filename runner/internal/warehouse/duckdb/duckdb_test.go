package duckdb_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

func TestContract(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) (warehouse.Warehouse, string) {
		w, err := duckdb.Open(t.Context(), filepath.Join(t.TempDir(), "new folder", "it's?.duckdb"), "work schema", duckdb.Resources{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, w.Close()) })
		return w, "Contract"
	})
}

func TestWorkSpillsToDiskThoughQueriesReachNoFile(t *testing.T) {
	w, err := duckdb.Open(t.Context(), filepath.Join(t.TempDir(), "wh.duckdb"), "work", duckdb.Resources{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	engine := w.Engine("task")
	_, err = engine.Exec(t.Context(), "SET memory_limit = '48MB'; SET threads = 1")
	require.NoError(t, err)
	_, err = engine.Scratch(t.Context(), "large", "SELECT repeat(md5(n::VARCHAR), 8) FROM range(300_000) r (n)")
	require.NoError(t, err)
	var files int
	require.NoError(t, engine.Counts(t.Context(), "SELECT count(*) FROM duckdb_temporary_files()", &files))
	require.Positive(t, files)
}
