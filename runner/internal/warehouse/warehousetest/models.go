package warehousetest

import (
	"context"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// upstream loads a table for models to read, and returns a function that writes queries of it.
func (s suite) upstream() func(columns ...string) string {
	upstream := s.on("upstream")
	upstream.load(1, pairs("1|10", "2|20"))
	return func(columns ...string) string { return s.selectList(columns...) + " FROM " + upstream.name().InModel }
}

// modelling claims a model, and returns the part that gives it a definition, if there is one, and then calls refresh.
func (s suite) modelling(generation int64, definition *warehouse.Definition, refresh func(*sqlcore.Target, schema.Columns) error) sqlcore.Part {
	s.Helper()
	target := s.target()
	_, claimErr := target.ClaimModel(s.Context())
	require.NoError(s, claimErr)
	_, object, err := target.InspectModel(s.Context())
	require.NoError(s, err)
	if definition != nil {
		definition.Replaces = object
	}
	return sqlcore.Part{Target: target, Change: sqlcore.Change{Model: &sqlcore.ModelChange{
		Definition: definition, Unbuilt: &state.State{},
		Refresh: func(_ context.Context, viewColumns schema.Columns) (sqlcore.Refreshed, error) {
			return sqlcore.Refreshed{State: state.State{Generation: generation}}, refresh(target, viewColumns)
		},
	}}}
}

func noRefresh(*sqlcore.Target, schema.Columns) error { return nil }

func (s suite) definingView(generation int64, query string) sqlcore.Part {
	return s.modelling(generation, &warehouse.Definition{IsView: true, Query: query}, noRefresh)
}

func (s suite) definingTable(generation int64, query string) sqlcore.Part {
	return s.modelling(generation, &warehouse.Definition{Query: query}, noRefresh)
}

func (s suite) requireModel(generation int64, isView bool) {
	s.Helper()
	stored, object, err := s.target().InspectModel(s.Context())
	require.NoError(s, err)
	require.Equal(s, &state.State{Generation: generation}, stored)
	require.Equal(s, &warehouse.Object{Name: s.name(), IsView: isView, Comment: warehouse.DerivedComment(task)}, object)
}

func (s suite) viewModel() {
	query := s.upstream()
	var described schema.Columns
	part := s.modelling(1, &warehouse.Definition{IsView: true, Query: query("id", "n")}, func(_ *sqlcore.Target, columns schema.Columns) error {
		described = columns
		return nil
	})
	require.NoError(s, s.commit(part))
	s.requireModel(1, true)
	require.Equal(s, s.dialect.LandAll(pairColumns).Names(), described.Names())
	require.ElementsMatch(s, []string{"1|10", "2|20"}, s.read("id", "n"))

	s.on("upstream").load(2, pairs("3|30"))
	require.Equal(s, []string{"3|30"}, s.read("id", "n"), "it outlasts a Full load of what it reads")

	require.NoError(s, s.commit(s.definingView(2, query("n")+" -- It loses a column.")))
	s.requireModel(2, true)
	require.Equal(s, []string{"30"}, s.query(s.name().Schema, "SELECT * FROM "+s.name().SQL).rows)
}

func (s suite) tableModel() {
	query, name := s.upstream(), s.name().SQL
	fill := func(target *sqlcore.Target, _ schema.Columns) error {
		inserted, err := target.Exec(s.Context(), "INSERT INTO "+name+" ("+s.dialect.Each(pairColumns, "%s", ", ")+") SELECT * FROM ("+query("id", "n")+") R")
		require.EqualValues(s, 2, inserted)
		return err
	}
	empty := &warehouse.Definition{Columns: s.dialect.LandAll(pairColumns), Query: query("id", "n") + " WHERE 1 = 0"}
	require.NoError(s, s.commit(s.modelling(1, empty, fill)))
	s.requireModel(1, false)
	s.requireColumns(s.dialect.LandAll(pairColumns))
	require.ElementsMatch(s, []string{"1|10", "2|20"}, s.read("id", "n"))

	id := s.dialect.Column("id")
	removeFirst := func(target *sqlcore.Target, _ schema.Columns) error {
		deleted, err := target.Delete(s.Context(), name, " USING (SELECT DISTINCT CAST(1 AS BIGINT) AS K) R WHERE "+s.dialect.Same("T."+id, "R.K"))
		require.NoError(s, err)
		require.EqualValues(s, 1, deleted)
		var left int64
		err = target.Counts(s.Context(), "SELECT COUNT(*) FROM "+name, &left)
		require.EqualValues(s, 1, left)
		return err
	}
	failing := s.modelling(2, nil, func(target *sqlcore.Target, columns schema.Columns) error {
		require.NoError(s, removeFirst(target, columns))
		return target.Counts(s.Context(), "SELECT COUNT(*) FROM "+name+" WHERE no_such_column = 1", new(int64))
	})
	require.ErrorAs(s, s.commit(failing), new(sqltext.Refused))
	s.requireModel(1, false)
	require.Len(s, s.read("id"), 2)

	require.NoError(s, s.commit(s.modelling(2, nil, removeFirst)))
	require.Equal(s, []string{"2|20"}, s.read("id", "n"))

	require.NoError(s, s.commit(s.definingTable(3, query("n"))))
	s.requireModel(3, false)
	require.ElementsMatch(s, []string{"10", "20"}, s.query(s.name().Schema, "SELECT * FROM "+name).rows)
}

func (s suite) modelKind() {
	query := s.upstream()
	require.NoError(s, s.commit(s.definingView(1, query("id"))))
	require.NoError(s, s.commit(s.definingTable(2, query("n"))))
	s.requireModel(2, false)
	require.ElementsMatch(s, []string{"10", "20"}, s.read("n"))
	require.NoError(s, s.commit(s.definingView(3, query("id"))))
	s.requireModel(3, true)
	require.ElementsMatch(s, []string{"1", "2"}, s.read("id"))

	_, err := s.target().Inspect(s.Context())
	require.Equal(s, api.ReasonTargetConflict, fault.Reason(err), "a sync never replaces a view")
}

func (s suite) badModel() {
	query := s.upstream()
	for i, defining := range []func(int64, string) sqlcore.Part{s.definingView, s.definingTable} {
		generation := int64(i + 1)
		require.NoError(s, s.commit(defining(generation, query("id"))))
		require.ErrorAs(s, s.commit(s.definingView(9, query("no_such_column"))), new(sqltext.Refused))
		require.ErrorAs(s, s.commit(s.definingTable(9, query("no_such_column"))), new(sqltext.Refused))
		require.ErrorAs(s, s.commit(s.definingView(9, query("n")+"; DELETE FROM "+s.on("upstream").name().SQL)), new(sqltext.Refused))
		s.requireModel(generation, i == 0)
		require.ElementsMatch(s, []string{"1", "2"}, s.read("id"))
	}
}

func (s suite) supersededModel() {
	query := s.upstream()
	for i, defining := range []func(int64, string) sqlcore.Part{s.definingView, s.definingTable} {
		stalled := defining(9, query("n"))
		require.NoError(s, s.commit(defining(1, query("id"))))
		require.ErrorIs(s, s.commit(stalled), warehouse.ErrSuperseded)
		s.requireModel(1, i == 0)
		require.ElementsMatch(s, []string{"1", "2"}, s.read("id"))
	}
}

func (s suite) scratch() {
	query, target, at := s.upstream(), s.claim(), s.inWorkSchema("scratch_rows").at
	for want, filter := range []string{" WHERE 1 = 0", " WHERE " + s.dialect.Column("id") + " = 1", ""} {
		table, err := target.Scratch(s.Context(), at, query("id")+filter)
		require.NoError(s, err)
		var rows int64
		require.NoError(s, target.Counts(s.Context(), "SELECT COUNT(*) FROM "+table, &rows))
		require.EqualValues(s, want, rows, "each replaces the last")
	}
	_, err := target.Scratch(s.Context(), at, query("no_such_column"))
	require.ErrorAs(s, err, new(sqltext.Refused))

	// A model's query is written with these.
	text := `it's \ "é" ? $1`
	literal, err := target.Scratch(s.Context(), at, "SELECT CAST("+s.dialect.Text(text)+" AS "+s.dialect.Type(landing.Type{Kind: landing.Text})+") AS V")
	require.NoError(s, err)
	var got string
	require.NoError(s, target.Counts(s.Context(), "SELECT V FROM "+literal, &got))
	require.Equal(s, text, got)
}
