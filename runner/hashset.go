package runner

import (
	"runtime/debug"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// largeSet is the size from which a hash set matters to the garbage collector.
const largeSet = 16 * memory.MiB

// newHashSet refuses one that would not fit, so that the run is not killed for it. Its room lasts until forgetHashSet.
func (a *attempt) newHashSet(rows int64) (*rowhash.Set, error) {
	set := rowhash.SetBytes(rows)
	if !a.budget.Fits(set) {
		cures := "or set mode: Full, which needs no hashes"
		if a.plan.RangesInPods {
			cures = "or read it in more partitions, by a column with enough values, since each range's pod holds only its share, " + cures
		}
		return nil, fault.New(api.ReasonMemoryTooSmall, "the hashes of %d rows of %s take %s, which a memory limit of %s has no room for: %s, %s",
			rows, a.task.Target, memory.InMiB(set), memory.InMiB(a.budget.Limit), memory.Cure(a.budget.Needs(set, 0)), cures)
	}
	if set >= largeSet {
		a.forgetHashSet()
		before := debug.SetGCPercent(memory.GCPercent(set))
		a.restoreGC = func() { debug.SetGCPercent(before) }
	}
	return rowhash.NewSet(rows), nil
}

// loadHashes returns the set of the hashes that pass gives, which are those of so many rows.
func (a *attempt) loadHashes(rows int64, pass func(each func(rowhash.Hash) bool) error) (*rowhash.Set, error) {
	known, err := a.newHashSet(rows)
	if err != nil {
		return nil, err
	}
	some, sound := make([]rowhash.Hash, 0, 64), true
	err = pass(func(hash rowhash.Hash) bool {
		if some = append(some, hash); len(some) == cap(some) {
			sound, some = sound && known.AddAll(some), some[:0]
		}
		return sound
	})
	if err == nil && (!sound || !known.AddAll(some)) {
		err = warehouse.ErrUnsound
	}
	return known, err
}

// forgetHashSet gives the memory of the last large set back to the system, so that no later task finds it taken.
func (r *run) forgetHashSet() {
	if r.restoreGC != nil {
		r.restoreGC()
		r.restoreGC = nil
		debug.FreeOSMemory()
	}
}
