package decide_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/decide"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/position"
)

func wal(reached, timeline uint64) position.Position {
	return position.Position{Streams: map[string]uint64{"wal": reached}, Timeline: timeline}
}

func primary(at position.Position) position.Observed { return position.Observed{From: at, To: at} }

func standby(at position.Position) position.Observed {
	return position.Observed{From: at, To: at, Standby: true}
}

// observing returns the facts of a task in mode Watermark.
func observing(t *testing.T, published position.Position, observed position.Observed) decide.Facts {
	facts := loaded(t)
	withMark(time.Hour)(&facts)
	facts.Found.State.Position, facts.Position = published, observed
	return facts
}

func TestPosition(t *testing.T) {
	const (
		goesOn   = "goes on"
		readsAll = "reads all"
		warns    = "warns, and reads all"
		fails    = "fails"
	)
	last, unknown := wal(100, 2), position.Position{}
	both := position.Position{Streams: map[string]uint64{"wal": 100, "other": 5}}
	elsewhere := position.Position{Streams: map[string]uint64{"elsewhere": 1}}
	for name, tc := range map[string]struct {
		published position.Position
		observed  position.Observed
		want      string
		stored    position.Position
	}{
		"a server that won't tell":           {last, standby(unknown), goesOn, last},
		"a state from an earlier release":    {unknown, standby(wal(1, 1)), goesOn, wal(1, 1)},
		"a standby that has not moved":       {last, standby(last), goesOn, last},
		"a standby that has moved on":        {last, position.Observed{From: wal(101, 2), To: wal(109, 2), Standby: true}, goesOn, wal(109, 2)},
		"a standby that hides its timeline":  {last, standby(wal(101, 0)), goesOn, wal(101, 2)},
		"a timeline that is told only now":   {wal(100, 0), primary(wal(101, 2)), goesOn, wal(101, 2)},
		"a standby that is behind":           {last, standby(wal(99, 2)), fails, unknown},
		"a snapshot that may be behind":      {last, position.Observed{From: wal(99, 2), To: wal(101, 2), Standby: true}, fails, unknown},
		"a standby that lacks a stream":      {both, standby(wal(200, 0)), fails, unknown},
		"a standby of the former primary":    {last, standby(wal(200, 1)), fails, unknown},
		"a primary that has gone back":       {last, primary(wal(99, 2)), warns, wal(99, 2)},
		"the former primary, further on":     {last, primary(wal(200, 1)), warns, wal(200, 1)},
		"a standby that can never catch up":  {last, standby(wal(99, 3)), warns, wal(99, 3)},
		"a new timeline that has grown past": {last, primary(wal(200, 3)), readsAll, wal(200, 3)},
		"an unrelated server":                {last, standby(elsewhere), readsAll, elsewhere},
	} {
		t.Run(name, func(t *testing.T) {
			decision, err := decide.Sync(observing(t, tc.published, tc.observed), nil)
			if tc.want == fails {
				require.Equal(t, api.ReasonSourceBehind, fault.Reason(err))
				return
			}
			require.NoError(t, err)
			require.Equal(t, tc.stored, decision.Next.Position)
			require.Equal(t, tc.want == warns, decision.Events.Has(api.ReasonSourceRewound))
			require.Equal(t, tc.want == goesOn, decision.Mode == api.ModeWatermark, decision.Why)
			require.Equal(t, tc.want == goesOn, decision.Window != nil, "rows that went back are not Watermark's fault")
		})
	}
}

func TestOnlyRewindLetsAStandbyTakeATargetBack(t *testing.T) {
	facts := observing(t, wal(100, 1), standby(wal(99, 1)))
	facts.Plan.Action, facts.Plan.Allow = api.ActionFull, []api.Guard{api.GuardShrink, api.GuardAdopt}
	_, err := decide.Sync(facts, nil)
	require.Equal(t, api.ReasonSourceBehind, fault.Reason(err))
	require.ErrorContains(t, err, "Rewind")

	facts.Plan.Allow = []api.Guard{api.GuardRewind}
	decision, err := decide.Sync(facts, nil)
	require.NoError(t, err)
	require.True(t, decision.Events.Has(api.ReasonSourceRewound))
	require.Equal(t, wal(99, 1), decision.Next.Position)

	facts.Task.TakenAlong = true
	_, err = decide.Sync(facts, nil)
	require.Equal(t, api.ReasonSourceBehind, fault.Reason(err), "nobody has allowed it for this task")
}
