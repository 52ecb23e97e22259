package runner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

const sfTable = `"RAW"."WH"."V"`

// forms returns the forms of the statements sent since the last call.
func (f *fixture) forms() string {
	var forms []string
	for _, statement := range f.snowflake.TakeStatements() {
		forms = append(forms, statement.Form)
	}
	return strings.Join(forms, ", ")
}

func TestSnowflakeValuesLandExactly(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, `CREATE VIEW v AS SELECT 1 AS id, true AS yes, (-32768)::smallint AS small, 9223372036854775807 AS big,
		0.5::real AS single, '-Infinity'::float8 AS far, 98765432109876543210987654321098.765432::numeric(38,6) AS exact,
		''::text AS empty, NULL::text AS none, '\x00ff'::bytea AS bytes, '{"a": [1.50, null]}'::jsonb AS doc, date '0001-01-01' AS day,
		time '23:59:59.999999' AS clock, timestamp '9999-12-31 23:59:59.999999' AS wall, timestamptz '2031-12-31 23:59:59.5+01' AS instant`)
	f.sync("Full +1 ~0 -0 key=id KeyDiscovered Promoted")
	const values = `1|true|-32768|9223372036854775807|0.5|%s|98765432109876543210987654321098.765432||∅|%s|{"a": [1.50, null]}|` +
		`0001-01-01|23:59:59.999999|9999-12-31 23:59:59.999999|2031-12-31 22:59:59.5+00`
	require.Equal(t, []string{fmt.Sprintf(values, "-inf", `\x00\xFF`)}, f.landed())
	f.sync(noChange)

	rows, err := f.queryAsUser("select id, yes, small, big, single, far, exact, empty, none, bytes, doc, day, clock, wall, instant from v")
	require.NoError(t, err)
	require.Equal(t, []string{fmt.Sprintf(values, "-inf", "00ff")}, rows)
	_, err = f.queryAsUser("/* select */ drop table v")
	require.ErrorContains(t, err, "only a SELECT")
}

func TestSnowflakeLimits(t *testing.T) {
	for name, tc := range map[string]struct{ value, want, says string }{
		"long text":     {"repeat('x', 17000000)", "Failed ValueRejected", `column "x" holds a value of 17000000 bytes`},
		"long bytes":    {"repeat('x', 9000000)::bytea", "Failed ValueRejected", `column "x"`},
		"scale 38":      {"0::numeric(38,38)", "Failed InvalidSpec", "columns[].type"},
		"name collides": {`1 AS "current_date", 2 AS current_date_, 3`, "Failed InvalidSpec", "would both land as CURRENT_DATE_"},
		"repeated key":  {`'[{"a": 1}, {"a": {"a": 1}, "a": 2}]'::json`, "Full +1 ~0 -0 ValuesSubstituted", "repeated key"},
		"long number":   {"to_jsonb(1e39 + 1)", "Full +1 ~0 -0 ValuesSubstituted", "nearest double"},
		"harmless JSON": {`'{"a": {"a": "\"a\":1e999"}, "b": [{"a": 1.5e300}, {"a": 1e-7}]}'::json`, "Full +1 ~0 -0", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := snowflake.newFixture(t, "CREATE VIEW v AS SELECT "+tc.value+" AS x")
			f.entry("mode: Full")
			require.Contains(t, fmt.Sprint(f.sync(tc.want).Events), tc.says)
		})
	}
}

func TestSnowflakeNames(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, `CREATE TABLE t AS SELECT n AS "Part ""No""", date '2002-02-02' AS "current_date", 3 AS "größe %s \?" FROM generate_series(1, 2) n;
		CREATE VIEW v AS TABLE t`)
	f.pipeline.Spec.Destination.WorkSchema = `it's (a) \ schema`
	f.sync(`Full +2 ~0 -0 key=Part "No" KeyDiscovered Promoted`)
	f.source(`UPDATE t SET "current_date" = '2003-03-03' WHERE "Part ""No""" = 2`)
	f.sync(`RowHash +0 ~1 -0 key=Part "No"`)
	f.requireEqual()
	require.Equal(t, []string{`PART "NO"`, "CURRENT_DATE_", `GRÖßE %S \?`}, f.query("SELECT column_name FROM (DESCRIBE v) LIMIT 3"))
}

