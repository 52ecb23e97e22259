package duckdb_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
)

// realFile returns the content of a file with a table.
func realFile(t *testing.T) []byte {
	path := newPath(t)
	open(t, path, duckdb.Resources{}).close()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func TestAFileThatWasNeverFinishedIsFinished(t *testing.T) {
	t.Parallel()
	whole := realFile(t)
	for _, content := range [][]byte{nil, whole[:512], whole[:4096], whole[:8192], whole[:12287], make([]byte, 12288)} {
		path := newPath(t)
		require.NoError(t, os.WriteFile(path, content, 0o600))

		_, err := duckdb.OpenToQuery(t.Context(), path)
		require.ErrorContains(t, err, "run the Pipeline first")
		checked, err := duckdb.OpenToCheck(t.Context(), path, "work")
		require.NoError(t, err, len(content))
		require.NoError(t, checked.Close())
		requireContent(t, path, content)

		f := open(t, path, duckdb.Resources{})
		f.exec("CREATE TABLE work.kept AS SELECT 7 AS n")
		f.close()
		f = open(t, path, duckdb.Resources{})
		require.EqualValues(t, 7, f.count("SELECT n FROM work.kept"))
		f.close()
		entries, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Len(t, entries, 1)
	}
}

func TestAFileThatMayHoldDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	whole := realFile(t)
	for name, tc := range map[string]struct{ content, log []byte }{
		"notes":                    {content: []byte("my notes, on a DUCK")},
		"a few bytes":              {content: []byte("42")},
		"a file with a log":        {content: whole[:4096], log: []byte("rows")},
		"an empty file with a log": {log: []byte("rows")},
		"blocks without headers":   {content: append(make([]byte, 12288), whole[12288:]...)},
		"a file that was cut":      {content: whole[:20000]},
	} {
		path := newPath(t)
		require.NoError(t, os.WriteFile(path, tc.content, 0o600))
		require.NoError(t, os.WriteFile(path+".wal", tc.log, 0o600))
		_, err := duckdb.Open(t.Context(), path, "work", duckdb.Resources{})
		require.ErrorContains(t, err, path, name)
		requireContent(t, path, tc.content)
		requireContent(t, path+".wal", tc.log)
	}
}

func requireContent(t *testing.T, path string, want []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, content), "%s has changed", path)
}
