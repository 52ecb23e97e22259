package operator

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

func TestARunThatWouldNotFitIsRefused(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	var columns, views []string
	for i := range 1000 {
		columns = append(columns, fmt.Sprintf("c%0150d", i))
	}
	for i := range 7 {
		views = append(views, fmt.Sprintf("{name: v%d}", i))
	}
	spec := "defaults: {exclude: [" + strings.Join(columns, ", ") + "]}, views: [" + strings.Join(views, ", ") + "]"
	s.pipeline("suspend: true, " + spec)
	s.request("all", "")
	require.Contains(t, s.awaitRun("all", "Failed RunTooLarge").Status.Message, "name fewer in each SyncRun's tasks")
	require.Nil(t, s.awaitTask("p-v0", "Suspended").Status.LastAttempt)

	s.pipeline("publish: Together, " + spec)
	require.Contains(t, s.awaitHealth("Pipeline", "p", kstatus.FailedStatus), "split the Pipeline")
	s.awaitTask("p-v6", "RunTooLarge")
	s.requireQuiet()
	require.Len(t, s.runs(), 2, "it is not tried again")
}
