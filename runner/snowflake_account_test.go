package runner_test

// These tests are about what an account's administrator may have set: policies, tags, parameters and limits on logins.

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

const sfHistory = `"RAW"."WH"."V_HISTORY"`

func (f *fixture) requireDecorated(name string) {
	f.t.Helper()
	require.Equal(f.t, [2]bool{true, true}, both(f.snowflake.Decorations(name)))
}

func TestSnowflakeSyncsGoOnUnderAPolicyOrATagAndRebuildsDoNot(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.entry("history: {}, " + freelyChanging)
	f.sync("Full +3 ~0 -0 key=id HistoryStarted KeyDiscovered Promoted")
	f.snowflake.Decorate(sfTable, snowflaketest.RowAccess)
	f.snowflake.Decorate(sfHistory, snowflaketest.ColumnTag)
	f.source("UPDATE t SET size = 0 WHERE id = 1")
	f.sync("RowHash +0 ~1 -0 key=id")
	f.redefine(`SELECT id, size::bigint, 1 AS tag, 2 AS "with tag (", 3 AS "masking policy #unknown_policy" FROM t`)
	f.sync("Full +3 ~0 -3 key=id SchemaChanged")

	f.redefine(`SELECT id, size::text, 1 AS tag, 2 AS "with tag (", 3 AS "masking policy #unknown_policy" FROM t`)
	for _, policy := range []snowflaketest.Policy{snowflaketest.RowAccess, snowflaketest.ColumnTag} {
		f.snowflake.Decorate(sfTable, policy)
		f.fails(api.ReasonInvalidSpec, "drop its policies or tags", "columns[].type")
	}
	f.snowflake.Decorate(sfTable, snowflaketest.NoPolicy)
	f.fails(api.ReasonInvalidSpec, sfHistory+" needs a new column")
	f.requireDecorated(sfTable)

	f.snowflake.Decorate(sfHistory, snowflaketest.NoPolicy)
	f.sync("Full +3 ~0 -3 key=id SchemaChanged TargetReloaded") // The columns' names are no policy.
	f.requireEqual()
}

func TestSnowflakeAdoptsNothingThatHasAPolicy(t *testing.T) {
	t.Parallel()
	const model = `"RAW"."WH"."M"`
	f := snowflake.newFixture(t, smallView)
	require.NoError(t, f.snowflake.Administer(t.Context(), `CREATE SCHEMA "RAW"."WH"`, "CREATE TABLE "+sfTable+" (A DATE)", "CREATE TABLE "+model+" (A DATE)"))
	f.snowflake.Decorate(sfTable, snowflaketest.RowAccess)
	f.snowflake.Decorate(model, snowflaketest.Tag)
	require.Contains(t, f.expect(api.ActionSync, "Failed InvalidSpec", api.GuardAdopt).Message, "to be adopted")

	f.spec(`{views: [], models: [{name: m, sql: "select 1 as a"}]}`)
	result := f.run(api.ActionSync, api.GuardAdopt)
	require.Equal(t, api.ReasonModelFailed, result.Reason)
	require.Contains(t, result.Message, "has policies or tags")
	f.requireDecorated(sfTable)
	f.requireDecorated(model)
	require.NotContains(t, f.forms(), "copy aside", "no policy would cover the copy")
}

func TestSnowflakeLeavesAnUnchangedViewAlone(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.spec(`{views: [{name: v}], models: [{name: m, sql: 'with tag as (select * from {{ ref "v" }}) select * from tag'}]}`)
	f.build(api.ActionSync)
	f.forms()
	f.build(api.ActionSync, "m")
	require.Contains(t, f.forms(), ", ddl, use, model columns, describe, begin")
}

func TestSnowflakeRunsNoStatementThatIsChainedToAUsersSQL(t *testing.T) {
	t.Parallel()
	const chained = "select id from v ->> DROP TABLE IF EXISTS " + sfTable
	f := snowflake.newFixture(t, smallView)
	f.sync(firstSync)
	_, err := f.queryAsUser(chained)
	require.ErrorContains(t, err, "starts a second statement")
	f.spec(fmt.Sprintf(`{views: [{name: v, audits: [{name: mine, sourceSQL: select 1, targetSQL: %q}]}], models: []}`, chained))
	require.Contains(t, fmt.Sprint(f.run(api.ActionSync)), "starts a second statement")
	f.spec(fmt.Sprintf(`{views: [{name: v}], models: [{name: m, sql: %q}]}`, chained))
	require.Contains(t, f.try(api.ActionSync)["m"].Message, "starts a second statement")
	f.requireEqual()
	require.False(t, slices.ContainsFunc(f.snowflake.TakeStatements(), func(sent snowflaketest.Statement) bool { return strings.Contains(sent.SQL, "->>") }))
}

