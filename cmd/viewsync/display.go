package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/cli"
)

// display shows a local run: results on stdout, and progress and failures on stderr.
type display struct {
	stdout, stderr io.Writer
	asJSON         bool
	bar            *progressBar
	results        []api.TaskResult
	err            error
}

func newDisplay(stdout, stderr io.Writer, asJSON bool) *display {
	return &display{stdout: stdout, stderr: stderr, asJSON: asJSON}
}

func (d *display) Progress(progress api.Progress) {
	if d.bar == nil && cli.IsTerminal(d.stderr) {
		d.bar = newProgressBar(d.stderr, progress.Task)
	}
	if d.bar != nil {
		d.bar.update(progress)
	}
}

func (d *display) Result(result api.TaskResult) {
	if d.bar != nil {
		d.bar.finish(result)
		d.bar = nil
	}
	d.results = append(d.results, result)
	if d.asJSON {
		encoder := json.NewEncoder(d.stdout)
		encoder.SetEscapeHTML(false)
		d.err = errors.Join(d.err, encoder.Encode(result))
	}
}

// finish prints what waits for the end, and counts the tasks that did not succeed.
func (d *display) finish() (failed int, err error) {
	if !d.asJSON && len(d.results) > 0 {
		_, err = d.stdout.Write(d.summary())
	}
	for _, result := range d.results {
		if result.Outcome != api.OutcomeSucceeded {
			failed++
			_, printErr := fmt.Fprintf(d.stderr, "%s: %s: %s\n", result.Task, result.Reason, cli.Printable(result.Message))
			err = errors.Join(err, printErr)
		}
	}
	return failed, errors.Join(d.err, err)
}

func (d *display) summary() []byte {
	var notes bytes.Buffer
	for _, result := range d.results {
		for _, note := range cli.Notes(result) {
			fmt.Fprintf(&notes, "%s: %s\n", result.Task, cli.Printable(note))
		}
		if result.Mode == api.ModeFull && result.NextMode == api.ModeFull && len(result.Events) == 0 && result.CandidateKey == nil && result.Explanation != "" {
			fmt.Fprintf(&notes, "%s: %s\n", result.Task, cli.Printable(result.Explanation))
		}
		if result.CandidateKey != nil {
			fmt.Fprintf(&notes, "%s: candidate key (%s) waits: use it with --task %[1]s --action Promote, or set key.columns\n",
				result.Task, cli.Printable(strings.Join(result.CandidateKey, ", ")))
		}
	}
	if notes.Len() == 0 {
		return cli.ResultTable(d.results)
	}
	return fmt.Appendf(cli.ResultTable(d.results), "\n%s", &notes)
}
