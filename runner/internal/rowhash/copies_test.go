package rowhash_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

func TestCopiesAreNumberedInTheirOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]rowhash.Hash, 50_000)
	for i := range rows {
		rows[i] = rowhash.Hash{Hi: random.Uint64(), Lo: random.Uint64()}
	}
	var copies rowhash.Copies
	seen := map[rowhash.Hash]uint64{}
	for range 2 * len(rows) {
		row := rows[random.IntN(len(rows))]
		seen[row]++
		if got := copies.Number(row); got != row.Copy(seen[row]) {
			t.Fatalf("copy %d of %v is %v", seen[row], row, got)
		}
	}
}

// Targets hold these hashes, so a change would rewrite their repeated rows.
func TestHashOfACopyIsPinned(t *testing.T) {
	row := rowhash.Hash{Hi: 1, Lo: 2}
	require.Equal(t, []string{row.Hex(), "690f0e680ea07d4bf74ac2af5db4b806"}, []string{row.Copy(1).Hex(), row.Copy(2).Hex()})
}