func TestSnowflakeAccountWithParametersOfItsOwn(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	for name, value := range map[string]string{
		"ROWS_PER_RESULTSET": "2", "TIMESTAMP_INPUT_FORMAT": "DD.MM.YYYY HH24:MI", "DATE_INPUT_FORMAT": "DD.MM.YYYY", "TIME_INPUT_FORMAT": "HH12 AM",
		"BINARY_INPUT_FORMAT": "UTF8", "BINARY_OUTPUT_FORMAT": "BASE64", "AUTOCOMMIT": "false", "QUOTED_IDENTIFIERS_IGNORE_CASE": "true",
	} {
		f.snowflake.SetParameter(name, value)
	}
	f.sync(firstSync)
	f.sync(noChange)
	rows, err := f.queryAsUser("select id from v")
	require.NoError(t, err)
	require.Len(t, rows, 3)
}

// A session policy ends a login that a long read has left idle, or one that is too old, which may be before any statement.
func TestSnowflakeSignsInAgainBetweenAnyTwoStatements(t *testing.T) {
	t.Parallel()
	f := snowflake.newFixture(t, smallView)
	f.entry("audits: [{name: mine, sourceSQL: select count(*) from v, targetSQL: select count(*) from v}]")
	f.sync(firstSync)
	for size, end := range []func(){f.snowflake.EndLogins, f.snowflake.ExpireLogins} {
		var mutex sync.Mutex
		var ended []string
		f.snowflake.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
			mutex.Lock()
			defer mutex.Unlock()
			forms := []string{"describe", "claim", "hashes", "create staged", "put", "copy", "check key", "use", "begin", "drop table"}
			if slices.Contains(forms, statement.Form) && !slices.Contains(ended, statement.Form) {
				ended = append(ended, statement.Form)
				end()
			}
			return snowflaketest.Fault{}
		})
		f.source(fmt.Sprintf("UPDATE t SET size = %d WHERE id = 1", 100+size))
		f.sync("RowHash +0 ~1 -0 key=id")
		f.snowflake.Intercept(nil)
		require.Len(t, ended, 10)
		f.requireEqual()
		f.requireNothingLeftOver()
	}
}

func TestSnowflakeTransientTables(t *testing.T) {
	t.Parallel()
	const views = "{name: v, history: {}, " + freelyChanging + "}"
	f := snowflake.newFixture(t, smallView)
	transient := func(tables ...string) (all []string) {
		for _, table := range tables {
			if strings.HasPrefix(f.snowflake.DDL(`"RAW"."WH"."`+table+`"`), "create or replace TRANSIENT TABLE") {
				all = append(all, table)
			}
		}
		return all
	}
	f.spec("{views: [" + views + "], models: []}")
	f.build(api.ActionSync)

	f.pipeline.Spec.Destination.Snowflake.Transient = true
	f.spec("{views: [" + views + ", {name: t, history: {}, " + freelyChanging + "}], " +
		"models: [{name: m, select: {from: [t], columns: [{name: size}]}, materialize: true}]}")
	f.redefine("SELECT id, size::text FROM t")
	f.build(api.ActionSync)
	require.Equal(t, []string{"T", "M"}, transient("V", "T", "T_HISTORY", "M"))

	f.pipeline.Spec.Destination.Snowflake.Transient = false
	f.source("DROP VIEW v; ALTER TABLE t ALTER size TYPE text; CREATE VIEW v AS SELECT id, size FROM t")
	f.forms()
	f.build(api.ActionSync)
	require.Regexp(t, "rebuild.*model define", f.forms())
	require.Equal(t, []string{"T", "M"}, transient("V", "T", "T_HISTORY", "M"))
	require.NotContains(t, strings.Join(f.snowflake.InTimeTravel(), " "), "STAGED_")
}
