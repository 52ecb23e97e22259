package duckdb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

func TestRowGroupsAreJoinedEverySixteenGenerations(t *testing.T) {
	path := newPath(t)
	// run adds a row in a run of its own, and returns how many row groups it found.
	run := func(generation int64) (groups int64) {
		f := open(t, path, duckdb.Resources{})
		defer f.close()
		target := f.claim("t")
		f.exec("CREATE TABLE IF NOT EXISTS t (n BIGINT)")
		groups = f.count("SELECT count(DISTINCT row_group_id) FROM pragma_storage_info('t')")
		f.exec(fmt.Sprintf("INSERT INTO t VALUES (%d); CHECKPOINT", generation))
		require.NoError(t, warehousetest.Commit(t.Context(), sqlcore.Part{Target: target, Change: sqlcore.Change{State: state.State{Generation: generation}}}))
		return groups
	}
	var found []int64
	for generation := int64(14); generation <= 18; generation++ {
		found = append(found, run(generation))
	}
	require.Equal(t, []int64{0, 1, 2, 1, 2}, found)
}

func TestRunsThatChangeNothingDoNotGrowTheFileForEver(t *testing.T) {
	path := newPath(t)
	// run logs so many runs, each in a row group of its own, and returns how many groups it found.
	run := func(logged int) (groups int64) {
		f := open(t, path, duckdb.Resources{})
		defer f.close()
		groups = f.count("SELECT count(DISTINCT row_group_id) FROM pragma_storage_info('work.runs')")
		f.exec(strings.Repeat("INSERT INTO work.runs (task) VALUES ('t'); CHECKPOINT; ", logged) + "SELECT 1")
		return groups
	}
	require.Equal(t, []int64{0, 63, 64, 1}, []int64{run(63), run(1), run(0), run(0)})
}
