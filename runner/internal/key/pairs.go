package key

// pairs remembers pairs of rows by the columns on which they agree. Once it is full, a new one takes the place of the oldest.
type pairs struct {
	// agree has, for each column, a bit for each pair.
	agree       [][]uint64
	added, room int
}

func newPairs(columns, room int) *pairs {
	p := &pairs{agree: make([][]uint64, columns), room: room}
	for i := range p.agree {
		p.agree[i] = make([]uint64, (room+63)/64)
	}
	return p
}

func (p *pairs) add(agreesOn func(column int) bool) {
	at := p.added % p.room
	p.added++
	for column, words := range p.agree {
		words[at/64] &^= 1 << (at % 64)
		if agreesOn(column) {
			words[at/64] |= 1 << (at % 64)
		}
	}
}

// refute reports whether a pair agrees on every column of a candidate.
func (p *pairs) refute(candidate []int) bool {
	for word := range (min(p.added, p.room) + 63) / 64 {
		all := ^uint64(0)
		for _, column := range candidate {
			all &= p.agree[column][word]
		}
		if all != 0 {
			return true
		}
	}
	return false
}
