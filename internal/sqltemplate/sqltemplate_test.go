package sqltemplate_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/sqltemplate"
)

func TestCallsAreFoundWithoutRunning(t *testing.T) {
	for sql, want := range map[string]string{
		"":         "[]",
		"select 1": "[]",
		`{{ ref "a" }} {{ refs "b*" | join ", " }} {{ var "c" }}`:                  "[{ref a} {refs b*} {var c}]",
		`{{ if eq (var "a") "x" }}{{ ref "b" }}{{ else }}{{ ref "c" }}{{ end }}`:   "[{var a} {ref b} {ref c}]",
		`{{ range $i, $t := refs "a" }}{{ with $x := var "b" }}{{ end }}{{ end }}`: "[{refs a} {var b}]",
		`{{ range 1000000000000 }}{{ ref "a" }}{{ end }}{{/* ref "commented" */}}`: "[{ref a}]",
	} {
		calls, err := sqltemplate.Calls(sql)
		require.NoError(t, err, sql)
		require.Equal(t, want, fmt.Sprint(calls))
	}
}

func TestCallsRefusesWhatItCannotFollow(t *testing.T) {
	for sql, says := range map[string]string{
		`{{ ref('a') }}`:              `write an upstream as {{ ref "name" }}`,
		`{{ ref "a" `:                 `write an upstream as {{ ref "name" }}`,
		`{{ "a" | ref }}`:             "ref takes one name",
		`{{ refs "a" "b" }}`:          "refs takes one name",
		`{{ ref (var "a") }}`:         "ref takes one name",
		`{{ print var "a" }}`:         "var takes one name",
		`{{ define "x" }}a{{ end }}b`: "defines a template",
		`{{ template "sql" }}`:        "calls a template",
	} {
		_, err := sqltemplate.Calls(sql)
		require.ErrorContains(t, err, says, sql)
	}
}

func TestRender(t *testing.T) {
	refs := func(string) []string { return []string{`"s"."a"`, `"s"."b"`} }
	got, err := sqltemplate.Render(`{{ ref "a" }}; {{ refs "*" | join ", " }}; {{ var "v" }}`, refs, map[string]string{"v": "<{{ 1 }}>"})
	require.NoError(t, err)
	require.Equal(t, `"s"."a"; "s"."a", "s"."b"; <{{ 1 }}>`, got)

	_, err = sqltemplate.Render("{{ .orders }}", refs, nil)
	require.ErrorContains(t, err, "orders")
	_, err = sqltemplate.Render("{{ range 20000 }}"+strings.Repeat("x", 100)+"{{ end }}", refs, nil)
	require.ErrorContains(t, err, "over 1 MiB")
}

var thousandTables = strings.Fields(strings.Repeat(`"ANALYTICS"."TENANT_0001"."ORDERS" `, 1000))

func allTables(string) []string { return thousandTables }

func TestTheLargestModelsRender(t *testing.T) {
	for _, sql := range []string{
		`{{ range $i, $t := refs "*" }}{{ if $i }} union all {{ end }}select {{ range 30 }}c{{ . }}, {{ end }} 1 from {{ $t }}{{ end }}`,
		`{{ $s := "" }}{{ range refs "*" }}{{ $s = printf "%s union all select * from %s" $s . }}{{ end }}{{ $s }}`,
		`{{ range $i, $t := refs "*" }}{{ printf "%04d %*d %q" $i 5 $i (var "v") | html }} {{ print $t }}{{ if eq $i 999 }}{{ break }}{{ end }}{{ end }}`,
		`select * from {{ refs "*" | join " union all select * from " }}`,
	} {
		got, err := sqltemplate.Render(sql, allTables, nil)
		require.NoError(t, err, sql)
		require.Equal(t, 1000, strings.Count(got, "TENANT"), sql)
	}
}

// All that was ever allocated bounds the memory, and does not depend on the machine.
func TestATemplateThatWouldNotEndIsRefused(t *testing.T) {
	const big, forever = `{{ $a := printf "%999999d" 1 }}`, `{{ range 100000000000 }}`
	for sql, says := range map[string]string{
		forever + `{{ end }}`:                     "over 500000 steps",
		forever + `{{ continue }}{{ end }}`:       "over 500000 steps",
		forever + `{{ $x := refs "*" }}{{ end }}`: "over 500000 steps",
		`{{ range 0 }}{{ else }}{{ with 1 }}` + forever + `{{ end }}{{ end }}{{ end }}`: "over 500000 steps",
		strings.Repeat(`{{ range 9 }}`, 30) + strings.Repeat(`{{ end }}`, 30):           "over 500000 steps",
		strings.Repeat(`{{ range refs "*" }}`, 4) + strings.Repeat(`{{ end }}`, 4):      "over 500000 steps",
		big + `{{ $b := print $a }}` + forever + `{{ if eq $a $b }}{{ end }}{{ end }}`:  "over 500000 steps",
		big + strings.Repeat(`{{ $b := js $a }}`, 2000):                                 "over 500000 steps",
		`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:                  "over 1 MiB",
		big + `{{ print` + strings.Repeat(" $a", 5000) + ` }}`:                          "over 1 MiB",
		big + `{{ printf "` + strings.Repeat("%[1]s", 5000) + `" $a }}`:                 "over 1 MiB",
		big + `{{ refs "*" | join $a }}`:                                                "over 1 MiB",
		`{{ printf "` + strings.Repeat("%999999[1]d", 5000) + `" 1 }}`:                  "over 1 MiB",
		`{{ printf "` + strings.Repeat("%[1]*[1]d", 5000) + `" -999999 }}`:              "over 1 MiB",
		`{{ printf "%#999999v" (refs "*") }}`:                                           "over 1 MiB",
		`{{ define "sql" }}{{ template "sql" }}{{ template "sql" }}{{ end }}`:           "calls a template",
		`{{ round -1 }}`: "not defined",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := sqltemplate.Render(sql, allTables, nil)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, says, "%.100s", sql)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(200<<20), "%.100s", sql)
	}
}

func FuzzRender(f *testing.F) {
	f.Add(`{{ range $i, $t := refs "a" }}{{ if $i }}, {{ else }}{{ printf "%5d" $i | js }}{{ end }}{{ slice $t 1 2 }}{{ end }}{{ var "v" }}`)
	f.Add(`{{ define "sql" }}{{ with (ref "a").X }}{{ end }}{{ end }}`)
	f.Add(`{{ block "x" 1 }}{{ end }}`)
	f.Fuzz(func(t *testing.T, sql string) {
		calls, callsErr := sqltemplate.Calls(sql)
		text, err := sqltemplate.Render(sql, func(name string) []string {
			require.True(t, slices.ContainsFunc(calls, func(call sqltemplate.Call) bool { return call.Argument == name }), "an upstream that Calls missed")
			return []string{"a", "b"}
		}, nil)
		require.True(t, callsErr == nil || err != nil, "it ran what Calls refuses")
		require.LessOrEqual(t, len(text), 1<<20)
	})
}
