package runner

import (
	"context"
	"errors"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

func (s *syncing) preCheck(ctx context.Context) error {
	if s.choice.Trusted || !s.task.Key.PreCheck {
		return nil
	}
	if s.detour.preCheck != "" {
		s.tellOfSkip(s.detour.preCheck)
		return nil
	}
	s.step(api.StepPreCheck)
	counts, err := s.snapshot.Count(ctx, s.choice.Columns)
	switch {
	case err == nil && counts.Holds():
		return nil
	case err == nil:
		return s.downgrade(preCheck, counts)
	case ctx.Err() != nil || aboutTheView(err):
		return err
	case s.plan.Together: // A new snapshot has to be one for all.
		s.detour.preCheck = err.Error()
		return errDetour
	}
	s.tellOfSkip(err.Error())
	return s.reopen(ctx)
}

func (s *syncing) tellOfSkip(cause string) {
	s.warn(api.ReasonPreCheckSkipped, "[PreCheck] Merge key %s was checked after the read instead: %v", s.choice.Key, cause)
}

// aboutTheView reports whether the read would fail as the PreCheck did. A key column that
// went after it was described makes the snapshot stale, and the next try rejects the key.
func aboutTheView(err error) bool {
	return errors.Is(err, source.ErrStale) ||
		slices.Contains([]api.Reason{api.ReasonViewBroken, api.ReasonRelationNotFound, api.ReasonPermissionDenied}, fault.Reason(err))
}

// reopen replaces a snapshot whose transaction or connection a failed query may have ended.
func (s *syncing) reopen(ctx context.Context) error {
	s.snapshot.Close()
	snapshot, err := s.source.Open(ctx, s.relation, s.task.Where)
	if err != nil {
		return err
	}
	described := s.snapshot.Columns()
	if s.snapshot = snapshot; !slices.Equal(described, snapshot.Columns()) {
		return source.ColumnsChanged(s.relation)
	}
	return nil
}
