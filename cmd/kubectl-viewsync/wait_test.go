package main

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

func TestTrailLeadsThroughRunsThatWerePruned(t *testing.T) {
	trail := &trail{name: "first", seen: map[string]*api.SyncRun{}, show: func(string) {}}
	observe := func(change watch.EventType, name string, phase api.Phase, supersededBy string) bool {
		ended, err := trail.observe(watch.Event{Type: change, Object: &api.SyncRun{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Status: api.SyncRunStatus{Phase: phase, SupersededBy: supersededBy},
		}})
		require.NoError(t, err)
		return ended
	}
	require.False(t, observe(watch.Deleted, "stranger", api.PhaseRunning, ""))
	require.False(t, observe(watch.Deleted, "second", api.PhaseSuperseded, "third"))
	require.False(t, observe(watch.Modified, "first", api.PhaseSuperseded, "second"))
	require.False(t, observe(watch.Deleted, "first", api.PhaseSuperseded, "second"))
	require.True(t, observe(watch.Modified, "third", api.PhaseFailed, ""))
	require.Equal(t, "third", trail.name)
}
