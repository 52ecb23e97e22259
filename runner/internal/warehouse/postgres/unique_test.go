package postgres

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

// isProven loads the values in batches of 100. A null stands for NULL.
func isProven(values []int64, null int64) bool {
	unique := newUniqueIntegers(1)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil))
	for some := range slices.Chunk(values, 100) {
		for _, value := range some {
			builder.Field(0).(*array.Int64Builder).AppendValues([]int64{value}, []bool{value != null})
		}
		unique.see(builder.NewRecordBatch())
	}
	return unique.proven(make(schema.Columns, 1), int64(len(values))).columns != nil
}

func TestALoadProvesOnlyIntegersThatAreUnique(t *testing.T) {
	const absent = 1 << 40
	random := rand.New(rand.NewPCG(1, 2))
	values := []int64{math.MinInt64, math.MaxInt64}
	for _, n := range random.Perm(10_000) {
		values = append(values, int64(n-5000))
	}
	require.True(t, isProven(values, absent))
	require.False(t, isProven(values, 7), "it has a NULL")
	for _, again := range []int64{math.MinInt64, math.MaxInt64, -4097, -4096, -1, 0, 63, 64, 4095, 4096} {
		require.False(t, isProven(append(slices.Clone(values), again), absent), "%d comes twice", again)
	}
}

func TestALoadGivesUpOnScatteredIntegers(t *testing.T) {
	scattered := make([]int64, maxPages+1)
	for i := range scattered {
		scattered[i] = int64(i) << pageShift
	}
	require.True(t, isProven(scattered[:maxPages], -1))
	require.False(t, isProven(scattered, -1))
}
