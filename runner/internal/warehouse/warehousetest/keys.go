package warehousetest

import (
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func (s suite) stagedRows(data table) key.Rows {
	s.Helper()
	part := s.replacing(1, data)
	return part.Target.RowsOf(part.Change.Staged.Candidate)
}

func (s suite) count(rows key.Rows, columns ...schema.Column) key.Counts {
	s.Helper()
	counts, err := rows.Count(s.Context(), columns)
	require.NoError(s, err)
	return counts
}

func (s suite) keys() {
	data := pairs("1|1", "2|1", "3|2", "NULL|3")
	s.judgeKeys(s.stagedRows(data))
	s.load(1, data)
	s.judgeKeys(s.target().Published())

	require.Equal(s, key.Counts{Rows: 2, Distinct: 2}, s.count(s.stagedRows(pairs("1|1", "2|1")), idColumn))
	require.Zero(s, s.count(s.stagedRows(pairs()), idColumn))

	clashes, err := s.stagedRows(pairs("NULL|1", "NULL|2", "NULL|3", "0|4")).Clashes(s.Context(), pairColumns, idKey, 10)
	require.NoError(s, err)
	require.Len(s, clashes, 2, "NULL clashes with NULL, and two rows show it")
	require.Equal(s, clashes[0][0], clashes[1][0])
}

func (s suite) judgeKeys(rows key.Rows) {
	require.Equal(s, key.Counts{Rows: 4, Distinct: 3}, s.count(rows, nColumn))
	require.EqualValues(s, 1, s.count(rows, pairColumns...).Nulls)

	profiles, err := rows.Profile(s.Context(), pairColumns)
	require.NoError(s, err)
	require.Equal(s, []key.Profile{{HasNull: true}, {}}, profiles)

	sample, err := rows.Sample(s.Context(), pairColumns, 3)
	require.NoError(s, err)
	require.Len(s, sample, 3)
	scattered, err := rows.Scattered(s.Context(), pairColumns, 100)
	require.NoError(s, err)
	require.Len(s, scattered, 4)
	require.Subset(s, scattered, sample)

	clashes, err := rows.Clashes(s.Context(), pairColumns, pairColumns[1:], 10)
	require.NoError(s, err)
	require.Len(s, clashes, 2)
	require.Equal(s, clashes[0][1], clashes[1][1])
	require.NotEqual(s, clashes[0][0], clashes[1][0])
	clashes, err = rows.Clashes(s.Context(), pairColumns, pairColumns, 10)
	require.NoError(s, err)
	require.Empty(s, clashes)
}

// keysOfEveryType has three distinct values in each column, and the first row twice.
func (s suite) keysOfEveryType() {
	data := everyType()
	data.rows = append(data.rows, data.rows[0])
	rows := s.stagedRows(data)
	sample, err := rows.Sample(s.Context(), data.columns, 10)
	require.NoError(s, err)
	require.Len(s, sample, 4)
	for i, column := range data.columns {
		fingerprints := map[uint64]bool{}
		for _, row := range sample {
			fingerprints[row[i]] = true
		}
		require.Len(s, fingerprints, 3, column.Name)
		if column.Type.Kind == landing.JSON { // It is never part of a key.
			continue
		}
		require.EqualValues(s, 3, s.count(rows, column).Distinct, column.Name)
		clashes, err := rows.Clashes(s.Context(), data.columns, schema.Columns{column}, 10)
		require.NoError(s, err)
		require.Len(s, clashes, 2, column.Name)
	}
}

func (s suite) textKeys() {
	code := column("code", landing.Text)
	rows := s.stagedRows(table{schema.Columns{code}, []string{"a", "A", "a ", "\u00e1", "a\u0301", ""}})
	require.Equal(s, key.Counts{Rows: 6, Distinct: 6}, s.count(rows, code))
}

func (s suite) fractions() {
	unscaled := func(name string, kind landing.Type) schema.Column {
		column := typedColumn(name, landing.UnscaledDecimal)
		column.Type, column.Unscaled = kind, true
		return column
	}
	text := landing.Type{Kind: landing.Text}
	columns := schema.Columns{unscaled("a_id", landing.UnscaledDecimal), unscaled("b_id", landing.UnscaledDecimal), unscaled("c_id", text), unscaled("d_id", text)}
	profiles, err := s.stagedRows(table{columns, []string{"100|1|100|1", "0|0.000000000000000001|2.00|2.50"}}).Profile(s.Context(), columns)
	require.NoError(s, err)
	require.Equal(s, []key.Profile{{}, {HasFraction: true}, {}, {HasFraction: true}}, profiles)
}
