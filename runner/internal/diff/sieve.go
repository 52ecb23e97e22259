package diff

import "github.com/viewsync/viewsync/runner/internal/rowhash"

// A sieve holds back this many rows at most, and this many bytes of their values.
const (
	heldRows  = 32
	heldBytes = 64 << 10
)

// span says where a held value lies.
type span struct{ from, to int }

var null = span{from: -1}

// sieve passes on the rows whose hashes are not known, in their order. It holds a few
// back and looks them up together, since each lookup by itself would wait for main memory.
type sieve struct {
	known *rowhash.Set
	pass  func(row [][]byte, hash rowhash.Hash) error
	// repeats counts the rows that were a further copy of a known one.
	repeats int64

	hashes []rowhash.Hash
	// values has those of the held rows end to end, with a span for each.
	values []byte
	spans  []span
	row    [][]byte
}

// newSieve returns one for rows of so many columns. With no known hashes, every row passes.
func newSieve(known *rowhash.Set, columns int, pass func(row [][]byte, hash rowhash.Hash) error) *sieve {
	return &sieve{known: known, pass: pass, values: make([]byte, 0, heldBytes), row: make([][]byte, columns)}
}

// add takes a row, whose memory the caller may then use again.
func (s *sieve) add(row [][]byte, hash rowhash.Hash) error {
	if s.known == nil {
		return s.pass(row, hash)
	}
	if s.hold(row, hash) {
		if len(s.hashes) < heldRows {
			return nil
		}
		return s.flush()
	}
	if err := s.flush(); err != nil || !s.isNew(hash) {
		return err
	}
	return s.pass(row, hash)
}

// hold copies a row, if there is room for it.
func (s *sieve) hold(row [][]byte, hash rowhash.Hash) bool {
	values, spans := s.values, s.spans
	for _, value := range row {
		switch {
		case value == nil:
			spans = append(spans, null)
		case len(values)+len(value) > heldBytes:
			return false
		default:
			spans = append(spans, span{len(values), len(values) + len(value)})
			values = append(values, value...)
		}
	}
	s.values, s.spans, s.hashes = values, spans, append(s.hashes, hash)
	return true
}

// flush deals with the rows that are held.
func (s *sieve) flush() error {
	if len(s.hashes) == 0 { // A sieve with no known hashes never holds any.
		return nil
	}
	s.known.Prefetch(s.hashes)
	for n, hash := range s.hashes {
		if !s.isNew(hash) {
			continue
		}
		if err := s.pass(s.heldRow(n), hash); err != nil {
			return err
		}
	}
	s.hashes, s.values, s.spans = s.hashes[:0], s.values[:0], s.spans[:0]
	return nil
}

func (s *sieve) heldRow(n int) [][]byte {
	for i, at := range s.spans[n*len(s.row):][:len(s.row)] {
		s.row[i] = nil
		if at != null {
			s.row[i] = s.values[at.from:at.to:at.to]
		}
	}
	return s.row
}

func (s *sieve) isNew(hash rowhash.Hash) bool {
	known, again := s.known.See(hash)
	if again {
		s.repeats++
	}
	return !known
}
