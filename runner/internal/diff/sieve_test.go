package diff

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

func TestSievePassesExactlyTheNewRows(t *testing.T) {
	// The known hashes arrive before the first row, among the rows, and after the last.
	for _, loadedAfter := range []uint64{0, 777, 2000} {
		t.Run(fmt.Sprint(loadedAfter), func(t *testing.T) { testSieve(t, loadedAfter) })
	}
}

func noHashes(sound bool) func() (*rowhash.Set, bool, error) {
	return func() (*rowhash.Set, bool, error) { return rowhash.NewSet(0), sound, nil }
}

func TestSieveWaitsOnceItIsFull(t *testing.T) {
	known, passed := newKnownHashes(), 0
	sieve := newSieve(known, 1, func([][]byte, rowhash.Hash) error {
		passed++
		return nil
	})
	row := [][]byte{make([]byte, aheadBytes*2/5)}
	require.NoError(t, sieve.add(row, rowhash.Hash{Lo: 1}))
	require.NoError(t, sieve.add(row, rowhash.Hash{Lo: 2}))
	require.Zero(t, passed)
	go known.load(noHashes(true))
	require.NoError(t, sieve.add(row, rowhash.Hash{Lo: 3}))
	require.Equal(t, 3, passed)
}

func TestSievePassesNoRowOnUnsoundHashes(t *testing.T) {
	known := newKnownHashes()
	sieve := newSieve(known, 1, func([][]byte, rowhash.Hash) error { return errors.New("a row has passed") })
	require.NoError(t, sieve.add([][]byte{nil}, rowhash.Hash{Lo: 1}))
	known.load(noHashes(false))
	require.ErrorIs(t, sieve.flush(), errUnsound)
}

func testSieve(t *testing.T, loadedAfter uint64) {
	const rows, columns = 2000, 3
	random := rand.New(rand.NewPCG(1, 1))
	sizes := []int{0, 0, 1, 7, 7, 7, 300, 300, 300, heldBytes / 3, heldBytes + 1}
	cloned := func(row [][]byte) [][]byte {
		return [][]byte{bytes.Clone(row[0]), bytes.Clone(row[1]), bytes.Clone(row[2])}
	}
	hashOf := func(n uint64) rowhash.Hash { return rowhash.Hash{Hi: n * 0x9e3779b97f4a7c15, Lo: n + 1} }
	known := rowhash.NewSet(rows)
	for n := uint64(0); n < rows; n += 3 {
		require.True(t, known.Add(hashOf(n)))
	}

	type hashed struct {
		row  [][]byte
		hash rowhash.Hash
	}
	var want, got []hashed
	pending := newKnownHashes()
	loadAfter := func(added uint64) {
		if added == loadedAfter {
			pending.load(func() (*rowhash.Set, bool, error) { return known, true, nil })
		}
	}
	loadAfter(0)
	sieve := newSieve(pending, columns, func(row [][]byte, hash rowhash.Hash) error {
		got = append(got, hashed{cloned(row), hash})
		return nil
	})
	for n := range uint64(rows) {
		row := make([][]byte, columns)
		for i := range row {
			if random.IntN(4) > 0 { // The second half has only small values, and so fills the sieve by its rows.
				row[i] = bytes.Repeat([]byte{byte(random.Uint32())}, sizes[random.IntN(len(sizes)-int(n*2/rows)*2)])
			}
		}
		if n%3 != 0 {
			want = append(want, hashed{cloned(row), hashOf(n)})
		}
		require.NoError(t, sieve.add(row, hashOf(n)))
		if n%30 == 0 {
			require.NoError(t, sieve.add(row, hashOf(n)))
		}
		for _, value := range row {
			clear(value)
		}
		loadAfter(n + 1)
	}
	require.NoError(t, sieve.flush())
	require.Equal(t, want, got)
	require.EqualValues(t, 1+rows/30, sieve.repeats)
	require.Empty(t, known.TakeUnseen())
}
