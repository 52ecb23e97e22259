package warehousetest

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// onAxes has a column of each kind that can bound a window. Its second row is at midnight, and the others lie as close as can be.
var onAxes = table{
	schema.Columns{idColumn, nColumn, column("day", landing.Date), column("wall", landing.Timestamp), column("instant", landing.Instant)},
	[]string{
		"-6|-6|2024-02-28|2024-02-28 23:59:59.999999|2024-02-29 01:59:59.999999+02",
		"-5|-5|2024-02-29|2024-02-29 00:00:00|2024-02-29 00:00:00+00",
		"9007199254740993|-4|2024-03-01|2024-02-29 00:00:01|2024-02-28 19:00:01-05",
		"NULL|NULL|NULL|NULL|NULL",
	},
}

var midnight = time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC).UnixMicro()

const microsPerDay = int64(24 * time.Hour / time.Microsecond)

// axisPoints has the first three values of each of those columns.
var axisPoints = [][3]int64{
	{-6, -5, 1<<53 + 1},
	{-6, -5, -4},
	{midnight - microsPerDay, midnight, midnight + microsPerDay},
	{midnight - 1, midnight, midnight + 1e6},
	{midnight - 1, midnight, midnight + 1e6},
}

func (s suite) windows() {
	s.load(1, onAxes)
	target, all := s.target(), onAxes.hashes()
	for i, column := range onAxes.columns {
		second, third := &axisPoints[i][1], &axisPoints[i][2]
		for _, each := range []struct {
			window axis.Window
			want   []rowhash.Hash
		}{
			{axis.Window{Column: column, Before: second, Nulls: true}, []rowhash.Hash{all[0], all[3]}},
			{axis.Window{Column: column, From: second, Before: third}, all[1:2]},
			{axis.Window{Column: column, From: second}, all[1:3]},
			{axis.Window{Column: column, From: third, Nulls: true}, all[2:]},
			{axis.Window{Column: column, From: second, Before: second}, nil},
		} {
			count, err := target.CountWithin(s.Context(), &each.window)
			require.NoError(s, err)
			require.Len(s, each.want, int(count), column.Name)

			var counted []rowhash.Hash
			require.NoError(s, target.Hashes(s.Context(), &each.window, count, appendTo(&counted)))
			require.ElementsMatch(s, each.want, counted, column.Name)
			uncounted, err := target.HashesWithin(s.Context(), &each.window)
			require.NoError(s, err)
			require.ElementsMatch(s, each.want, uncounted, column.Name)
		}
	}
}

func (s suite) hashesByKey() {
	s.load(1, pairs("1|1", "2|1", "3|1"))
	part := s.merging(2, pairs("2|9", "3|1", "4|1"), pairs())
	hashes, err := part.Target.HashesOfKeys(s.Context(), part.Change.Staged.Candidate, idKey)
	require.NoError(s, err)
	require.ElementsMatch(s, pairs("2|1", "3|1").hashes(), hashes)
	hashes, err = part.Target.HashesOfKeys(s.Context(), part.Change.Staged.Candidate, pairColumns)
	require.NoError(s, err)
	require.Equal(s, pairs("3|1").hashes(), hashes)
}

// manyHashes has more rows than a driver hands over at once.
func (s suite) manyHashes() {
	data := pairs()
	for id := range 5000 {
		data.rows = append(data.rows, strconv.Itoa(id)+"|1")
	}
	s.load(1, data)
	unseen := map[rowhash.Hash]bool{}
	for _, hash := range data.hashes() {
		unseen[hash] = true
	}
	require.NoError(s, s.target().Hashes(s.Context(), nil, 5000, func(hash rowhash.Hash) bool {
		require.True(s, unseen[hash])
		delete(unseen, hash)
		return true
	}))
	require.Empty(s, unseen)

	calls := 0
	require.NoError(s, s.target().Hashes(s.Context(), nil, 5000, func(rowhash.Hash) bool {
		calls++
		return calls < 3
	}))
	require.Equal(s, 3, calls)

	require.NoError(s, s.commit(s.merging(2, pairs(), pairs(data.rows[1:]...))))
	s.requireHolds(2, pairs("0|1"))
}

func (s suite) sampleValues() {
	s.load(1, onAxes)
	for i, column := range onAxes.columns {
		want := []axis.Point{math.MinInt64}
		for _, point := range axisPoints[i] {
			want = append(want, axis.Point(point))
		}
		sample, err := s.target().SampleValues(s.Context(), column, 100)
		require.NoError(s, err)
		require.Equal(s, want, slices.Sorted(slices.Values(sample)), column.Name)

		sample, err = s.target().SampleValues(s.Context(), column, 2)
		require.NoError(s, err)
		require.Len(s, sample, 2)
		require.Subset(s, want, sample)
	}
}
