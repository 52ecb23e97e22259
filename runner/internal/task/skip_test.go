package task

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/source"
)

func TestOldVersionsJustifyNoSkip(t *testing.T) {
	seen, now, inputs := &tableVersions{}, time.Now(), source.Inputs{Tables: []string{"new", "old"}}
	seen.byTable.Store("new", takenVersions{text: "1 1", at: now})
	seen.byTable.Store("old", takenVersions{text: "2 2", at: now.Add(-time.Hour)})
	require.NotEmpty(t, seen.digest(inputs, now.Add(-2*time.Hour)))
	require.Empty(t, seen.digest(inputs, now.Add(-versionsLast)))
}
