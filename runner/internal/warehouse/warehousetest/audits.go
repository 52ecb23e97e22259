package warehousetest

import (
	"context"
	"errors"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// auditor has one rule, which passes unless the function fails.
type auditor func(audit.Target) error

var passed = []api.AuditResult{{Name: "rule", Passed: true}}

func (a auditor) Judge(_ context.Context, table audit.Target) (audit.Verdict, error) {
	return audit.Verdict{Results: passed}, a(table)
}

func addAudit(part *sqlcore.Part, judge auditor) { part.Change.Auditor = judge }

func (s suite) figure(table audit.Target, query string) audit.Figure {
	s.Helper()
	figure, err := table.Value(s.Context(), query)
	require.NoError(s, err, query)
	return figure
}

func (s suite) auditFigures() {
	ratio := column("ratio", landing.Double)
	columns := schema.Columns{idColumn, noteColumn, ratio}
	commit := func(part sqlcore.Part, sum string) {
		addAudit(&part, func(table audit.Target) error {
			of := func(function string, column schema.Column, from string) audit.Figure {
				return s.figure(table, "SELECT "+function+"("+table.Column(column)+") FROM "+from)
			}
			require.Equal(s, audit.Figure{Text: &sum}, of("SUM", idColumn, table.Table()))
			require.Equal(s, audit.Figure{Text: &sum}, of("SUM", idColumn, names.Quote(s.name().Table)+"; -- It needs no schema."))
			require.Equal(s, audit.Figure{Text: new("it's"), IsText: true}, of("MAX", noteColumn, table.Table()))
			require.Equal(s, audit.Figure{Text: new("0.5"), IsFloat: true}, of("MAX", ratio, table.Table()))
			require.Nil(s, of("MAX", idColumn, table.Table()+" WHERE 1 = 0").Text)
			return nil
		})
		require.NoError(s, s.commit(part))
	}
	commit(s.replacing(1, table{columns, []string{"1|it's|0.5", "2|a|NULL"}}), "3")
	commit(s.replacing(2, table{columns, []string{"4|it's|0.5"}}), "4")
	commit(s.merging(3, table{columns, []string{"5|NULL|0.25"}}, table{}), "9")
	commit(s.merging(4, table{columns: columns}, table{}), "9")
	s.requireHolds(4, table{columns, []string{"4|it's|0.5", "5|NULL|0.25"}})

	newType := table{schema.Columns{typedColumn("id", landing.DecimalOf(3, 0)), noteColumn, ratio}, []string{"6|it's|0.5"}}
	commit(s.replacing(5, newType), "6")
	s.requireHolds(5, newType)
}

func (s suite) failedAudit() {
	errBroken := errors.New("a rule is broken")
	requireFails := func(part sqlcore.Part) {
		addAudit(&part, func(audit.Target) error { return errBroken })
		require.ErrorIs(s, s.commit(part), errBroken)
	}
	requireFails(s.replacing(1, pairs("1|1")))
	require.False(s, s.exists(s.name()))

	s.load(1, pairs("1|1"))
	requireFails(s.merging(2, pairs("2|2"), pairs("1|1")))
	for _, data := range []table{pairs("2|2"), withNote, onlyID, widened, retyped} {
		requireFails(s.replacing(2, data))
		s.requireHolds(1, pairs("1|1"))
		s.requireColumns(s.dialect.TargetColumns(pairColumns))
	}
}

func (s suite) refusedAudit() {
	s.load(1, pairs("1|1"))
	name := s.name().SQL
	for _, query := range []string{
		"SELECT no_such_column FROM " + name,
		"SELECT COUNT(*) FROM no_such_table",
		"SELECT 1, 2",
		"DELETE FROM " + name,
		"SELECT 1); DELETE FROM " + name + "; SELECT (1",
		"WITH gone AS (DELETE FROM " + name + " RETURNING 1) SELECT COUNT(*) FROM gone",
	} {
		part := s.merging(2, pairs("2|2"), pairs())
		addAudit(&part, func(table audit.Target) error {
			_, err := table.Value(s.Context(), query)
			return err
		})
		require.ErrorAs(s, s.commit(part), new(sqltext.Refused), query)
		s.requireHolds(1, pairs("1|1"))
	}
}

func (s suite) auditsTogether() {
	other := s.on("other")
	other.at.Table.Schema = s.at.WorkSchema // Any second schema will do.
	first, second := s.replacing(1, pairs("1|1")), other.replacing(1, pairs("2|1", "3|1"))
	counting := func(own, neighbour suite, want string) func(audit.Target) error {
		return func(table audit.Target) error {
			query := "SELECT 10 * (SELECT COUNT(*) FROM " + names.Quote(own.name().Table) + ") + (SELECT COUNT(*) FROM " + neighbour.name().SQL + ")"
			require.Equal(s, &want, s.figure(table, query).Text)
			return nil
		}
	}
	addAudit(&first, counting(s, other, "12"))
	addAudit(&second, counting(other, s, "21"))
	require.NoError(s, s.commit(first, second))
	s.requireHolds(1, pairs("1|1"))
	other.requireHolds(1, pairs("2|1", "3|1"))
}
