package runner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

func TestMySQLReadGivesWayToAMigration(t *testing.T) {
	t.Parallel()
	duckDB.onMySQL(t, func(t *testing.T, newFixture fixtureMaker) {
		f := newFixture(t, smallView+"CREATE TABLE other (n int); CREATE VIEW slow AS SELECT * FROM t WHERE SLEEP(size - 5) = 0")
		user := f.asMySQLLogin("SELECT ON slow")
		f.source("GRANT SELECT ON v TO " + user)
		f.pipeline.Spec.Source.YieldAfter = "200ms"
		for _, finding := range f.check() {
			require.NotContains(t, finding.Message, "yieldAfter", "it takes no privilege")
		}
		altered := make(chan error, 1)
		alter := func(table string) func() {
			return func() {
				go func() { altered <- f.mysql.Exec(t.Context(), f.database, "ALTER TABLE "+table+" ADD added int") }()
			}
		}

		// A migration that waits for somebody else is no reason.
		f.source("UPDATE t SET size = 6 WHERE id = 3; BEGIN; SELECT * FROM other")
		f.entry("name: slow, target: v")
		f.at(api.StepDescribe, alter("other"))
		f.sync(firstSync)
		f.source("COMMIT; UPDATE t SET size = 600")
		require.NoError(t, <-altered)

		f.at(api.StepPreCheck, alter("t"))
		f.fails(api.ReasonSourceBusy)
		require.NoError(t, <-altered)
		require.Equal(t, []string{"1|red|5", "2|red|5", "3|blue|6"}, f.landed())
	})
}

func TestMySQLTogetherOutlastsIdleTimeouts(t *testing.T) {
	t.Parallel()
	duckDB.onMySQL(t, func(t *testing.T, newFixture fixtureMaker) {
		f := newFixture(t, smallView)
		f.spec("{publish: Together, views: [{name: v}, {name: t}]}")
		f.option("wait_timeout=1")
		if f.mariadb() {
			f.option("idle_transaction_timeout=1&idle_readonly_transaction_timeout=1")
		}
		f.at(api.StepCheck, func() {
			f.source("DELETE FROM t WHERE id = 1")
			time.Sleep(1500 * time.Millisecond)
		})
		f.build(api.ActionSync)
		require.Len(t, f.rowsOf("t"), 3, "a new snapshot would lack the row")
		require.Len(t, f.rowsOf("v"), 3)
	})
}
