package warehousetest

import (
	"errors"
	"strings"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func (s suite) list() {
	require.Empty(s, s.on("").listed(), "the schema is missing")
	for _, table := range []string{"a_2", "ax1", "a%", `a\b`, "b"} {
		s.on(table).define(warehouse.Definition{Columns: s.dialect.LandAll(idKey)})
	}
	view := s.on("a_1")
	view.define(warehouse.Definition{IsView: true, Query: "SELECT * FROM " + s.on("b").name().InModel, Comment: `it's \ mine`})

	objects, err := s.warehouse.List(s.Context(), s.at.Database, api.Identifier(names.Quote(s.name().Schema)), "A_")
	require.NoError(s, err)
	require.Equal(s, []warehouse.Object{{Name: view.name(), IsView: true, Comment: `it's \ mine`}, {Name: s.on("a_2").name()}}, objects)
	for _, table := range []string{"a%", `a\b`} {
		require.Equal(s, []string{s.on(table).name().Table}, s.on(table[:2]).listed(), "a prefix is no pattern")
	}
	require.Len(s, s.on("").listed(), 6)
}

func (s suite) describe() {
	require.False(s, s.exists(s.name()), "the schema is missing")
	data := everyType()
	s.load(1, data)
	require.False(s, s.exists(s.on("missing").name()))

	description, err := s.warehouse.Describe(s.Context(), warehouse.Object{Name: s.name()}, true)
	require.NoError(s, err)
	require.Equal(s, &warehouse.Description{Columns: s.dialect.TargetColumns(data.columns)}, description)

	columns, err := s.target().Columns(s.Context(), s.name())
	require.NoError(s, err)
	for i, column := range data.columns {
		require.Equal(s, s.dialect.Type(column.Type), s.dialect.Type(columns[i].Type), column.Name)
	}
	_, err = s.target().Columns(s.Context(), s.on("missing").name())
	require.ErrorAs(s, err, new(sqltext.Refused))
}

func (s suite) check() {
	work := s.inWorkSchema("")
	requirePasses := func() {
		tables, workTables := s.on("").listed(), work.listed()
		require.NoError(s, s.warehouse.Check(s.Context(), s.at.Table.Schema, false))
		require.NoError(s, s.warehouse.Check(s.Context(), s.at.WorkSchema, true))
		require.Equal(s, tables, s.on("").listed())
		require.Equal(s, workTables, work.listed())
	}
	requirePasses()
	s.load(1, pairs("1|1"))
	requirePasses()
}

type failingSink struct{ result }

var errSink = errors.New("the reader has gone")

func (*failingSink) Row([]*string) error { return errSink }

func (s suite) selecting() {
	columns := schema.Columns{idColumn, noteColumn, column("ratio", landing.Double), column("day", landing.Date)}
	data := table{columns, []string{"1||0.5|2024-02-29", "NULL|NULL|NULL|NULL"}}
	s.load(1, data)
	landed, name := s.dialect.LandAll(columns).Names(), s.name()

	found := s.query(name.Schema, s.selectList(columns.Names()...)+" FROM "+names.Quote(name.Table))
	require.ElementsMatch(s, data.rows, found.rows)
	require.Equal(s, []warehouse.ResultColumn{
		{Name: landed[0], Literal: true}, {Name: landed[1], IsText: true}, {Name: landed[2], Literal: true, IsFloat: true}, {Name: landed[3]},
	}, found.columns)
	require.Len(s, s.query("no_such_schema", "SELECT * FROM "+name.SQL).rows, 2)
	require.ErrorIs(s, s.warehouse.Select(s.Context(), name.Schema, "SELECT * FROM "+name.SQL, &failingSink{}), errSink)

	err := s.warehouse.Select(s.Context(), name.Schema, "SELECT * FROM "+s.on("missing").name().SQL, &result{})
	require.True(s, warehouse.HasCause(err, warehouse.Missing), "%v", err)

	for _, write := range []string{"DELETE FROM <t>", "DROP TABLE <t>", "SELECT 1; DELETE FROM <t>", "WITH gone AS (DELETE FROM <t> RETURNING 1) SELECT * FROM gone"} {
		require.Error(s, s.warehouse.Select(s.Context(), name.Schema, strings.ReplaceAll(write, "<t>", name.SQL), &result{}), write)
		s.requireHolds(1, data)
	}
}
