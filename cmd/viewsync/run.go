package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/cli"
)

type runFlags struct {
	input
	tasks, allow   []string
	action, output string
	full           bool
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run -f FILE...",
		Short: "Run Pipelines once, without a cluster",
		Long: "Run the Pipelines in the given manifests once, each model after its upstreams. Their Secrets have to be among the files; other kinds are skipped.\n\n" +
			"Exits 0 if every task succeeded, 1 if one failed (the others still run), and 2 for a bad manifest (nothing runs).",
		Example: "  viewsync run -f pipeline.yaml -f secret.yaml\n" +
			"  viewsync run -f shop.yaml --task shop-orders --full\n" +
			"  kubectl kustomize overlays/dev | viewsync run -f - -o json",
		RunE: func(command *cobra.Command, moreFiles []string) error {
			request, err := flags.request()
			if err != nil {
				return err
			}
			return run(command, flags, request, moreFiles)
		},
	}
	flags.addFlags(command)
	command.Flags().StringArrayVar(&flags.tasks, "task", nil, "run only this task, named by itself, its relation or its target (repeatable)")
	command.Flags().BoolVar(&flags.full, "full", false, "reload, even where a key holds; short for --action Full")
	command.Flags().StringVar(&flags.action, "action", string(api.ActionSync), "Sync, Full, CheckKey or Promote")
	command.Flags().StringSliceVar(&flags.allow, "allow", nil, "lift a guard for this run: Adopt, Shrink or Rewind")
	command.Flags().StringVarP(&flags.output, "output", "o", "table", "table, or json for one line per task")
	command.MarkFlagsMutuallyExclusive("full", "action")
	return command
}

func (f runFlags) request() (spec api.SyncRunSpec, err error) {
	spec.Tasks = f.tasks
	if spec.Action, err = cli.OneOf("action", f.action, api.ActionSync, api.ActionFull, api.ActionCheckKey, api.ActionPromote); err != nil {
		return spec, err
	}
	if f.full {
		spec.Action = api.ActionFull
	}
	spec.Allow, err = cli.Guards(f.allow)
	return spec, err
}

func run(command *cobra.Command, flags runFlags, request api.SyncRunSpec, moreFiles []string) error {
	output, err := cli.OneOf("output", flags.output, "table", "json")
	if err != nil {
		return err
	}
	local, err := flags.plan(command, moreFiles, request)
	if err != nil {
		return err
	}

	display := newDisplay(command.OutOrStdout(), command.ErrOrStderr(), output == "json")
	for _, result := range local.undiscovered {
		display.Result(result)
	}
	err = runStages(command.Context(), local.stages, request, display)
	failed, displayErr := display.finish()
	for pipeline, warning := range local.unmatchedDefaults() {
		command.PrintErrf("Pipeline %q: %s %s: %s\n", pipeline, warning.Type, warning.Reason, cli.Printable(warning.Message))
	}
	err = errors.Join(err, displayErr)
	if failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %d tasks did not succeed", failed, len(display.results)))
	}
	if err != nil {
		return failure{err}
	}
	return nil
}
