package duckdb_test

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

func TestContract(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) warehousetest.Subject {
		w, err := duckdb.Open(t.Context(), filepath.Join(t.TempDir(), "new folder", "it's?.duckdb"), "work schema", duckdb.Resources{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, w.Close()) })
		return warehousetest.Subject{Warehouse: w, Home: api.Location{WorkSchema: "work schema", Table: api.TableName{Schema: "Contract"}}}
	})
}

func TestBrokenViewUnderATargetsNameIsAConflict(t *testing.T) {
	f := open(t, newPath(t), duckdb.Resources{})
	defer f.close()
	f.exec("CREATE TABLE gone (n BIGINT); CREATE VIEW t AS FROM gone; DROP TABLE gone")
	_, err := sqlcore.NewTarget(f.Warehouse, sqlcore.NewShared(1, nil), "task", inMain("t")).Claim(t.Context())
	require.Equal(t, api.ReasonTargetConflict, fault.Reason(err))
	_, err = f.session.Columns(t.Context(), f.Dialect.Name(inMain("t")))
	require.ErrorContains(t, err, "gone does not exist")
}

func TestWorkSpillsToDiskThoughQueriesReachNoFile(t *testing.T) {
	f := open(t, newPath(t), duckdb.Resources{})
	defer f.close()
	f.exec("SET memory_limit = '48MB'; SET threads = 1")
	_, err := f.session.Scratch(t.Context(), inMain("large"), "SELECT repeat(md5(n::VARCHAR), 8) FROM range(300_000) r (n)")
	require.NoError(t, err)
	require.Positive(t, f.count("SELECT count(*) FROM duckdb_temporary_files()"))
}

func noBatches() <-chan arrow.RecordBatch {
	none := make(chan arrow.RecordBatch)
	close(none)
	return none
}

func TestOpeningDropsWhatKilledRunsHaveStaged(t *testing.T) {
	path := newPath(t)
	f := open(t, path, duckdb.Resources{})
	columns := schema.Columns{schema.Stored("n", landing.Type{Kind: landing.BigInt})}
	candidate, err := f.claim("t").Stage(t.Context(), sqlcore.Rows{Replace: true, Columns: columns, Table: columns}, noBatches(), 0)
	require.NoError(t, err)
	ofRelease, inWorkSchema := warehouse.CandidatePrefix+rand.Text(), "work.staged_"+candidate.ID()+"_"+rand.Text()+"_1"
	for _, table := range []string{ofRelease, inWorkSchema, "_vs_candidate_of_mine", "staged_orders"} {
		f.exec("CREATE TABLE " + table + " (n BIGINT)")
	}
	const others = "SELECT count(*) FROM duckdb_tables() WHERE table_name NOT IN ('state', 'runs', '_vs_candidate_of_mine', 'staged_orders')"
	require.EqualValues(t, 3, f.count(others))
	f.close()

	f = open(t, path, duckdb.Resources{})
	defer f.close()
	require.Zero(t, f.count(others))
	require.EqualValues(t, 4, f.count("SELECT count(*) FROM duckdb_tables()"))
}

func TestMissingTableLeavesATransactionAlive(t *testing.T) {
	f := open(t, newPath(t), duckdb.Resources{})
	defer f.close()
	require.NoError(t, f.Transaction(t.Context(), &warehouse.Transaction{}, func() error {
		for _, table := range []string{"plain", "csv", "like a file.parquet", `quo"te.json`} {
			for _, schema := range []string{"main", "missing"} {
				at := inMain(table)
				at.Table.Schema = schema
				exists, err := f.session.Exists(t.Context(), at)
				require.NoError(t, err, at.Table)
				require.False(t, exists, at.Table)
			}
		}
		f.exec("CREATE TABLE t (n BIGINT)")
		return nil
	}))
}

func TestStatementStopsWithItsContextAndLeavesTheNextAlone(t *testing.T) {
	f := open(t, newPath(t), duckdb.Resources{})
	defer f.close()
	for _, delay := range []time.Duration{0, 100 * time.Microsecond, time.Millisecond, 50 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		_, err := f.session.Exec(ctx, "SELECT max(hash(range)) FROM range(1_000_000_000_000_000)")
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.EqualValues(t, 1_000_000, f.count("SELECT count(hash(range)) FROM range(1_000_000)"))
	}
}
