package key

import (
	"cmp"
	"math/bits"
	"slices"
)

// maxTwins is enough that a third column with up to some hundred values all but surely agrees in one pair.
const maxTwins = 512

// sample is up to 65,536 rows, arranged to refute candidates quickly.
type sample struct {
	columns []sampleColumn
	// recent has the last pairs of rows that were seen to clash. One pair often refutes many candidates.
	recent *pairs

	// twins are pairs of rows that agree on twinColumns. Triples come in runs that
	// start with the same two columns, and a look at these refutes most of a run.
	twins       [][2]uint16
	twinColumns []int

	// table is a hash table of rows. A slot counts as filled only in its own round,
	// so it never needs clearing.
	table []slot
	round uint32
}

type sampleColumn struct {
	// codes number the distinct values, by row.
	codes    []uint16
	distinct int
	// sorted has the rows with equal values side by side, where clashes are found soonest.
	sorted []uint16
}

type slot struct {
	codes uint64
	round uint32
	row   uint16
}

func newSample(rows [][]uint64) *sample {
	width := len(rows[0])
	s := &sample{recent: newPairs(width, 64), table: make([]slot, 2<<bits.Len(uint(len(rows))))}
	fingerprints := make([]uint64, len(rows))
	for i := range width {
		for r, row := range rows {
			fingerprints[r] = row[i]
		}
		s.columns = append(s.columns, newSampleColumn(fingerprints))
	}
	return s
}

func newSampleColumn(fingerprints []uint64) sampleColumn {
	c := sampleColumn{codes: make([]uint16, len(fingerprints)), sorted: make([]uint16, len(fingerprints))}
	for row := range c.sorted {
		c.sorted[row] = uint16(row)
	}
	slices.SortFunc(c.sorted, func(a, b uint16) int { return cmp.Compare(fingerprints[a], fingerprints[b]) })
	for i, row := range c.sorted {
		if i == 0 || fingerprints[row] != fingerprints[c.sorted[i-1]] {
			c.distinct++
		}
		c.codes[row] = uint16(c.distinct - 1)
	}
	return c
}

// refutes reports whether two rows of the sample agree on every column of a candidate.
func (s *sample) refutes(candidate []int) bool {
	combinations := 1
	for _, column := range candidate {
		combinations *= s.columns[column].distinct
	}
	if combinations < len(s.columns[0].codes) || s.recent.refute(candidate) || len(candidate) == maxColumns && s.twinsRefute(candidate) {
		return true
	}
	found := false
	s.eachClash(candidate, func(a, b uint16) bool {
		s.note(s.recent, a, b)
		found = true
		return false
	})
	return found
}

func (s *sample) twinsRefute(candidate []int) bool {
	first, last := candidate[:len(candidate)-1], s.columns[candidate[len(candidate)-1]].codes
	if !slices.Equal(first, s.twinColumns) {
		s.twinColumns = slices.Clone(first)
		s.findTwins(s.columns[first[0]], s.columns[first[1]])
	}
	for _, pair := range s.twins {
		if last[pair[0]] == last[pair[1]] {
			return true
		}
	}
	return false
}

// findTwins takes most of a wide search's time, and so does without the hash table.
func (s *sample) findTwins(a, b sampleColumn) {
	s.twins = s.twins[:0]
	lastWith := make([]uint16, b.distinct)
	for _, row := range a.sorted {
		other := lastWith[b.codes[row]]
		lastWith[b.codes[row]] = row
		if a.codes[other] == a.codes[row] && b.codes[other] == b.codes[row] && other != row {
			s.twins = append(s.twins, [2]uint16{row, other})
			if len(s.twins) == maxTwins {
				return
			}
		}
	}
}

// eachClash pairs rows with the last one before them that agrees on a candidate, until each returns false.
func (s *sample) eachClash(candidate []int, each func(a, b uint16) bool) {
	s.round++
	mask := uint64(len(s.table) - 1)
	for _, row := range s.columns[candidate[0]].sorted {
		var codes uint64
		for _, column := range candidate {
			codes = codes<<16 | uint64(s.columns[column].codes[row])
		}
		at := codes * 0x9e3779b97f4a7c15 >> 40 & mask
		for s.table[at].round == s.round && s.table[at].codes != codes {
			at = (at + 1) & mask
		}
		if s.table[at].round == s.round && !each(row, s.table[at].row) {
			return
		}
		s.table[at] = slot{codes: codes, round: s.round, row: row}
	}
}

func (s *sample) note(into *pairs, a, b uint16) {
	into.add(func(column int) bool { return s.columns[column].codes[a] == s.columns[column].codes[b] })
}
