package key

import (
	"math/bits"
	"slices"
)

// maxTwins is enough that a third column with up to some hundred values all but surely agrees in one pair.
const maxTwins = 1024

// sample is some rows' fingerprints, arranged to refute candidates quickly.
type sample struct {
	// columns has each column's fingerprints, by row.
	columns  [][]uint64
	distinct []int
	// alike has, for each column, a bit for each of the last 64 clashing pairs of
	// rows: whether the pair agrees on it. One pair often refutes many candidates.
	alike []uint64
	pairs int

	// twins are pairs of rows that agree on twinColumns. Triples come in runs that
	// start with the same two columns, and a look at these refutes most of a run.
	twins       [][2]uint32
	twinColumns []int

	// table is a hash table of rows. A slot counts as filled only in its own round,
	// so it never needs clearing.
	table []slot
	round uint32
}

type slot struct {
	round, row uint32
}

func newSample(rows [][]uint64) *sample {
	width := len(rows[0])
	s := &sample{alike: make([]uint64, width), table: make([]slot, 2<<bits.Len(uint(len(rows))))}
	for i := range width {
		column := make([]uint64, len(rows))
		for r, row := range rows {
			column[r] = row[i]
		}
		s.columns = append(s.columns, column)
		s.distinct = append(s.distinct, len(slices.Compact(slices.Sorted(slices.Values(column)))))
	}
	return s
}

// refutes reports whether two rows of the sample agree on every column of a candidate.
func (s *sample) refutes(candidate []int) bool {
	combinations, pairs := 1, ^uint64(0)
	for _, column := range candidate {
		combinations *= s.distinct[column]
		pairs &= s.alike[column]
	}
	if pairs != 0 || combinations < len(s.columns[0]) {
		return true
	}
	if len(candidate) == maxColumns && s.twinsRefute(candidate) {
		return true
	}
	found := false
	s.eachClash(candidate, func(a, b uint32) bool {
		s.remember(a, b)
		found = true
		return false
	})
	return found
}

func (s *sample) twinsRefute(candidate []int) bool {
	first, last := candidate[:len(candidate)-1], s.columns[candidate[len(candidate)-1]]
	if !slices.Equal(first, s.twinColumns) {
		s.twins, s.twinColumns = s.twins[:0], slices.Clone(first)
		s.eachClash(first, func(a, b uint32) bool {
			s.twins = append(s.twins, [2]uint32{a, b})
			return len(s.twins) < maxTwins
		})
	}
	return slices.ContainsFunc(s.twins, func(pair [2]uint32) bool { return last[pair[0]] == last[pair[1]] })
}

// eachClash pairs rows with the last one before them that agrees on a candidate, until each returns false.
func (s *sample) eachClash(candidate []int, each func(a, b uint32) bool) {
	s.round++
	mask := uint64(len(s.table) - 1)
	for row := range uint32(len(s.columns[0])) {
		var mixed uint64
		for _, column := range candidate {
			hi, lo := bits.Mul64(mixed^s.columns[column][row], 0x9e3779b97f4a7c15)
			mixed = hi ^ lo
		}
		at := mixed & mask
		for s.table[at].round == s.round && !s.agree(candidate, row, s.table[at].row) {
			at = (at + 1) & mask
		}
		if s.table[at].round == s.round && !each(row, s.table[at].row) {
			return
		}
		s.table[at] = slot{round: s.round, row: row}
	}
}

func (s *sample) agree(candidate []int, a, b uint32) bool {
	for _, column := range candidate {
		if s.columns[column][a] != s.columns[column][b] {
			return false
		}
	}
	return true
}

func (s *sample) remember(a, b uint32) {
	bit := uint64(1) << (s.pairs % 64)
	s.pairs++
	for i, column := range s.columns {
		s.alike[i] &^= bit
		if column[a] == column[b] {
			s.alike[i] |= bit
		}
	}
}
