package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
)

// intoPostgres is a fixture whose destination is PostgreSQL, with a role there that may read nothing yet.
type intoPostgres struct {
	*fixture
	destination, analyst string
}

func newIntoPostgres(t *testing.T, setUp string) intoPostgres {
	t.Parallel()
	f := postgreSQL.newFixture(t, setUp)
	p := intoPostgres{fixture: f, destination: f.store.(*postgresStore).database, analyst: testenv.NewName()}
	p.inDestination("CREATE ROLE <analyst>; CREATE SCHEMA wh; GRANT USAGE ON SCHEMA wh TO <analyst>")
	return p
}

func (p intoPostgres) inDestination(statements string) []string {
	p.t.Helper()
	return p.plainQuery(strings.ReplaceAll(statements, "<analyst>", p.analyst))
}

func (p intoPostgres) analystSession() *pgconn.PgConn {
	p.t.Helper()
	conn := connect(p.t, p.destination)
	execute(p.t, conn, "SET search_path = wh; SET ROLE "+p.analyst)
	return conn
}

func (p intoPostgres) asAnalyst(query string) []string {
	p.t.Helper()
	return asLines(execute(p.t, p.analystSession(), query))
}

func (p intoPostgres) requireAnalystFails(query, message string) {
	p.t.Helper()
	require.ErrorContains(p.t, p.analystSession().Exec(p.t.Context(), query).Close(), message)
}

func requireFailed(t *testing.T, result api.TaskResult, reason api.Reason, parts ...string) {
	t.Helper()
	require.Equal(t, reason, result.Reason, result.Message)
	for _, part := range parts {
		require.Contains(t, result.Message, part)
	}
}

func TestPostgresFullLoadKeepsWhatPeopleAdded(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.sync(firstSync)
	p.inDestination(`GRANT SELECT ON v TO <analyst>; CREATE UNIQUE INDEX by_id ON v (id); CREATE VIEW ids AS SELECT id FROM v;
		ALTER TABLE v ENABLE ROW LEVEL SECURITY; CREATE POLICY only_red ON v USING (colour = 'red')`)

	p.source("INSERT INTO t VALUES (4, 'red', 1), (5, 'blue', 1)")
	p.expect(api.ActionFull, "Full +5 ~0 -3 key=id")
	require.Equal(t, []string{"1", "2", "4"}, p.asAnalyst("SELECT id FROM v ORDER BY id"))
	require.Equal(t, []string{"5|by_id"}, p.inDestination("SELECT count(*), to_regclass('by_id') FROM ids"))
}

