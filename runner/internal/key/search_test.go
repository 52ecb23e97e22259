package key

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func column(name string, kind landing.Kind) schema.Column {
	return schema.Column{SourceColumn: schema.SourceColumn{Name: name, Natural: landing.Type{Kind: kind}}, Target: name, Type: landing.Type{Kind: kind}}
}

// memoryRows gives a sample of only a few rows, so that the search has to learn from clashes.
type memoryRows struct {
	Rows
	values  map[string][]uint64
	count   int
	queries int
}

func (m *memoryRows) row(columns schema.Columns, r int) (row []uint64) {
	for _, column := range columns {
		row = append(row, m.values[column.Name][r])
	}
	return row
}

func (m *memoryRows) Profile(_ context.Context, columns schema.Columns) ([]Profile, error) {
	return make([]Profile, len(columns)), nil
}

func (m *memoryRows) Sample(_ context.Context, columns schema.Columns, _ int) (rows [][]uint64, _ error) {
	for r := range min(m.count, 5) {
		rows = append(rows, m.row(columns, r))
	}
	return rows, nil
}

func (m *memoryRows) Scattered(_ context.Context, columns schema.Columns, _ int) (rows [][]uint64, _ error) {
	for r := 0; r < m.count; r += 4 {
		rows = append(rows, m.row(columns, r))
	}
	return rows, nil
}

func (m *memoryRows) Clashes(_ context.Context, columns, key schema.Columns, _ int) ([][]uint64, error) {
	m.queries++
	first := map[string]int{}
	for r := range m.count {
		text := fmt.Sprint(m.row(key, r))
		if other, ok := first[text]; ok {
			return [][]uint64{m.row(columns, other), m.row(columns, r)}, nil
		}
		first[text] = r
	}
	return nil, nil
}

// bestByTryingAll states the order of preference in its plainest form.
func bestByTryingAll(rows *memoryRows, columns schema.Columns) (best Key) {
	var bestScore []int
	for set := 1; set < 1<<len(columns); set++ {
		var key schema.Columns
		var ranked [][2]int
		for i, column := range columns {
			if set&(1<<i) != 0 {
				key, ranked = append(key, column), append(ranked, [2]int{int(rankOf(column, Profile{})), i})
			}
		}
		if clashes, _ := rows.Clashes(context.Background(), key, key, 2); len(key) > 3 || clashes != nil {
			continue
		}
		slices.SortFunc(ranked, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
		score := []int{ranked[len(ranked)-1][0] / int(amount), bits.OnesCount(uint(set))}
		for part := range 2 {
			for _, each := range ranked {
				score = append(score, each[part])
			}
		}
		if best == nil || slices.Compare(score, bestScore) < 0 {
			best, bestScore = key.Names(), score
		}
	}
	return best
}

func TestSearchAgreesWithTryingAll(t *testing.T) {
	random, sizes := rand.New(rand.NewPCG(3, 3)), map[int]int{}
	kinds := []schema.Column{column("id", landing.Integer), column("day", landing.Date), column("word", landing.Text), column("sum", landing.Double)}
	for range 400 {
		rows := &memoryRows{values: map[string][]uint64{}, count: 1 + random.IntN(30)}
		var columns schema.Columns
		for i := range 1 + random.IntN(7) {
			column, distinct := kinds[random.IntN(len(kinds))], uint64(1)<<random.IntN(7)
			column.Name = fmt.Sprintf("c%d_%s", i, column.Name)
			columns = append(columns, column)
			for range rows.count {
				rows.values[column.Name] = append(rows.values[column.Name], random.Uint64N(distinct))
			}
		}
		found, err := Search(t.Context(), rows, columns)
		require.NoError(t, err)
		require.Equal(t, bestByTryingAll(rows, columns), found.Key)
		sizes[len(found.Key)]++
	}
	require.Len(t, sizes, 4, "keys of each size, and none, have to occur")
}

func TestOneRepeatedRowEndsAWideSearchInOneQuery(t *testing.T) {
	rows := &memoryRows{values: map[string][]uint64{}, count: 100}
	var columns schema.Columns
	for i := range 120 {
		columns = append(columns, column(fmt.Sprint("c", i), landing.Integer))
		for r := range rows.count {
			rows.values[columns[i].Name] = append(rows.values[columns[i].Name], uint64(min(r, 98)))
		}
	}
	found, err := Search(t.Context(), rows, columns)
	require.NoError(t, err)
	require.Nil(t, found.Key)
	require.Equal(t, 1, rows.queries)
}

func TestSearchGivesUpAmongTooManyNearKeys(t *testing.T) {
	for width, want := range map[int]Found{maxNearKeys: {Key: Key{fmt.Sprint("c", maxNearKeys-1)}}, maxNearKeys + 1: {GaveUp: true}} {
		// Each column but the last repeats one value, in rows of its own.
		rows := &memoryRows{values: map[string][]uint64{}, count: 10 + 2*width}
		var columns schema.Columns
		for i := range width {
			values := make([]uint64, rows.count)
			for r := range values {
				values[r] = uint64(r)
			}
			if i < width-1 {
				values[10+2*i]++
			}
			columns = append(columns, column(fmt.Sprint("c", i), landing.Integer))
			rows.values[columns[i].Name] = values
		}
		found, err := Search(t.Context(), rows, columns)
		require.NoError(t, err)
		require.Equal(t, want, found)
		require.Equal(t, maxNearKeys, rows.queries)

		var state State
		state.RecordSearch(found, time.Time{}, time.Time{})
		require.Equal(t, want.GaveUp, strings.Contains(state.Explain(api.TaskPlan{}, false), "gave up"))
	}
}

func TestAuditColumns(t *testing.T) {
	for _, name := range []string{
		"created_at", "UpdatedBy", "last_update", "LASTMODIFIEDDATE", "create_date", "date_created", "modified",
		"order_updated_at", "created_by_id", "_loaded_at", "rowversion",
	} {
		require.True(t, isAudit(name), name)
	}
	for _, name := range []string{"credit_date", "order_date", "update_id", "change_no", "load", "date", "creator_id", "last_name", "exchange_date"} {
		require.False(t, isAudit(name), name)
	}
}

func TestOnlyASlowFruitlessSearchRests(t *testing.T) {
	start := time.Unix(0, 0)
	var state State
	state.RecordSearch(Found{}, start, start.Add(11*time.Second))
	require.Equal(t, start.Add(24*time.Hour+11*time.Second), state.RestUntil)
	state.RecordSearch(Found{}, start, start.Add(9*time.Second))
	require.Zero(t, state.RestUntil)
	state.RecordSearch(Found{Key: Key{"id"}}, start, start.Add(time.Hour))
	require.Zero(t, state.RestUntil)
}
