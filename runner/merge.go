package runner

import (
	"context"
	"errors"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// errReload turns a RowHash run into a Full one, in the same snapshot.
var errReload = errors.New("the target has to be loaded Full")

// merge writes only the rows that changed.
func (s *syncing) merge(ctx context.Context) (api.TaskResult, error) {
	if err := s.preCheck(ctx); err != nil {
		return api.TaskResult{}, err
	}
	if window := s.window(); window != nil && !s.detour.diverged && s.at.Before(s.reconcileTime(s.next.Mark)) {
		if result, err := s.mergeWindow(ctx, window); !errors.Is(err, errDiverged) {
			return result, err
		}
		if err := s.target.CleanUp(ctx); err != nil {
			return api.TaskResult{}, err
		}
	}
	known, err := s.soundHashes(ctx)
	if err != nil {
		return api.TaskResult{}, err
	}
	read, err := s.read(ctx, known, nil)
	if err != nil {
		return api.TaskResult{}, err
	}

	s.step(api.StepCheck)
	if err := s.guardShrink(); err != nil {
		return api.TaskResult{}, err
	}
	return s.publishMerge(ctx, read, slices.Collect(known.Unseen()))
}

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

func (s *syncing) tellOfMiscount(cause string) {
	s.warn(api.ReasonTargetReloaded, "loaded Full, because after a merge %v", cause)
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

// downgrade rejects the key and asks for a reload, unless the task is to fail instead.
func (s *syncing) downgrade(check string, counts key.Counts) error {
	if err := s.reject(check, s.choice.Key, counts.String()); err != nil {
		return err
	}
	return errReload
}

// soundHashes returns the target's hashes, if they and the key can be relied on.
func (s *syncing) soundHashes(ctx context.Context) (*rowhash.Set, error) {
	if !s.choice.Key.Equal(s.next.Keys.InUse) {
		counts, err := s.target.Published().Count(ctx, s.choice.Columns)
		if err != nil {
			return nil, err
		}
		if !counts.Holds() {
			s.tell(api.ReasonTargetReloaded, "loaded Full, because the new key %s did not hold on the table's rows: %s", s.choice.Key, counts)
			return nil, errReload
		}
	}

	if err := s.checkHashSetFits(s.task, s.rowsBefore()); err != nil {
		return nil, err
	}
	known, sound := rowhash.NewSet(s.rowsBefore()), true
	err := s.target.Hashes(ctx, func(hash rowhash.Hash) bool {
		sound = known.Add(hash)
		return sound
	})
	if err == nil && !sound {
		err = s.unsound()
	}
	return known, err
}

func (s *syncing) unsound() error {
	s.warn(api.ReasonTargetReloaded, "loaded Full, because the table had rows that viewsync did not write: a row hash was NULL or repeated")
	return errReload
}

// postCheck judges the key on the rows really read, by their landed values, and
// returns how many of the staged rows replace one with the same key.
func (s *syncing) postCheck(ctx context.Context, read readResult) (updated int64, err error) {
	counts := key.Counts{Rows: s.rowsRead, Distinct: s.rowsRead - read.repeats}
	if read.staged > 0 {
		staged, err := s.target.Staged().Count(ctx, s.choice.Columns)
		if err != nil {
			return 0, err
		}
		overlap, err := s.target.Overlap(ctx, s.choice.Columns)
		if err != nil {
			return 0, err
		}
		counts.Nulls = staged.Nulls
		counts.Distinct -= staged.Rows - staged.Distinct + overlap.Staying
		updated = overlap.Leaving
	}
	if !counts.Holds() {
		return 0, s.downgrade(postCheck, counts)
	}
	return updated, nil
}

// publishMerge checks the key, and puts the staged rows in the place of those with these hashes.
func (s *syncing) publishMerge(ctx context.Context, read readResult, removals []rowhash.Hash) (api.TaskResult, error) {
	if len(removals) > 0 {
		if err := s.target.StageRemovals(ctx, removals); err != nil {
			return api.TaskResult{}, err
		}
	}
	updated, err := s.postCheck(ctx, read)
	if err != nil {
		return api.TaskResult{}, err
	}
	rows := api.RowCounts{Read: s.rowsRead, Inserted: read.staged - updated, Updated: updated, Deleted: int64(len(removals)) - updated}
	mode, publication := api.ModeRowHash, warehouse.Publication{Write: warehouse.WriteNothing, Rows: s.rowsRead}
	events, next := s.events, s.next
	if rows.Written() > 0 {
		publication.Write = warehouse.WriteMerge
	}
	if rows.Written() > 0 || s.rowsBefore() != s.stored().Rows { // Models have to learn of rows that were removed by hand, too.
		s.next.Sum, s.next.ContentID = "", s.newContentID()
	}
	if read.window != nil {
		mode, publication.Rows = api.ModeWatermark, s.rowsBefore()+rows.Inserted-rows.Deleted
	} else if s.window() != nil {
		s.tellOfMissed(read.outside, rows.Deleted)
	}
	s.use(s.choice.Key, s.choice.Origin)
	s.tellOf(read)
	s.moveMark(read)
	s.weighEvidence(read.witness.AfterMerge(rows.Written(), rows.Deleted), "it has missed a change. "+watermark.Cure)

	result, err := s.publishRows(ctx, publication, mode, rows)
	if err != nil && !errors.Is(err, errStaged) {
		s.events, s.next = events, next
	}
	if errors.As(err, new(warehouse.RowCountError)) {
		s.tellOfMiscount(err.Error())
		err = errReload
	}
	return result, err
}
