package diff

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// scope is all that differs between the kinds of read.
type scope struct {
	// window has the rows to read, and is nil for all.
	window *axis.Window
	// compares says that the hashes of the target's rows in that window are known, so that those rows are not staged again.
	compares bool
	// onlyReplaced, if it is set, is a key: only rows whose key a staged row has are removed. Else every row that was not seen is.
	onlyReplaced schema.Columns
}

func scopeOf(decision *decide.Decision) scope {
	switch decision.Mode {
	case api.ModeFull:
		return scope{}
	case api.ModeWatermark:
		// A row that has not changed has the same value in the target, and so is in the window there too.
		return scope{window: decision.Window, compares: true, onlyReplaced: decision.Key.Columns}
	default:
		return scope{compares: true}
	}
}

// loadHashes returns nil for a scope that does not compare. rows counts the target's in the scope, and is not needed for Watermark.
func (s scope) loadHashes(ctx context.Context, sets *hashSets, rows int64) (known *rowhash.Set, sound bool, err error) {
	target := sets.tools.Target
	switch {
	case !s.compares:
		return nil, true, nil
	case s.onlyReplaced == nil:
		return sets.fill(rows, func(each func(rowhash.Hash) bool) error { return target.Hashes(ctx, s.window, rows, each) })
	}
	hashes, err := target.HashesWithin(ctx, s.window)
	if err != nil {
		return nil, false, err
	}
	return sets.fill(int64(len(hashes)), func(each func(rowhash.Hash) bool) error {
		slices.Values(hashes)(each)
		return nil
	})
}

// removals returns the hashes of the target's rows that are to go, after a read that reached its end. It uses up the known ones.
func (s scope) removals(ctx context.Context, target *sqlcore.Target, known *rowhash.Set, candidate warehouse.Name) (_ []rowhash.Hash, sound bool, err error) {
	switch {
	case !s.compares:
		return nil, true, nil
	case s.onlyReplaced == nil:
		return known.TakeUnseen(), true, nil
	case candidate.SQL == "":
		return nil, true, nil
	}
	replaced, err := target.HashesOfKeys(ctx, candidate, s.onlyReplaced)
	if err != nil || slices.Contains(replaced, rowhash.Hash{}) {
		return nil, false, err
	}
	// A row that was read as it is stays, and the PostCheck then finds its key repeated.
	distinct := rowhash.NewSet(int64(len(replaced)))
	return slices.DeleteFunc(replaced, func(hash rowhash.Hash) bool { return known.Seen(hash) || !distinct.Add(hash) }), true, nil
}
