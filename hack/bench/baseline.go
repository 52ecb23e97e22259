package main

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

// maxSlowdown is how much longer than the baseline's a run may take.
const maxSlowdown = 0.05

// program is a build of viewsync. Each has warehouses and figures of its own.
type program struct {
	path       string
	isBaseline bool
}

// label keeps the name of the baseline's run or file apart from today's.
func (p program) label(name string) string {
	if p.isBaseline {
		return baselineOf(name)
	}
	return name
}

func baselineOf(name string) string { return "baseline-" + name }

// eachProgram has the programs do the same work back to back, and go first in turn from round to round.
func (b *bench) eachProgram(work func(program) error) step {
	return func() error {
		programs := []program{b.today}
		if b.baseline != nil {
			programs = append(programs, *b.baseline)
		}
		if b.round%2 == 1 {
			slices.Reverse(programs)
		}
		for _, each := range programs {
			if err := work(each); err != nil {
				return err
			}
		}
		return nil
	}
}

// baselineTable returns Markdown with each run that the baseline made too, or nothing if it made none.
func (b *bench) baselineTable(lines []line) string {
	refreshes := []line{{name: refreshName(api.RefreshFull)}, {name: refreshName(api.RefreshIncremental)}}
	var rows strings.Builder
	for _, today := range slices.Concat(lines, refreshes) {
		baseline := line{name: baselineOf(today.name), floor: today.floor}
		if len(b.times[baseline.name]) == 0 {
			continue
		}
		slowdown, verdict := b.slowdown(today.name), "no"
		if slowdown > maxSlowdown {
			verdict = "**yes**"
		}
		fmt.Fprintf(&rows, "| %s | %s | %s | %+.1f%% | %s |\n", today.name, b.figures(today), b.figures(baseline), slowdown*100, verdict)
	}
	if rows.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("\n| Run | Today, against the floor | The baseline, against the floor | Difference | Over %g%% slower |\n|---|---|---|---|---|\n%s",
		maxSlowdown*100, &rows)
}

// slowdown holds each run against the baseline's beside it, so that a slow spell of the machine counts against neither.
func (b *bench) slowdown(name string) float64 {
	var ratios []float64
	for round, took := range b.times[name] {
		ratios = append(ratios, took.Seconds()/b.times[baselineOf(name)][round].Seconds())
	}
	return median(ratios) - 1
}

// figures gives a run's ratio, its spread and its memory. A model's refresh has no floor, and so only a time.
func (b *bench) figures(of line) string {
	if of.floor == "" {
		return fmt.Sprintf("%.0f ms", b.median(of.name)*1000)
	}
	times, floorTime := b.times[of.name], b.median(of.floor)
	return fmt.Sprintf("%.2f (%.2f to %.2f), %d MB",
		b.ratio(of), slices.Min(times).Seconds()/floorTime, slices.Max(times).Seconds()/floorTime, b.peakBytes[of.name]/1e6)
}
