// Package cli holds what viewsync and kubectl viewsync read and print alike.
package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Table aligns rows in columns, with each cell made Printable.
func Table(rows [][]string) []byte {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // A buffer takes any write.
	}
	_ = table.Flush()
	return text.Bytes()
}

// isControl includes the characters that change the direction of text, which can show one value as another.
func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Printable spells out control characters, so that data cannot steer a terminal.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if isControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// PrintableError has a line for each of several errors that were joined. Any other line end may be a value's, and is spelled out.
func PrintableError(err error) string {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return Printable(err.Error())
	}
	var lines []string
	for _, each := range joined.Unwrap() {
		lines = append(lines, PrintableError(each))
	}
	return strings.Join(lines, "\n")
}
