package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/cli"
)

// showOutcome prints the results of a run that has ended, and returns an error unless it succeeded.
func showOutcome(command *cobra.Command, run *api.SyncRun) error {
	if len(run.Status.Results) > 0 {
		command.Printf("%s", cli.ResultTable(run.Status.Results))
	}
	for _, result := range run.Status.Results {
		notes := resultNotes(result)
		if len(result.CandidateKey) > 0 {
			notes = append(notes, promotionHint(run.Namespace, run.Spec.Pipeline, result.Task, result.CandidateKey))
		} else if len(notes) == 0 && run.Spec.Action == api.ActionCheckKey {
			notes = append(notes, result.Explanation)
		}
		for _, note := range notes {
			command.Printf("%s: %s\n", result.Task, cli.Printable(note))
		}
	}
	return runError(run)
}

func runError(run *api.SyncRun) error {
	if run.Status.Phase != api.PhaseSucceeded {
		return fmt.Errorf("run %s did not succeed (%s): %s", run.Name, run.Status.Reason, run.Status.Message)
	}
	return nil
}

// resultNotes are what a result has to report beyond its counts.
func resultNotes(result api.TaskResult) []string {
	notes := cli.Notes(result)
	if result.Outcome != api.OutcomeSucceeded {
		notes = append(notes, fmt.Sprintf("%s: %s", result.Reason, result.Message))
	}
	return notes
}

func promotionHint(namespace, pipeline, task string, candidate []string) string {
	return fmt.Sprintf("candidate key (%s) waits: use it with kubectl viewsync promote %s %s -n %s", strings.Join(candidate, ", "), pipeline, task, namespace)
}
