package partition_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

var (
	number = schema.Stored("n", landing.Type{Kind: landing.BigInt})
	day    = schema.Stored("d", landing.Type{Kind: landing.Date})
)

func TestBounds(t *testing.T) {
	const null = math.MinInt64
	newYear := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() }
	for name, tc := range map[string]struct {
		split partition.Split
		want  []string
	}{
		"no rows":            {partition.OfSpan(number, axis.NewSpan(), 4), []string{}},
		"one value":          {partition.OfSpan(number, &axis.Span{Low: 7, High: 7}, 4), []string{}},
		"two values":         {partition.OfSpan(number, &axis.Span{Low: 7, High: 8}, 4), []string{"8"}},
		"equal widths":       {partition.OfSpan(number, &axis.Span{Low: 1, High: 100}, 4), []string{"26", "51", "76"}},
		"every day there is": {partition.OfSpan(day, &axis.Span{Low: newYear(1), High: newYear(9999)}, 2), []string{"5000-01-01"}},
		"an empty sample":    {partition.OfSample(number, nil, 2), []string{}},
		"a stray value":      {partition.OfSample(number, []axis.Point{999_999, 3, 1, 2}, 2), []string{"3"}},
		"mostly NULL":        {partition.OfSample(day, []axis.Point{null, null, null, 0}, 4), []string{"1970-01-01"}},
		"mostly one value":   {partition.OfSample(number, []axis.Point{1, 5, 5, 5, 5, 5, 5, 9}, 4), []string{"5"}},
	} {
		require.Equal(t, tc.want, tc.split.Shown(), name)
	}
}

func TestEveryValueIsInOneRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	point := func() int64 {
		return []int64{math.MinInt64, math.MaxInt64, int64(random.Uint64()), random.Int64N(9) - 4}[random.IntN(4)]
	}
	for range 1000 {
		a, b, count := point(), point(), 2+random.IntN(31)
		for _, split := range []partition.Split{
			partition.OfSpan(number, &axis.Span{Low: min(a, b), High: max(a, b)}, count),
			partition.OfSample(number, []axis.Point{axis.Point(a), axis.Point(b), axis.Point(point())}, count),
		} {
			require.LessOrEqual(t, split.Len(), count)
			for _, value := range append(slices.Clone(split.Bounds), a, b, point()) {
				homes, forNulls := 0, 0
				for i := range split.Len() {
					window := split.Range(i)
					if (window.From == nil || value >= *window.From) && (window.Before == nil || value < *window.Before) {
						homes++
					}
					if window.Nulls {
						forNulls++
					}
				}
				require.Equal(t, [2]int{1, 1}, [2]int{homes, forNulls}, "%d in %v", value, split.Bounds)
			}
		}
	}
}
