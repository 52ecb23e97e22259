package memory

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLimitThatIsNamedIsJustEnough(t *testing.T) {
	for _, hasDuckDB := range []bool{false, true} {
		for _, set := range []int64{smallSet + 1, 40_250_017, 4 << 30} {
			budget := Budget{HasDuckDB: hasDuckDB}
			require.True(t, budget.Fits(set), "there is no limit")
			budget.Limit = budget.Needs(set, 0)
			require.True(t, budget.Fits(set))
			require.GreaterOrEqual(t, budget.Go(), set+goWork)
			budget.Limit--
			require.False(t, budget.Fits(set))
		}
	}
	for _, wanted := range []int64{LeastDuckDB + 1, 221_773_825} {
		budget := Budget{HasDuckDB: true}
		budget.Limit = budget.Needs(MiB, wanted)
		require.Equal(t, wanted, budget.DuckDB(MiB))
	}
}

func TestVariableSetsTheLimit(t *testing.T) {
	for text, want := range map[string]int64{"512Mi": 512 << 20, "2G": 2e9, "512": 0, "512m": 0, "-1Gi": 0, "lots": 0} {
		t.Setenv(Variable, text)
		limit, err := FindLimit()
		require.Equal(t, want, limit, text)
		require.Equal(t, want == 0, err != nil, text)
	}
}
