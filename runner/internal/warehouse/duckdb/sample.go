package duckdb

import (
	"context"
	"fmt"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func (t *target) SampleValues(ctx context.Context, column schema.Column, limit int) (sample []axis.Point, err error) {
	selected := "v"
	if !axis.IsTime(column) {
		selected = "v::VARCHAR"
	}
	err = t.each(ctx, warehouse.ScanPoints(&sample), fmt.Sprintf("SELECT %s FROM (SELECT t.%s AS v FROM %s t USING SAMPLE %d ROWS)",
		selected, names.Quote(column.Target), qualified(t.name), limit))
	return sample, err
}
