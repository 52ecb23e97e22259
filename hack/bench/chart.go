package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth = 900
	barsLeft   = 310
	barsWidth  = 470
	barsTop    = 56
	barPitch   = 26
)

// chart draws each run's time against its floor, as SVG.
func (b *bench) chart(lines []line, caption string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(each line) bool { return each.floor == "" })
	longest := 1.0
	for _, each := range lines {
		longest = max(longest, b.ratio(each))
	}
	bottom, floorX := barsTop+barPitch*len(lines), barsLeft+barsWidth/longest

	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">`, chartWidth, bottom+12)
	add(`<!-- Written by make bench. -->`)
	add(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	add(`<text x="12" y="22" font-weight="bold">Time against the floor, and peak memory: %s</text>`, html.EscapeString(caption))
	add(`<path d="M%.1f %d V%d" stroke="#8c959f" stroke-dasharray="3 3"/>`, floorX, barsTop-6, bottom)
	add(`<text x="%.1f" y="%d" text-anchor="middle">the floor</text>`, floorX, barsTop-10)
	for i, each := range lines {
		top, width, colour := barsTop+barPitch*i, barsWidth*b.ratio(each)/longest, "#2f6fb3"
		if each.name == peerFull || each.name == peerMerge {
			colour = "#a5adb6"
		}
		add(`<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, top+14, html.EscapeString(strings.ReplaceAll(each.name, "`", "")))
		add(`<rect x="%d" y="%d" width="%.1f" height="18" fill="%s" fill-opacity="0.85"/>`, barsLeft, top, width, colour)
		add(`<text x="%d" y="%d">%.2f×, %d MB</text>`, barsLeft+barsWidth+10, top+14, b.ratio(each), b.peakBytes[each.name]/1e6)
	}
	add(`</svg>`)
	return svg.String()
}
