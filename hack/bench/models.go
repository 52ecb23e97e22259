package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

const (
	changedRows = 100
	// revenue has a row for each of the 50,000 customers.
	revenue = `{name: revenue, materialize: true, refresh: %s, select: {from: [order_facts], groupBy: [customer_id], columns: [{name: customer_id},
    {name: orders, count: "*"}, {name: total, sum: amount}, {name: mean, avg: quantity}, {name: latest, max: updated_at}]}}`
)

func refreshName(way api.Refresh) string { return "refresh: " + string(way) }

// touch changes so many rows, other ones each time, and moves their updated_at.
func (s *subject) touch(ctx context.Context, source database, count int) step {
	return func() error {
		s.touches++
		return source.write(ctx, "orders", fmt.Sprintf("CALL touch_orders(%d, %d, %d)", s.touches, count, s.rows/count))
	}
}

// refreshes times each way to refresh a model, on a copy of one warehouse that has changes pending.
func (s *subject) refreshes(ctx context.Context, source database) step {
	build := s.eachProgram(func(viewsync program) error {
		_, err := s.run(ctx, viewsync, untimed, s.withRevenue(s.warehouse(viewsync), api.RefreshAuto))
		return err
	})
	refresh := s.eachProgram(func(viewsync program) error { return s.timeRefreshes(ctx, viewsync) })
	return func() error { return inTurn(build, s.touch(ctx, source, changedRows), refresh) }
}

func (s *subject) withRevenue(warehouse string, way api.Refresh) string {
	return fmt.Sprintf(manifest, s.url, warehouse, s.name, onWatermark, fmt.Sprintf(revenue, way))
}

func (s *subject) timeRefreshes(ctx context.Context, viewsync program) error {
	warehouse := s.warehouse(viewsync)
	synced, err := s.run(ctx, viewsync, untimed, s.withRevenue(warehouse, api.RefreshAuto), "--task", "order_facts")
	if err != nil {
		return err
	}
	if synced.Rows.Updated != changedRows {
		return fmt.Errorf("the sync changed %d rows, and not %d", synced.Rows.Updated, changedRows)
	}

	for _, way := range []api.Refresh{api.RefreshFull, api.RefreshIncremental, api.RefreshAuto} {
		name, copied := viewsync.label(refreshName(way)), warehouse+".copy"
		// Without the sync, the refresh's commit would wait for the whole copy to reach the disk.
		if err := inTurn(exec.CommandContext(ctx, "cp", warehouse, copied).Run, exec.CommandContext(ctx, "sync").Run); err != nil {
			return err
		}
		result, err := s.run(ctx, viewsync, untimed, s.withRevenue(copied, way), "--task", "revenue")
		switch {
		case err != nil:
			return err
		case way == api.RefreshAuto:
			if !viewsync.isBaseline {
				s.autoChose = result.Mode
			}
		case result.Mode != api.Mode(way) || result.Rows.Inserted == 0:
			return fmt.Errorf("%s did something else: %+v", name, result)
		}
		s.times[name] = append(s.times[name], time.Duration(result.DurationMillis)*time.Millisecond)
	}
	return nil
}

// refreshTable returns Markdown, or nothing if no model was timed.
func (b *bench) refreshTable() string {
	if b.autoChose == "" {
		return ""
	}
	var table strings.Builder
	table.WriteString("\n| `refresh` | Time |\n|---|---|\n")
	for _, way := range []api.Refresh{api.RefreshFull, api.RefreshIncremental} {
		label := "`" + string(way) + "`"
		if api.Mode(way) == b.autoChose {
			label += ", which `Auto` chose"
		}
		fmt.Fprintf(&table, "| %s | %.0f ms |\n", label, b.median(refreshName(way))*1000)
	}
	return table.String()
}
