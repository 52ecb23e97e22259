package runner_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

const duckDBTables = "SELECT schema_name || '.' || table_name FROM duckdb_tables()"

// inPlainDDL spells the statements of administer for a warehouse that keeps the case of names.
var inPlainDDL = strings.NewReplacer("<", "", ">", "", "NUMBER", "DECIMAL")

type duckDBStore struct {
	f    *fixture
	path string
}

func newDuckDBStore(f *fixture) store {
	// The file shares its name with the schema, which trips DuckDB's default alias.
	path := filepath.Join(f.t.TempDir(), "wh.duckdb")
	f.pipeline.Spec.Destination.DuckDB = &api.DuckDB{Path: path}
	return duckDBStore{f, path}
}

func (s duckDBStore) query(query string) []string {
	s.f.t.Helper()
	rows, err := s.f.queryAsUser(query)
	require.NoError(s.f.t, err)
	return rows
}

func (s duckDBStore) plainQuery(query string) []string {
	s.f.t.Helper()
	return s.query(query)
}

func (s duckDBStore) tamper(statements string) {
	t := s.f.t
	t.Helper()
	db, err := sql.Open("duckdb", "")
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), fmt.Sprintf("ATTACH '%s' AS file; USE file; CREATE SCHEMA IF NOT EXISTS wh; USE file.wh; %s", s.path, statements))
	require.NoError(t, db.Close())
	require.NoError(t, err)
}

func (s duckDBStore) administer(statements ...string) {
	s.f.t.Helper()
	s.tamper(inPlainDDL.Replace(strings.Join(statements, ";")))
}

func (s duckDBStore) allTables() []string {
	s.f.t.Helper()
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.query(duckDBTables)
}

func (s duckDBStore) catalogEntry(name string) string {
	s.f.t.Helper()
	return s.query("SELECT replace(table_type, 'BASE ', ''), table_comment FROM information_schema.tables WHERE table_name = " + quoted(name))[0]
}

// awaitIdle has nothing to wait for: DuckDB dies with the run.
func (duckDBStore) awaitIdle() {}

func (duckDBStore) hasLockWait() bool { return false }
