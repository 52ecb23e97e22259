package report_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/report"
)

func TestMessageSurvivesTheKubelet(t *testing.T) {
	small := report.Report{Results: []api.TaskResult{{Task: "a", Outcome: api.OutcomeSucceeded}}}
	message, err := small.Message()
	require.NoError(t, err)
	got, ok := report.Parse("the runtime's own words: " + string(message))
	require.True(t, ok)
	require.Equal(t, small, got)

	for _, cut := range []string{string(message[:len(message)-1]), string(message[1:]), ""} {
		_, ok = report.Parse(cut)
		require.False(t, ok, cut)
	}

	message, err = report.Report{Results: make([]api.TaskResult, 100), Error: strings.Repeat("\x01", 9000)}.Message()
	require.NoError(t, err)
	require.LessOrEqual(t, len(message), 2048)
	got, ok = report.Parse(string(message))
	require.True(t, ok)
	require.Empty(t, got.Results)
}

func TestReadLog(t *testing.T) {
	log, err := report.ReadLog(strings.NewReader(`{"progress":{"task":"a","step":"Read"}}
{"progress":{"task":"b","step":"Claim"}}
{"progress":{"task":"c","step":"Read","awaits":{"ticket":"t"}}}
{"result":{"task":"a","outcome":"Succeeded"}}
{"progress":{"task":"b","step":"Read","rowsRead":7}}
fatal error: out of memory
{"result":{"task":"b","outc`))
	require.NoError(t, err)
	require.Equal(t, report.Log{
		UnderWay: []api.Progress{{Task: "c", Step: api.StepRead, Awaits: &api.Delegation{Ticket: "t"}}, {Task: "b", Step: api.StepRead, RowsRead: 7}},
		Results:  []api.TaskResult{{Task: "a", Outcome: api.OutcomeSucceeded}},
		Other:    "fatal error: out of memory",
	}, log)
	require.Equal(t, "b", log.Latest().Task)
	require.Equal(t, "c", log.Awaiting().Task)
	require.Nil(t, log.Of("a"))
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	for limit := 3; limit < 12; limit++ {
		clipped := report.Clip("€€€€", limit)
		require.True(t, utf8.ValidString(clipped))
		require.LessOrEqual(t, len(clipped), limit)
	}
	require.Equal(t, "€€€€", report.Clip("€€€€", 12))
}
