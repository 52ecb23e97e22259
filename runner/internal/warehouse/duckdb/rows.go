package duckdb

import (
	"context"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// columnsAtOnce bounds a query's memory, since DuckDB holds a block and a vector for each column that it reads.
const columnsAtOnce = 250

// neverNull matches what the function stats says of a column that DuckDB's optimizer takes to have no NULL.
var neverNull = regexp.MustCompile(`\[Has Null: false, Has No Null: \w+\](\[Approx Unique: \d+\])?$`)

// tableRows implements key.Rows. Every column is qualified with t, since a bare
// one such as "current_date" can be taken for the built-in.
type tableRows struct {
	*Warehouse
	table string
}

func (w *Warehouse) readRow(ctx context.Context, query string, into ...any) error {
	return w.persist(ctx, func() error { return w.conn.QueryRowContext(ctx, query).Scan(into...) })
}

func (r tableRows) Count(ctx context.Context, columns schema.Columns) (counts key.Counts, err error) {
	err = r.readRow(ctx, fmt.Sprintf("SELECT count(*), (SELECT count(*) FROM %s t WHERE %s) FROM %[1]s", r.table, eachColumn(columns, "t.%s IS NULL", " OR ")),
		&counts.Rows, &counts.Nulls)
	if err != nil {
		return counts, err
	}
	counts.Distinct = counts.Rows
	if unique, err := r.surelyUnique(ctx, columns, counts.Rows); unique || err != nil {
		return counts, err
	}
	err = r.readRow(ctx, "SELECT count(*) FROM (SELECT DISTINCT "+eachColumn(columns, "t.%s", ", ")+" FROM "+r.table+" t)", &counts.Distinct)
	return counts, err
}

// surelyUnique reports whether no two rows have the same hash of the columns, which proves that none have the same values.
// That takes a fraction of the time and memory of grouping them. False proves nothing.
func (r tableRows) surelyUnique(ctx context.Context, columns schema.Columns, rows int64) (unique bool, err error) {
	size := uint64(rows + rows/3 + 1)
	if r.Budget.DuckDB(int64(size)*8) < r.granted.bytes || !r.Budget.Fits(int64(size)*8) {
		return false, nil
	}
	err = r.persist(ctx, func() error {
		slots, room := make([]uint64, size), rows
		unique = true
		return r.stream(ctx, "SELECT hash("+eachColumn(columns, "t.%s", ", ")+") FROM "+r.table+" t", mapping.TypeUBigInt, func(chunk mapping.DataChunk) bool {
			hashes := vectorOf[uint64](chunk, 0)
			room -= int64(len(hashes))
			unique = room >= 0 && !slices.ContainsFunc(hashes, func(hash uint64) bool { return !add(slots, hash) })
			return unique
		})
	})
	return unique && err == nil, err
}

// add puts a hash into a table that has a free slot, unless it is there. Zero marks a free one, so it counts as one.
func add(slots []uint64, hash uint64) bool {
	hash = max(hash, 1)
	slot, _ := bits.Mul64(hash, uint64(len(slots)))
	for ; slots[slot] != hash; slot = (slot + 1) % uint64(len(slots)) {
		if slots[slot] == 0 {
			slots[slot] = hash
			return true
		}
	}
	return false
}

func (r tableRows) Profile(ctx context.Context, columns schema.Columns) (profiles []key.Profile, err error) {
	for some := range slices.Chunk(columns, columnsAtOnce) {
		more, err := r.profile(ctx, some)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, more...)
	}
	return profiles, nil
}

// profile reads a whole column only if neither its statistics nor its first rows settle the matter.
func (r tableRows) profile(ctx context.Context, columns schema.Columns) ([]key.Profile, error) {
	profiles, statistics := make([]key.Profile, len(columns)), make([]string, len(columns))
	var into []any
	for i := range columns {
		into = append(into, &profiles[i].HasNull, &statistics[i])
	}
	glance := eachColumn(columns, "count(t.%s) < count(*), coalesce(min(stats(t.%[1]s)), '')", ", ")
	if err := r.readRow(ctx, "SELECT "+glance+" FROM (FROM "+r.table+" LIMIT 32) t", into...); err != nil {
		return nil, err
	}

	var figures []string
	into = nil
	for i, column := range columns {
		name := "t." + names.Quote(column.Target)
		if !profiles[i].HasNull && !neverNull.MatchString(statistics[i]) {
			figures, into = append(figures, "count("+name+") < count(*)"), append(into, &profiles[i].HasNull)
		}
		if key.MayBeWhole(column) {
			figures = append(figures, "count(*) FILTER (regexp_matches("+name+`::VARCHAR, '\.0*[1-9]')) > 0`)
			into = append(into, &profiles[i].HasFraction)
		}
	}
	if figures == nil {
		return profiles, nil
	}
	return profiles, r.readRow(ctx, "SELECT "+strings.Join(figures, ", ")+" FROM "+r.table+" t", into...)
}

// Sample takes neighbouring rows, which clash more often than random ones.
func (r tableRows) Sample(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error) {
	return r.fingerprints(ctx, len(columns), fmt.Sprintf("SELECT %s FROM %s t LIMIT %d", fingerprintList(columns), r.table, limit))
}

// Scattered picks among fingerprints, since whole rows may be large.
func (r tableRows) Scattered(ctx context.Context, columns schema.Columns, limit int) ([][]uint64, error) {
	return r.fingerprints(ctx, len(columns), fmt.Sprintf("FROM (SELECT %s FROM %s t) USING SAMPLE %d ROWS", fingerprintList(columns), r.table, limit))
}

func (r tableRows) Clashes(ctx context.Context, columns, key schema.Columns, limit int) ([][]uint64, error) {
	var rows int64
	if err := r.readRow(ctx, "SELECT count(*) FROM "+r.table, &rows); err != nil {
		return nil, err
	}
	if unique, err := r.surelyUnique(ctx, key, rows); unique || err != nil {
		return nil, err
	}
	keyList := eachColumn(key, "t.%s", ", ")
	return r.fingerprints(ctx, len(columns), fmt.Sprintf(
		"SELECT %s FROM %s t SEMI JOIN (SELECT %s FROM %[2]s t GROUP BY ALL HAVING count(*) > 1 LIMIT %[4]d) c ON %s "+
			"QUALIFY row_number() OVER (PARTITION BY %[3]s) <= 2",
		fingerprintList(columns), r.table, keyList, limit/2, eachColumn(key, "t.%s IS NOT DISTINCT FROM c.%[1]s", " AND ")))
}

func fingerprintList(columns schema.Columns) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		value := "t." + names.Quote(column.Target)
		if column.Type.Kind == landing.Decimal { // DuckDB's hash of a wide number folds its halves together.
			value += "::VARCHAR"
		}
		list[i] = "hash(" + value + ")"
	}
	return strings.Join(list, ", ")
}

func (r tableRows) fingerprints(ctx context.Context, width int, query string) (all [][]uint64, err error) {
	err = r.persist(ctx, func() error {
		all = nil
		if err := r.giveAtLeast(ctx, r.needs(width, 0)); err != nil {
			return err
		}
		return r.stream(ctx, query, mapping.TypeUBigInt, func(chunk mapping.DataChunk) bool {
			values := make([]uint64, int(mapping.DataChunkGetSize(chunk))*width)
			for column := range width {
				for row, fingerprint := range vectorOf[uint64](chunk, column) {
					values[row*width+column] = fingerprint
				}
			}
			all = slices.AppendSeq(all, slices.Chunk(values, width))
			return true
		})
	})
	return all, err
}
