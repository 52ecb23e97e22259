package diff

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// checkCount holds a whole read against its PreCheck, since a server or a driver can end a result early without an error.
// The rows that are missing would be deleted. A view such as "WHERE random() < 0.5" comes short for good, so the second time only warns.
func (r *read) checkCount(ctx context.Context) (*decide.Fallback, error) {
	found := r.delta.Findings
	if found == nil || found.Read >= r.counted || r.decision.Mode == api.ModeWatermark {
		return nil, nil
	}
	if same, err := r.hadOneSnapshot(ctx); !same || err != nil {
		return nil, err
	}
	if !r.decision.CameShort {
		return decide.ShortRead(), nil
	}
	r.delta.Events.Warn(api.ReasonSourceWarned, "%s gave %d rows where its PreCheck had counted %d in the same snapshot, and came short on the read "+
		"before that too. The target has the rows that were read. See whether the view's rows depend on the clock or on chance, "+
		"or something cuts its results short", r.tools.Task.Relation, found.Read, r.counted)
	return nil, nil
}

// hadOneSnapshot is false where rows may have been deleted between the count and the read.
func (r *read) hadOneSnapshot(ctx context.Context) (bool, error) {
	if r.decision.SnapshotRefused || slices.ContainsFunc(r.delta.Findings.Warnings, func(warning source.Warning) bool {
		return warning.Reason == api.ReasonReadWithoutSnapshot
	}) {
		return false, nil
	}
	if r.split.Len() == 1 {
		return true, nil
	}
	moment, err := r.snapshot.Share(ctx)
	return moment != "", err
}
