package duckdb

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/memory"
)

func TestLoadedIndexTakesNoneOfTheNextTasksMemory(t *testing.T) {
	w, err := Open(t.Context(), filepath.Join(t.TempDir(), "wh.duckdb"), "work", Resources{})
	require.NoError(t, err)
	defer func() { require.NoError(t, w.Close()) }()
	require.NoError(t, w.exec(t.Context(), inFile+`
		CREATE TABLE t AS SELECT hash(range) AS id FROM range(500000); CREATE UNIQUE INDEX i ON t (id); CHECKPOINT;
		BEGIN; INSERT INTO t SELECT hash(range) FROM range(500000, 550000); ROLLBACK`))
	require.NoError(t, w.giveLittle(t.Context(), 0))
	require.NoError(t, w.sparingly(t.Context(), memory.LeastDuckDB, func() error {
		var held int64
		err := w.conn.QueryRowContext(t.Context(), "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()").Scan(&held)
		require.Greater(t, held, int64(toIdle), "the index has to be loaded")
		require.GreaterOrEqual(t, w.granted.bytes-held, int64(memory.LeastDuckDB))
		return err
	}))
}
