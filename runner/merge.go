package runner

import (
	"cmp"
	"context"
	"errors"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// errReload turns a RowHash run into a Full one, in the same snapshot.
var errReload = errors.New("the target has to be loaded Full")

// merge writes only the rows that changed.
func (s *syncing) merge(ctx context.Context) (api.TaskResult, error) {
	window := s.window()
	if window == nil || s.detour.diverged || !s.at.Before(s.reconcileTime(s.next.Mark)) {
		return s.mergeAll(ctx)
	}
	if err := s.preCheck(ctx); err != nil {
		return api.TaskResult{}, err
	}
	if result, err := s.mergeWindow(ctx, window); !errors.Is(err, errDiverged) {
		return result, err
	}
	if err := s.target.CleanUp(ctx); err != nil {
		return api.TaskResult{}, err
	}
	return s.mergeAll(ctx)
}

// mergeAll reads every row.
func (s *syncing) mergeAll(ctx context.Context) (api.TaskResult, error) {
	if err := s.divide(ctx); err != nil {
		return api.TaskResult{}, err
	}
	compare := s.compareHere
	if s.delegator() != nil {
		compare = s.compareInPods
	} else if s.mayPreCheckBeside() {
		compare = s.compareBesidePreCheck
	}
	read, err := compare(ctx)
	s.forgetHashSet()
	if err != nil {
		return api.TaskResult{}, err
	}
	return s.publishMerge(ctx, read)
}

// compareHere loads the target's hashes while the source is busy with the PreCheck. What is wrong with them counts only if the key holds.
func (s *syncing) compareHere(ctx context.Context) (read readResult, err error) {
	var known *rowhash.Set
	loaded := make(chan error)
	go func() {
		var err error
		known, err = s.loadHashes(s.rowsBefore(), func(each func(rowhash.Hash) bool) error { return s.target.Hashes(ctx, each) })
		loaded <- err
	}()
	err = s.preCheck(ctx)
	loadErr := <-loaded
	if err == nil {
		err = s.verifyNewKey(ctx)
	}
	if err = cmp.Or(err, loadErr); errors.Is(err, warehouse.ErrUnsound) {
		return read, s.unsound()
	}
	if err == nil {
		read, err = s.read(ctx, known, nil)
	}
	if err != nil {
		return read, err
	}

	s.step(api.StepCheck)
	if err = s.guardShrink(); err == nil {
		read.removals, err = stageRemovals(ctx, s.target, known.TakeUnseen())
	}
	return read, err
}

func (s *syncing) compareInPods(ctx context.Context) (read readResult, err error) {
	if err = s.preCheck(ctx); err == nil {
		err = s.verifyNewKey(ctx)
	}
	if err == nil {
		read, err = s.readInPods(ctx, warehouse.WriteMerge)
	}
	if err != nil {
		return read, err
	}
	s.step(api.StepCheck)
	return read, s.guardShrink()
}

func (s *syncing) tellOfMiscount(cause string) {
	s.warn(api.ReasonTargetReloaded, "loaded Full, because after a merge %v", cause)
}

// downgrade rejects the key and asks for a reload, unless the task is to fail instead.
func (s *syncing) downgrade(check string, counts key.Counts) error {
	if err := s.reject(check, s.choice.Key, counts.String()); err != nil {
		return err
	}
	return errReload
}

// verifyNewKey holds a key that the target has not had against its rows.
func (s *syncing) verifyNewKey(ctx context.Context) error {
	if s.choice.Key.Equal(s.next.Keys.InUse) {
		return nil
	}
	counts, err := s.target.Published().Count(ctx, s.choice.Columns)
	if err != nil || counts.Holds() {
		return err
	}
	s.tell(api.ReasonTargetReloaded, "loaded Full, because the new key %s did not hold on the table's rows: %s", s.choice.Key, counts)
	return errReload
}

func stageRemovals(ctx context.Context, into warehouse.Stager, hashes []rowhash.Hash) (count int64, err error) {
	if len(hashes) > 0 {
		err = into.StageRemovals(ctx, hashes)
	}
	return int64(len(hashes)), err
}

func (s *syncing) unsound() error {
	s.warn(api.ReasonTargetReloaded, "loaded Full, because the table had rows that viewsync did not write: a row hash was NULL or repeated")
	return errReload
}

// postCheck judges the key on the rows really read, by their landed values, and
// returns how many of the staged rows replace one with the same key.
func (s *syncing) postCheck(ctx context.Context, read readResult) (updated int64, err error) {
	counts := key.Counts{Rows: s.rowsRead, Distinct: s.rowsRead - read.Repeats}
	if read.Staged > 0 {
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

// publishMerge checks the key, and puts the staged rows in the place of those marked for removal.
func (s *syncing) publishMerge(ctx context.Context, read readResult) (api.TaskResult, error) {
	updated, err := s.postCheck(ctx, read)
	if err != nil {
		return api.TaskResult{}, err
	}
	rows := api.RowCounts{Read: s.rowsRead, Inserted: read.Staged - updated, Updated: updated, Deleted: read.removals - updated}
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
		s.tellOfMissed(read.Outside, rows.Deleted)
	}
	s.use(s.choice.Key, s.choice.Origin)
	s.tellOf(read)
	s.moveMark(read)
	s.weighEvidence(read.Witness.AfterMerge(rows.Written(), rows.Deleted), "it has missed a change. "+watermark.Cure)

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
