package warehousetest

import (
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

func (s suite) fence() {
	s.load(1, pairs("3|3"))
	for name, stall := range map[string]func() sqlcore.Part{
		"the state alone": func() sqlcore.Part { return s.merging(9, pairs(), pairs()) },
		"a merge":         func() sqlcore.Part { return s.merging(9, pairs("2|2"), pairs("3|3")) },
		"a Full load":     func() sqlcore.Part { return s.replacing(9, pairs("2|2")) },
		"a new column":    func() sqlcore.Part { return s.replacing(9, withNote) },
		"a new type":      func() sqlcore.Part { return s.replacing(9, retyped) },
	} {
		stalled := stall()
		s.load(2, pairs("3|3"))
		require.ErrorIs(s, s.commit(stalled), warehouse.ErrSuperseded, name)
		s.requireHolds(2, pairs("3|3"))
	}
}

func (s suite) secondClaim() {
	earlier := s.claim()
	_, err := earlier.Claim(s.Context())
	require.NoError(s, err)

	later := s.replacing(1, pairs("1|1"))
	_, err = earlier.Claim(s.Context())
	require.ErrorIs(s, err, warehouse.ErrSuperseded)
	require.NoError(s, s.commit(later))
	s.requireHolds(1, pairs("1|1"))
}

func (s suite) separateClaims() {
	other := s.on("other")
	part := s.replacing(1, pairs("1|1"))
	other.load(5, pairs("5|5"))
	require.NoError(s, s.commit(part))
	s.requireHolds(1, pairs("1|1"))
	other.requireHolds(5, pairs("5|5"))
}

func (s suite) discarding() {
	// A first load may stage its rows elsewhere than a merge does.
	first := s.replacing(1, pairs("1|1"))
	s.requireDiscarded(first.Target, first.Change.Staged.Candidate)

	s.load(1, pairs("1|1"))
	merge := s.merging(2, pairs("2|2"), pairs("1|1"))
	s.requireDiscarded(merge.Target, merge.Change.Staged.Candidate, merge.Change.Staged.Removals)

	own := s.replacing(2, pairs("2|2"))
	require.NoError(s, own.Target.Discard(s.Context()))
	require.False(s, s.exists(own.Change.Staged.Candidate))
	s.requireHolds(1, pairs("1|1"))
}

// requireDiscarded checks that a later claim removes an earlier run's tables. Only an Exclusive warehouse leaves that to the run.
func (s suite) requireDiscarded(earlier *sqlcore.Target, tables ...warehouse.Name) {
	s.Helper()
	s.claim()
	if s.dialect.Exclusive {
		require.NoError(s, earlier.Discard(s.Context()))
	}
	for _, table := range tables {
		require.False(s, s.exists(table), table.SQL)
	}
	_, err := earlier.RowsOf(tables[0]).Count(s.Context(), idKey)
	require.Error(s, err)
	if !s.dialect.Exclusive {
		require.ErrorIs(s, err, warehouse.ErrSuperseded)
	}
	require.NoError(s, earlier.Discard(s.Context()), "what is gone can be discarded")
}
