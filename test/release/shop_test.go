package release_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// shop is a release's pipeline.yaml, between a source and a warehouse.
type shop struct {
	t         *testing.T
	release   release
	database  string
	warehouse warehouse
}

// newShop makes an empty source. A table's owner includes the database, so that needs the name that it had for the release.
func newShop(t *testing.T, r release, database string, destination warehouse) *shop {
	require.NoError(t, postgres.Exec(t.Context(), "postgres", "DROP DATABASE IF EXISTS "+database+" WITH (FORCE)"))
	require.NoError(t, postgres.Exec(t.Context(), "postgres", "CREATE DATABASE "+database))
	return &shop{t: t, release: r, database: database, warehouse: destination}
}

func (s *shop) changeSource(steps ...int) {
	s.t.Helper()
	for _, step := range steps {
		require.NoError(s.t, postgres.Exec(s.t.Context(), s.database, string(s.release.read(s.t, fmt.Sprintf("source-%d.sql", step)))))
	}
}

// viewsync runs a command on the shop's manifests.
func (s *shop) viewsync(args ...string) output {
	s.t.Helper()
	manifests := string(s.release.read(s.t, "pipeline.yaml")) + s.warehouse.manifest(s.t) +
		fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: source}\nstringData: {url: %q}\n", postgres.URL(s.database))
	return runProgram(s.t, s.t.TempDir(), manifests, "viewsync", append(args, "-f", "-")...)
}

// succeed returns the JSON of a command that has to exit with 0.
func (s *shop) succeed(args ...string) string {
	s.t.Helper()
	out := s.viewsync(append(args, "-o", "json")...)
	require.Zero(s.t, out.code, "%s%s", out.stdout, out.stderr)
	return out.stdout
}

// summaries has one line for each task: its mode, the rows inserted, updated and deleted, the key, and its Events.
func summaries(t *testing.T, results string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, result := range decodeLines[api.TaskResult](t, results) {
		parts := []string{fmt.Sprintf("%s +%d ~%d -%d", result.Mode, result.Rows.Inserted, result.Rows.Updated, result.Rows.Deleted)}
		if len(result.Key) > 0 {
			parts = append(parts, "key="+strings.ToLower(strings.Join(result.Key, ",")))
		}
		for _, event := range result.Events {
			parts = append(parts, string(event.Reason))
		}
		all[strings.TrimPrefix(result.Task, "shop-")] = strings.TrimSpace(strings.Join(parts, " "))
	}
	return all
}

// rows returns a query's rows from the warehouse, in order.
func (s *shop) rows(query string) []string {
	s.t.Helper()
	return s.warehouse.column(s.t, "SELECT concat_ws(' ', *COLUMNS(*)) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ("+query+")) ORDER BY 1")
}

// requireRows compares some columns of a table in the warehouse with the same columns of a relation or subquery in the source.
func (s *shop) requireRows(columns, table, inSource string) {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), postgres.URL(s.database))
	require.NoError(s.t, err)
	defer func() { require.NoError(s.t, conn.Close(s.t.Context())) }()
	rows, err := conn.Query(s.t.Context(), "SELECT concat_ws(' ', "+columns+") FROM "+inSource+" AS s")
	require.NoError(s.t, err)
	want, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(s.t, err)
	require.NotEmpty(s.t, want, inSource)
	require.ElementsMatch(s.t, want, s.rows("SELECT "+columns+" FROM "+table), table)
}
