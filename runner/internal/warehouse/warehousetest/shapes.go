package warehousetest

import (
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Each of these differs from pairs in one way.
var (
	noteColumn = column("note", landing.Text)
	withNote   = table{schema.Columns{idColumn, nColumn, noteColumn}, []string{"1|1|new"}}
	onlyID     = table{idKey, []string{"1"}}
	widened    = table{schema.Columns{idColumn, typedColumn("n", landing.DecimalOf(12, 0))}, []string{"1|123456789012"}}
	retyped    = table{schema.Columns{idColumn, column("n", landing.Text)}, []string{"1|one"}}
)

// requireColumns asks the catalog, since an inspection hides the columns that are about to go.
func (s suite) requireColumns(columns schema.Columns) {
	s.Helper()
	description, err := s.warehouse.Describe(s.Context(), warehouse.Object{Name: s.name()}, false)
	require.NoError(s, err)
	require.NotNil(s, description)
	require.ElementsMatch(s, columns, description.Columns)
}

func (s suite) reshape() {
	reordered := table{schema.Columns{nColumn, idColumn}, []string{"2|1"}}
	allAtOnce := table{schema.Columns{noteColumn, column("n", landing.Date)}, []string{"new|2024-02-29"}}
	for i, data := range []table{pairs("1|1"), withNote, pairs("1|2"), reordered, widened, pairs("1|3"), retyped, allAtOnce, onlyID} {
		generation := int64(i + 1)
		s.load(generation, data)
		s.requireHolds(generation, data)
		s.requireColumns(s.dialect.TargetColumns(data.columns))
	}
}

func (s suite) keptColumn() {
	s.load(1, withNote)
	kept := nColumn
	kept.Kept = true
	columns := schema.Columns{idColumn, kept, noteColumn}
	s.load(2, table{columns, []string{"1|full"}})
	require.NoError(s, s.commit(s.merging(3, table{columns, []string{"2|merged"}}, table{})))
	s.requireHolds(3, table{columns, []string{"1|full", "2|merged"}})
	require.Equal(s, []string{null, null}, s.read("n"))
}

func (s suite) failedReshape() {
	s.load(1, pairs("1|1"))
	for _, data := range []table{withNote, onlyID, widened} {
		part := s.replacing(2, data)
		part.Change.State.Rows = 5
		require.ErrorIs(s, s.commit(part), warehouse.RowCountError{Have: 1, Want: 5})
		s.requireHolds(1, pairs("1|1"))
	}
	s.load(2, pairs("2|2"))
	s.requireHolds(2, pairs("2|2"))
	s.requireColumns(s.dialect.TargetColumns(pairColumns))
}

func (s suite) retypeTogether() {
	other := s.on("other")
	s.load(1, pairs("1|1"))
	other.load(1, pairs("1|1"))
	err := s.commit(other.replacing(2, withNote), s.replacing(2, retyped))
	if s.dialect.TransactionalDDL {
		require.NoError(s, err)
		s.requireHolds(2, retyped)
		other.requireHolds(2, withNote)
		return
	}
	require.Equal(s, api.ReasonSchemaRefused, fault.Reason(err))
	s.requireHolds(1, pairs("1|1"))
	other.requireHolds(1, pairs("1|1"))
}

func (s suite) adoption() {
	source := s.on("source")
	source.load(1, pairs("8|8", "9|9"))
	s.define(warehouse.Definition{Query: s.selectList("id") + " FROM " + source.name().SQL})
	found := s.inspect()
	require.Nil(s, found.State)
	require.False(s, found.Table.HasOwnColumns)
	require.EqualValues(s, 2, found.Table.Rows)
	require.Len(s, found.Table.Shape, 1)

	part := s.replacing(1, pairs("1|1"))
	part.Change.CopyAside = "copy_of_it"
	require.NoError(s, s.commit(part))
	s.requireHolds(1, pairs("1|1"))
	require.ElementsMatch(s, []string{"8", "9"}, s.inWorkSchema("copy_of_it").read("id"))
}
