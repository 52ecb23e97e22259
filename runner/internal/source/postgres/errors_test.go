package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

func TestPrintedGrantsCure(t *testing.T) {
	t.Parallel()
	const body = `CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql %s AS $$ DECLARE n int; BEGIN %s; RETURN n; END $$; CREATE VIEW v AS SELECT f();`
	for name, tc := range map[string]struct {
		setUp string
		// foreseen says that check finds it, without a read.
		foreseen bool
	}{
		"what a function reads": {fmt.Sprintf(body, "", `SELECT r INTO n FROM rates JOIN app."Old Rates" USING (r)`), true},
		"a function and what it reads": {
			fmt.Sprintf(body, "", "n := app.g(1)") + `CREATE FUNCTION app.g(int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT r FROM rates; END;
			REVOKE ALL ON FUNCTION f, app.g FROM PUBLIC`, true},
		"a function with a path of its own": {fmt.Sprintf(body, "SET search_path = app", `SELECT r INTO n FROM "Old Rates"`) + "GRANT USAGE ON SCHEMA app TO LOGIN_HERE", true},
		"a definer":                         {fmt.Sprintf(body, "SECURITY DEFINER", "SELECT r INTO n FROM rates") + "ALTER FUNCTION f OWNER TO LOGIN_HERE_owner", true},
		"a view's owner":                    {"CREATE VIEW v AS TABLE rates; ALTER VIEW v OWNER TO LOGIN_HERE_owner", true},
		"an invoker's view under another":   {"CREATE VIEW w WITH (security_invoker) AS TABLE rates; CREATE VIEW v AS TABLE w", true},
		"a column":                          {"CREATE VIEW v WITH (security_invoker) AS SELECT r FROM rates; GRANT SELECT (hidden) ON rates TO LOGIN_HERE", true},
		"a built-in function":               {"CREATE VIEW v AS SELECT 2 AS r FROM pg_ls_waldir() LIMIT 1", true},
		"dynamic SQL":                       {fmt.Sprintf(body, "", "EXECUTE 'SELECT r FROM ' || 'rates' INTO n"), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, running.BorrowDatabase(t), `CREATE ROLE LOGIN_HERE_owner; CREATE SCHEMA app; CREATE SCHEMA neighbour;
				CREATE TABLE rates AS SELECT 2 AS r, 2 AS hidden; CREATE TABLE app."Old Rates" AS TABLE rates; CREATE TABLE neighbour.rates ();`+
				strings.ReplaceAll(tc.setUp, "TABLE rates", "SELECT r FROM rates")+"; GRANT SELECT ON v TO LOGIN_HERE")
			foreseen, err := s.check("v"), s.failure("v")
			require.Equal(t, api.ReasonPermissionDenied, fault.Reason(err), err)
			for _, grant := range fault.Grants(err) {
				require.NotContains(t, grant, "neighbour")
				require.Equal(t, tc.foreseen, strings.Contains(foreseen, grant), "%s in %s", grant, foreseen)
				s.administer(grant)
			}
			s.requireValues("v", api.TaskPlan{}, "2")
			require.Empty(t, s.check("v"))
		})
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	closed, err := testenv.FreePort(t.Context())
	require.NoError(t, err)
	s := newSite(t, running.NewDatabase(t, ""), fmt.Sprintf(`
		CREATE EXTENSION postgres_fdw;
		CREATE SERVER down FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%d');
		CREATE SERVER up FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%d', dbname 'postgres', sslmode 'disable');
		CREATE SERVER strange FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%[1]d');
		CREATE USER MAPPING FOR LOGIN_HERE SERVER down OPTIONS (password 'p'); CREATE USER MAPPING FOR LOGIN_HERE SERVER up OPTIONS (user 'LOGIN_HERE', password 'p');
		CREATE FOREIGN TABLE remote_down (n int) SERVER down; CREATE FOREIGN TABLE remote_gone (n int) SERVER up; CREATE FOREIGN TABLE unmapped (n int) SERVER strange;
		CREATE FOREIGN TABLE remote_private (rolname name) SERVER up OPTIONS (schema_name 'pg_catalog', table_name 'pg_authid');
		CREATE FUNCTION work() RETURNS int LANGUAGE plpgsql AS 'BEGIN CREATE TEMP TABLE w (); RETURN 1; END'; CREATE VIEW with_temp AS SELECT work();
		CREATE SCHEMA app; CREATE TABLE app.rates AS SELECT 2 AS r; GRANT USAGE ON SCHEMA app TO LOGIN_HERE;
		CREATE FUNCTION rate() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT r FROM rates); END'; CREATE VIEW off_path AS SELECT rate();
		CREATE FUNCTION lost() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT r FROM nowhere); END'; CREATE VIEW over_nothing AS SELECT lost();
		CREATE VIEW tenant AS SELECT current_setting('app.tenant');
		GRANT SELECT ON ALL TABLES IN SCHEMA public, app TO LOGIN_HERE`, closed, running.Port))

	for _, tc := range []struct {
		name   string
		reason api.Reason
		says   string
		// foreseen says that check has the same advice.
		foreseen bool
	}{
		{"remote_down", api.ReasonSourceUnreachable, `the foreign server "down" has failed`, false},
		{"remote_gone", api.ReasonSourceFailed, `the foreign server "up" has failed`, false},
		{"remote_private", api.ReasonPermissionDenied, `the foreign server "up" has failed`, false},
		{"unmapped", api.ReasonSourceFailed, `CREATE USER MAPPING FOR "` + s.user + `" SERVER "strange"`, true},
		{"with_temp", api.ReasonSourceFailed, "viewsync reads in a read-only transaction", true},
		{"off_path", api.ReasonViewBroken, `ALTER FUNCTION "public"."rate"() SET search_path = "app", public`, true},
		{"over_nothing", api.ReasonViewBroken, "a function in it names something that is gone", false},
		{"tenant", api.ReasonSourceFailed, "add ?app.tenant=...", true},
	} {
		err := s.failure(tc.name)
		sourcetest.RequireFault(t, err, tc.reason, tc.says)
		require.Empty(t, fault.Grants(err), tc.name)
		if tc.foreseen {
			require.Contains(t, s.check(tc.name), tc.says)
		}
	}

	cured := s.with("search_path=public,app&app.tenant=o'%5Cx")
	cured.requireValues("off_path", api.TaskPlan{}, "2")
	cured.requireValues("tenant", api.TaskPlan{}, `o'\x`)
	require.Empty(t, cured.check("off_path")+cured.check("tenant"))

	_, err = connect(t, s.url).Open(t.Context(), names.Relation{Schema: "public", Name: "dropped"}, "")
	sourcetest.RequireFault(t, err, api.ReasonRelationNotFound, "create it again")
}

func TestOptionsThatReachTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.BorrowDatabase(t), `CREATE SCHEMA "App"; GRANT USAGE ON SCHEMA "App" TO LOGIN_HERE;
		CREATE VIEW "App".v AS SELECT current_setting('application_name') AS name, current_setting('TimeZone') AS zone, current_setting('work_mem') AS memory;
		GRANT SELECT ON "App".v TO LOGIN_HERE`)
	s.with("schema=App&ApplicationName=etl&prepareThreshold=0&pgbouncer=true&targetServerType=primary&TimeZone=Etc/GMT%2B3&options=-c+work_mem=5MB").
		requireValues("v", api.TaskPlan{}, "etl", "Etc/GMT+3", "5MB")
	require.Contains(t, s.with("schema=App&IntervalStyle=iso_8601").check("v"), "the option intervalstyle")
	require.Empty(t, s.with("schema=App&DateStyle=ISO,%20MDY&extra_float_digits=2").check("v"))

	sourcetest.RequireFault(t, s.with("prepareTreshold=0").failure("v"), api.ReasonSecretInvalid, "prepareTreshold")
	sourcetest.RequireFault(t, s.with("work_mem=much").failure("v"), api.ReasonSecretInvalid, "work_mem")
	sourcetest.RequireFault(t, s.with("targetServerType=secondary").failure("v"), api.ReasonSourceUnreachable, "standby")
	denied := s.with("log_statement=none").failure("v")
	sourcetest.RequireFault(t, denied, api.ReasonPermissionDenied, "log_statement")
	require.Empty(t, fault.Grants(denied), "CONNECT is not what it lacks")
}
