package sqlcore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// profiledAtOnce bounds the memory of a query, and the length of its select list.
const profiledAtOnce = 250

// tableRows implements key.Rows. Every column is qualified with T, since a bare one such as "current_date" can be taken for the built-in.
type tableRows struct {
	target *Target
	table  warehouse.Name
}

// Published returns the target's rows.
func (t *Target) Published() key.Rows { return t.RowsOf(t.name) }

// RowsOf returns those of a staged table.
func (t *Target) RowsOf(table warehouse.Name) key.Rows { return tableRows{t, table} }

func (r tableRows) queryRow(ctx context.Context, query string, into ...any) error {
	return r.target.diagnose(ctx, r.target.queryRow(ctx, warehouse.Routine, query, into...))
}

func (r tableRows) proveUnique(ctx context.Context, columns schema.Columns) (rows int64, proven bool, err error) {
	if prove := r.target.warehouse.Shortcuts.ProveUnique; prove != nil {
		rows, proven, err = prove(r.target.tagged(ctx), r.table, columns)
	}
	return rows, proven, r.target.diagnose(ctx, err)
}

func (r tableRows) Count(ctx context.Context, columns schema.Columns) (counts key.Counts, err error) {
	if rows, proven, err := r.proveUnique(ctx, columns); proven || err != nil {
		return key.Counts{Rows: rows, Distinct: rows}, err
	}
	err = r.queryRow(ctx, r.countQuery(columns), &counts.Rows, &counts.Distinct, &counts.Nulls)
	return counts, err
}

// countQuery groups, since COUNT(DISTINCT a, b) would skip rows with a NULL.
func (r tableRows) countQuery(columns schema.Columns) string {
	d := r.target.Dialect
	return fmt.Sprintf("SELECT COALESCE(SUM(N), 0), COUNT(*), COALESCE(SUM(Z), 0) FROM "+
		"(SELECT COUNT(*) AS N, COUNT(CASE WHEN %s THEN 1 END) AS Z FROM %s T GROUP BY %s) G",
		d.Each(columns, "T.%s IS NULL", " OR "), r.table.SQL, strings.Join(d.Key("T", columns), ", "))
}

func (r tableRows) Profile(ctx context.Context, columns schema.Columns) (profiles []key.Profile, err error) {
	for some := range slices.Chunk(columns, profiledAtOnce) {
		more, err := r.profile(ctx, some)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, more...)
	}
	return profiles, nil
}

func (r tableRows) profile(ctx context.Context, columns schema.Columns) (_ []key.Profile, err error) {
	var known map[int]key.Profile
	if knownNulls := r.target.warehouse.Shortcuts.KnownNulls; knownNulls != nil {
		if known, err = knownNulls(r.target.tagged(ctx), r.table, columns); err != nil {
			return nil, err
		}
	}
	profiles := make([]key.Profile, len(columns))
	var figures []string
	var into []any
	for i, column := range columns {
		name := "T." + r.target.Dialect.Column(column.Target)
		if profile, ok := known[i]; ok {
			profiles[i] = profile
		} else {
			figures, into = append(figures, "COUNT("+name+") < COUNT(*)"), append(into, &profiles[i].HasNull)
		}
		if key.MayBeWhole(column) {
			figures = append(figures, "COUNT(CASE WHEN "+hasFraction(name, column.Type)+" THEN 1 END) > 0")
			into = append(into, &profiles[i].HasFraction)
		}
		if longest := key.LongestKey(column); longest > 0 {
			figures = append(figures, fmt.Sprintf("COUNT(CASE WHEN %s > %d THEN 1 END) > 0", length(name, column.Type), longest))
			into = append(into, &profiles[i].HasLong)
		}
	}
	if figures == nil {
		return profiles, nil
	}
	return profiles, r.queryRow(ctx, "SELECT "+strings.Join(figures, ", ")+" FROM "+r.table.SQL+" T", into...)
}

// length measures bytes, which may have landed as text.
func length(value string, kind landing.Type) string {
	if kind.Kind == landing.Binary {
		return "OCTET_LENGTH(" + value + ")"
	}
	return "LENGTH(" + value + ")"
}

// hasFraction tests a number, which may have landed as text.
func hasFraction(value string, kind landing.Type) string {
	if kind.Kind == landing.Decimal {
		return value + " <> FLOOR(" + value + ")"
	}
	return "RTRIM(CAST(" + value + " AS VARCHAR), '0') LIKE '%._%'"
}

// Sample takes neighbouring rows, which clash more often than random ones.
func (r tableRows) Sample(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error) {
	return r.fingerprints(ctx, len(columns), fmt.Sprintf("SELECT %s FROM %s T LIMIT %d", r.fingerprintList(columns), r.table.SQL, limit))
}

func (r tableRows) Scattered(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error) {
	return r.fingerprints(ctx, len(columns), r.target.Dialect.Sample(r.fingerprintList(columns), r.table.SQL, limit))
}

func (r tableRows) Clashes(ctx context.Context, columns, key schema.Columns, limit int) ([][]uint64, error) {
	if _, proven, err := r.proveUnique(ctx, key); proven || err != nil {
		return nil, err
	}
	d := r.target.Dialect
	var same []string
	for i, value := range d.Key("T", key) { // A cast keeps its column's name.
		same = append(same, d.Same(value, "C."+d.Column(key[i].Target)))
	}
	keyList := strings.Join(d.Key("T", key), ", ")
	repeated := fmt.Sprintf("SELECT %s FROM %s T GROUP BY %[1]s HAVING COUNT(*) > 1 LIMIT %[3]d", keyList, r.table.SQL, limit/2)
	numbered := fmt.Sprintf("SELECT T.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY T.%s) AS _VS_COPY FROM %s T JOIN (%s) C ON %s",
		keyList, d.Column(schema.HashColumn), r.table.SQL, repeated, strings.Join(same, " AND "))
	return r.fingerprints(ctx, len(columns), fmt.Sprintf("SELECT %s FROM (%s) T WHERE T._VS_COPY <= 2", r.fingerprintList(columns), numbered))
}

func (r tableRows) fingerprintList(columns schema.Columns) string {
	d, list := r.target.Dialect, make([]string, len(columns))
	for i, column := range columns {
		list[i] = d.Fingerprint("T."+d.Column(column.Target), column.Type)
	}
	return strings.Join(list, ", ")
}

func (r tableRows) fingerprints(ctx context.Context, width int, query string) (all [][]uint64, err error) {
	if shortcut := r.target.warehouse.Shortcuts.Fingerprints; shortcut != nil {
		all, err = shortcut(r.target.tagged(ctx), query, width)
		return all, r.target.diagnose(ctx, err)
	}
	signed, into := make([]int64, width), make([]any, width)
	for i := range signed {
		into[i] = &signed[i]
	}
	_, err = r.target.run(ctx, warehouse.Statement{SQL: query, Each: func(row warehouse.Row) error {
		err := row.Scan(into...)
		fingerprints := make([]uint64, width)
		for i, fingerprint := range signed {
			fingerprints[i] = uint64(fingerprint)
		}
		all = append(all, fingerprints)
		return err
	}})
	return all, r.target.diagnose(ctx, err)
}
