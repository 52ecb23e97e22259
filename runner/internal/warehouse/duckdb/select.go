package duckdb

import (
	"context"
	"errors"
	"regexp"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var numberType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))$`)

// oneSelect returns a table function that has a query's rows, and that takes nothing but one SELECT.
func oneSelect(query string) string { return "query(" + literal(query) + ")" }

// Select implements warehouse.Backend.
func (b *backend) Select(ctx context.Context, defaultSchema, query string, sink warehouse.Sink) error {
	err := b.selectInto(ctx, defaultSchema, query, sink)
	if err != nil && withoutPosition(err.Error()) != err.Error() {
		err = reworded{error: errors.New(withoutPosition(err.Error())), cause: err}
	}
	return b.classify(ctx, err)
}

func (b *backend) selectInto(ctx context.Context, defaultSchema, query string, sink warehouse.Sink) error {
	if err := b.grantAll(ctx); err != nil {
		return err
	}
	if b.use(ctx, qualifiedSchema(defaultSchema)) != nil { // Nothing has landed there yet.
		if err := b.use(ctx, alias); err != nil {
			return err
		}
	}
	columns, err := b.resultColumns(ctx, query)
	if err != nil {
		return err
	}
	if err := sink.Columns(columns); err != nil {
		return err
	}
	cells, into := make([]*string, len(columns)), make([]any, len(columns))
	for i := range cells {
		into[i] = &cells[i]
	}
	// DuckDB prints each value itself, so that no digit is lost on the way.
	return b.eachRow(ctx, func(row warehouse.Row) error {
		if err := row.Scan(into...); err != nil {
			return err
		}
		return sink.Row(cells)
	}, "SELECT COLUMNS(*)::VARCHAR FROM "+oneSelect(query))
}

func (b *backend) resultColumns(ctx context.Context, query string) (columns []warehouse.ResultColumn, err error) {
	err = b.eachRow(ctx, func(row warehouse.Row) error {
		var name, kind string
		err := row.Scan(&name, &kind)
		columns = append(columns, warehouse.ResultColumn{
			Name: name, Literal: kind == "BOOLEAN" || kind == "JSON" || numberType.MatchString(kind),
			IsText: kind == "VARCHAR", IsFloat: kind == "FLOAT" || kind == "DOUBLE",
		})
		return err
	}, "SELECT column_name, column_type FROM (DESCRIBE FROM "+oneSelect(query)+")")
	return columns, err
}
