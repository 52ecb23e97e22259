package diff

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/viewsync/viewsync/runner/internal/clock"
	"github.com/viewsync/viewsync/runner/internal/memory"
)

const (
	// batchesInFlight lets the read go on while the warehouse is busy with a write.
	batchesInFlight = 8
	// fewBytes of batches need no turn at the run's memory.
	fewBytes = memory.MiB / 2
)

type batches = <-chan arrow.RecordBatch

// sender passes a batch on to be staged. Several goroutines may call it at once.
type sender func(arrow.RecordBatch) error

// staging has the warehouse take batches while the read works on the next. It can go on after the source is done with.
// It starts once the read has its turn at the run's memory, or has ended. So it never holds the warehouse while it waits for that
// turn, a merge that finds no change stages nothing, and a source that hangs early holds nothing of the warehouse's.
type staging struct {
	// ctx also ends if the warehouse fails, and so is the one to read under.
	ctx      context.Context
	cancel   context.CancelFunc
	shares   *shares
	inFlight chan arrow.RecordBatch
	// start runs stage, once.
	start func()
	close func()

	running sync.WaitGroup
	err     error

	mutex sync.Mutex
	bytes int64
	// hasTurn says that the batches are no longer few.
	hasTurn bool
	// holdsBack says that nothing is to be staged before the read has ended. overflowed says that there was no room to keep all batches until then.
	holdsBack, overflowed bool
}

func newStaging(ctx context.Context, shares *shares, stage func(context.Context, batches) error) *staging {
	s := &staging{shares: shares, inFlight: make(chan arrow.RecordBatch, batchesInFlight)}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.close = sync.OnceFunc(func() { close(s.inFlight) })
	s.start = sync.OnceFunc(func() {
		s.running.Go(func() {
			if err := stage(s.ctx, s.inFlight); err != nil && s.ctx.Err() == nil {
				s.err = err
				s.cancel()
			}
		})
	})
	return s
}

// send is the sender.
func (s *staging) send(batch arrow.RecordBatch) error {
	defer clock.AwayFromSource(s.ctx)()
	if isHeld, err := s.admit(batch); isHeld || err != nil {
		return err
	}
	s.start()
	select {
	case s.inFlight <- batch:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func (s *staging) admit(batch arrow.RecordBatch) (isHeld bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.bytes += sizeOf(batch)
	if !s.hasTurn && (s.bytes > fewBytes || len(s.inFlight) == batchesInFlight) {
		if err := s.shares.takeBatches(s.ctx); err != nil {
			return false, err
		}
		s.hasTurn = true
	}
	if s.hasTurn && !s.holdsBack {
		return false, nil
	}
	select {
	case s.inFlight <- batch:
	default:
		s.overflowed = true
	}
	return true, nil
}

func sizeOf(batch arrow.RecordBatch) (bytes int64) {
	for _, column := range batch.Columns() {
		bytes += int64(column.Data().SizeInBytes())
	}
	return bytes
}

// finish waits until all that was sent is staged.
func (s *staging) finish() error {
	s.close()
	if len(s.inFlight) > 0 {
		s.start()
	}
	s.running.Wait()
	if s.err != nil {
		return s.err
	}
	return s.ctx.Err()
}

// stop ends what is under way. It returns the warehouse's error, if that has ended the read.
func (s *staging) stop() error {
	s.cancel()
	s.close()
	s.running.Wait()
	return s.err
}
