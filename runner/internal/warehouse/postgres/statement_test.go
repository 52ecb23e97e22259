package postgres

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func TestAUsersQueryChangesNothing(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1"))
	d.admin(`CREATE FUNCTION shop.wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM shop.orders RETURNING 1';
		CREATE SEQUENCE shop.counter; GRANT USAGE ON shop.counter TO <role>`)

	tryAll := func() error {
		for _, query := range []string{
			"DELETE FROM orders", "WITH gone AS (DELETE FROM orders RETURNING 1) TABLE gone", "SELECT wipe()", "SELECT nextval('counter')",
			"SELECT 1 INTO copied", "EXPLAIN ANALYZE DELETE FROM orders", "SELECT 1; DELETE FROM orders", "COMMIT", "/* /* */ SELECT */ COMMIT",
			"SET ROLE NONE", "SELECT set_config('transaction_read_only', 'off', false)",
		} {
			require.Error(t, w.Select(t.Context(), "shop", query, &result{}), query)
		}
		require.NoError(t, w.Select(t.Context(), "shop", "/* a * b */ -- c\n (SELECT set_config('application_name', 'mine', false), pg_advisory_lock(1))", &result{}))

		var after result
		require.NoError(t, w.Select(t.Context(), "shop", "SELECT current_setting('application_name'), count(*) > 0, "+
			"(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) FROM orders", &after))
		require.Equal(t, []string{"viewsync", "true", "0"}, after.cells)
		return exec(t.Context(), w, "INSERT INTO shop.orders VALUES (2)")
	}
	require.NoError(t, tryAll())
	require.NoError(t, w.Transaction(t.Context(), &warehouse.Transaction{}, tryAll))
	d.requireAmounts("1", "2", "2")
}

func TestASinkThatStopsEndsTheQuery(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	require.ErrorIs(t, w.Select(t.Context(), "", "SELECT generate_series(1, 1e15::int8)", &result{limit: 3}), errEnough)
	d.await("count(*) = 0" + ownSessions + " AND state = 'active'")
}

func TestAJoinThatTakesNULLsAsEqualIsHashed(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1"))
	d.admin("ANALYZE shop.orders") // For one row, a nested loop would seem the cheapest.

	var plan strings.Builder
	_, err := w.Run(t.Context(), warehouse.Statement{
		SQL: "EXPLAIN SELECT 1 FROM shop.orders T JOIN shop.orders K ON " + w.Dialect.Same("T.amount", "K.amount"),
		Each: func(row warehouse.Row) error {
			var line string
			err := row.Scan(&line)
			plan.WriteString(line)
			return err
		},
	})
	require.NoError(t, err)
	require.Contains(t, plan.String(), "Hash Join")
}
