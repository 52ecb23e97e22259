package task

import (
	"context"
	"errors"
	"slices"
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
	record  *record
	pending map[string]*state.State

	// found and origin are as of the last claim, which ended at claimedAt.
	found     warehouse.Found
	claimedAt time.Time
	origin    diff.Origin
	// snapshot is nil unless one is open. facts belong to it, so every pass in it decides on the same ones.
	snapshot source.Snapshot
	facts    decide.Facts
	// fallbacks are all that earlier passes hand on.
	fallbacks []decide.Fallback
	// stagedAs is the mode of the change that waits for the commit, if there is one.
	stagedAs api.Mode
}

func (s *syncJob) inspect(ctx context.Context) (state.State, error) {
	err := s.note(s.tools.Target.Inspect(ctx))
	return s.found.Stored(), err
}

// note takes in what an inspection or a claim has found.
func (s *syncJob) note(found warehouse.Found, err error) error {
	if err != nil {
		return aboutTarget(s.tools.Task, err)
	}
	s.found, s.claimedAt, s.record.stored = found, time.Now(), new(found.Stored())
	s.tools.Progress.Update(func(now *api.Progress) { now.RowsRead, now.RowsExpected = 0, found.Rows() })
	return nil
}

func (s *syncJob) claim(ctx context.Context) error {
	// What a pass found in the last snapshot says nothing of the next, unless it is why there is a next.
	s.fallbacks = slices.DeleteFunc(s.fallbacks, func(fallback decide.Fallback) bool { return fallback.Redo == decide.RedoRead })
	s.stagedAs = ""

	origin, err := s.env.Resolve(ctx, s.tools.Task)
	if err != nil {
		return err
	}
	origin.SnapshotRefused = s.origin.SnapshotRefused
	s.origin = origin
	if err := s.env.RefuseOwnSource(ctx, s.tools.Task, origin.Relation); err != nil {
		return err
	}
	if !decide.MayClaim(s.tools.Plan, s.tools.Task, s.found, ownerOf(s.tools.Plan, origin)) {
		return nil // The decision refuses it, and can then say how the columns differ.
	}
	return s.note(s.tools.Target.Claim(ctx))
}

// prepare is one pass of the sync, up to the commit.
func (s *syncJob) prepare(ctx context.Context) (*sqlcore.Part, *decide.Fallback, error) {
	if err := s.describe(ctx); err != nil {
		return nil, nil, err
	}
	decision, err := decide.Sync(s.facts, s.fallbacks)
	if err != nil {
		return nil, nil, err
	}
	delta, fallback, err := diff.Run(ctx, s.tools, decision, s.snapshot, s.origin)
	if fallback != nil || err != nil {
		return nil, fallback, err
	}
	if decision.Mode == api.ModeFull {
		s.closeSnapshot() // No check falls back from Full, and the source need not hold its locks through the search for a key.
	}
	outcome, fallback, err := check(ctx, s.tools.Target, decision, delta)
	if fallback != nil || err != nil {
		return nil, fallback, err
	}
	s.closeSnapshot()

	part := &sqlcore.Part{Target: s.tools.Target, Change: newChange(decision, delta, outcome, s.record)}
	s.stagedAs, s.pending[s.tools.Task.Name] = decision.Mode, &part.Change.State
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
	s.facts, err = Describe(ctx, s.tools, s.found, s.origin, snapshot, s.claimedAt)
	return err
}

func (s *syncJob) closeSnapshot() {
	if s.snapshot != nil {
		s.snapshot.Close()
		s.snapshot = nil
	}
}

// fallbackAfterCommit returns nil unless the commit's error may be owed to the mode.
func (s *syncJob) fallbackAfterCommit(err error) *decide.Fallback {
	switch {
	case s.stagedAs == "" || s.stagedAs == api.ModeFull:
	case errors.As(err, new(warehouse.RowCountError)):
		return decide.Reload("after a merge %v", err).InNewSnapshot()
	case s.stagedAs == api.ModeWatermark && fault.Reason(err) == api.ReasonAuditFailed: // What Watermark has missed may be the cause.
		return &decide.Fallback{Mode: api.ModeRowHash, Redo: decide.RedoSnapshot}
	}
	return nil
}

// explain makes a Full load's wrong count the failure of the audit that every whole read has.
func (s *syncJob) explain(err error) error {
	count, ok := errors.AsType[warehouse.RowCountError](err)
	if !ok {
		return err
	}
	failed := audit.RowCount(count.Want, count.Have)
	s.record.audits = []api.AuditResult{failed}
	return fault.New(api.ReasonAuditFailed, "%s. %s is unchanged: see that nothing else writes to it, or diverts its rows", failed.Message, s.tools.Task.Target)
}
