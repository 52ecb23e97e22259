package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// besideRows is the size of target from which the PreCheck is worth a connection of its own.
const besideRows = 100_000

func (s *syncing) needsPreCheck() bool {
	return !s.preChecked && !s.choice.Trusted && s.task.Key.PreCheck
}

// preCheck runs on the sync's own connection.
func (s *syncing) preCheck(ctx context.Context) error {
	if !s.needsPreCheck() {
		return nil
	}
	s.preChecked = true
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

// mayPreCheckBeside leaves out a group's snapshot, since to stop a read is to end its transaction.
func (s *syncing) mayPreCheckBeside() bool {
	return s.needsPreCheck() && s.rowsBefore() >= besideRows && !s.plan.Together
}

// compareBesidePreCheck reads while a second connection counts in the same snapshot, and stops if the key is rejected.
// Nothing depends on that connection: if it cannot be had, or fails, the sync's own does the PreCheck.
func (s *syncing) compareBesidePreCheck(ctx context.Context) (read readResult, err error) {
	moment, err := s.snapshot.Share(ctx)
	if err != nil {
		err = s.reopen(ctx)
	}
	if err != nil {
		return read, err
	}
	if moment == "" {
		return s.compareHere(ctx)
	}

	s.step(api.StepPreCheck)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	joining, stopJoining := context.WithCancel(ctx)
	var counts key.Counts
	counted := make(chan error)
	go func() {
		err := s.join(joining, s.meetingAt(moment), s.task.Where, s.choice.Columns, func(snapshot source.Snapshot) (err error) {
			counts, err = snapshot.Count(ctx, s.choice.Columns)
			return err
		})
		if err == nil && !counts.Holds() {
			stopReading()
		}
		counted <- err
	}()
	events := s.events
	s.preChecked = true
	read, err = s.compareHere(reading)
	stopJoining() // A pooler may have no second connection to give until the first is returned.

	switch countErr := <-counted; {
	case countErr == nil && !counts.Holds():
		s.events = events
		if err = s.downgrade(preCheck, counts); errors.Is(err, errReload) {
			err = cmp.Or(s.reopen(ctx), err)
		}
	case countErr != nil && err == nil:
		s.preChecked = false
		err = s.preCheck(ctx)
	}
	return read, err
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
