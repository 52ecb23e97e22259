package runner_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

var printedGrant = regexp.MustCompile("GRANT .*?@`%`")

func TestMySQLPrintedGrantsCure(t *testing.T) {
	t.Parallel()
	duckDB.onMySQL(t, func(t *testing.T, newFixture fixtureMaker) {
		f := newFixture(t, smallView+`CREATE TABLE rates AS SELECT 2 AS rate; CREATE TABLE notes AS SELECT 1 AS id;
			CREATE FUNCTION owners(n int) RETURNS int READS SQL DATA RETURN n * (SELECT rate FROM rates);
			CREATE FUNCTION callers(n int) RETURNS int READS SQL DATA SQL SECURITY INVOKER RETURN n * (SELECT rate FROM rates);
			CREATE SQL SECURITY INVOKER VIEW joined AS SELECT id, owners(size) AS n FROM t LEFT JOIN notes USING (id);
			CREATE SQL SECURITY INVOKER VIEW calling AS SELECT id, callers(size) AS n FROM v`)
		for _, tc := range []struct {
			has, entry string
			// rounds are the grants that each check prints, or else each run.
			rounds []string
		}{
			{"SELECT ON t", "name: v", []string{"SELECT ON v"}},
			{"SELECT ON v", "where: id IN (SELECT id FROM notes)", []string{"SELECT ON notes"}},
			{"SELECT ON v", "where: owners(id) > 0", []string{"EXECUTE ON FUNCTION owners"}},
			{"SELECT, SHOW VIEW ON joined", "name: joined", []string{"EXECUTE ON FUNCTION owners, SELECT ON notes, SELECT ON t"}},
			// Only a login that calls a function learns what that reads.
			{"SELECT, SHOW VIEW ON calling", "name: calling", []string{"EXECUTE ON FUNCTION callers, SELECT ON v", "SELECT ON rates"}},
		} {
			user := f.asMySQLLogin(tc.has)
			f.entry(tc.entry)
			brief := strings.NewReplacer("GRANT ", "", " TO `"+user+"`@`%`", "", "`"+f.database+"`.", "", f.database+".", "", "`", "").Replace
			for _, want := range tc.rounds {
				grants := grantsOf(f.check())
				if grants == nil {
					grants = printedGrant.FindAllString(f.fails(api.ReasonPermissionDenied).Message, -1)
				}
				require.Equal(t, want, brief(strings.Join(grants, ", ")))
				require.NoError(t, f.mysql.Exec(t.Context(), "", strings.Join(grants, ";")))
			}
			f.build(api.ActionSync)
		}

		// No GRANT to the login would cure what a function's definer lacks.
		definer := f.asMySQLLogin("EXECUTE ON *")
		f.source("CREATE DEFINER = " + definer + ` FUNCTION lent(n int) RETURNS int READS SQL DATA RETURN n * (SELECT rate FROM rates);
			CREATE SQL SECURITY INVOKER VIEW lacking AS SELECT id, lent(size) AS n FROM t`)
		f.asMySQLLogin("SELECT, SHOW VIEW, EXECUTE ON *")
		f.entry("name: lacking")
		require.NotContains(t, f.fails(api.ReasonViewBroken, "definer").Message, "GRANT")
	})
}

func TestMySQLViewThatWrites(t *testing.T) {
	t.Parallel()
	duckDB.onMySQL(t, func(t *testing.T, newFixture fixtureMaker) {
		f := newFixture(t, `CREATE TABLE visits (n int); CREATE FUNCTION visit() RETURNS int BEGIN INSERT INTO visits VALUES (1); RETURN 1; END;
			CREATE VIEW v AS SELECT visit() AS id`)
		f.fails(api.ReasonViewBroken, "viewsync only reads")
	})
}
