package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// preCheck judges the key at the source, on the read's own connection.
func (r *read) preCheck(ctx context.Context, way decide.PreCheck) (*decide.Fallback, error) {
	if way == decide.PreCheckNone {
		return nil, nil
	}
	r.tools.Progress.Step(api.StepPreCheck)
	chosen := r.decision.Key
	counts, err := r.snapshot.Count(ctx, chosen.Columns)
	switch {
	case err == nil && counts.Holds():
		r.counted = counts.Rows
		return nil, nil
	case err == nil:
		return decide.KeyRejected(key.PreCheck, chosen.Key, counts), nil
	case ctx.Err() != nil || isAboutTheView(err):
		return nil, err
	}
	return decide.PreCheckFailed(chosen.Key, err), nil
}

// isAboutTheView reports whether the read would fail as the PreCheck did. A key column that
// went after it was described makes the snapshot stale, and the next pass rejects the key.
func isAboutTheView(err error) bool {
	return errors.Is(err, source.ErrStale) ||
		slices.Contains([]api.Reason{api.ReasonViewBroken, api.ReasonRelationNotFound, api.ReasonPermissionDenied}, fault.Reason(err))
}

// compareBesidePreCheck reads while a second connection counts, in the same snapshot if the source can share one, and stops if the key is rejected.
// Nothing depends on that connection: if it cannot be had, or fails, the read's own does the PreCheck.
func (r *read) compareBesidePreCheck(ctx context.Context) (*decide.Fallback, error) {
	moment, err := r.snapshot.Share(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil: // It may have ended the snapshot.
		return &decide.Fallback{PreCheck: new(decide.PreCheckFirst), Redo: decide.RedoSnapshot}, nil // The next pass needs no shared snapshot.
	case moment == "" && r.decision.SnapshotRefused:
		return r.compareHere(ctx, ctx, decide.PreCheckFirst)
	}

	r.tools.Progress.Step(api.StepPreCheck)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	joining, stopJoining := context.WithCancel(ctx)
	defer stopJoining()
	chosen, known := r.decision.Key, r.here.known
	var counts key.Counts
	var hasJoined atomic.Bool
	counted := make(chan error)
	go func() {
		err := join(joining, r.tools, sharedSnapshot{r.origin, moment}, chosen.Columns, func(snapshot source.Snapshot) (err error) {
			hasJoined.Store(true)
			<-known.loaded // The read has to wait for those, so on a server that holds both ends the count would delay it.
			counts, err = snapshot.Count(ctx, chosen.Columns)
			return err
		})
		if err == nil && !counts.Holds() {
			stopReading()
		}
		counted <- err
	}()
	fallback, err := r.compareHere(ctx, reading, decide.PreCheckNone)
	if !hasJoined.Load() || fallback != nil || err != nil { // A pooler may have no second connection to give until the first is returned.
		stopJoining()
	}

	countErr := <-counted
	// In a snapshot of its own, the count may have rows that came later. Only the read's can say whether that came short.
	mayBeShort := moment == "" && r.delta.Findings != nil && r.delta.Findings.Read < counts.Rows
	switch {
	case countErr == nil && !counts.Holds():
		return decide.KeyRejected(key.PreCheck, chosen.Key, counts).InNewSnapshot(), nil
	case fallback != nil || err != nil && fault.Reason(err) != api.ReasonShrinkRefused:
	case countErr != nil || mayBeShort:
		rejected, countErr := r.preCheck(ctx, decide.PreCheckFirst)
		if rejected != nil {
			return rejected, nil
		}
		return nil, cmp.Or(countErr, err)
	case moment != "":
		r.counted = counts.Rows
	}
	return fallback, err
}

// checkNewKey holds a key that the target has not had against its rows.
func (r *read) checkNewKey(ctx context.Context) (*decide.Fallback, error) {
	chosen := r.decision.Key
	if r.decision.Mode == api.ModeFull || r.decision.Keyless || chosen.Key.Equal(r.decision.Next.Keys.InUse) {
		return nil, nil
	}
	counts, err := r.tools.Target.Published().Count(ctx, chosen.Columns)
	if err != nil || counts.Holds() {
		return nil, err
	}
	return decide.NewKeyFails(chosen.Key, counts), nil
}
