package task

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/diff"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// syncJob makes a table equal to a relation of the source.
type syncJob struct {
	env     *Env
	tools   diff.Tools
	results *resultBuilder
	pending map[string]*state.State
	locks   *lockWatch

	// found and origin are as of the last claim, which ended at claimedAt.
	found     warehouse.Found
	origin    diff.Origin
	claimedAt time.Time
	// snapshot is nil unless one is open. facts belong to it, so every pass in it decides on the same ones.
	snapshot source.Snapshot
	facts    decide.Facts
	// mode and audits are those of the change that was last staged. The audits are the ones that need no query.
	mode   api.Mode
	audits []api.AuditResult
}

func (s *syncJob) inspect(ctx context.Context) (state.State, error) {
	stored, err := s.remember(s.tools.Target.Inspect(ctx))
	if reason := fault.Reason(err); reason != api.ReasonTargetConflict && reason != api.ReasonPermissionDenied {
		return stored, err
	}
	// Their advice, to drop the view or to take over the table, must not be given about the source's own.
	if origin, resolveErr := s.env.Resolve(ctx, s.tools.Task); resolveErr == nil {
		err = cmp.Or(s.env.RefuseOwnSource(ctx, s.tools.Task, origin.Relation), err)
	}
	return stored, err
}

func (s *syncJob) claim(ctx context.Context) (_ state.State, err error) {
	if s.origin, err = s.env.Resolve(ctx, s.tools.Task); err != nil {
		return state.State{}, err
	}
	if err := s.env.RefuseOwnSource(ctx, s.tools.Task, s.origin.Relation); err != nil {
		return state.State{}, err
	}
	if !decide.MayClaim(s.tools.Plan, s.tools.Task, s.found, ownerOf(s.tools.Plan, s.origin)) {
		return s.found.Stored(), nil // The decision refuses it, and can then say how the columns differ.
	}
	return s.remember(s.tools.Target.Claim(ctx))
}

// remember takes in what an inspection or a claim has found.
func (s *syncJob) remember(found warehouse.Found, err error) (state.State, error) {
	if err != nil {
		return state.State{}, aboutTarget(s.tools.Task, err)
	}
	s.found, s.claimedAt, s.results.stored = found, time.Now(), new(found.Stored())
	s.tools.Progress.Update(func(now *api.Progress) { now.RowsRead, now.RowsExpected = 0, found.Rows() })
	return found.Stored(), nil
}

// stage is one pass of the sync, up to the commit: describe, decide, diff and check.
func (s *syncJob) stage(ctx context.Context, fallbacks []decide.Fallback) (*sqlcore.Part, *decide.Fallback, error) {
	if err := s.describe(ctx); err != nil {
		return nil, nil, err
	}
	decision, err := decide.Sync(s.facts, fallbacks)
	if err != nil {
		return nil, nil, err
	}
	delta, fallback, err := diff.Run(ctx, s.tools, decision, s.snapshot, s.origin)
	if fallback != nil || err != nil {
		return nil, fallback, err
	}
	if reached := s.snapshot.Position().To; reached.Known() { // Some sources take the snapshot only as they read.
		decision.Next.Position.Streams = reached.Streams
	}
	checker := newChecker(s.tools.Target, decision, delta)
	if decision.Mode == api.ModeFull {
		err = checker.checkFull(ctx, s.snapshot, s.closeSnapshot)
	} else {
		fallback, err = checker.checkMerge(ctx, s.snapshot)
	}
	if fallback != nil || err != nil {
		return nil, fallback, err
	}
	s.closeSnapshot()

	part := &sqlcore.Part{Target: s.tools.Target, Change: newChange(decision, delta, checker.checked, *s.results)}
	s.mode, s.audits = decision.Mode, part.Change.State.LastRun.Result.Audits
	s.pending[s.tools.Task.Name] = &part.Change.State
	return part, nil, nil
}

// describe takes the snapshot, unless this pass goes on in that of the last.
func (s *syncJob) describe(ctx context.Context) error {
	if s.snapshot != nil {
		return nil
	}
	s.tools.Progress.Step(api.StepDescribe)
	snapshot, err := s.env.Source.Open(ctx, s.origin.Relation, s.tools.Task.Where)
	if err != nil {
		return err
	}
	s.snapshot = snapshot
	if err := s.locks.start(ctx); err != nil {
		return err
	}
	s.facts, err = Describe(ctx, s.tools, s.found, s.origin, snapshot, s.claimedAt)
	s.facts.Started = s.results.started
	return err
}

func (s *syncJob) closeSnapshot() {
	if s.snapshot == nil {
		return
	}
	if !s.tools.Plan.Together { // Else the group's hold keeps the locks.
		s.locks.stop()
	}
	s.snapshot.Close()
	s.snapshot = nil
}

// afterRefusal falls back if another pass can get around a check that failed within the commit. Else it returns the task's error.
func (s *syncJob) afterRefusal(refusal sqlcore.Refusal) (*decide.Fallback, error) {
	target, verdict := s.tools.Task.Target, refusal.Verdict
	switch count := refusal.Count; {
	case count != nil && s.mode != api.ModeFull:
		return decide.Reload("after a merge %v", count).InNewSnapshot(), nil
	case count != nil:
		failed := audit.RowCount(count.Want, count.Have)
		s.results.failedAudits = []api.AuditResult{failed}
		return nil, fault.New(api.ReasonAuditFailed, "%s. %s is unchanged: see that nothing else writes to it, or diverts its rows", failed.Message, target)
	case verdict.Aborted:
		return &decide.Fallback{Redo: decide.RedoCommit}, nil
	case s.mode == api.ModeWatermark: // What Watermark has missed may be the cause.
		return &decide.Fallback{Mode: api.ModeRowHash, Redo: decide.RedoSnapshot}, nil
	}
	advice := "mend the data or the rule, or set its severity to Warn"
	if verdict.Diverged {
		advice = "if it was edited by hand, action Full (viewsync run --full) repairs it; else " + advice
	}
	s.results.failedAudits = slices.Concat(s.audits, verdict.Results)
	return nil, fault.New(api.ReasonAuditFailed, "%s. %s is unchanged: %s", strings.Join(verdict.Stops, "; "), target, advice)
}
