package postgres

import "context"

// viewsUnder stops at a depth, since CREATE OR REPLACE can make views that read each other.
const viewsUnder = `
WITH RECURSIVE under(oid, depth) AS (
  SELECT $1::regclass::oid, 0
  UNION
  SELECT d.refobjid, u.depth + 1
  FROM under u
  JOIN pg_rewrite r ON r.ev_class = u.oid AND r.ev_type = '1'
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> u.oid
  WHERE u.depth < 32
)
SELECT pg_get_viewdef(c.oid) FROM under u JOIN pg_class c ON c.oid = u.oid
WHERE c.relkind IN ('v', 'm') GROUP BY c.oid ORDER BY min(u.depth), c.oid`

func (s *snapshot) Definitions(ctx context.Context) (definitions []string, err error) {
	rows, err := s.source.ask(ctx, viewsUnder, quote(s.relation))
	if err != nil {
		return nil, s.source.explain(ctx, err, s.relation)
	}
	for _, row := range rows {
		definitions = append(definitions, row[0])
	}
	return definitions, nil
}
