package rowhash_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func column(name, sourceType string, kind landing.Kind) schema.Column {
	return schema.Column{SourceColumn: schema.SourceColumn{Name: name, SourceType: sourceType}, Target: name, Type: landing.Type{Kind: kind}}
}

var a, b = column("a", "text", landing.Text), column("b", "text", landing.Text)

// Targets store these hashes. If this value changes, every user's next run rewrites every row.
func TestHashIsStable(t *testing.T) {
	hash := rowhash.NewHasher(schema.Columns{a, b}).Sum([][]byte{[]byte("x"), nil})
	require.Equal(t, "2bdfbb329c5a228f903dcfc683fbe6b2", fmt.Sprintf("%x", hash.Bytes()))
	require.Equal(t, hash, rowhash.NewHasher(schema.Columns{b, a}).Sum([][]byte{nil, []byte("x")}), "column order is no part of it")
}

func TestLookalikeRowsDiffer(t *testing.T) {
	var hashes []rowhash.Hash
	for _, columns := range []schema.Columns{{a, b}, {a, column("b", "json", landing.Text)}, {a, column("b", "text", landing.JSON)}} {
		hasher := rowhash.NewHasher(columns)
		for _, row := range [][][]byte{{nil, nil}, {{}, nil}, {nil, {}}, {{}, {}}, {{0}, nil}, {{1, 2}, {}}, {{1}, {2}}, {{}, {1, 2}}} {
			require.NotContains(t, hashes, hasher.Sum(row))
			hashes = append(hashes, hasher.Sum(row))
		}
	}
}

func TestSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	// Few distinct high halves, near the top, make long probes that wrap around.
	draw := func() rowhash.Hash {
		return rowhash.Hash{Hi: math.MaxUint64 - random.Uint64N(4)<<61, Lo: random.Uint64N(100)}
	}
	for size := range 70 {
		set, seen := rowhash.NewSet(int64(size)), map[rowhash.Hash]bool{}
		require.False(t, set.Add(rowhash.Hash{}))
		for len(seen) < size {
			hash := draw()
			_, repeat := seen[hash]
			require.Equal(t, !repeat, set.AddAll([]rowhash.Hash{hash}))
			seen[hash] = false
		}
		require.False(t, set.Add(rowhash.Hash{Lo: 1}), "there is no room")

		for range 200 {
			hash := draw()
			wantAgain, wantKnown := seen[hash]
			known, again := set.See(hash)
			require.Equal(t, [2]bool{wantKnown, wantAgain}, [2]bool{known, again})
			if known {
				seen[hash] = true
			}
		}
		var unseen []rowhash.Hash
		for hash, was := range seen {
			if !was {
				unseen = append(unseen, hash)
			}
		}
		require.ElementsMatch(t, unseen, set.TakeUnseen())
	}
}

func TestOneOfSeveralReadersSeesAHashFirst(t *testing.T) {
	const rows, readers = 20_000, 4
	hash := func(n uint64) rowhash.Hash { return rowhash.Hash{Hi: n * (math.MaxUint64 / rows), Lo: 1} }
	set := rowhash.NewSet(rows)
	for n := range uint64(rows) {
		require.True(t, set.Add(hash(n)))
	}
	var firsts atomic.Int64
	var group sync.WaitGroup
	for range readers {
		group.Go(func() {
			for n := range uint64(rows) {
				if known, again := set.See(hash(n)); known && !again {
					firsts.Add(1)
				}
			}
		})
	}
	group.Wait()
	require.EqualValues(t, rows, firsts.Load())
	require.Empty(t, set.TakeUnseen())
}

func TestLargeValuesHashAsIfTheyWereCopied(t *testing.T) {
	columns := schema.Columns{a, b, column("c", "text", landing.Text)}
	large, hasher := bytes.Repeat([]byte("0123456"), 20_000), rowhash.NewHasher(columns)
	for _, row := range [][][]byte{{large, {1}, nil}, {nil, large, large[1:]}, {{1}, {}, large}, {{1}, {2}, {3}}} {
		digest := xxh3.HashString128(columns.Description()).Bytes()
		whole := digest[:]
		for _, value := range row {
			length := uint64(len(value)) + 1
			if value == nil {
				length = 0
			}
			whole = append(binary.AppendUvarint(whole, length), value...)
		}
		require.Equal(t, rowhash.Hash(xxh3.Hash128(whole)), hasher.Sum(row))
	}
}
