package warehousetest

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

// mergeInOne is for a warehouse with SlowStatements.
func (s suite) mergeInOne() {
	s.load(1, pairs("1|1", "2|1", "3|1"))
	target, rows, batches := s.target(), rowsOf(2, pairColumns, false), make(chan arrow.RecordBatch, 3)
	_, err := target.Inspect(s.Context())
	require.NoError(s, err)
	_, err = target.Claim(s.Context())
	require.NoError(s, err)
	for batch := range s.batches(pairs("2|9", "4|NULL")) {
		batches <- batch
	}
	batches <- <-value.HashBatches(s.Context(), pairs("2|1", "3|1").hashes())
	close(batches)
	table, err := target.StageInOne(s.Context(), rows, batches)
	require.NoError(s, err)

	staged := target.InOne(rows, table, 2, 2)
	counts, overlap, err := target.CheckKey(s.Context(), staged, sqlcore.Likeness{Key: idKey}, nil)
	require.NoError(s, err)
	require.Equal(s, []any{int64(2), int64(2), sqlcore.Overlap{Leaving: 1}}, []any{counts.Rows, counts.Distinct, overlap})
	require.NoError(s, s.commit(sqlcore.Part{Target: target, Change: sqlcore.Change{State: stateOf(2, pairColumns, 3), Staged: staged, Started: time.Now()}}))
	s.requireHolds(2, pairs("1|1", "2|9", "4|NULL"))
}

// notes is for a warehouse that sleeps.
func (s suite) notes() {
	data, sum := pairs("1|1", "2|1"), rowhash.Hash{}
	for _, hash := range data.hashes() {
		sum = sum.Plus(hash)
	}
	part := s.replacing(1, data)
	published, _, err := sqlcore.Commit(s.Context(), []sqlcore.Part{part})
	require.NoError(s, err)
	require.NoError(s, part.Target.Discard(s.Context()))
	require.NoError(s, part.Target.LeaveNote(s.Context(), published[0], sqlcore.Noted{Proof: &state.Proof{Sum: sum.Hex()}, KeepsHashes: true}))

	skip := func() error {
		target := s.target()
		noted := target.ReadNote(s.Context())
		require.NotNil(s, noted)
		found, err := target.Sleep(*noted)
		require.NoError(s, err)
		var hashes []rowhash.Hash
		require.NoError(s, target.Hashes(s.Context(), nil, found.Rows(), appendTo(&hashes)))
		require.ElementsMatch(s, data.hashes(), hashes)
		confirm, err := target.Skip(s.Context(), *noted, nil)
		require.NoError(s, err)
		return confirm(s.Context())
	}
	require.NoError(s, skip())
	require.NoError(s, skip(), "to write the note changes no signature")
	_, err = s.warehouse.Run(s.Context(), warehouse.Statement{SQL: "DELETE FROM " + s.name().SQL + " T"})
	require.NoError(s, err)
	require.ErrorIs(s, skip(), sqlcore.ErrMustWake)
}
