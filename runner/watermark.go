package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/watermark"
)

// markOf returns a state's mark, if it was taken under the task's present settings and the state's columns and key.
func markOf(task api.TaskPlan, state warehouse.State) *watermark.Mark {
	if task.Mode != api.ModeWatermark || state.Mark == nil || state.Mark.Basis != watermark.Basis(task, state.Columns.Synced(), state.Keys.InUse) {
		return nil
	}
	return state.Mark
}

// window returns the rows that Watermark would read now, or nil if it has no mark to start from.
func (s *syncing) window() *axis.Window {
	mark := markOf(s.task, s.next)
	if mark == nil || !s.choice.Key.Equal(s.next.Keys.InUse) {
		return nil
	}
	return s.watermark.Window(mark)
}

func (a *attempt) reconcileTime(mark *watermark.Mark) time.Time {
	return mark.LastWholeAt.Add(a.task.Watermark.ReconcileEvery.Value())
}

// mergeWindow reads only a window's rows, and writes those that changed. It deletes none.
func (s *syncing) mergeWindow(ctx context.Context, window *axis.Window) (api.TaskResult, error) {
	// A row that has not changed has the same value in the target, and so is in the window there too.
	hashes, err := s.target.HashesWithin(ctx, window)
	if err != nil {
		return api.TaskResult{}, err
	}
	known, err := s.loadHashes(int64(len(hashes)), func(each func(rowhash.Hash) bool) error {
		slices.Values(hashes)(each)
		return nil
	})
	if errors.Is(err, warehouse.ErrUnsound) {
		err = s.unsound()
	}
	if err != nil {
		return api.TaskResult{}, err
	}
	read, err := s.read(ctx, known, window)
	if err != nil {
		return api.TaskResult{}, err
	}

	s.step(api.StepCheck)
	var replaced []rowhash.Hash
	if read.Staged > 0 {
		if replaced, err = s.target.HashesOfStagedKeys(ctx, s.choice.Columns); err != nil {
			return api.TaskResult{}, err
		}
	}
	if slices.Contains(replaced, rowhash.Hash{}) {
		return api.TaskResult{}, s.unsound()
	}
	// A row that was read as it is stays, and the PostCheck finds its key repeated.
	removals := rowhash.NewSet(int64(len(replaced)))
	replaced = slices.DeleteFunc(replaced, func(hash rowhash.Hash) bool { return known.Seen(hash) || !removals.Add(hash) })
	if read.removals, err = stageRemovals(ctx, s.target, replaced); err != nil {
		return api.TaskResult{}, err
	}
	s.forgetHashSet()
	return s.publishMerge(ctx, read)
}

// moveMark leaves the mark for the next run. It is called once the key is settled.
func (s *syncing) moveMark(read readResult) {
	last := s.next.Mark
	switch s.next.Mark = nil; {
	case read.window != nil:
		s.next.Mark = &watermark.Mark{High: max(last.High, read.Gauge.High), Basis: last.Basis, LastWholeAt: last.LastWholeAt}
	case s.watermark != nil && s.next.Keys.InUse != nil && !read.Gauge.Empty():
		s.next.Mark = &watermark.Mark{High: read.Gauge.High, Basis: watermark.Basis(s.task, s.columns, s.next.Keys.InUse), LastWholeAt: s.at}
	}
}

func (s *syncing) tellOfMissed(changed, deleted int64) {
	if changed+deleted > 0 {
		s.warn(api.ReasonWatermarkMissed, "Watermark on %q had missed %d of the rows (%d new or changed, %d deleted), which a whole read has now repaired. %s",
			s.watermark.Column.Name, changed+deleted, changed, deleted, watermark.Cure)
	}
}

// weighEvidence stores what speaks for Watermark, and makes or withdraws the offer.
func (s *syncing) weighEvidence(evidence watermark.Evidence, whyWithdrawn string) {
	if s.task.Mode != api.ModeRowHash {
		s.next.Evidence = watermark.Evidence{}
		return
	}
	s.next.Evidence = evidence
	was, now := s.stored().Evidence.Candidate(s.stored().Columns), evidence.Candidate(s.next.Columns)
	if was != now && was != "" {
		s.tell(api.ReasonWatermarkWithdrawn, "%q is no longer offered for Watermark: %s", was, whyWithdrawn)
	}
	if was != now && now != "" {
		s.tell(api.ReasonWatermarkOffered, "%q has moved with every changed row in %d runs, and no row was deleted. To read only such rows, %s",
			now, evidence.Runs, howToUseWatermark(now))
	}
}

func howToUseWatermark(column string) string {
	return fmt.Sprintf("set mode: Watermark and watermark: {column: %q}", column)
}

// mirrorWatermark completes the result of a task that has a key in use.
func (a *attempt) mirrorWatermark(result *api.TaskResult, state warehouse.State) {
	switch mark, candidate := markOf(a.task, state), state.Evidence.Candidate(state.Columns); {
	case mark != nil:
		result.NextMode = api.ModeWatermark
		result.Explanation = fmt.Sprintf("Watermark on %s, with key %s. Only rows in which it has moved are read. "+
			"The first run after %s reads all, to repair any that were missed.",
			a.task.Watermark.Column, state.Keys.InUse, a.reconcileTime(mark).Format(time.RFC3339))
	case a.task.Mode == api.ModeWatermark:
		result.Explanation += fmt.Sprintf(" Watermark starts once a whole read finds a value in %s that is not in the future.", a.task.Watermark.Column)
	case candidate != "":
		result.WatermarkCandidate = candidate
		result.Explanation += fmt.Sprintf(" To read only those, %s.", howToUseWatermark(candidate))
	}
}
