package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/cli"
	"github.com/viewsync/viewsync/runner"
)

func newCheckCommand() *cobra.Command {
	var in input
	var tasks []string
	var output string
	command := &cobra.Command{
		Use:   "check -f FILE...",
		Short: "Test both ends of each Pipeline before a first run",
		Long: "Test the sign-in and the privileges at both ends, that each relation can be read, what each column lands as, and what is\n" +
			"in each target's place. Prints the GRANT statements that are missing. No row is read, and nothing is left behind.\n\n" +
			"Exits 0 if no check failed, 1 if one did, and 2 for a bad manifest.",
		RunE: func(command *cobra.Command, moreFiles []string) error {
			format, err := cli.OneOf("output", output, "table", "json")
			if err != nil {
				return err
			}
			request := api.SyncRunSpec{Action: api.ActionSync, Tasks: tasks}
			local, err := in.plan(command, moreFiles, request)
			if err != nil {
				return err
			}
			var findings []runner.Finding
			for _, result := range local.undiscovered {
				findings = append(findings, runner.Finding{Subject: result.Task, Verdict: runner.Failed, Message: result.Message})
			}
			for _, each := range local.stages {
				found, checkErr := runner.Check(command.Context(), each.runnable(request), each.secrets)
				findings, err = append(findings, found...), errors.Join(err, checkErr)
				for _, finding := range found {
					each.noteMatches(finding.Subject, finding.MatchedDefaults)
				}
			}
			for pipeline, warning := range local.unmatchedDefaults() {
				findings = append(findings, runner.Finding{Subject: pipeline, Verdict: runner.Warned, Message: warning.Message})
			}
			if _, writeErr := command.OutOrStdout().Write(formatFindings(findings, format == "json")); writeErr != nil {
				err = errors.Join(err, writeErr)
			}
			if slices.ContainsFunc(findings, func(finding runner.Finding) bool { return finding.Verdict == runner.Failed }) {
				err = errors.Join(err, errors.New("not every check passed"))
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
	in.addFlags(command)
	command.Flags().StringArrayVar(&tasks, "task", nil, "check only this task (repeatable)")
	command.Flags().StringVarP(&output, "output", "o", "table", "table, or json for one line per check")
	return command
}

func formatFindings(findings []runner.Finding, asJSON bool) []byte {
	var text bytes.Buffer
	if asJSON {
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		for _, finding := range findings {
			_ = encoder.Encode(finding) //nolint:errchkjson // Strings always encode, and a buffer takes any write.
		}
		return text.Bytes()
	}

	var rows [][]string
	grants := map[string][]string{}
	for _, finding := range findings {
		rows = append(rows, []string{string(finding.Verdict), finding.Subject, finding.Message})
		for _, column := range finding.Columns {
			rows = append(rows, []string{"", "", "  " + column})
		}
		for _, grant := range finding.Grants {
			if !slices.Contains(grants[finding.GrantsIn], grant) {
				grants[finding.GrantsIn] = append(grants[finding.GrantsIn], grant)
			}
		}
	}
	text.Write(cli.Table(rows))
	for _, end := range []string{"source", "destination"} {
		if grants[end] != nil {
			fmt.Fprintf(&text, "\n-- Missing in the %s:\n", end)
		}
		for _, grant := range grants[end] {
			fmt.Fprintf(&text, "%s;\n", cli.Printable(grant))
		}
	}
	return text.Bytes()
}
