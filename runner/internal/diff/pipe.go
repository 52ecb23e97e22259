package diff

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"
)

// batchesInFlight lets the read go on while the warehouse is busy with a write.
const batchesInFlight = 8

type batches = <-chan arrow.RecordBatch

// sender passes a batch on to be staged. Several goroutines may call it at once.
type sender func(arrow.RecordBatch) error

// pipe has stage take the batches that produce sends, while that works on the next.
// Unless evenIfEmpty is set, stage is not called before there is a batch, so a merge that finds no change stages nothing.
func pipe(ctx context.Context, evenIfEmpty bool, produce func(context.Context, sender) error, stage func(context.Context, batches) error) error {
	group, ctx := errgroup.WithContext(ctx)
	inFlight := make(chan arrow.RecordBatch, batchesInFlight)
	startStaging := sync.OnceFunc(func() {
		group.Go(func() error { return stage(ctx, inFlight) })
	})
	if evenIfEmpty {
		startStaging()
	}
	group.Go(func() error {
		defer close(inFlight)
		return produce(ctx, func(batch arrow.RecordBatch) error {
			startStaging()
			select {
			case inFlight <- batch:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	return group.Wait()
}