func TestPostgresReadersBlockNoSync(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.spec(`
		views: [{name: v, history: {}}]
		models:
		- {name: plain, sql: 'select id from {{ ref "v" }}'}
		- {name: sizes, materialize: true, select: {from: [v], groupBy: [size]}}`)
	p.build(api.ActionSync)
	p.inDestination("GRANT SELECT ON ALL TABLES IN SCHEMA wh TO <analyst>")
	const counts = "SELECT (SELECT count(*) FROM v), (SELECT count(*) FROM v_history), (SELECT count(*) FROM plain), (SELECT count(*) FROM sizes)"
	holding, notYetReading := p.analystSession(), p.analystSession()
	execute(t, holding, "BEGIN ISOLATION LEVEL REPEATABLE READ; "+counts)
	execute(t, notYetReading, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")

	for _, action := range []api.Action{api.ActionSync, api.ActionFull} {
		p.source("DELETE FROM t WHERE id = (SELECT max(id) FROM t)")
		p.build(action)
	}
	require.Equal(t, []string{"3|0|3|2"}, asLines(execute(t, holding, counts)))
	require.Equal(t, []string{"3|0|3|2"}, asLines(execute(t, notYetReading, counts)))
	require.Equal(t, []string{"1|2|1|1"}, p.asAnalyst(counts))
}

func TestPostgresNamesTheViewThatBlocksAChangeOfShape(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.entry(freelyChanging)
	p.sync(firstSync)
	p.inDestination("CREATE VIEW report AS SELECT id, size FROM v")
	before := p.landed()

	for _, columns := range []string{"id, colour", "id, colour, size::bigint"} {
		p.redefine("SELECT " + columns + " FROM t")
		p.fails(api.ReasonSchemaRefused, "view wh.report", "size")
		require.Equal(t, before, p.landed())
	}
	p.redefine("SELECT id, size, 1 AS added FROM t")
	p.build(api.ActionSync)
	p.requireEqual()
	require.Len(t, p.inDestination("TABLE report"), 3)
}

const stackedViews = `
	views: [{name: v, schemaEvolution: {removed: Drop}}]
	models:
	- {name: lower, select: {from: [v]}}
	- {name: upper, union: {from: [lower, v]}}`

func TestPostgresViewModelsFollowAChangeOfShape(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.spec(stackedViews)
	p.build(api.ActionSync)
	p.inDestination("GRANT SELECT ON lower, upper TO <analyst>; ALTER VIEW upper SET (security_barrier = true)")

	p.redefine("SELECT id, colour, size * 1e10::bigint AS size FROM t")
	p.build(api.ActionSync, "v")
	require.Equal(t, []string{"70000000000|6"}, p.asAnalyst("SELECT max(size), count(*) FROM upper"), "before the models have run")
	p.build(api.ActionSync)

	p.redefine("SELECT id, colour FROM t")
	p.build(api.ActionSync, "v")
	p.requireAnalystFails("TABLE upper", "run this model again")
	p.build(api.ActionSync)
	require.Equal(t, []string{"3|blue", "3|blue"}, p.asAnalyst("SELECT * FROM upper WHERE id = 3"))
	require.Len(t, p.asAnalyst("TABLE lower"), 3)
	require.Equal(t, []string{"{security_barrier=true}"}, p.inDestination("SELECT reloptions FROM pg_class WHERE oid = 'upper'::regclass"))

	p.spec("publish: Together")
	p.redefine("SELECT id FROM t")
	p.build(api.ActionSync)
	require.Equal(t, []string{"3", "3"}, p.asAnalyst("SELECT * FROM upper WHERE id = 3"))
}

func TestPostgresBreaksNoViewOverAModel(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.spec(stackedViews)
	p.build(api.ActionSync)
	p.inDestination("CREATE VIEW report AS SELECT size FROM upper")

	for _, columns := range []string{"id, colour", "id, colour, size::bigint"} {
		p.redefine("SELECT " + columns + " FROM t")
		requireFailed(t, p.try(api.ActionSync, "v")["v"], api.ReasonSchemaRefused, "report")
		require.Len(t, p.inDestination("TABLE report"), 6)
	}
}

func TestPostgresViewModelReturnsToItsUpstream(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.spec(stackedViews)
	p.build(api.ActionSync)
	p.inDestination("ALTER TABLE v RENAME TO set_aside") // The views go with it.
	p.source("DELETE FROM t WHERE id = 3")
	p.build(api.ActionSync)
	require.Len(t, p.inDestination("TABLE upper"), 4)
}

func TestPostgresTableModelKeepsWhoMayReadIt(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	withColumns := func(columns string) {
		p.spec(`
			models:
			- {name: m, materialize: true, select: {from: [v], columns: [` + columns + `]}}
			- {name: over_m, select: {from: [m], columns: [{name: id}]}}`)
	}
	withColumns("{name: id}, {name: colour}")
	p.build(api.ActionSync)
	p.inDestination(`GRANT SELECT (id, colour) ON m TO <analyst>; GRANT SELECT ON over_m TO PUBLIC; ALTER TABLE m ENABLE ROW LEVEL SECURITY;
		CREATE POLICY "only red" ON m FOR SELECT USING (EXISTS (SELECT WHERE m.colour = 'red'));
		ALTER DEFAULT PRIVILEGES IN SCHEMA wh GRANT SELECT ON TABLES TO <analyst>`)

	withColumns("{name: size}, {name: colour}, {name: id}")
	p.build(api.ActionSync, "m")
	require.Equal(t, []string{"1", "2"}, p.asAnalyst("SELECT id FROM m ORDER BY id"))
	require.Len(t, p.asAnalyst("TABLE over_m"), 3)
	p.requireAnalystFails("SELECT size FROM m", "permission denied")

	withColumns("{name: id}")
	requireFailed(t, p.try(api.ActionSync, "m")["m"], api.ReasonSchemaRefused, "policies", "colour")
	require.Equal(t, []string{"1", "2"}, p.asAnalyst("SELECT id FROM m ORDER BY id"))
}

func numberedColumns(count int, value string) string {
	columns := make([]string, count)
	for i := range columns {
		columns[i] = fmt.Sprintf("%s AS c%d", value, i+1)
	}
	return strings.Join(columns, ", ")
}

func TestPostgresSaysWhatCannotLand(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	long := strings.Repeat("é", 32)
	for _, test := range []struct {
		entry, columns string
		reason         api.Reason
		says           []string
	}{
		{"columns: [{name: id, target: " + long + "}]", "1 AS id", api.ReasonInvalidSpec, []string{`column "id"`, "64 bytes", "columns[].target"}},
		{"target: " + long, "1 AS id", api.ReasonInvalidSpec, []string{long, "shorter target"}},
		{"history: {}, target: " + strings.Repeat("x", 56), "1 AS id", api.ReasonInvalidSpec, []string{"x_history", "shorter target"}},
		{"", "1 AS xmin", api.ReasonInvalidSpec, []string{`column "xmin"`, "system column", "columns[].target"}},
		{"", numberedColumns(1598, "true"), api.ReasonInvalidSpec, []string{`"c1598"`, "exclude 1"}},
		{"history: {}", numberedColumns(1596, "true"), api.ReasonInvalidSpec, []string{`"c1596"`, "exclude 1"}},
		{"", numberedColumns(1100, "1::bigint"), api.ReasonValueRejected, []string{"pages", `"c986"`, "exclude"}},
	} {
		p.entry(test.entry)
		p.redefine("SELECT " + test.columns)
		p.fails(test.reason, test.says...)
		require.Empty(t, p.tables(`^wh\.`))
	}
	p.entry("mode: Full, target: " + long[2:] + "x")
	p.redefine("SELECT " + numberedColumns(1597, "true"))
	p.sync("Full +1 ~0 -0")
}

func TestPostgresCutsNoNameOfAModel(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	long := strings.Repeat("x", 64)
	p.spec(`
		models:
		- {name: aliased, sql: 'select id as ` + long + ` from {{ ref "v" }}'}
		- {name: renamed, select: {from: [v], columns: [{name: ` + long + `, column: id}]}}
		- {name: hidden, materialize: true, select: {from: [v], columns: [{name: ctid, column: id}]}}`)
	results := p.try(api.ActionSync)
	requireFailed(t, results["aliased"], api.ReasonInvalidSpec, long, "63")
	requireFailed(t, results["renamed"], api.ReasonModelFailed, long, "63")
	requireFailed(t, results["hidden"], api.ReasonModelFailed, `"ctid"`, "system column")
	require.Equal(t, []string{"v"}, p.inDestination("SELECT relname FROM pg_class WHERE relnamespace = 'wh'::regnamespace"))
}

func TestPostgresCutsNoNameInAHistory(t *testing.T) {
	long := strings.Repeat("x", 55)
	p := newIntoPostgres(t, "CREATE VIEW v AS SELECT 1 AS "+long)
	p.entry("mode: Full, history: {}, " + freelyChanging)
	p.build(api.ActionSync)
	p.redefine("SELECT 2::bigint AS " + long)
	p.build(api.ActionSync)

	p.redefine("SELECT 'three' AS " + long)
	p.fails(api.ReasonSchemaRefused, "_vs_before_3_"+long, "columns[].target")
	p.entry("mode: Full, history: {}, columns: [{name: " + long + ", target: short}], " + freelyChanging)
	p.build(api.ActionSync)
	require.Equal(t, []string{"1", "2"}, p.inDestination("SELECT "+long+" FROM v_history ORDER BY 1"))
}

func TestPostgresAdoptsATableWithALongName(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	long := strings.Repeat("é", 31)
	p.entry("target: " + long)
	p.inDestination("CREATE TABLE " + long + " (id integer NOT NULL, colour varchar(2), mine text); INSERT INTO " + long + " VALUES (9, 'no', 'kept')")
	result := p.run(api.ActionSync, api.GuardAdopt)
	require.Equal(t, api.OutcomeSucceeded, result.Outcome, result.Message)

	aside := p.onlyTable("_before_")
	require.Contains(t, messages(result, api.ReasonTargetAdopted)[0], strings.ReplaceAll(aside, `"`, ""))
	require.Equal(t, []string{"9|no|kept"}, p.inDestination("TABLE "+aside))
	require.Equal(t, []string{"blue"}, p.inDestination("SELECT colour FROM "+long+" WHERE id = 3"))
	p.sync(noChange)
}

func TestPostgresRefusesTheSourcesOwnRelation(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.entry("name: t")
	p.pipeline.Spec.Destination.Schema = "public"
	p.build(api.ActionSync) // The same name in another database.

	p.destinationSecret["url"] = []byte(strings.Replace(postgres.URL(p.database), "127.0.0.1", "localhost", 1))
	requireFailed(t, p.run(api.ActionSync, api.GuardAdopt), api.ReasonTargetConflict, "public.t is the source's own relation")
	p.entry("name: v")
	p.fails(api.ReasonTargetConflict, "public.v is the source's own relation")
	p.entry("name: t")
	p.inDestination("ALTER ROLE <analyst> LOGIN PASSWORD 'secret'")
	asSuperuser := p.destinationSecret["url"]
	p.destinationSecret["url"] = []byte(postgres.URLFor(p.analyst, "secret", p.database))
	p.fails(api.ReasonTargetConflict, "public.t is the source's own relation")
	p.destinationSecret["url"] = asSuperuser
	require.Contains(t, fmt.Sprint(p.check()), "the source's own relation")
	require.Equal(t, []string{"0"}, p.source("SELECT count(*) FROM pg_namespace WHERE nspname = '_viewsync'"))

	p.pipeline.Spec.Destination.Schema = "copies"
	p.build(api.ActionSync)
	require.Equal(t, []string{"3"}, p.source("SELECT count(*) FROM copies.t"))
}

func TestPostgresOverridesTheLoginsSettings(t *testing.T) {
	p := newIntoPostgres(t, `CREATE VIEW v AS SELECT 1 AS id, 'a\b' AS path, 0.1::float8 + 0.2::float8 AS sum, timestamptz '2024-02-03 04:05+00' AS at`)
	p.inDestination("ALTER ROLE <analyst> LOGIN PASSWORD 'secret'; GRANT CREATE ON SCHEMA wh TO <analyst>; CREATE SCHEMA _viewsync AUTHORIZATION <analyst>")
	for _, setting := range []string{
		"standard_conforming_strings = off", "TimeZone = 'Asia/Kathmandu'", "DateStyle = 'German, DMY'", "search_path = ''", "extra_float_digits = -5",
		"default_transaction_isolation = serializable", "statement_timeout = '2s'",
	} {
		p.inDestination("ALTER ROLE <analyst> SET " + setting)
	}
	p.destinationSecret["url"] = []byte(postgres.URLFor(p.analyst, "secret", p.destination))
	p.spec(`
		views: [{name: v, audits: [{max: at}, {max: sum}]}]
		models: [{name: m, select: {from: [v], where: [{column: path, op: "=", value: 'a\b'}]}}]`)
	p.build(api.ActionSync)
	rows, err := p.queryAsUser("SELECT *, current_setting('transaction_isolation'), current_setting('statement_timeout') FROM m")
	require.NoError(t, err)
	require.Equal(t, []string{`1|a\b|0.30000000000000004|2024-02-03 04:05:00+00|read committed|0`}, rows)
}

func TestPostgresModelsTakeEveryType(t *testing.T) {
	p := newIntoPostgres(t, `
		CREATE TABLE t (doc json, flag boolean, bytes bytea, ratio real, price numeric(6, 2), at timestamp);
		INSERT INTO t VALUES ('{"a": 1}', true, '\x0a00', 0.1, 1.5, '2024-01-01'), ('{"a":1}', false, '\x09ff', 16777216, 2.25, '2024-01-02'),
			('[]', NULL, NULL, 1, NULL, NULL);
		CREATE VIEW v AS TABLE t`)
	p.spec(`
		views: [{name: v, history: {}, key: {columns: [doc]}, audits: [{sum: ratio}]}]
		models:
		- name: extremes
			select:
				from: [v]
				columns: [{name: a, min: flag}, {name: b, max: flag}, {name: c, min: bytes}, {name: d, max: bytes}, {name: e, max: price}]
		- {name: total, select: {from: [v], where: [{column: ratio, op: ">=", value: 1}], columns: [{name: total, sum: ratio}]}}
		- {name: tenth, select: {from: [v], where: [{column: ratio, op: "=", value: 0.1}, {column: at, op: "<", value: "2024-01-02"}], columns: [{name: doc}]}}
		- {name: copied, materialize: true, refresh: Incremental, select: {from: [v]}}`)
	p.build(api.ActionSync)
	require.Equal(t, []string{`f|t|\x09ff|\x0a00|2.25`}, p.inDestination("TABLE extremes"))
	require.Equal(t, []string{"16777217"}, p.inDestination("TABLE total"))
	require.Equal(t, []string{`{"a": 1}`}, p.inDestination("TABLE tenth"))

	p.source("UPDATE t SET ratio = 2 WHERE flag IS NULL")
	results := p.build(api.ActionSync)
	require.Equal(t, "RowHash +0 ~1 -0 key=doc", summary(results["v"]))
	require.Equal(t, "Incremental +1 -1", refresh(results["copied"]))
	require.Equal(t, []string{"[]|Updated"}, p.inDestination("SELECT doc, _vs_end_reason FROM v_history"))
}

func TestPostgresReferencesCompareByBytes(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.inDestination(`CREATE TABLE theirs (name varchar(9) COLLATE "POSIX", amount numeric, id uuid, doc jsonb);
		INSERT INTO theirs VALUES ('a', 0.25, gen_random_uuid(), '1'), ('B', 0.5, '00000000-0000-0000-0000-000000000000', '2')`)
	p.spec(`
		references: [{name: r, table: theirs, columns: [{name: name, type: text}, {name: amount}, {name: id}, {name: doc, type: json}]}]
		models: [{name: m, select: {from: [r], columns: [{name: first, min: name}, {name: total, sum: amount}, {name: id, min: id}]}}]`)
	p.build(api.ActionSync)
	require.Equal(t, []string{"B|0.75|00000000-0000-0000-0000-000000000000"}, p.inDestination("SELECT first, trim_scale(total), id FROM m"))
	// Not every server has a collation that orders these two in another way.
	require.Equal(t, []string{`"C"`}, p.inDestination("SELECT pg_collation_for(first) FROM m"))
}
