package runner_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

const changeInEachRange = "UPDATE t SET colour = 'green' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 'pink', 1)"

func syncedInThree(t *testing.T, w *warehouse) *fixture {
	f := w.newFixture(t, smallView)
	f.entry(inThree)
	f.sync(firstSync)
	f.source(changeInEachRange)
	return f
}

func TestRangeCountsOnceHoweverOftenItIsRead(t *testing.T) {
	onWarehousesThat(t, allowConcurrentRuns, func(t *testing.T, w *warehouse) {
		f := syncedInThree(t, w)
		var late rangePod
		f.pods = func(_ int, pod rangePod) {
			pod.lose(t)
			require.NoError(t, pod(t.Context(), nil))
			require.NoError(t, pod(t.Context(), nil))
			late = pod
		}
		f.sync("RowHash +1 ~1 -1 key=id")
		f.expect(api.ActionFull, "Full +3 ~0 -3 key=id")
		require.ErrorContains(t, late(t.Context(), nil), "the run that ordered this range has ended")
		f.requireEqual()
		f.requireNothingLeftOver()
	})
}

func TestMissingRangeDeletesNothing(t *testing.T) {
	onWarehousesThat(t, allowConcurrentRuns, func(t *testing.T, w *warehouse) {
		f := syncedInThree(t, w)
		rows := f.landed()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()

		// The last pod uploads its removals only after the run has given up and cleaned up.
		ended, lastPod := make(chan struct{}), make(chan error)
		f.pods = func(index int, pod rangePod) {
			if index < 2 {
				require.NoError(t, pod(t.Context(), nil))
				return
			}
			read := make(chan struct{})
			go func() {
				lastPod <- pod(t.Context(), func(progress api.Progress) {
					if progress.Step == api.StepCheck {
						close(read)
						<-ended
					}
				})
			}()
			<-read
		}
		f.during = func(progress api.Progress) {
			if progress.Awaits != nil && progress.RowsRead == 1 { // It has the other two, and waits on.
				cancel()
			}
		}
		f.source("DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (3, NULL, 0)")
		require.Equal(t, "Cancelled Interrupted", summary(f.runPlan(ctx, f.plan(api.ActionSync))[0]))
		close(ended)
		require.ErrorContains(t, <-lastPod, "has ended")
		require.Equal(t, rows, f.landed())
		f.requireNothingLeftOver()
	})
}

func TestRangeThatLosesItsSourceIsLeftToANewPod(t *testing.T) {
	onWarehousesThat(t, allowConcurrentRuns, func(t *testing.T, w *warehouse) {
		f := syncedInThree(t, w)
		f.pods = func(_ int, pod rangePod) {
			good := f.secret["url"]
			f.secret["url"] = []byte(strings.Replace(string(good), fmt.Sprint(":", postgres.Port), ":1", 1))
			require.ErrorContains(t, pod(t.Context(), nil), "cannot connect")
			f.secret["url"] = good
			require.NoError(t, pod(t.Context(), nil))
		}
		f.sync("RowHash +1 ~1 -1 key=id")
	})
}

func TestRunThatWaitsForRangesCanBeSuperseded(t *testing.T) {
	onWarehousesThat(t, allowConcurrentRuns, func(t *testing.T, w *warehouse) {
		f := syncedInThree(t, w)
		f.pods = func(index int, _ rangePod) {
			if index == 0 {
				f.entry("")
				f.sync("RowHash +1 ~1 -1 key=id")
			}
		}
		f.sync("Superseded Superseded")
		f.requireEqual()
		f.requireNothingLeftOver()
	})
}

func TestHashThatTwoRangesHaveIsUnsound(t *testing.T) {
	onWarehousesThat(t, allowConcurrentRuns, func(t *testing.T, w *warehouse) {
		f := syncedInThree(t, w)
		f.tamper("INSERT INTO v (id, colour, size, _vs_hash, _vs_generation, _vs_written_at) " +
			"SELECT 9, colour, size, _vs_hash, _vs_generation, _vs_written_at FROM v WHERE id = 1")
		f.sync("Full +3 ~0 -4 key=id TargetReloaded")
		f.requireEqual()
	})
}

func TestSnowflakeWaitForRangesOutlastsAnError(t *testing.T) {
	t.Parallel()
	f := syncedInThree(t, snowflake)
	f.snowflake.Once("mail count", snowflaketest.Fault{EndLoginBefore: true})
	f.pods = func(_ int, pod rangePod) { require.NoError(t, pod(t.Context(), nil)) }
	f.sync("RowHash +1 ~1 -1 key=id")
}

func TestSnowflakeRangeThatDeliversDuringTheCleanUpLeavesNoFile(t *testing.T) {
	t.Parallel()
	f := syncedInThree(t, snowflake)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	late := make(chan error, 1)
	f.pods = func(index int, pod rangePod) {
		if index > 0 {
			return
		}
		// It uploads its removals, and delivers, between the run's REMOVE and its DROP.
		read, removed, delivered := make(chan struct{}), make(chan struct{}), make(chan struct{})
		go func() {
			defer close(delivered)
			late <- pod(t.Context(), func(progress api.Progress) {
				if progress.Step == api.StepCheck {
					close(read)
					<-removed
				}
			})
		}()
		<-read
		resume := sync.OnceFunc(func() { close(removed) })
		f.snowflake.Intercept(func(statement snowflaketest.Statement) (fault snowflaketest.Fault) {
			if statement.Form == "drop table" {
				resume()
				fault.Hold = delivered
			}
			return fault
		})
		cancel()
	}
	require.Equal(t, "Cancelled Interrupted", summary(f.runPlan(ctx, f.plan(api.ActionSync))[0]))
	require.NoError(t, <-late)
	f.requireNothingLeftOver()
}
