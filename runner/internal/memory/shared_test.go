package memory

import (
	"context"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// waits reports whether something cannot be had for as long as one may wait.
func waits(t *testing.T, take func(context.Context) (func(), error)) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	giveBack, err := take(ctx)
	if err == nil {
		giveBack()
	}
	return err != nil
}

func TestTasksWaitForTheirTurnAtTheMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := Budget{Limit: Budget{}.Needs(100*MiB, 0)}.Share()
		set := func(bytes int64) func(context.Context) (func(), error) {
			return func(ctx context.Context) (func(), error) { return shared.TakeSet(ctx, bytes) }
		}
		usual := debug.SetGCPercent(100)
		defer debug.SetGCPercent(usual)
		giveBackSet, err := shared.TakeSet(t.Context(), 98*MiB)
		require.NoError(t, err)
		giveBackBatches, err := shared.TakeBatches(t.Context())
		require.NoError(t, err)
		require.Equal(t, []bool{true, false, true}, []bool{waits(t, set(20*MiB)), waits(t, set(smallSet)), waits(t, shared.TakeBatches)})

		giveBackSet()
		giveBackBatches()
		require.Equal(t, []bool{false, false}, []bool{waits(t, set(20*MiB)), waits(t, shared.TakeBatches)})
		require.Equal(t, 100, debug.SetGCPercent(100))

		shared = Budget{}.Share()
		_, err = shared.TakeBatches(t.Context())
		require.NoError(t, err)
		require.False(t, waits(t, shared.TakeBatches), "there is no limit")
	})
}
