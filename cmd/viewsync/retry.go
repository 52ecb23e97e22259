package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/viewsync/viewsync/runner"
)

// How long a first connection is tried. A pod may start ahead of its mesh proxy, and nobody waits for it.
const (
	retryOnTerminal = 3 * time.Second
	retryInPod      = time.Minute
)

func withConnectRetry(command *cobra.Command, byDefault time.Duration) *cobra.Command {
	limit := command.Flags().Duration("connect-retry", byDefault, "keep trying to reach a database for this long, as one that has to wake needs; 0 tries once")
	command.PreRun = func(command *cobra.Command, _ []string) {
		command.SetContext(runner.WithConnectRetry(command.Context(), *limit))
	}
	return command
}
