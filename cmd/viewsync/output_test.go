package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/cli"
	"github.com/viewsync/viewsync/internal/testenv"
)

// intoPostgres is a manifest whose destination can be queried at once.
func intoPostgres(t *testing.T) string {
	return strings.Replace(shop(t, "{name: orders}"), "duckdb: {path: out/shop.duckdb}", "postgres: {secretRef: {name: db}}", 1)
}

func TestCSVKeepsRowsOfOneEmptyColumn(t *testing.T) {
	stdout, _ := viewsync(t, 0, intoPostgres(t), "query", "-f", "-", "-o", "csv", "select a from (values ('x'), (null), (''), (' '), ('y')) v(a)")
	records, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	require.NoError(t, err)
	require.Equal(t, [][]string{{"a"}, {"x"}, {""}, {""}, {" "}, {"y"}}, records)
}

func TestNoTextIsAFormulaInASpreadsheet(t *testing.T) {
	const query = `select '=1+1' as "=a", ' @b' as b, '-5' as c, -5 as d, '+é' as e, 'a=b' as f, null as g`
	for format, want := range map[string]string{
		"csv":         "=a,b,c,d,e,f,g\n=1+1,\" @b\",-5,-5,+é,a=b,\n",
		"spreadsheet": "\uFEFF'=a,b,c,d,e,f,g\n'=1+1,' @b,'-5,-5,'+é,a=b,\n",
	} {
		stdout, _ := viewsync(t, 0, intoPostgres(t), "query", "-f", "-", "-o", format, query)
		require.Equal(t, want, stdout)
	}
}

func TestNoControlCharacterReachesATerminal(t *testing.T) {
	manifest := intoPostgres(t)
	value := "a\x1b[2J\u009b\x7f\r\n\t\u202e" + strings.Repeat("€", 5000) // Longer than a buffer.
	query := fmt.Sprintf(`select '%s' as "%s"`, value, "b\x1b")
	onScreen := func(format string) string {
		var screen strings.Builder
		require.Zero(t, execute(t.Context(), []string{"query", "-f", "-", "-o", format, query}, strings.NewReader(manifest), &cli.Screen{Terminal: &screen}, &screen))
		return screen.String()
	}
	for _, format := range []string{"table", "csv", "spreadsheet"} {
		require.Regexp(t, `^b\\x1b\na\\x1b\[2J\\u009b\\x7f\\r\\n\\t\\u202e€+\n$`, onScreen(format))
	}
	var row map[string]string
	shown := onScreen("json")
	require.Regexp(t, `^[ -~€]+\n$`, shown)
	require.NoError(t, json.Unmarshal([]byte(shown), &row))
	require.Equal(t, map[string]string{"b\x1b": value}, row)

	piped, _ := viewsync(t, 0, manifest, "query", "-f", "-", "-o", "csv", query)
	require.Equal(t, "b\x1b\n\""+value+"\"\n", piped)

	_, stderr := viewsync(t, exitFailed, manifest, "query", "-f", "-", "select 'a\x1b[2J\u009b'::int")
	require.Contains(t, stderr, `a\x1b[2J\u009b`)
	_, stderr = viewsync(t, exitBadInput, manifest+`  "a\e\nb": 1`+"\n  c: 1\n", "run", "-f", "-")
	require.Regexp(t, `^viewsync: .*unknown field spec.a\\x1b\\nb.*\n.*unknown field spec.c.*\n$`, stderr)
}

func TestCommandsRetryTheirFirstConnection(t *testing.T) {
	t.Chdir(t.TempDir())
	closed, err := testenv.FreePort(t.Context())
	require.NoError(t, err)
	connection := fmt.Sprintf("postgres://u@127.0.0.1:%d/d", closed)
	_, stderr := viewsync(t, exitFailed, "", "init", connection, "--connect-retry", "300ms")
	require.Regexp(t, `connection refused.*tried \d times`, stderr)
	_, stderr = viewsync(t, exitFailed, "", "init", connection, "--connect-retry", "0")
	require.NotContains(t, stderr, "tried")

	for command, want := range map[string]string{"run": "3s", "job": "1m0s"} {
		stdout, _ := viewsync(t, 0, "", command, "--help")
		require.Regexp(t, `--connect-retry .*\(default `+want, stdout)
	}
}

func TestInitShowsNoPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, slip := range []string{"user= password=hush", "user=u,password=hush", "user=postgres dbname= password=hush"} {
		connection := fmt.Sprintf("host=127.0.0.1 port=%d sslmode=disable %s", postgres.Port, slip)
		_, stderr := viewsync(t, exitFailed, postgres.Password, "init", connection, "--password-file", "-")
		require.NotContains(t, stderr, "hush")
	}
}
