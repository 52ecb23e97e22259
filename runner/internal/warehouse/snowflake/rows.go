package snowflake

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// tableRows implements key.Rows.
type tableRows struct {
	*target
	table string
}

func (r tableRows) Count(ctx context.Context, columns schema.Columns) (counts key.Counts, err error) {
	// COUNT(DISTINCT a, b) would skip rows with a NULL.
	err = r.one(ctx, fmt.Sprintf("SELECT COALESCE(SUM(N), 0), COUNT(*), COALESCE(SUM(Z), 0) FROM "+
		"(SELECT COUNT(*) AS N, SUM(IFF(%s, 1, 0)) AS Z FROM %s T GROUP BY %s)",
		eachColumn(columns, "T.%s IS NULL", " OR "), r.table, eachColumn(columns, "T.%s", ", ")), &counts.Rows, &counts.Distinct, &counts.Nulls)
	return counts, r.explain(ctx, err)
}

func (r tableRows) Profile(ctx context.Context, columns schema.Columns) ([]key.Profile, error) {
	profiles := make([]key.Profile, len(columns))
	var figures []string
	var into []any
	for i, source := range columns {
		name := "T." + landed(source).quoted()
		figures, into = append(figures, "COUNT("+name+") < COUNT(*)"), append(into, &profiles[i].HasNull)
		if key.MayBeWhole(source) {
			figures = append(figures, "COUNT(IFF(REGEXP_LIKE("+name+"::VARCHAR, '.*[.]0*[1-9].*'), 1, NULL)) > 0")
			into = append(into, &profiles[i].HasFraction)
		}
	}
	return profiles, r.explain(ctx, r.one(ctx, "SELECT "+strings.Join(figures, ", ")+" FROM "+r.table+" T", into...))
}

func (r tableRows) Sample(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error) {
	return r.fingerprints(ctx, columns, fmt.Sprintf("%s T LIMIT %d", r.table, limit))
}

func (r tableRows) Scattered(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error) {
	return r.fingerprints(ctx, columns, fmt.Sprintf("%s T SAMPLE (%d ROWS)", r.table, limit))
}

func (r tableRows) Clashes(ctx context.Context, columns, key schema.Columns, limit int) ([][]uint64, error) {
	keyList := eachColumn(key, "T.%s", ", ")
	return r.fingerprints(ctx, columns, fmt.Sprintf(
		"%s T JOIN (SELECT %s FROM %[1]s T GROUP BY %[2]s HAVING COUNT(*) > 1 LIMIT %[3]d) C ON %s "+
			"QUALIFY ROW_NUMBER() OVER (PARTITION BY %[2]s ORDER BY T.%[5]s) <= 2",
		r.table, keyList, limit/2, eachColumn(key, "T.%s IS NOT DISTINCT FROM C.%[1]s", " AND "), hashColumn))
}

func (r tableRows) fingerprints(ctx context.Context, columns schema.Columns, from string) ([][]uint64, error) {
	var all [][]uint64
	signed, into := make([]int64, len(columns)), make([]any, len(columns))
	for i := range signed {
		into[i] = &signed[i]
	}
	err := r.each(ctx, func(rows *sql.Rows) error {
		err := rows.Scan(into...)
		row := make([]uint64, len(signed))
		for i, fingerprint := range signed {
			row[i] = uint64(fingerprint)
		}
		all = append(all, row)
		return err
	}, "SELECT "+eachColumn(columns, "HASH(T.%s)", ", ")+" FROM "+from)
	return all, r.explain(ctx, err)
}

func (t *target) Overlap(ctx context.Context, key schema.Columns) (overlap warehouse.Overlap, err error) {
	leaving, removals := "FALSE", ""
	if t.removals != "" {
		leaving, removals = "R."+hashColumn+" IS NOT NULL", fmt.Sprintf(" LEFT JOIN %s R ON R.%s = T.%[2]s", t.removals, hashColumn)
	}
	err = t.one(ctx, fmt.Sprintf("SELECT COALESCE(SUM(STAYS), 0), COALESCE(SUM(LEAVES), 0) FROM "+
		"(SELECT MAX(IFF(%s, 0, 1)) AS STAYS, MAX(IFF(%[1]s, 1, 0)) AS LEAVES FROM %s T JOIN %s C ON %s%s GROUP BY %s)",
		leaving, t.table, t.candidate, eachColumn(key, "T.%s = C.%[1]s", " AND "), removals, eachColumn(key, "T.%s", ", "),
	), &overlap.Staying, &overlap.Leaving)
	return overlap, t.explain(ctx, err)
}
