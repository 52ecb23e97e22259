package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/cli"
)

// display shows a local run: results on stdout, and progress and failures on stderr.
type display struct {
	stdout, stderr io.Writer
	asJSON         bool
	bars           *progressBars
	// turns names the tasks of the present run whose results are yet to be shown, in order. early has those that have come ahead of their turn.
	turns   []string
	early   map[string]api.TaskResult
	results []api.TaskResult
	err     error
}

func newDisplay(stdout, stderr io.Writer, asJSON bool) *display {
	return &display{stdout: stdout, stderr: stderr, asJSON: asJSON, early: map[string]api.TaskResult{}}
}

func (d *display) Progress(progress api.Progress) {
	if d.bars == nil && cli.IsTerminal(d.stderr) {
		d.bars = newProgressBars(d.stderr)
	}
	if d.bars != nil {
		d.bars.update(progress)
	}
}

// expect has a plan's results shown in its order, whichever task ends first.
func (d *display) expect(plan api.Plan) {
	for _, task := range plan.Tasks {
		d.turns = append(d.turns, task.Name)
	}
}

func (d *display) Result(result api.TaskResult) {
	if d.bars != nil && d.bars.finish(result) {
		d.bars = nil
	}
	if !slices.Contains(d.turns, result.Task) {
		d.show(result)
		return
	}
	d.early[result.Task] = result
	for ; len(d.turns) > 0; d.turns = d.turns[1:] {
		next, hasCome := d.early[d.turns[0]]
		if !hasCome {
			return
		}
		delete(d.early, next.Task)
		d.show(next)
	}
}

func (d *display) show(result api.TaskResult) {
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
