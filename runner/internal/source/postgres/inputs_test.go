package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source"
)

const inputTables = `
	GRANT pg_read_all_data TO LOGIN_HERE;
	CREATE TYPE mood AS ENUM ('calm');
	CREATE DOMAIN positive AS int CHECK (VALUE > 0);
	CREATE TABLE t (id int, word text, amount numeric, at timestamptz, day date, doc jsonb, mood mood, tags text[], size positive, "now" int, "a {SQLVALUEFUNCTION" int);
	CREATE TABLE u (id int, name varchar(9));
	CREATE TABLE split (id int) PARTITION BY RANGE (id);
	CREATE TABLE split_1 PARTITION OF split FOR VALUES FROM (0) TO (9);
	CREATE MATERIALIZED VIEW fixed AS SELECT now() AS at;
	CREATE VIEW lower_view AS SELECT id FROM u;
	CREATE VIEW clocked AS SELECT id, now() AS at FROM u;
	CREATE TABLE guarded (id int); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
	CREATE TABLE classes (class regclass);
	CREATE SEQUENCE counter;
	CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
	CREATE TABLE parent (id int); CREATE FOREIGN TABLE abroad () INHERITS (parent) SERVER far;
	CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1';
	CREATE FUNCTION near(int, int) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT true';
	CREATE OPERATOR <~> (leftarg = int, rightarg = int, function = near);`

func inputsOf(t *testing.T, from source.Source, name, where string) source.Inputs {
	t.Helper()
	snapshot, err := from.Open(t.Context(), names.Relation{Schema: "public", Name: name}, where)
	require.NoError(t, err)
	defer snapshot.Close()
	inputs, err := snapshot.(source.Versioned).Inputs(t.Context())
	require.NoError(t, err)
	return inputs
}

func TestViewsWhoseInputsAreKnown(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.NewDatabase(t, ""), inputTables)
	from, count := connect(t, s.url), 0
	for query, tables := range map[string]string{
		"SELECT t.*, name FROM t LEFT JOIN u USING (id)": `["public"."t" "public"."u"]`,

		"SELECT mood, sum(amount), avg(size), count(DISTINCT word) FROM t GROUP BY ROLLUP (mood) HAVING count(*) > 1":                                    `["public"."t"]`,
		"SELECT id, rank() OVER (PARTITION BY word ORDER BY at), lag(id) OVER () FROM t":                                                                 `["public"."t"]`,
		"SELECT at::date, id::text, word::int, mood::text, word::mood AS m, day::timestamptz, 1::positive FROM t":                                        `["public"."t"]`,
		"SELECT date_trunc('month', at), to_char(at, 'YYYY'), concat(id, word), id || word AS both, extract(year FROM at), at + '1 day' AS later FROM t": `["public"."t"]`,
		"SELECT CASE WHEN id IN (1, 2) THEN coalesce(word, '') END, nullif(id, 0), greatest(id, 1), tags[1], doc->>'a' AS a FROM t WHERE at > day":       `["public"."t"]`,
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r WHERE EXISTS (SELECT FROM u WHERE id = n)":              `["public"."u"]`,
		"SELECT id, tag, jsonb_agg(to_jsonb(t)) FROM t, unnest(tags) tag GROUP BY 1, 2":                                                                  `["public"."t"]`,

		"SELECT id FROM lower_view UNION ALL SELECT id FROM split": `["public"."split" "public"."u"]`,
		"TABLE fixed":                   `["public"."fixed"]`,
		"VALUES (1, date '2030-01-01')": "[]",
	} {
		count++
		s.administer(fmt.Sprintf("CREATE VIEW v%d AS %s", count, query))
		inputs := inputsOf(t, from, fmt.Sprint("v", count), "")
		require.Empty(t, inputs.Obstacle, query)
		require.Equal(t, tables, fmt.Sprint(inputs.Tables), query)
	}

	for query, says := range map[string]string{
		"SELECT now()":                                   "the function now",
		"SELECT age(at) FROM t":                          "age",
		"SELECT random()":                                "random",
		"SELECT current_setting('x.y', true)":            "current_setting",
		"SELECT current_date AS today":                   "current_date",
		"SELECT word::timestamp FROM t":                  "a cast of text to timestamp",
		"SELECT 'now'::text::date":                       "a cast of text to date",
		"SELECT tags::date[] FROM t":                     "a cast of text to date",
		"SELECT at::time::timetz FROM t":                 "timetz",
		"SELECT twice(id) FROM u":                        "twice",
		"SELECT id <~> 1 AS near FROM u":                 "near",
		"SELECT id FROM u TABLESAMPLE SYSTEM (1)":        "TABLESAMPLE",
		"SELECT xmax AS locker FROM u":                   "system column",
		"SELECT id FROM clocked":                         "now",
		"TABLE guarded":                                  "row security",
		"TABLE counter":                                  "a sequence",
		"TABLE parent":                                   "abroad is a foreign table",
		"SELECT to_jsonb(c) FROM classes c":              "regclass",
		"SELECT relname FROM pg_class":                   "part of the catalog",
		"SELECT query_to_xml('TABLE u', true, true, '')": "query_to_xml",
	} {
		count++
		s.administer(fmt.Sprintf("CREATE VIEW v%d AS %s", count, query))
		require.Contains(t, inputsOf(t, from, fmt.Sprint("v", count), "").Obstacle, says, query)
	}
}

func TestConditionsWhoseInputsAreKnown(t *testing.T) {
	t.Parallel()
	from := connect(t, newSite(t, running.NewDatabase(t, ""), inputTables).url)
	for _, where := range []string{
		"word <> 'draft' AND id>-1 -- but not now()", `t.id IN (1, 2) OR "now" IS NULL`, "lower(word) LIKE 'known%' AND now BETWEEN 1 AND 2.5",
		"at >= '2030-01-01' AND day < DATE '2031-01-01' AND at > '2030-01-01'::timestamptz", "mood = 'calm' AND doc->>'a' = id::text",
		"date_trunc('year', at) = '2030-01-01' AND coalesce(size, 0) % 2 = 0 AND word = ANY (tags)",
	} {
		require.Empty(t, inputsOf(t, from, "t", where).Obstacle, where)
	}
	for where, says := range map[string]string{
		"at > now()": "now", "day = current_date": "current_date", "day = 'Today'": "Today", `at < E'\156ow'`: "E", "word::date > day": "date",
		"CAST(word AS date) > day": "date", "date(word) > day": "date", "twice(id) = 2": "twice", "id <~> 1": "<~>", "random() < 0.5": "random",
		"id IN (SELECT id FROM u)": "SELECT", "id IN (TABLE lower_view)": "TABLE", "xmax::text = '0'": "xmax", "word = user": "user", "word = $$x$$": "$",
	} {
		require.Contains(t, inputsOf(t, from, "t", where).Obstacle, "its where uses ", where)
		require.Contains(t, inputsOf(t, from, "t", where).Obstacle, says, where)
	}
}

func TestVersionsOfATableThatIsTruncatedAfterTheSnapshot(t *testing.T) {
	t.Parallel()
	s := newSite(t, running.NewDatabase(t, ""), inputTables)
	snapshot := open(t, connect(t, s.url), "t")
	defer snapshot.Close()
	s.administer("TRUNCATE u")
	_, _, err := snapshot.(source.Versioned).RowVersions(t.Context(), "u")
	require.ErrorIs(t, err, source.ErrStale)
}