func TestSnowflakeStatementsOfEachKindOfRun(t *testing.T) {
	t.Parallel()
	const (
		inspect = "describe, state and count, "
		// Only after a run that has staged rows can there be tables left over.
		start, afterStaging = inspect + "claim unchanged, ", inspect + "show, claim unchanged, "
		stage               = "create staged, put, copy, "
		commit              = "log and count, commit, drop table"
	)
	f := snowflake.newFixture(t, smallView)
	f.sync(firstSync)
	require.Equal(t, inspect+"claim, create log, create schema, create log, create stage, create state, claim, show, state, "+
		stage+"profile, sample, clashes, create table, create schema, create table, begin, fence, overwrite, "+commit, f.forms())

	plan := f.plan(api.ActionSync)
	require.Equal(t, noChange, summary(f.runPlan(t.Context(), plan)[0]))
	var forms []string
	for _, statement := range f.snowflake.TakeStatements() {
		forms = append(forms, statement.Form)
		require.JSONEq(t, fmt.Sprintf(`{"app": "viewsync", "pipeline": "data/p", "task": "p-v", "run": %q}`, plan.RunID), statement.Tag)
	}
	require.Equal(t, afterStaging+"hashes, begin, fence, log, commit", strings.Join(forms, ", "), "no DDL, no PUT, and no write to the target")
	f.sync(noChange)
	require.Equal(t, start+"hashes, begin, fence, log, commit", f.forms())

	f.source("UPDATE t SET size = 0 WHERE id = 1")
	f.sync("RowHash +0 ~1 -0 key=id")
	require.Equal(t, start+"hashes, "+stage+"check key, begin, fence, merge, "+commit, f.forms())

	f.expect(api.ActionFull, "Full +3 ~0 -3 key=id")
	require.Equal(t, afterStaging+stage+"count key, begin, fence, overwrite, "+commit, f.forms())

	f.entry("mode: Watermark, watermark: {column: size}")
	f.run(api.ActionSync)
	f.source("UPDATE t SET size = 9 WHERE id = 1")
	f.forms()
	f.sync("Watermark +0 ~1 -0 key=id")
	require.Equal(t, start+"hashes within, "+stage+"hashes by key, insert replaced, check key, begin, fence, merge, "+commit, f.forms())

	// A run that has claimed the target and not committed may yet wake up, so the next drops its tables, and signs in again.
	f.dieAfter("claim unchanged")
	f.forms()
	f.sync("Watermark +0 ~0 -0 key=id")
	require.Equal(t, inspect+"claim, show, state, hashes within, begin, fence, log, commit", f.forms())
}

func TestSnowflakeKeySearchTakesAHandfulOfQueries(t *testing.T) {
	t.Parallel()
	var columns []string
	for i := range 40 {
		columns = append(columns, fmt.Sprintf("least(n, 19999) * %d AS c%[1]d", i+1))
	}
	f := snowflake.newFixture(t, "CREATE VIEW v AS SELECT "+strings.Join(columns, ", ")+" FROM generate_series(1, 20000) n")
	f.sync("Full +20000 ~0 -0 NoKeyFound")
	require.Contains(t, f.forms(), "copy, profile, sample, clashes, create table")
}

func TestSnowflakeKeepsGrantsPoliciesAndStreams(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.sync(firstSync)
	f.snowflake.Decorate(sfTable, snowflaketest.Masking)
	f.entry(freelyChanging)
	f.expect(api.ActionFull, "Full +3 ~0 -3 key=id")
	f.source("DROP VIEW v; CREATE VIEW v AS SELECT id, size::bigint, 1 AS extra FROM t")
	f.sync("Full +3 ~0 -3 key=id SchemaChanged")
	require.Equal(t, [2]bool{true, true}, both(f.snowflake.Decorations(sfTable)))

	f.source("DROP VIEW v; CREATE VIEW v AS SELECT id, size::text FROM t")
	f.fails(api.ReasonInvalidSpec, "drop its policies")
	f.snowflake.Decorate(sfTable, snowflaketest.RowAccess)
	f.fails(api.ReasonInvalidSpec, "drop its policies")
	f.snowflake.Decorate(sfTable, snowflaketest.NoPolicy)
	require.Contains(t, f.sync("Full +3 ~0 -3 key=id SchemaChanged TargetReloaded").Events[1].Message, "streams")
	require.Equal(t, [2]bool{true, false}, both(f.snowflake.Decorations(sfTable)))
}

