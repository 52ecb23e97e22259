package diff

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// Whoever has the batches' memory may be waiting for the warehouse, so a read must not hold that and then wait for the memory.
func TestStagingTakesTheWarehouseOnlyAfterTheMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := memory.Budget{Limit: 512 * memory.MiB}.Share()
		giveBack, err := shared.TakeBatches(t.Context())
		require.NoError(t, err)
		var staged atomic.Int64
		sendSmall := func(count int) {
			s := newStaging(t.Context(), &shares{tools: Tools{Memory: shared}}, func(_ context.Context, batches batches) error {
				for range batches {
					staged.Add(1)
				}
				return nil
			})
			for range count {
				if err := s.send(<-value.HashBatches(t.Context(), []rowhash.Hash{{Lo: 1}})); err != nil {
					t.Error(err)
				}
			}
			if err := s.finish(); err != nil {
				t.Error(err)
			}
		}

		sendSmall(batchesInFlight)
		require.EqualValues(t, batchesInFlight, staged.Swap(0), "a few need no turn")
		go sendSmall(batchesInFlight + 1)
		synctest.Wait()
		require.Zero(t, staged.Load())
		giveBack()
		synctest.Wait()
		require.EqualValues(t, batchesInFlight+1, staged.Load())
	})
}
