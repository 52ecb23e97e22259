package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/testenv"
)

const oddPassword = `p@ss: "#'\ é`

// catalog moves to a new working directory, and returns the connection string of a login that may read most of a new database.
func catalog(t *testing.T) (url, database, user string) {
	t.Chdir(t.TempDir())
	database, user = postgres.NewDatabase(t, ""), testenv.NewName()
	require.NoError(t, postgres.Exec(t.Context(), database, strings.ReplaceAll(`
		CREATE TABLE parts (id int PRIMARY KEY, bin int NOT NULL, slot int NOT NULL, UNIQUE (bin, slot)); INSERT INTO parts VALUES (1, 1, 1), (2, 1, 2);
		CREATE TABLE log (line text);
		CREATE SCHEMA r; CREATE VIEW r.parts AS TABLE parts; CREATE VIEW r."no: #1" AS TABLE parts; CREATE VIEW r.parts_old AS TABLE parts;
		CREATE MATERIALIZED VIEW r.totals AS TABLE parts; CREATE MATERIALIZED VIEW r.unfilled AS TABLE parts WITH NO DATA;
		CREATE ROLE LOGIN_HERE LOGIN PASSWORD $$`+oddPassword+`$$;
		GRANT USAGE ON SCHEMA r TO LOGIN_HERE; GRANT SELECT ON ALL TABLES IN SCHEMA public, r TO LOGIN_HERE;
		CREATE VIEW r.private AS TABLE parts`, "LOGIN_HERE", user)))
	return postgres.URLFor(user, oddPassword, database), database, user
}

func TestInitListAndRun(t *testing.T) {
	url, _, _ := catalog(t)
	stdout, _ := viewsync(t, 0, url+"\r\n", "init", "-", "--name", "on")
	require.Contains(t, stdout, "4 views, and has 2 tables as comments; viewsync list says why 2 more cannot be read")
	pipeline, err := os.ReadFile("pipeline.yaml")
	require.NoError(t, err)
	require.NotContains(t, string(pipeline)+stdout, "p@ss")
	for _, setting := range []string{"yieldAfter: 2s", "skipUnchanged: {}", "keyless: true"} {
		require.Contains(t, string(pipeline), setting)
	}
	secret, err := os.Stat("secret.yaml")
	require.NoError(t, err)
	require.EqualValues(t, 0o600, secret.Mode())

	stdout, _ = viewsync(t, 0, "", "list", "-f", ".")
	require.Regexp(t, `^Tables \(2\)
  NAME +KEY +READABLE
  public.log +- +yes
  public.parts +id or bin,slot +yes

Views \(6\)
  NAME +KEY +READABLE
  r.no: #1 +- +yes
  r.parts +- +yes
  r.parts_old +- +yes
  r.private +- +no
  r.totals \(materialized\) +- +yes
  r.unfilled \(materialized\) +- +no

cannot read r.private .*GRANT SELECT ON "r"."private".*
cannot read r.unfilled .*REFRESH.*
$`, stdout)
	stdout, _ = viewsync(t, 0, "", "list", "-f", ".", "--match", "parts", "-o", "json")
	require.JSONEq(t, `{"name":"public.parts","unqualified":true,"kind":"table","keys":[["id"],["bin","slot"]],"readable":true}`, stdout)

	// The comments are ready to be taken in too.
	require.NoError(t, os.WriteFile("pipeline.yaml", []byte(strings.NewReplacer("# tables", "tables", "#   ", "  ").Replace(string(pipeline))), 0o600))
	stdout, _ = viewsync(t, 0, "", "run", "-f", "pipeline.yaml", "-f", "secret.yaml")
	require.Equal(t, 6, strings.Count(stdout, "Succeeded"))
	require.Contains(t, stdout, "on-public-parts")

	_, stderr := viewsync(t, 2, "", "init", url)
	require.Contains(t, stderr, "pipeline.yaml exists")
}

func TestInitWithThePasswordApart(t *testing.T) {
	_, database, user := catalog(t)
	url := "jdbc:" + strings.Replace(postgres.URLFor("", "", database), "postgres://:@", "postgresql://", 1)
	_, stderr := viewsync(t, 1, "wrong", "init", url, "--username", user, "--password-file", "-", "--dir", "new")
	require.Contains(t, stderr, "nothing was written")
	_, stderr = viewsync(t, 1, oddPassword, "init", url, "--username", user, "--password-file", "-", "--dir", "new", "--match", "r.private")
	require.Contains(t, stderr, "GRANT")
	require.NoDirExists(t, "new")

	stdout, _ := viewsync(t, 0, oddPassword+"\n", "init", url, "--username", user, "--password-file", "-", "--dir", "new", "--match", "*.parts")
	require.Contains(t, stdout, "1 view and 1 table")
	viewsync(t, 0, "", "check", "-f", "new")
}

func TestRunDiscovers(t *testing.T) {
	url, _, _ := catalog(t)
	viewsync(t, 0, "", "init", url, "--name", "p")
	pipeline := func(spec string) string {
		return `{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: p},
			spec: {source: {secretRef: {name: p-db}}, destination: {schema: wh, duckdb: {path: wh.duckdb}}, ` + spec + "}}"
	}
	run := func(code int, spec string) (stdout, stderr string) {
		return viewsync(t, code, "# YAML\n"+strings.ReplaceAll(pipeline(spec), "\t", " "), "run", "-f", "-", "-f", "secret.yaml")
	}
	stdout, stderr := run(0, `discover: [{match: "r.*t*s*", except: ["*_old"]}, {match: "x.*"}], views: [{name: r.totals, target: sums}]`)
	require.Regexp(t, `TIME\np-sums +Succeeded.*\np-parts +Succeeded.*\n\n`, stdout)
	require.Contains(t, stderr, `"x.*" matches nothing`)

	stdout, stderr = run(1, `discover: [{match: "*.parts"}], views: [{name: r.parts}]`)
	require.Regexp(t, `p-parts +Succeeded`, stdout)
	require.Contains(t, stderr, "discover matches public.parts, which is not synced")

	_, stderr = run(2, `discover: [{match: "a.b.c"}]`)
	require.Contains(t, stderr, "3 parts")
	require.NoError(t, os.WriteFile("secret.yaml", []byte("{apiVersion: v1, kind: Secret, metadata: {name: p-db}, stringData: {url: nothing}}"), 0o600))
	_, stderr = run(1, `discover: [{match: "*"}]`)
	require.Contains(t, stderr, "(discover): SecretInvalid")
}
