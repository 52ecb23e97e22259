package warehousetest

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

func (s suite) history() suite { return s.on(s.at.Table.History().Table) }

// recording returns the change that keeps the versions which a part ends, of a table that has had these columns.
func recording(part sqlcore.Part, before, key schema.Columns) *history.Change {
	stamp := part.Change.Staged.Rows.Stamp
	return &history.Change{
		Shape: before, Since: stamp.Generation - 1, Records: true, Copied: before, Key: key,
		Reshaped: !slices.Equal(before, part.Change.State.Columns), Generation: stamp.Generation, At: stamp.At,
	}
}

func (s suite) commitWithHistory(part sqlcore.Part, before, key schema.Columns) {
	s.Helper()
	part.Change.History = recording(part, before, key)
	require.NoError(s, s.commit(part))
}

// versions returns some columns of a history, then the generations that wrote and ended each version, and why.
func (s suite) versions(columns ...string) []string {
	s.Helper()
	return s.read(append(columns, schema.GenerationColumn, schema.EndedGenerationColumn, schema.EndReasonColumn)...)
}

func (s suite) requireHistory(want warehouse.HistoryStatus) {
	s.Helper()
	status, err := s.target().InspectHistory(s.Context())
	require.NoError(s, err)
	require.Equal(s, want, status)
}

func (s suite) historyOfMerge() {
	s.requireHistory(warehouse.HistoryAbsent)
	first := s.replacing(1, pairs("1|1", "2|1", "3|1"))
	first.Change.History = &history.Change{Shape: pairColumns, Generation: 1, At: timeOf(1)}
	require.NoError(s, s.commit(first))
	s.requireHistory(warehouse.HistoryEmpty)

	failing := s.merging(2, pairs("2|9"), pairs("2|1", "3|1"))
	failing.Change.History, failing.Change.State.Rows = recording(failing, pairColumns, idKey), 5
	require.ErrorIs(s, s.commit(failing), warehouse.RowCountError{Have: 2, Want: 5})
	s.requireHistory(warehouse.HistoryEmpty)

	s.commitWithHistory(s.merging(2, pairs("2|9", "4|1"), pairs("2|1", "3|1")), pairColumns, idKey)
	s.commitWithHistory(s.merging(3, pairs(), pairs("2|9")), pairColumns, idKey)
	s.requireHolds(3, pairs("1|1", "4|1"))
	s.requireHistory(warehouse.HistoryFilled)
	require.ElementsMatch(s, []string{"2|1|1|2|Updated", "3|1|1|2|Deleted", "2|9|2|3|Deleted"}, s.history().versions("id", "n"))
	s.history().requireTimes(schema.WrittenAtColumn, 1, 1, 2)
	s.history().requireTimes(schema.EndedAtColumn, 2, 2, 3)
}

func (s suite) historyOfReplace() {
	s.load(1, pairs("1|1", "2|1", "3|1"))
	s.commitWithHistory(s.replacing(2, pairs("1|1", "2|9", "4|1")), pairColumns, idKey)
	s.requireHolds(2, pairs("1|1", "2|9", "4|1"))
	require.ElementsMatch(s, []string{"1|1", "2|2", "4|2"}, s.read("id", schema.GenerationColumn), "a row that stays keeps its generation")
	s.requireTimes(schema.WrittenAtColumn, 1, 2, 2)
	require.ElementsMatch(s, []string{"2|1|1|2|Updated", "3|1|1|2|Deleted"}, s.history().versions("id", "n"))
}

func (s suite) historyOfEqualRows() {
	s.load(1, pairs("1|1"))
	s.commitWithHistory(s.replacing(2, pairs("1|1", "1|1", "1|1")), pairColumns, nil)
	require.ElementsMatch(s, []string{"1", "2", "2"}, s.read(schema.GenerationColumn))
	s.commitWithHistory(s.replacing(3, pairs("1|1", "1|1")), pairColumns, nil)
	s.requireHolds(3, pairs("1|1", "1|1"))
	require.ElementsMatch(s, []string{"1", "2"}, s.read(schema.GenerationColumn))
	require.Equal(s, []string{"1|1|2|3|Reloaded"}, s.history().versions("id", "n"), "the newest ends first")
}

