//go:build e2e && measure

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/destination"
	"github.com/viewsync/viewsync/internal/testenv"
)

const tickViews = 200

// TestTick prints how long a schedule's slot takes for many small views. It fails for a wrong result, and never for a time.
func TestTick(t *testing.T) {
	for _, kind := range []destination.Kind{destination.DuckDB, destination.Snowflake} {
		t.Run(string(kind), func(t *testing.T) {
			s := newSpace(t)
			s.loadInto(kind)
			s.sql(testenv.SmallViews(tickViews))
			entries := make([]string, tickViews)
			for i := range entries {
				entries[i] = fmt.Sprintf("{name: small_view_%d}", i)
			}
			start := time.Now()
			s.apply(s.secret() + strings.NewReplacer("{name: v, }", strings.Join(entries, ", "), "succeeded: 50", "succeeded: 3").Replace(s.pipeline("", "")))
			s.timeSyncs("first load", start, 100)
			s.timeSyncs("tick, no change", s.scheduleOnce(), 0)
			s.sql(testenv.ChangeSmallViews)
			s.timeSyncs("tick, a row of each changed", s.scheduleOnce(), 1)
		})
	}
}

// scheduleOnce returns the day's only slot, once that has come.
func (s *space) scheduleOnce() time.Time {
	slot := time.Now().UTC().Add(time.Minute + 3*time.Second).Truncate(time.Minute)
	s.kubectl("patch", "pipeline", "p", "--type=merge", fmt.Sprintf(`--patch={"spec": {"schedule": "%d %d * * *"}}`, slot.Minute(), slot.Hour()))
	time.Sleep(time.Until(slot))
	return slot
}

// timeSyncs stops the clock when each task's status shows a sync since the start.
func (s *space) timeSyncs(what string, start time.Time, changedRows int64) {
	var tasks api.ViewTaskList
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		tasks = api.ViewTaskList{}
		// From the API server's cache, which costs least.
		s.list(c, &tasks, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		require.Equal(c, tickViews, len(slices.DeleteFunc(slices.Clone(tasks.Items), func(task api.ViewTask) bool { //nolint:testifylint // Len would print them all.
			return task.Status.LastSyncTime == nil || task.Status.LastSyncTime.Time.Before(start)
		})))
	}, 2*patience, time.Second)
	took, work, runs := time.Since(start), time.Duration(0), map[string]bool{}
	for _, task := range tasks.Items {
		status := task.Status
		require.Equal(s, [3]int64{100, changedRows, 0}, [3]int64{*status.Rows, *status.ChangedRows, status.Totals.Failures}, task.Name)
		work, runs[status.LastAttempt.Run] = work+time.Duration(status.LastSyncDurationMillis)*time.Millisecond, true
	}
	s.Logf("%s: %.0f s for %d views in %d pods, %d ms a task", what, took.Seconds(), tickViews, len(runs), work.Milliseconds()/tickViews)
}
