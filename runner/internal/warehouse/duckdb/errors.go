package duckdb

import (
	"context"
	"errors"
	"regexp"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var (
	missingObject = regexp.MustCompile(`(?s)^Catalog Error: (Table|View|Schema) with name .* does not exist`)
	machineFault  = regexp.MustCompile(`^(Out of Memory|IO|INTERRUPT) Error`)
)

// classify makes a ServerError of one that DuckDB has raised, and leaves any other as it is.
func (b *backend) classify(ctx context.Context, err error) error {
	raised, ok := errors.AsType[engineError](err)
	if !ok || warehouse.IsAnswer(err) || fault.Reason(err) != "" {
		return err
	}
	message, _, _ := strings.Cut(withoutPosition(raised.Error()), `Use "SET `) // No setting is the user's to make.
	server := warehouse.ServerError{Message: strings.Join(strings.Fields(message), " "), Err: err}
	switch {
	case isOutOfMemory(err) && b.Budget.Limit > 0:
		server.Cause = warehouse.Interrupted
		server.Err = reworded{cause: err, error: fault.New(api.ReasonMemoryTooSmall,
			"DuckDB could not write %s within a memory limit of %s, even with the help of the disk: %s",
			b.subject(ctx), memory.InMiB(b.Budget.Limit), memory.Cure(2*b.Budget.Limit))}
	case isOutOfMemory(err) || machineFault.MatchString(raised.Error()):
		server.Cause = warehouse.Interrupted
	case missingObject.MatchString(raised.Error()):
		server.Cause = warehouse.Missing
	}
	return server
}

// subject names what is being written.
func (b *backend) subject(ctx context.Context) string {
	if target := warehouse.TaskOf(ctx).Target; target != (api.TableName{}) {
		return target.String()
	}
	return b.path
}

// reworded shows another message than its cause's.
type reworded struct {
	error
	cause error
}

func (r reworded) Unwrap() []error { return []error{r.error, r.cause} }

// withoutPosition drops DuckDB's pointer into the statement, which is not the one that the user wrote.
func withoutPosition(message string) string {
	message, _, _ = strings.Cut(message, "\n\nLINE ")
	return message
}

// isOutOfMemory reports whether DuckDB has met its limit. A COMMIT or a checkpoint gives such an error another type.
func isOutOfMemory(err error) bool {
	raised, ok := errors.AsType[engineError](err)
	return ok && (strings.Contains(raised.Error(), "Increasing the memory limit") || strings.Contains(raised.Error(), "Failed to change memory limit"))
}
