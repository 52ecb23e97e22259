package duckdb

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/memory"
)

func TestLoadedIndexTakesNoneOfTheNextTasksMemory(t *testing.T) {
	opened, err := Open(t.Context(), filepath.Join(t.TempDir(), "wh.duckdb"), "work", Resources{})
	require.NoError(t, err)
	defer func() { require.NoError(t, opened.Close()) }()
	b, ok := opened.Backend.(*backend)
	require.True(t, ok)
	require.NoError(t, b.use(t.Context(), alias))
	require.NoError(t, b.exec(t.Context(), `
		CREATE TABLE t AS SELECT hash(range) AS id FROM range(500000); CREATE UNIQUE INDEX i ON t (id); CHECKPOINT;
		BEGIN; INSERT INTO t SELECT hash(range) FROM range(500000, 550000); ROLLBACK`))
	require.NoError(t, b.resetGrant(t.Context()))
	require.NoError(t, b.besideHashSet(t.Context(), 0, true, memory.LeastDuckDB, func() error {
		var held int64
		err := b.scanRow(t.Context(), "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()", &held)
		require.Greater(t, held, int64(idleBytes), "the index has to be loaded")
		require.GreaterOrEqual(t, b.granted.bytes-held, int64(memory.LeastDuckDB))
		return err
	}))
}
