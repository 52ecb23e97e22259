package release_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/test/snowflaketest"
)

// warehouse is a destination that can be saved as a fixture, and read behind the programs' back.
type warehouse interface {
	// manifest returns a Pipeline's destination, and then any Secret that it names.
	manifest(t *testing.T) string
	save(t *testing.T) []byte
	restore(t *testing.T, saved []byte)
	// column runs statements in DuckDB's SQL and in the schema shop. The last is a query of one text column, whose values it returns.
	column(t *testing.T, query string) []string
}

type duckDBFile struct{ path string }

func newDuckDBFile(t *testing.T) warehouse {
	return duckDBFile{filepath.Join(t.TempDir(), "warehouse.duckdb")}
}

func (d duckDBFile) manifest(*testing.T) string {
	return fmt.Sprintf("  destination: {schema: shop, duckdb: {path: %q}}\n", d.path)
}

func (d duckDBFile) save(t *testing.T) []byte {
	require.NoFileExists(t, d.path+".wal")
	content, err := os.ReadFile(d.path)
	require.NoError(t, err)
	return content
}

func (d duckDBFile) restore(t *testing.T, saved []byte) {
	require.NoError(t, os.WriteFile(d.path, saved, 0o600))
}

func (d duckDBFile) column(t *testing.T, query string) (values []string) {
	t.Helper()
	db, err := sql.Open("duckdb", d.path+"?autoinstall_known_extensions=false&threads=1")
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	rows, err := db.QueryContext(t.Context(), "SET TimeZone = 'UTC'; USE shop; "+query)
	require.NoError(t, err)
	defer func() { require.NoError(t, rows.Close()) }()
	for rows.Next() {
		var value string
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(t, rows.Err())
	return values
}

type snowflakeAccount struct{ *snowflaketest.Server }

func newSnowflakeAccount(t *testing.T) warehouse {
	server, err := snowflaketest.Start(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return snowflakeAccount{server}
}

func (s snowflakeAccount) manifest(t *testing.T) string {
	data, err := json.Marshal(s.Secret())
	require.NoError(t, err)
	return "  destination: {schema: shop, snowflake: {secretRef: {name: loader}, database: raw, warehouse: small, role: loading}}\n" +
		"---\napiVersion: v1\nkind: Secret\nmetadata: {name: loader}\ndata: " + string(data) + "\n"
}

func (s snowflakeAccount) save(t *testing.T) []byte {
	saved, err := s.Dump(t.Context())
	require.NoError(t, err)
	return saved
}

func (s snowflakeAccount) restore(t *testing.T, saved []byte) {
	require.NoError(t, s.Restore(t.Context(), saved))
	require.JSONEq(t, string(saved), string(s.save(t)), "the account is not as it was dumped")
}

func (s snowflakeAccount) column(t *testing.T, query string) (values []string) {
	t.Helper()
	rows, err := s.Peek(t.Context(), "shop", query)
	require.NoError(t, err)
	for _, row := range rows {
		values = append(values, *row[0])
	}
	return values
}

// killAt ends every login at the first statement that has some text, before or after it, which is all that an account sees of a kill.
func (s snowflakeAccount) killAt(t *testing.T, text string, executes bool, run func()) {
	t.Helper()
	var dead atomic.Bool
	s.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if dead.Load() {
			return snowflaketest.Fault{EndLoginBefore: true}
		}
		dead.Store(strings.Contains(statement.SQL, text))
		return snowflaketest.Fault{EndLoginBefore: dead.Load() && !executes}
	})
	run()
	s.Intercept(nil)
	require.True(t, dead.Load(), "the run never sent %s", text)
}

func compress(t *testing.T, content []byte) []byte {
	var compressed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	require.NoError(t, err)
	_, err = writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return compressed.Bytes()
}

func decompress(t *testing.T, compressed []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	return content
}
