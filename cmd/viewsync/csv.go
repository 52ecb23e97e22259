package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"

	"github.com/viewsync/viewsync/internal/cli"
	"github.com/viewsync/viewsync/runner"
)

// csvSink writes each value exactly, unless it is for a terminal or a spreadsheet.
type csvSink struct {
	// records has no buffer but out.
	records                  *csv.Writer
	out                      *bufio.Writer
	onScreen, forSpreadsheet bool
	columns                  []runner.QueryColumn
}

func newCSVSink(out io.Writer, forSpreadsheet bool) *csvSink {
	_, onScreen := out.(*cli.Screen)
	buffered := bufio.NewWriter(out)
	return &csvSink{records: csv.NewWriter(buffered), out: buffered, onScreen: onScreen, forSpreadsheet: forSpreadsheet}
}

func (s *csvSink) Columns(columns []runner.QueryColumn) error {
	s.columns = columns
	if s.forSpreadsheet && !s.onScreen {
		if _, err := s.out.WriteString("\uFEFF"); err != nil { // Without it, Excel does not read UTF-8.
			return err
		}
	}
	return s.write(header(columns), func(int) bool { return false })
}

func (s *csvSink) Row(cells []*string) error {
	fields := texts(cells, "")
	return s.write(fields, func(i int) bool { return s.columns[i].Literal && json.Valid([]byte(fields[i])) })
}

// formula matches what a spreadsheet may work out rather than show.
var formula = regexp.MustCompile(`^(?:[\t\r\n]|[\s\pZ]*[=+\-@＝＋－＠])`)

func (s *csvSink) write(fields []string, isNumber func(i int) bool) error {
	for i := range fields {
		if s.forSpreadsheet && formula.MatchString(fields[i]) && !isNumber(i) {
			fields[i] = "'" + fields[i]
		}
		if s.onScreen {
			fields[i] = cli.Printable(fields[i])
		}
	}
	if len(fields) == 1 && fields[0] == "" { // It would be an empty line, which readers skip.
		_, err := s.out.WriteString(`""` + "\n")
		return err
	}
	return s.records.Write(fields)
}

func (s *csvSink) flush() error { return s.out.Flush() }
