package release_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

const noChange = "RowHash +0 ~0 -0 key="

// TestStoredWarehouse continues from what a release left in each warehouse.
func TestStoredWarehouse(t *testing.T) {
	for name, kind := range map[string]struct {
		open func(*testing.T) warehouse
		file string
		// afterRebuild is the Event that a new type adds.
		afterRebuild string
	}{
		"duckdb":    {newDuckDBFile, "warehouse.duckdb.gz", ""},
		"snowflake": {newSnowflakeAccount, "account.json.gz", " TargetReloaded"},
	} {
		t.Run(name, func(t *testing.T) {
			forEachRelease(t, func(t *testing.T, r release) {
				if pinning() {
					r.write(t, kind.file, compress(t, newShop(t, r, "shop_"+name, kind.open(t)).playRelease()))
				}
				s := newShop(t, r, "shop_"+name, kind.open(t))
				s.warehouse.restore(t, decompress(t, r.read(t, kind.file)))
				s.postponeReconcile()
				s.changeSource(1, 2, 3)

				first := s.runOnUnchangedSource(kind.afterRebuild)
				second := s.runOnChangedSource()
				s.requireContinuousHistory()
				promoted := s.succeed("run", "--task", "regions", "--action", "Promote")
				require.Equal(t, map[string]string{"regions": "+0 ~0 -0 key=id Promoted"}, summaries(t, promoted))

				resultsFile := "results-" + name + ".json"
				r.requireKept(t, resultsFile, map[string]any{
					"first": byField(t, "task", first), "second": byField(t, "task", second), "promote": byField(t, "task", promoted),
				})
				requireSameContentIDs(t, r.read(t, resultsFile), first)
			})
		})
	}
}

// requireSameContentIDs holds for each task that wrote nothing in the first run. A new ID would make its models stale.
func requireSameContentIDs(t *testing.T, resultsFile []byte, first string) {
	var released struct{ First map[string]api.TaskResult }
	require.NoError(t, json.Unmarshal(resultsFile, &released))
	for _, result := range decodeLines[api.TaskResult](t, first) {
		if result.Rows.Written() == 0 {
			require.NotEmpty(t, result.ContentID, result.Task)
			require.Equal(t, released.First[result.Task].ContentID, result.ContentID, result.Task)
		}
	}
}

// byField returns lines of JSON by the value of one of their fields.
func byField(t *testing.T, field, lines string) map[string]any {
	t.Helper()
	all := map[string]any{}
	for _, line := range decodeLines[map[string]any](t, lines) {
		name, ok := line[field].(string)
		require.True(t, ok, "%v has no %s", line, field)
		all[name] = line
	}
	return all
}

// playRelease has the release's program fill the warehouse, and returns that as a fixture.
func (s *shop) playRelease() []byte {
	s.changeSource(1)
	s.succeed("run")
	s.changeSource(2)
	s.succeed("run")
	s.changeSource(3)
	s.succeed("run", "--task", "orders", "--task", "prices")

	if account, ok := s.warehouse.(snowflakeAccount); ok {
		account.killAt(s.t, "ADD COLUMN", true, func() { s.viewsync("run", "--task", "adding") })
		account.killAt(s.t, "DROP COLUMN", false, func() { s.viewsync("run", "--task", "dropping") })
		account.killAt(s.t, "CREATE OR REPLACE TABLE", false, func() { s.viewsync("run", "--task", "rebuilding") })
		account.killAt(s.t, "CREATE OR REPLACE TABLE", true, func() { s.viewsync("run", "--task", "rebuilt") })
		require.Len(s.t, account.intents(s.t), 4)
	} else {
		// A change of shape is one transaction here. These two got as far as their commit.
		s.succeed("run", "--task", "dropping", "--task", "rebuilt")
	}
	return s.warehouse.save(s.t)
}

func (s snowflakeAccount) intents(t *testing.T) (all []string) {
	for _, table := range s.column(t, "SELECT table_name FROM duckdb_columns() WHERE column_name = 'INTENT'") {
		all = append(all, s.column(t, "SELECT intent FROM _viewsync."+table+" WHERE intent <> ''")...)
	}
	return all
}

// postponeReconcile moves Watermark's last whole read to now, and is the only edit of a fixture. Else one older than reconcileEvery would call for another.
func (s *shop) postponeReconcile() {
	const field = `"lastWholeAt":`
	var marks []string
	for _, table := range s.rows("SELECT table_name FROM duckdb_columns() WHERE schema_name ILIKE '_viewsync' AND column_name ILIKE 'state'") {
		marks = append(marks, s.warehouse.column(s.t, fmt.Sprintf(
			`UPDATE _viewsync.%[1]s SET state = regexp_replace(state, '%[2]s"[^"]+"', '%[2]s%[3]q'); SELECT state::VARCHAR FROM _viewsync.%[1]s WHERE contains(state, '%[2]s')`,
			table, field, time.Now().UTC().Format(time.RFC3339)))...)
	}
	require.Len(s.t, marks, 1)
}

