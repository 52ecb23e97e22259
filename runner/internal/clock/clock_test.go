package clock_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/clock"
)

func TestLimitCountsOnlyWhileTheTaskIsNotQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task, late, turn, started := &clock.Task{}, errors.New("late"), clock.NewTurn(), time.Now()
		task.Work.Resume()
		task.Source.Resume()
		ctx, cancel := task.Source.Limit(clock.With(t.Context(), task), time.Minute, late)
		defer cancel()

		giveBack, err := turn.Take(t.Context())
		require.NoError(t, err)
		time.AfterFunc(time.Hour, giveBack)
		_, err = turn.Take(ctx)
		require.NoError(t, err)
		resume := clock.AwayFromSource(ctx)
		time.Sleep(5 * time.Minute)
		resume()

		<-ctx.Done()
		require.Equal(t, late, context.Cause(ctx))
		require.Equal(t, []time.Duration{66 * time.Minute, 6 * time.Minute, time.Minute}, []time.Duration{time.Since(started), task.Work.Elapsed(), task.Source.Elapsed()})
	})
}
