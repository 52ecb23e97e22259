package duckdb_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// fixture is an open file.
type fixture struct {
	*warehouse.Warehouse
	t       *testing.T
	session sqlcore.Session
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "wh.duckdb") }

func open(t *testing.T, path string, resources duckdb.Resources) fixture {
	t.Helper()
	w, err := duckdb.Open(t.Context(), path, "work", resources)
	require.NoError(t, err)
	return fixture{Warehouse: w, t: t, session: sqlcore.NewSession(w, warehouse.Task{Name: "task"})}
}

func (f fixture) close() { require.NoError(f.t, f.Close()) }

func inMain(table string) api.Location {
	return api.Location{WorkSchema: "work", Table: api.TableName{Schema: "main", Table: table}}
}

func (f fixture) claim(table string) *sqlcore.Target {
	f.t.Helper()
	target := sqlcore.NewTarget(f.Warehouse, sqlcore.NewShared(1, nil), table, inMain(table))
	_, err := target.Claim(f.t.Context())
	require.NoError(f.t, err)
	return target
}

// exec and count are granted all memory.
func (f fixture) exec(statement string) {
	f.t.Helper()
	_, err := f.session.Exec(f.t.Context(), statement)
	require.NoError(f.t, err)
}

func (f fixture) count(query string) (count int64) {
	f.t.Helper()
	require.NoError(f.t, f.session.Counts(f.t.Context(), query, &count))
	return count
}
