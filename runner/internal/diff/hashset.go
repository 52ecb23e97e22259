package diff

import (
	"runtime/debug"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

// largeSet is the size from which a hash set matters to the garbage collector.
const largeSet = 16 * memory.MiB

// hashSets makes a read's hash set within the memory budget.
type hashSets struct {
	tools Tools
	// restoreGC is set while the garbage collector is tuned for a large set.
	restoreGC func()
}

// allocate refuses a set that would not fit, so that the run is not killed for it.
func (h *hashSets) allocate(rows int64) (*rowhash.Set, error) {
	bytes, budget := rowhash.SetBytes(rows), h.tools.Budget
	if !budget.Fits(bytes) {
		cures := "or set mode: Full, which needs no hashes"
		if h.tools.Plan.RangesInPods {
			cures = "or read it in more partitions, by a column with enough values, since each range's pod holds only its share, " + cures
		}
		return nil, fault.New(api.ReasonMemoryTooSmall, "the hashes of %d rows of %s take %s, which a memory limit of %s has no room for: %s, %s",
			rows, h.tools.Task.Target, memory.InMiB(bytes), memory.InMiB(budget.Limit), memory.Cure(budget.Needs(bytes, 0)), cures)
	}
	if bytes >= largeSet {
		before := debug.SetGCPercent(memory.GCPercent(bytes))
		h.restoreGC = func() { debug.SetGCPercent(before) }
	}
	return rowhash.NewSet(rows), nil
}

// fill returns the set of the hashes that pass gives, which are those of so many rows. It is not sound if it has refused one.
func (h *hashSets) fill(rows int64, pass func(each func(rowhash.Hash) bool) error) (known *rowhash.Set, sound bool, err error) {
	if known, err = h.allocate(rows); err != nil {
		return nil, false, err
	}
	some, sound := make([]rowhash.Hash, 0, 64), true
	err = pass(func(hash rowhash.Hash) bool {
		some = append(some, hash)
		if len(some) == cap(some) {
			sound = sound && known.AddAll(some)
			some = some[:0]
		}
		return sound
	})
	return known, sound && known.AddAll(some), err
}

// release gives the memory of a large set that is done with back to the system, so that nothing later finds it taken.
func (h *hashSets) release() {
	if h.restoreGC != nil {
		h.restoreGC()
		debug.FreeOSMemory()
	}
}
