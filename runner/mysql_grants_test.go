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
			// rounds are the grants that each check prints.
			rounds []string
		}{
			{"SELECT ON t", "name: v", []string{"SELECT ON v"}},
			{"SELECT ON v", "where: id IN (SELECT id FROM notes)", []string{"SELECT ON notes"}},
			{"SELECT ON v", "where: owners(id) > 0", []string{"EXECUTE ON FUNCTION owners"}},
			{"SELECT, SHOW VIEW ON joined", "name: joined", []string{"EXECUTE ON FUNCTION owners, SELECT ON notes, SELECT ON t"}},
			// Only a login that may call a function learns what that reads.
			{"SELECT, SHOW VIEW ON calling", "name: calling", []string{"EXECUTE ON FUNCTION callers, SELECT ON v", "SELECT ON rates"}},
		} {
			user := f.asMySQLLogin(tc.has)
			f.entry(tc.entry)
			brief := strings.NewReplacer("GRANT ", "", " TO `"+user+"`@`%`", "", "`"+f.database+"`.", "", f.database+".", "", "`", "").Replace
			for _, want := range tc.rounds {
				findings := f.check()
				require.Equal(t, want, brief(strings.Join(grantsOf(findings), ", ")), "%+v", findings)
				require.NoError(t, f.mysql.Exec(t.Context(), "", strings.Join(grantsOf(findings), ";")))
			}
			f.build(api.ActionSync)
		}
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
