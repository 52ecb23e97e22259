package modelsql

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// useEvery reads every column, of which each upstream has to have the same.
func (m *Model) useEvery() (all schema.Columns, err error) {
	for _, input := range m.inputs {
		for _, pair := range [][2]Input{{input, m.inputs[0]}, {m.inputs[0], input}} {
			if name := pair[1].lacks(pair[0]); name != "" {
				return nil, fmt.Errorf("%s has column %q, and %s does not: add or exclude it, so that all have the same columns", pair[0].Name, name, pair[1].Name)
			}
		}
	}
	for _, column := range m.inputs[0].Columns {
		if _, err := m.use("from", api.Identifier(column.Name), &m.Use.Projection); err != nil {
			return nil, err
		}
	}
	return m.inputs[0].Columns, nil
}

func (i Input) lacks(other Input) string {
	own := i.Columns.Names()
	for _, name := range other.Columns.Names() {
		if names.Match(name, own) == nil {
			return name
		}
	}
	return ""
}

func (m *Model) union(union api.Union) error {
	all, err := m.useEvery()
	if err != nil {
		return err
	}
	if m.required, err = m.useAll("primaryKey", union.PrimaryKey, &m.Use.Grouping); err != nil {
		return err
	}
	latest, err := m.useAll("latestBy", union.LatestBy, &m.Use.Filter)
	if err != nil {
		return err
	}
	alive := ""
	if union.DeletedWhen != "" {
		flag, err := m.use("deletedWhen", union.DeletedWhen, &m.Use.Filter)
		if err != nil {
			return err
		}
		if flag.Type.Kind != landing.Boolean {
			return fmt.Errorf("deletedWhen names %q, which is %s: name a boolean column, or make one in an sql model", flag.Name, flag.Type)
		}
		alive = " WHERE NOT COALESCE(" + stacked(flag) + ", FALSE)"
	}

	var selected []string
	for _, column := range all {
		name := m.add(column.Name, column.Type)
		selected = append(selected, stacked(column)+" AS "+names.Quote(name))
		if slices.Contains(m.required, column) {
			m.Key = append(m.Key, name)
		}
		if slices.Contains(m.required, column) || m.required == nil && column.Type.Kind != landing.JSON && len(m.partition) < maxPartition {
			m.partition = append(m.partition, passed{column.Name, name})
		}
	}
	if union.OriginColumn != "" {
		selected = append(selected, m.origin()+" AS "+names.Quote(m.add(names.Bare(string(union.OriginColumn)), landing.Type{Kind: landing.Text})))
	}
	m.derive = func(from string) string {
		if m.required != nil {
			from = m.winners(from, latest)
		}
		return "SELECT " + strings.Join(selected, ", ") + " FROM " + from + alive
	}
	return nil
}

// winners returns one row of each key, as S.
func (m *Model) winners(from string, latest schema.Columns) string {
	place := fmt.Sprintf("ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s)", list(m.required, ", ", stacked), m.winnerFirst(latest))
	if m.dialect.LacksQualify {
		return fmt.Sprintf("(SELECT * FROM (SELECT S.*, %s AS _VS_PLACE FROM %s) S WHERE S._VS_PLACE = 1) S", place, from)
	}
	return fmt.Sprintf("(SELECT S.* FROM %s QUALIFY %s = 1) S", from, place)
}

func (m *Model) origin() string {
	var cases strings.Builder
	for i, input := range m.inputs {
		fmt.Fprintf(&cases, " WHEN %d THEN %s", i, m.dialect.Text(input.Name))
	}
	return m.asText("CASE S." + rankColumn + cases.String() + " END")
}

// winnerFirst breaks a tie by the order of the upstreams, and one within an upstream by the other columns. Rows that tie even then are equal.
func (m *Model) winnerFirst(latest schema.Columns) string {
	highest := func(column schema.Column) string {
		if column.Type.Kind == landing.JSON {
			return m.asText(stacked(column)) + " DESC NULLS LAST"
		}
		return stacked(column) + " DESC NULLS LAST"
	}
	var order []string
	for _, column := range latest {
		order = append(order, highest(column))
	}
	order = append(order, "S."+rankColumn)
	// In the order of their names, since that of an upstream's columns is to change nothing.
	for _, column := range slices.SortedFunc(slices.Values(m.read), func(a, b schema.Column) int { return strings.Compare(names.Fold(a.Name), names.Fold(b.Name)) }) {
		if !slices.Contains(latest, column) && !slices.Contains(m.required, column) {
			order = append(order, highest(column))
		}
	}
	return strings.Join(order, ", ")
}
