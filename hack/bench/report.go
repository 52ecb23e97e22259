package main

import (
	"fmt"
	"slices"
	"strings"
)

// line is a row of the table.
type line struct {
	name string
	// floor names the run that it is held against. A floor has none, and nor has a run with targets in seconds.
	floor   string
	targets []target
}

// target says what a line has to reach, and whether it did.
type target func(b *bench, of line) (text string, met bool)

func (b *bench) ratio(of line) float64 {
	if of.floor == "" {
		return 1
	}
	return b.median(of.name) / b.median(of.floor)
}

func timesFloor(most float64) target {
	return func(b *bench, of line) (string, bool) {
		return fmt.Sprintf("%g× the floor", most), b.ratio(of) <= most
	}
}

// seconds is for a run whose time is spent on a delay that the benchmark sets.
func seconds(most float64) target {
	return func(b *bench, of line) (string, bool) {
		return fmt.Sprintf("%g s (%d statements)", most, b.sent[of.name].Statements), b.median(of.name) <= most
	}
}

func noWakeUp(b *bench, of line) (string, bool) { return "no wake-up", b.sent[of.name].WakeUps == 0 }

func beats(other string) target {
	return func(b *bench, of line) (string, bool) { return "the peer's time", b.median(of.name) < b.median(other) }
}

func megabytes(most int64) target {
	return func(b *bench, of line) (string, bool) {
		return fmt.Sprintf("%d MB", most), b.peakBytes[of.name] <= most*1e6
	}
}

func growsFold(smaller string, most float64) target {
	return func(b *bench, of line) (string, bool) {
		fold := b.median(of.name) / b.median(smaller)
		return fmt.Sprintf("%g times as long (it is %.1f)", most, fold), fold <= most
	}
}

func growsBytesPerRow(smaller string, moreRows int, most float64) target {
	return func(b *bench, of line) (string, bool) {
		bytes := float64(b.peakBytes[of.name]-b.peakBytes[smaller]) / float64(moreRows)
		return fmt.Sprintf("%g bytes for each further row (it is %.1f)", most, bytes), bytes <= most
	}
}

// table returns Markdown.
func (b *bench) table(lines []line) string {
	var text strings.Builder
	text.WriteString("| Run | Time | Range | Against the floor | Peak memory | Targets |\n|---|---|---|---|---|---|\n")
	for _, each := range lines {
		ratio, memory := fmt.Sprintf("%.2f", b.ratio(each)), fmt.Sprintf("%d MB", b.peakBytes[each.name]/1e6)
		if each.floor == "" && len(each.targets) == 0 {
			memory = "" // A child's peak is never below its parent's, and a client's own is.
		} else if each.floor == "" {
			ratio = ""
		}
		var verdicts []string
		for _, judge := range each.targets {
			if goal, met := judge(b, each); met {
				verdicts = append(verdicts, goal+": met")
			} else {
				verdicts = append(verdicts, goal+": **missed**")
			}
		}
		fmt.Fprintf(&text, "| %s | %.2f s | %.2f to %.2f | %s | %s | %s |\n", each.name, b.median(each.name),
			slices.Min(b.times[each.name]).Seconds(), slices.Max(b.times[each.name]).Seconds(), ratio, memory, strings.Join(verdicts, "; "))
	}
	return text.String()
}
