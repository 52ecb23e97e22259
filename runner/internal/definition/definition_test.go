package definition_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/definition"
)

type generated = definition.Generated

const (
	number = definition.RowNumber
	random = definition.Random
	clock  = definition.Clock
)

// In each view, ´ stands for a backtick.
var views = map[string]struct {
	columns     string
	definitions []string
	want        generated
}{
	"a table": {"id", nil, generated{}},
	"PostgreSQL": {"gid customer_id token n at", []string{` SELECT row_number() OVER (ORDER BY c.name) AS gid, c.customer_id,
		(public.uuid_generate_v4())::text AS token, nextval('s'::regclass) AS n, (CURRENT_TIMESTAMP AT TIME ZONE 'UTC'::text) AS at FROM customers c;`},
		generated{"gid": number, "token": random, "n": definition.Sequence, "at": clock}},
	"PostgreSQL, names and text that only look like it": {"rank random path tags same", []string{` SELECT t.rank, 'random(), '::text AS random,
		'\'::text AS path, ARRAY[t.a[1], t.b] AS tags, t.a IS DISTINCT FROM t.b AS same FROM t WHERE t.at < now() ORDER BY (random())`}, generated{}},
	"PostgreSQL, through WITH and a join": {"id pos", []string{` WITH RECURSIVE a(x, y) AS MATERIALIZED (SELECT t.id, dense_rank() OVER w AS id FROM t WINDOW w AS ()),
		b AS (SELECT a.x, a.y FROM a) SELECT DISTINCT ON (b.y) c.y AS id, ('r'::text || b.y) AS pos FROM (c LEFT JOIN b ON ((b.x = c.y)))`},
		generated{"pos": number}},
	"a number that only picks rows": {"id phone total phones", []string{`SELECT s.id, max(CASE WHEN (s.rn = 1) THEN s.phone END) AS phone,
		count(*) FILTER (WHERE s.rn < 3) AS total, string_agg(s.phone, ',' ORDER BY s.rn) AS phones
		FROM (SELECT t.id, t.phone, row_number() OVER (PARTITION BY t.id) AS rn FROM t) s GROUP BY s.id`}, generated{}},
	"a later branch of a union": {"id name", []string{`(SELECT a.id, a.name FROM a) UNION ALL SELECT - row_number() OVER (), b.name FROM b`}, generated{"id": number}},
	"views under it": {"key name", []string{`SELECT m.n AS key, m.name FROM middle m`, `SELECT gid AS n, name FROM lowest`,
		`SELECT row_number() OVER () AS gid, name FROM t`}, generated{"key": number}},
	"a table's column of the same name as one in a view under it": {"id name place", []string{
		`SELECT c.id, c.name, r.id AS place FROM customers c JOIN ranked r ON r.customer = c.id`, `SELECT rank() OVER (ORDER BY total) AS id, customer FROM t`,
	}, generated{"place": number}},
	"MySQL": {"note Id token stamp born", []string{`select 'it\'s (' AS ´note´,´s´.´n´ AS ´Id´,uuid() AS ´token´,unix_timestamp() AS ´stamp´,` +
		`unix_timestamp(´shop´.´t´.´born´) AS ´born´ from ((select row_number() over ( order by ´shop´.´u´.´a´) AS ´n´ from ´shop´.´u´) ´s´ join ´shop´.´t´)`},
		generated{"Id": number, "token": random, "stamp": clock}},
	"SQL Server": {"id Row]Guid name at", []string{`-- newid() it's
		/* , */ CREATE VIEW [dbo].[v] WITH SCHEMABINDING AS SELECT TOP (100) PERCENT id = ROW_NUMBER() OVER (ORDER BY (SELECT 1)),
		NEWID() [Row]]Guid], c.*, GETDATE() AS 'at' FROM dbo.c WITH (NOLOCK)`}, generated{"id": number, "Row]Guid": random, "at": clock}},
	"SQL Server, a list of names under a star": {"a b", []string{`create view v as select * from w`,
		`create view w (a, b) as select x, next value for s from t`}, generated{"b": definition.Sequence}},
	"Oracle, whose names are kept apart": {"ID NOTE FIRST TOKEN LUCK AT", []string{`SELECT ROWNUM, q'[it's, ]' note, (SELECT name FROM x WHERE ROWNUM = 1) first,
		RAWTOHEX(SYS_GUID()), DBMS_RANDOM.VALUE, SYSDATE - 1 FROM t WHERE ROWNUM < 9`}, generated{"ID": number, "TOKEN": random, "LUCK": random, "AT": clock}},
	"Oracle, a star over a subquery": {"RN CODE", []string{`select * from (select rownum rn, t.* from t)`}, generated{"RN": number}},
}

func TestRead(t *testing.T) {
	for name, tc := range views {
		t.Run(name, func(t *testing.T) {
			var definitions []string
			for _, text := range tc.definitions {
				definitions = append(definitions, strings.ReplaceAll(text, "´", "`"))
			}
			require.Equal(t, tc.want, definition.Read(definitions, strings.Fields(tc.columns)))
		})
	}
}

// A server may cut a definition short, and no text may stop a sync.
func FuzzRead(f *testing.F) {
	for _, tc := range views {
		for _, text := range tc.definitions {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for end := range len(text) + 1 {
			require.NotNil(t, definition.Read([]string{text[:end], text[end:]}, []string{"id"}))
		}
	})
}
