package runner

import (
	"context"
	"errors"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/task"
)

// Discover resolves the patterns of a plan whose action is List. It does not touch the destination.
func Discover(ctx context.Context, plan api.Plan, secrets Secrets) api.TaskResult {
	ctx, cancel := task.WithTimeout(ctx, plan.Timeout, "the listing", "runner.timeout")
	defer cancel()

	started := time.Now()
	relations, err := discover(ctx, plan, secrets)
	result := api.TaskResult{Task: api.DiscoveryTask, Outcome: api.OutcomeFailed, Key: []string{}, Events: []api.Event{}}
	result.DurationMillis = time.Since(started).Milliseconds()
	switch {
	case err == nil:
		result.Outcome, result.Relations = api.OutcomeSucceeded, relations
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		result.Reason, result.Message = api.ReasonTimeout, "the listing took longer than runner.timeout: check the source, or raise it"
	case ctx.Err() != nil:
		result.Outcome, result.Reason, result.Message = api.OutcomeCancelled, api.ReasonInterrupted, "the listing was stopped"
	default:
		result.Reason, result.Message = fault.Reason(err), err.Error()
	}
	return result
}

func discover(ctx context.Context, plan api.Plan, secrets Secrets) (relations []api.ListedRelation, err error) {
	from, err := openSource(plan.Source, secrets.Source)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	picked, visible, err := pick(ctx, from, plan.Discover)
	switch {
	case err != nil:
		return nil, err
	case visible == 0: // More likely lost privileges or the wrong database than that everything was dropped.
		return nil, fault.New(api.ReasonRelationNotFound, "the login sees no table or view at all: check its privileges, and the database in Secret %q",
			plan.Source.SecretRef.Name)
	case len(picked) > api.MaxDiscovered:
		return nil, fault.New(api.ReasonInvalidSpec, "the patterns match %d relations, and a Pipeline takes %d: narrow them, or share them out among Pipelines",
			len(picked), api.MaxDiscovered)
	}
	for _, listed := range picked {
		relations = append(relations, listedAs(listed))
	}
	return relations, nil
}