func (s *shop) runOnUnchangedSource(afterRebuild string) (results string) {
	untouched := map[string][]string{}
	for _, table := range []string{"kinds", "orders", "events", "prices", "prices_history", "staff", "rebuilt", "big_orders"} {
		untouched["FROM "+table] = nil
	}
	untouched["SELECT id, name, _vs_hash, _vs_generation, _vs_written_at FROM dropping"] = nil
	untouched["SELECT id, name, _vs_generation, _vs_written_at, _vs_ended_generation, _vs_ended_at FROM rebuilt_history"] = nil
	untouched["FROM revenue WHERE country IN ('FR', 'US')"] = nil
	untouched["FROM latest_prices WHERE product_id <> 2"] = nil
	for query := range untouched {
		untouched[query] = s.rows(query)
		require.NotEmpty(s.t, untouched[query], query)
	}
	loggedRuns := s.rows("FROM _viewsync.runs")

	results = s.succeed("run")
	require.Equal(s.t, map[string]string{
		"kinds":         noChange + "id",
		"orders":        noChange + "order_id",
		"lines":         "Full +6 ~0 -6",
		"regions":       "Full +3 ~0 -3",
		"events":        "Watermark +0 ~0 -0 key=event_id",
		"prices":        noChange + "product_id",
		"staff":         noChange + "id",
		"adding":        "Full +3 ~0 -3 key=id SchemaChanged",
		"dropping":      noChange + "id",
		"rebuilding":    "Full +3 ~0 -3 key=id SchemaChanged" + afterRebuild,
		"rebuilt":       noChange + "id",
		"runs":          "Reference +0 ~0 -0",
		"revenue":       "Incremental +2 ~0 -2 key=country ModelRefreshed",
		"latest-prices": "Incremental +1 ~0 -1 key=product_id ModelRefreshed",
		"big-orders":    "View +0 ~0 -0",
	}, summaries(s.t, results))

	for query, want := range untouched {
		require.Equal(s.t, want, s.rows(query), query)
	}
	require.Subset(s.t, s.rows("FROM _viewsync.runs"), loggedRuns)
	s.requireEqualToSource()
	return results
}

func (s *shop) runOnChangedSource() (results string) {
	s.changeSource(4)
	results = s.succeed("run")
	const oneUpdate = "RowHash +0 ~1 -0 key=id"
	require.Equal(s.t, map[string]string{
		"kinds":         oneUpdate,
		"orders":        "RowHash +1 ~1 -1 key=order_id",
		"lines":         "Full +5 ~0 -6 key=line_id Promoted",
		"regions":       "Full +3 ~0 -3",
		"events":        "Watermark +0 ~1 -0 key=event_id",
		"prices":        "RowHash +0 ~1 -1 key=product_id",
		"staff":         oneUpdate,
		"adding":        oneUpdate,
		"dropping":      oneUpdate,
		"rebuilding":    oneUpdate,
		"rebuilt":       oneUpdate,
		"runs":          "Reference +0 ~0 -0",
		"revenue":       "Incremental +2 ~0 -1 key=country ModelRefreshed",
		"latest-prices": "Incremental +1 ~0 -2 key=product_id ModelRefreshed",
		"big-orders":    "View +0 ~0 -0",
	}, summaries(s.t, results))
	s.requireEqualToSource()
	return results
}

func (s *shop) requireEqualToSource() {
	s.t.Helper()
	for table, columns := range map[string]string{
		"orders": "order_id, country, amount", "lines": "line_id, item", "regions": "id, name, size", "events": "event_id, state, updated_at",
		"prices": "product_id, cents", "adding": "id, name, size, extra", "dropping": "id, name", "rebuilding": "id, name, size", "rebuilt": "id, name, size",
	} {
		s.requireRows(columns, table, table)
	}
	s.requireRows("id, name, size", "staff", "(SELECT *, 'NULL' AS size FROM staff)")
	s.requireRows("country, total", "revenue", "(SELECT country, sum(amount) AS total FROM orders GROUP BY country)")
	s.requireRows("product_id, cents", "latest_prices", "prices")
	s.requireRows("order_id, amount", "big_orders", "(SELECT * FROM orders WHERE amount > 150)")

	require.Empty(s.t, s.rows("FROM duckdb_columns() WHERE table_name ILIKE 'dropping' AND column_name ILIKE 'size'"))
	require.Empty(s.t, s.rows("SELECT table_name FROM duckdb_tables() WHERE table_name ILIKE 'staged%' OR table_name ILIKE '_vs_candidate%'"))
	require.Len(s.t, s.rows("SELECT table_name FROM duckdb_tables() WHERE table_name ILIKE 'changes%'"), 1)
}

// requireContinuousHistory expects each version once, whichever program ended it.
func (s *shop) requireContinuousHistory() {
	const span = "_vs_generation, _vs_ended_generation, _vs_end_reason"
	require.Equal(s.t, []string{"1 100 1 2 Updated", "1 101 2 4 Updated", "2 200 1 3 Updated", "4 400 1 4 Deleted", "5 500 1 2 Deleted"},
		s.rows("SELECT product_id, cents, "+span+" FROM prices_history"))
	require.Equal(s.t, []string{"100 101", "101 102", "200 202"}, s.rows(`
		SELECT ended.cents, next.cents FROM prices_history ended JOIN (FROM prices UNION ALL BY NAME FROM prices_history) next
		ON next.product_id = ended.product_id AND next._vs_written_at = ended._vs_ended_at`))
	for _, table := range []string{"rebuilding_history", "rebuilt_history"} {
		require.Equal(s.t, []string{"1 2 NULL 1 2 SchemaChanged", "1 NULL 2 2 3 Updated", "2 4 NULL 1 2 SchemaChanged", "3 6 NULL 1 2 SchemaChanged"},
			s.rows("SELECT id, _vs_before_2_size, size, "+span+" FROM "+table), table)
	}
}
