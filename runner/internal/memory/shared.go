package memory

import (
	"context"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/viewsync/viewsync/runner/internal/clock"
)

// largeSets is the size from which hash sets matter to the garbage collector.
const largeSets = 16 * MiB

// Shared is a Budget that the tasks of a run share. A task that needs much of it waits for its turn.
// So that none waits for one that waits for it, each takes its hash set before its batches.
type Shared struct {
	Budget
	sets    *semaphore.Weighted
	batches clock.Turn

	mutex sync.Mutex
	// held is the size of all hash sets. usualGC is the collector's setting from before they grew large.
	held    int64
	usualGC int
}

// Share returns the Budget for one run.
func (b Budget) Share() *Shared {
	return &Shared{Budget: b, sets: semaphore.NewWeighted(b.spare()), batches: clock.NewTurn()}
}

// spare is what the limit leaves for hash sets.
func (b Budget) spare() int64 { return max(b.Limit-b.Needs(0, 0), 1) }

// CrowdsOutDuckDB reports whether a hash set of that many bytes leaves DuckDB too little for the work of other tasks.
func (b Budget) CrowdsOutDuckDB(set int64) bool {
	return b.HasDuckDB && b.Limit > 0 && set > max(smallSet, b.spare()/4)
}

// TakeSet waits until there is room for a hash set of that many bytes, which Fits.
func (s *Shared) TakeSet(ctx context.Context, bytes int64) (giveBack func(), err error) {
	var weight int64
	if s.Limit > 0 && bytes > smallSet {
		weight = min(bytes, s.spare())
		defer clock.Queued(ctx)()
		if err := s.sets.Acquire(ctx, weight); err != nil {
			return nil, err
		}
	}
	s.tuneCollector(bytes)
	return func() {
		s.tuneCollector(-bytes)
		if bytes >= largeSets { // So that nothing later finds its memory taken.
			debug.FreeOSMemory()
		}
		s.sets.Release(weight)
	}, nil
}

func (s *Shared) tuneCollector(moreHeld int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	wasLarge := s.held >= largeSets
	s.held += moreHeld
	switch isLarge := s.held >= largeSets; {
	case isLarge && !wasLarge:
		s.usualGC = debug.SetGCPercent(GCPercent(s.held))
	case isLarge:
		debug.SetGCPercent(GCPercent(s.held))
	case wasLarge:
		debug.SetGCPercent(s.usualGC)
	}
}

// TakeBatches waits for the memory that full batches take on their way to the warehouse. Under a limit there is enough for one task.
func (s *Shared) TakeBatches(ctx context.Context) (giveBack func(), err error) {
	if s.Limit == 0 {
		return func() {}, nil
	}
	return s.batches.Take(ctx)
}