func (s suite) historyConforms() {
	s.load(1, pairs("1|1"))
	before := pairColumns
	for i, data := range []table{withNote, widened, retyped, onlyID} {
		generation := int64(i + 2)
		s.commitWithHistory(s.replacing(generation, data), before, idKey)
		s.requireHolds(generation, data)
		s.history().read(data.columns.Names()...) // It has the new columns at once.
		before = data.columns
	}
	require.ElementsMatch(s, []string{
		"1|NULL|NULL|1|2|SchemaChanged", "1|NULL|new|2|3|SchemaChanged", "123456789012|NULL|NULL|3|4|SchemaChanged", "NULL|one|NULL|4|5|SchemaChanged",
	}, s.history().versions("_vs_before_4_n", "n", "note"))
}

func (s suite) historyForgets() {
	s.load(1, pairs("1|1"))
	s.commitWithHistory(s.replacing(2, pairs("1|2")), pairColumns, idKey)
	s.commitWithHistory(s.replacing(3, pairs("1|3")), pairColumns, idKey)

	part := s.merging(4, pairs(), pairs())
	part.Change.History = &history.Change{KeepFrom: timeOf(3), Emptied: []string{"n"}}
	require.NoError(s, s.commit(part))
	require.Equal(s, []string{"1|NULL|2|3|Updated"}, s.history().versions("id", "n"))
	s.requireHolds(4, pairs("1|3"))
}

func (s suite) foreignHistory() {
	s.history().load(1, pairs())
	s.requireHistory(warehouse.HistoryForeign)
}

func (s suite) changeLogs() {
	prefix := state.LogPrefix(s.at.Table)
	logs, first, second := s.inWorkSchema(prefix), s.inWorkSchema(prefix+"a"), s.inWorkSchema(prefix+"b")
	logging := func(part sqlcore.Part, log suite, isNew bool) sqlcore.Part {
		part.Change.State.Log = &state.Log{Table: log.at.Table.Table}
		part.Change.Log = recording(part, pairColumns, idKey)
		if isNew {
			part.Change.NewLog, part.Change.DropsOldLogs = pairColumns, true
		}
		return part
	}

	s.load(1, pairs("1|1", "2|1"))
	require.NoError(s, s.commit(logging(s.merging(2, pairs("1|2"), pairs("1|1")), first, true)))
	require.NoError(s, s.commit(logging(s.replacing(3, pairs("1|2")), first, false)))
	require.ElementsMatch(s, []string{"1|1|1|2|Updated", "2|1|1|3|Deleted"}, first.versions("id", "n"))
	require.Equal(s, []string{"2"}, s.read(schema.GenerationColumn))
	s.requireHistory(warehouse.HistoryAbsent)

	trimming := logging(s.merging(4, pairs(), pairs()), first, false)
	trimming.Change.Log.KeepFrom = timeOf(3)
	require.NoError(s, s.commit(trimming))
	require.Equal(s, []string{"2"}, first.read("id"))

	failing := logging(s.replacing(5, pairs("1|5")), second, true)
	failing.Change.State.Rows = 5
	require.ErrorIs(s, s.commit(failing), warehouse.RowCountError{Have: 1, Want: 5})
	require.Equal(s, []string{first.name().Table}, logs.listed(), "a failed run leaves no log")

	require.NoError(s, s.commit(logging(s.replacing(5, pairs("1|5")), second, true)))
	require.Equal(s, []string{second.name().Table}, logs.listed())

	last := s.merging(6, pairs(), pairs())
	last.Change.DropsOldLogs = true
	require.NoError(s, s.commit(last))
	require.Empty(s, logs.listed())
}