func both(a, b bool) [2]bool { return [2]bool{a, b} }

func TestSnowflakeAdopt(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	require.NoError(t, f.snowflake.Administer(t.Context(), `CREATE SCHEMA "RAW"."WH"`, "CREATE TABLE "+sfTable+" (REMARK VARCHAR)"))
	f.tamper("INSERT INTO wh.v VALUES ('mine')")
	f.fails(api.ReasonAdoptRefused, "viewsync did not make it", "REMARK")
	f.expect(api.ActionSync, "Full +3 ~0 -1 key=id TargetAdopted KeyDiscovered Promoted TargetReloaded", api.GuardAdopt)
	f.requireEqual()
	require.Equal(t, []string{"mine"}, f.copiedAside())

	require.NoError(t, f.snowflake.Administer(t.Context(), "ALTER TABLE "+sfTable+" ADD COLUMN NOTE VARCHAR"))
	f.fails(api.ReasonAdoptRefused, "NOTE")
}

func TestSnowflakeMissingPrivileges(t *testing.T) {
	for privilege, tc := range map[string]struct{ on, grant string }{
		"CREATE STAGE":  {`"RAW"."_VIEWSYNC"`, `GRANT USAGE, CREATE TABLE, CREATE STAGE ON SCHEMA "RAW"."_VIEWSYNC" TO ROLE LOADING`},
		"CREATE TABLE":  {`"RAW"."_VIEWSYNC"`, `GRANT USAGE, CREATE TABLE, CREATE STAGE ON SCHEMA "RAW"."_VIEWSYNC" TO ROLE LOADING`},
		"CREATE SCHEMA": {`"RAW"`, `GRANT USAGE, CREATE TABLE ON SCHEMA "RAW"."WH" TO ROLE LOADING`},
	} {
		t.Run(privilege, func(t *testing.T) {
			t.Parallel()
			f := snowflake.newFixture(t, smallView)
			require.NoError(t, f.snowflake.Administer(t.Context(), `CREATE SCHEMA "RAW"."_VIEWSYNC"`))
			f.snowflake.Deny(privilege, tc.on)
			require.Equal(t, []string{tc.grant}, grantsOf(f.check()))
			text, err := json.Marshal(f.fails(api.ReasonPermissionDenied, tc.grant))
			require.NoError(t, err)
			require.NotContains(t, string(text), "MII")
		})
	}
}

func TestSnowflakeNeedsNoCreateSchemaOnceTheSchemasExist(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	require.NoError(t, f.snowflake.Administer(t.Context(), `CREATE SCHEMA "RAW"."_VIEWSYNC"`, `CREATE SCHEMA "RAW"."WH"`))
	f.snowflake.Deny("CREATE SCHEMA", `"RAW"`)
	require.Empty(t, grantsOf(f.check()))
	f.sync(firstSync)
}

// This test is not parallel: it sets the folder for temporary files.
func TestSnowflakeUploadsWhileItReads(t *testing.T) {
	// Random hex does not compress, so this makes three files.
	f := snowflake.newFixture(t, `CREATE VIEW v AS SELECT n AS id, (SELECT string_agg(md5(n || '.' || i), '') FROM generate_series(1, 32) i) AS noise
		FROM generate_series(1, 150000) n`)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var read, readAtFirstPut, mostFiles atomic.Int64
	f.during = func(progress api.Progress) { read.Store(progress.RowsRead) }
	f.snowflake.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if statement.Form == "put" {
			readAtFirstPut.CompareAndSwap(0, read.Load())
			time.Sleep(time.Second) // A slow upload must hold the writer up, and not fill the disk.
			files, _ := filepath.Glob(scratch + "/*/*.parquet")
			mostFiles.Store(max(mostFiles.Load(), int64(len(files))))
		}
		return snowflaketest.Fault{}
	})
	f.sync("Full +150000 ~0 -0 key=id KeyDiscovered Promoted")
	require.Contains(t, f.forms(), "create staged, put, put, put, copy")
	require.Less(t, readAtFirstPut.Load(), int64(149_000))
	require.LessOrEqual(t, mostFiles.Load(), int64(2))
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
}
