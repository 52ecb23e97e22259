package duckdb_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
)

func TestRowGroupsAreJoinedEverySixteenGenerations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "wh.duckdb")
	// run adds a row in a run of its own, and returns how many row groups it found.
	run := func(generation int64) (groups int) {
		w, err := duckdb.Open(t.Context(), path, "work", duckdb.Resources{})
		require.NoError(t, err)
		engine, target := w.Engine("task"), w.Target(api.TableName{Schema: "main", Table: "t"}, "task")
		_, err = target.ClaimState(t.Context())
		require.NoError(t, err)
		_, err = engine.Exec(t.Context(), "CREATE TABLE IF NOT EXISTS t (n BIGINT)")
		require.NoError(t, err)
		require.NoError(t, engine.Counts(t.Context(), "SELECT count(DISTINCT row_group_id) FROM pragma_storage_info('t')", &groups))
		_, err = engine.Exec(t.Context(), fmt.Sprintf("INSERT INTO t VALUES (%d); CHECKPOINT", generation))
		require.NoError(t, err)
		require.NoError(t, target.Publish(t.Context(), warehouse.Publication{State: warehouse.State{Generation: generation}}))
		require.NoError(t, w.Close())
		return groups
	}
	var found []int
	for generation := int64(14); generation <= 18; generation++ {
		found = append(found, run(generation))
	}
	require.Equal(t, []int{0, 1, 2, 1, 2}, found)
}

func TestRunsThatChangeNothingDoNotGrowTheFileForEver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "wh.duckdb")
	// run logs so many runs, each in a row group of its own, and returns how many groups it found.
	run := func(logged int) (groups int) {
		w, err := duckdb.Open(t.Context(), path, "work", duckdb.Resources{})
		require.NoError(t, err)
		engine := w.Engine("task")
		require.NoError(t, engine.Counts(t.Context(), "SELECT count(DISTINCT row_group_id) FROM pragma_storage_info('work.runs')", &groups))
		_, err = engine.Exec(t.Context(), strings.Repeat("INSERT INTO work.runs (task) VALUES ('t'); CHECKPOINT; ", logged)+"SELECT 1")
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return groups
	}
	require.Equal(t, []int{0, 63, 64, 1}, []int{run(63), run(1), run(0), run(0)})
}
