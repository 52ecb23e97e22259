package main

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/uuid"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
	"github.com/viewsync/viewsync/runner"
)

// stage is one run, of some or all of one Pipeline's tasks.
type stage struct {
	tasks   []plan.Task
	secrets runner.Secrets
	subset  *api.Subset
}

// runnable leaves out the tasks that are held back.
func (s stage) runnable(request api.SyncRunSpec) api.Plan {
	tasks := slices.DeleteFunc(slices.Clone(s.tasks), func(task plan.Task) bool { return task.Problem != nil })
	runnable := plan.ForRun(s.tasks[0].Pipeline, string(uuid.NewUUID()), request, tasks)
	runnable.Subset = s.subset
	return runnable
}

// runStages holds back what is built from a task that failed in an earlier run. Within one, the runner does.
func runStages(ctx context.Context, stages []stage, request api.SyncRunSpec, display *display) (err error) {
	failed := map[*api.ViewTask]string{}
	for _, each := range stages {
		first := len(display.results)
		if request.Action.Loads() {
			plan.HoldBack(each.tasks, func(upstream *plan.Task) string { return failed[upstream.ViewTask] })
			plan.Withhold(each.tasks)
		}
		if runnable := each.runnable(request); len(runnable.Tasks) > 0 {
			display.expect(runnable)
			err = errors.Join(err, runner.Run(ctx, runnable, each.secrets, display))
		}
		for _, result := range display.results[first:] {
			each.noteMatches(result.Task, result.MatchedDefaults)
		}
		for _, task := range each.tasks {
			if task.Problem != nil {
				display.Result(heldBack(task))
			}
			for _, result := range display.results[first:] {
				if result.Task == task.Name && result.Outcome != api.OutcomeSucceeded {
					failed[task.ViewTask] = result.Message
				}
			}
		}
	}
	return err
}

func heldBack(task plan.Task) api.TaskResult {
	return api.TaskResult{
		Task: task.Name, Target: task.Plan.Target.String(), Outcome: api.OutcomeFailed, Reason: task.Problem.Reason, Message: task.Problem.Message,
		Key: []string{}, Events: []api.Event{{Type: api.EventWarning, Reason: api.ReasonSyncFailed, Message: task.Problem.Message}},
	}
}
