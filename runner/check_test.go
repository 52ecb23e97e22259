package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner"
)

func (f *fixture) check() []runner.Finding {
	f.t.Helper()
	findings, err := runner.Check(f.t.Context(), f.plan(api.ActionSync), f.secrets())
	require.NoError(f.t, err)
	return findings
}

func grantsOf(findings []runner.Finding) (grants []string) {
	for _, finding := range findings {
		grants = append(grants, finding.Grants...)
	}
	return grants
}

func requireFindings(t *testing.T, findings []runner.Finding, want ...string) {
	t.Helper()
	require.Len(t, findings, len(want), "%+v", findings)
	for i, finding := range findings {
		require.Regexp(t, "^"+want[i], fmt.Sprintf("%s %s: %s", finding.Verdict, finding.Subject, finding.Message))
	}
}

func TestCheck(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, smallView+`CREATE VIEW private AS TABLE t; CREATE MATERIALIZED VIEW unfilled AS TABLE t WITH NO DATA;
			CREATE VIEW endless AS SELECT 1 / 3.0 AS third FROM pg_sleep(600)`)
		user := f.asNewLogin()
		f.source("GRANT SELECT ON v, unfilled, endless TO " + user + "; ALTER ROLE " + user + " SET statement_timeout = '30s'")
		f.pipeline.Spec.Views = []api.Entry{{Name: "v"}, {Name: "private"}, {Name: "unfilled"}, {Name: "endless"}, {Name: "gone"}}
		ends := []string{"ok source: signed in", "warning source: a read that takes over 30s", "ok destination: .* _viewsync", "ok destination: .* wh"}

		findings := f.check()
		requireFindings(t, findings, append(ends, "ok p-v: .*wh.v does not exist yet", "failed p-private: cannot read", "failed p-unfilled: .*REFRESH",
			"ok p-endless", "warning p-endless: no scale is declared for third", "failed p-gone: .*no view or table")...)
		require.Equal(t, "colour text -> colour "+w.textType, strings.ToLower(findings[4].Columns[1]))
		require.Equal(t, []string{`GRANT USAGE ON SCHEMA "public" TO "` + user + `"`, `GRANT SELECT ON "public"."private" TO "` + user + `"`}, grantsOf(findings))
		require.Empty(t, f.allTables())
		if file := f.pipeline.Spec.Destination.DuckDB; file != nil {
			left, err := os.ReadDir(filepath.Dir(file.Path))
			require.NoError(t, err)
			require.Empty(t, left)
		}

		f.entry("")
		f.sync(firstSync)
		requireFindings(t, f.check(), append(ends, "ok p-v: .*has 3 rows from this task")...)
		f.requireNothingLeftOver()
		f.entry("key: {columns: [nope]}")
		requireFindings(t, f.check(), append(ends, `failed p-v: .*"nope"`)...)
		f.pipeline.Name = "q"
		requireFindings(t, f.check(), append(ends, "failed q-v: .*belongs to another task")...)
		f.secret = nil
		requireFindings(t, f.check(), "failed source: Secret", ends[2], ends[3], "warning q-v: not checked")
	})
}

func TestCheckWarnsOfAStandbyThatCancelsReads(t *testing.T) {
	t.Parallel()
	// A function that comes first on the search path plays the standby. Its settings are the server's own defaults.
	f := duckDB.newFixture(t, smallView+"CREATE FUNCTION pg_is_in_recovery() RETURNS boolean LANGUAGE sql AS 'SELECT true'")
	f.source("ALTER DATABASE " + f.database + " SET search_path = public, pg_catalog")
	requireFindings(t, f.check()[1:2], "warning source: this is a standby, which cancels .* for 30s")
}
