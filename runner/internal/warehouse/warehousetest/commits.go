package warehousetest

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

func (s suite) replace() {
	require.Zero(s, s.inspect())
	s.replacing(1, pairs("1|1"))
	require.Zero(s, s.inspect(), "a claim and a candidate show nothing")

	s.load(1, pairs("1|1", "7|1"))
	s.requireHolds(1, pairs("1|1", "7|1"))
	s.load(2, pairs("7|1", "7|1", "8|NULL"))
	s.requireHolds(2, pairs("7|1", "7|1", "8|NULL"))
	require.Equal(s, []string{"2", "2", "2"}, s.read(schema.GenerationColumn))
	s.requireTimes(schema.WrittenAtColumn, 2, 2, 2)
	s.load(3, pairs())
	s.requireHolds(3, pairs())

	object, err := s.target().Find(s.Context(), s.at)
	require.NoError(s, err)
	require.Equal(s, &warehouse.Object{Name: s.name(), Comment: warehouse.Comment(task)}, object)
}

// requireTimes checks that a column holds the times of these generations.
func (s suite) requireTimes(column string, generations ...int64) {
	s.Helper()
	var want, got []string
	for _, generation := range generations {
		want = append(want, timeOf(generation).Format(time.RFC3339Nano))
	}
	for _, text := range s.read(column) {
		got = append(got, s.canonical(landing.Instant, text))
	}
	require.ElementsMatch(s, want, got)
}

func (s suite) merge() {
	s.load(1, pairs("1|1", "2|1", "3|1"))
	part := s.merging(2, pairs("2|9", "4|1"), pairs())
	_, overlap, err := part.Target.CheckKey(s.Context(), part.Change.Staged, sqlcore.Likeness{Key: idKey}, nil)
	require.NoError(s, err)
	require.Equal(s, sqlcore.Overlap{Staying: 1}, overlap)

	part = s.merging(2, pairs("2|9", "4|1"), pairs("2|1", "3|1"))
	_, overlap, err = part.Target.CheckKey(s.Context(), part.Change.Staged, sqlcore.Likeness{Key: idKey}, nil)
	require.NoError(s, err)
	require.Equal(s, sqlcore.Overlap{Leaving: 1}, overlap)

	require.NoError(s, s.commit(part))
	s.requireHolds(2, pairs("1|1", "2|9", "4|1"))
	require.ElementsMatch(s, []string{"1|1", "2|2", "4|2"}, s.read("id", schema.GenerationColumn))
	s.requireTimes(schema.WrittenAtColumn, 1, 2, 2)

	require.NoError(s, s.commit(s.merging(3, pairs(), pairs("1|1"))))
	s.requireHolds(3, pairs("2|9", "4|1"))
	require.NoError(s, s.commit(s.merging(4, pairs("5|5"), pairs())))
	s.requireHolds(4, pairs("2|9", "4|1", "5|5"))
	require.NoError(s, s.commit(s.merging(5, pairs(), pairs())))
	s.requireHolds(5, pairs("2|9", "4|1", "5|5"))
}

func (s suite) logOfRuns() {
	part := s.replacing(1, pairs("1|1"))
	part.Change.Started = timeOf(7)
	stored := &part.Change.State
	stored.Owner.Namespace, stored.Owner.Pipeline = "data", "shop"
	stored.LastRun.Result.Task, stored.LastRun.Result.Mode = task, api.ModeFull
	rows := &stored.LastRun.Result.Rows
	rows.Read, rows.Inserted, rows.Updated, rows.Deleted = 1<<53+1, 2, 3, 4
	require.NoError(s, s.commit(part))

	part = s.merging(2, pairs(), pairs())
	part.Change.Started = time.Time{}
	require.NoError(s, s.commit(part))

	runs := s.inWorkSchema("runs")
	require.Equal(s, []string{"run|data|shop|" + task + "|" + stored.Owner.Relation + "|" + s.name().Schema + "|" + s.name().Table + "|Full|1|9007199254740993|2|3|4"},
		runs.read(warehouse.RunsColumns.Names()[:13]...))
	runs.requireTimes("started_at", 7)
	finished, err := time.Parse(time.RFC3339, s.canonical(landing.Instant, runs.read("finished_at")[0]))
	require.NoError(s, err)
	require.WithinDuration(s, time.Now(), finished, 10*time.Minute)
}

func (s suite) wrongCount() {
	s.load(1, pairs("1|1"))
	requireRolledBack := func(part sqlcore.Part, have int64) {
		part.Change.State.Rows = 5
		require.ErrorIs(s, s.commit(part), warehouse.RowCountError{Have: have, Want: 5})
		s.requireHolds(1, pairs("1|1"))
	}
	requireRolledBack(s.merging(2, pairs("2|2"), pairs()), 2)
	requireRolledBack(s.replacing(2, pairs("2|2")), 1)
	require.Len(s, s.inWorkSchema("runs").read("run_id"), 1)
}

func (s suite) cancelled() {
	s.load(1, pairs("1|1"))
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	require.Error(s, Commit(ctx, s.replacing(2, pairs("2|2"))))
	s.requireHolds(1, pairs("1|1"))

	// This one is cancelled when all is done but the COMMIT.
	ctx, cancel = context.WithCancel(s.Context())
	defer cancel()
	part := s.replacing(2, pairs("2|2"))
	part.Change.Started = time.Time{}
	part.Run = func(ctx context.Context, work func(context.Context) error) error {
		return work(context.WithoutCancel(ctx))
	}
	addAudit(&part, func(audit.Target) error {
		cancel()
		return nil
	})
	require.Error(s, Commit(ctx, part))
	s.requireHolds(1, pairs("1|1"))
}

func (s suite) together() {
	second, third := s.on("second"), s.on("third")
	s.load(1, pairs("1|1"))
	second.load(1, pairs("2|1"))
	parts := func() []sqlcore.Part {
		return []sqlcore.Part{s.merging(2, pairs("1|2"), pairs("1|1")), third.replacing(1, pairs("3|2")), second.replacing(2, pairs("2|2"))}
	}
	requireNone := func() {
		s.requireHolds(1, pairs("1|1"))
		second.requireHolds(1, pairs("2|1"))
		require.Zero(s, third.inspect())
	}

	miscounted := parts()
	miscounted[2].Change.State.Rows = 5
	require.ErrorIs(s, s.commit(miscounted...), warehouse.RowCountError{Have: 1, Want: 5})
	requireNone()

	superseded := parts()
	second.claim()
	require.ErrorIs(s, s.commit(superseded...), warehouse.ErrSuperseded)
	requireNone()

	require.NoError(s, s.commit(parts()...))
	s.requireHolds(2, pairs("1|2"))
	second.requireHolds(2, pairs("2|2"))
	third.requireHolds(1, pairs("3|2"))
}
