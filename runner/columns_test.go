package runner_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// columns returns the target's columns as the warehouse spells them, without viewsync's own.
func (f *fixture) columns() []string {
	f.t.Helper()
	return f.query("SELECT column_name FROM (DESCRIBE v) WHERE NOT starts_with(lower(column_name), '_vs_')")
}

func (f *fixture) requireColumns(names ...string) {
	f.t.Helper()
	require.Equal(f.t, f.landedName(strings.Join(names, "|")), strings.Join(f.columns(), "|"))
}

func TestAwkwardColumnNames(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, `
			CREATE TABLE t ("Part ""No""" int, "vat %" int, "vat %s" int, "wärme.°C" int, "current_date" date, "current_user" text,
			                "select" int, "count" int, "t" int, "c0" int, "hash" int, "rowid" int, "x'); DROP TABLE t; --?$1" int);
			INSERT INTO t SELECT n, 2, 3, 4, '2002-02-02', 'clerk', 7, 8, 9, 10, 11, 12, 13 FROM generate_series(1, 2) n;
			CREATE VIEW v AS TABLE t`)
		f.sync(`Full +2 ~0 -0 key=Part "No" KeyDiscovered Promoted`)
		f.source(`UPDATE t SET "current_date" = '2003-03-03', "vat %s" = 0 WHERE "Part ""No""" = 2`)
		f.sync(`RowHash +0 ~1 -0 key=Part "No"`)
		f.requireEqual()
		want := f.source("SELECT attname FROM pg_attribute WHERE attrelid = 'v'::regclass ORDER BY attnum")
		if f.upperCaseNames { // There these two are reserved, even in quotes.
			want[4], want[5] = "current_date_", "current_user_"
		}
		f.requireColumns(want...)

		f.entry(`key: {columns: [current_date, count, t, "vat %s", "x'); DROP TABLE t; --?$1"]}`)
		f.source(`UPDATE t SET hash = 0`)
		f.sync(`RowHash +0 ~2 -0 key=vat %s,current_date,count,t,x'); DROP TABLE t; --?$1 Promoted`)
		f.requireEqual()
	})
}

func TestAwkwardRelationNames(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, `
			CREATE SCHEMA "Sales.EU";
			CREATE VIEW "Sales.EU"."Open ""Ö"" Orders" AS SELECT 'quoted' AS id;
			CREATE VIEW "Stock" AS SELECT 'upper' AS id;
			CREATE VIEW stock AS SELECT 'lower' AS id;
			CREATE VIEW "Prices" AS SELECT 'only' AS id`)
		f.administer("CREATE SCHEMA IF NOT EXISTS <wh>") // Queries start there.
		for typed, want := range map[string]string{
			`"Sales.EU"."Open ""Ö"" Orders"`: "quoted",
			` "sales.eu" . open "ö" orders `: "quoted",
			`Stock`:                          "upper",
			`public.stock`:                   "lower",
			`"public"."Stock"`:               "upper",
			`PUBLIC.PRICES`:                  "only",
		} {
			f.pipeline.Spec.Views = []api.Entry{{Name: typed, Target: `it's a "table"?`, TaskSettings: api.TaskSettings{Schema: "my schema"}}}
			result := f.run(api.ActionSync, api.GuardAdopt)
			require.Equal(t, api.OutcomeSucceeded, result.Outcome, result.Message)
			require.Equal(t, []string{want}, f.query(`SELECT id FROM "my schema"."it's a ""table""?"`), typed)
		}
		f.entry("name: public.STOCK")
		f.fails(api.ReasonInvalidSpec, "public.Stock", "public.stock", "spell it exactly")
	})
}

func TestCollidingColumnsAreRefused(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, `CREATE VIEW v AS SELECT 1 AS id, 'a' AS note, 'b' AS "Note", 'c' AS "_VS_hash"`)
		f.fails(api.ReasonInvalidSpec, `"note"`, `"Note"`, "columns[].target")
		require.Empty(t, f.tables(`^wh\.`))
		f.entry("columns: [{name: Note, target: note2}]")
		f.fails(api.ReasonInvalidSpec, "viewsync's own _vs_hash")
		f.entry("columns: [{name: Note, target: note2}], exclude: [_vs_hash]")
		f.sync("Full +1 ~0 -0 key=id KeyDiscovered Promoted")
		require.Equal(t, []string{"a|b"}, f.query("SELECT note, note2 FROM v"))
	})
}

func TestSnakeCaseNaming(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, `CREATE VIEW "V" AS SELECT 1 AS "OrderID", 2 AS "Order Date", 3 AS "unitPrice", 4 AS "KeptAsAsked"`)
		f.pipeline.Spec.Destination.Naming = api.NamingSnakeCase
		f.entry("name: V, columns: [{name: keptasasked, target: KeptAsAsked}]")
		require.Equal(t, "wh.v", f.sync("Full +1 ~0 -0 key=OrderID KeyDiscovered Promoted").Target)
		f.requireColumns("order_id", "order_date", "unit_price", "KeptAsAsked")
		f.sync("RowHash +0 ~0 -0 key=OrderID")
	})
}

func TestExcludedColumnsAreNeverSelected(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, "CREATE TABLE v (id int PRIMARY KEY, name text, ssn text, salary int); INSERT INTO v VALUES (1, 'a', 'x', 9)")
		f.source("GRANT SELECT (id, name) ON v TO " + f.asNewLogin())
		f.fails(api.ReasonPermissionDenied, "GRANT SELECT")

		f.entry("exclude: [snn]")
		f.fails(api.ReasonInvalidSpec, `exclude names "snn"`, `did you mean "ssn"`)
		f.entry("include: [id, nome]")
		f.fails(api.ReasonInvalidSpec, `include names "nome"`)

		f.pipeline.Spec.Defaults.Exclude = []api.Identifier{"SALARY", "not_in_this_view"}
		f.entry("exclude: [ssn]")
		f.sync("RowHash +1 ~0 -0 key=id Promoted")
		f.requireColumns("id", "name")
		f.entry("include: [name, id, salary]")
		f.sync(noChange)
		f.entry("include: [salary]")
		f.fails(api.ReasonInvalidSpec, "no column is left")
	})
}

func TestReorderedColumnsChangeNothing(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, `
			CREATE TABLE t AS SELECT n / 2 AS from_id, n % 2 AS to_id, 5 AS fare FROM generate_series(0, 3) n;
			CREATE VIEW v AS TABLE t`)
		f.sync("Full +4 ~0 -0 key=from_id,to_id KeyDiscovered Promoted")
		f.source("DROP VIEW v; CREATE VIEW v AS SELECT fare, to_id, from_id FROM t; UPDATE t SET fare = 9 WHERE from_id > to_id")
		f.sync("RowHash +0 ~1 -0 key=to_id,from_id")
		f.expect(api.ActionFull, "Full +4 ~0 -4 key=to_id,from_id")
		require.Equal(t, []string{"0|0|5", "0|1|5", "1|0|9", "1|1|5"}, f.landed())
	})
}

func TestSwappedTargetsRewriteEveryRow(t *testing.T) {
	onEveryWarehouse(t, func(t *testing.T, w *warehouse) {
		f := w.newFixture(t, "CREATE VIEW v AS SELECT 1 AS id, 10 AS a, 20 AS b")
		f.sync("Full +1 ~0 -0 key=id KeyDiscovered Promoted")
		f.entry("columns: [{name: a, target: b}, {name: b, target: a}]")
		f.sync("Full +1 ~0 -1 key=id SchemaChanged")
		require.Equal(t, []string{"20|10"}, f.query("SELECT a, b FROM v"))
	})
}
