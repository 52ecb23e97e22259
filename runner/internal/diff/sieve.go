package diff

import (
	"encoding/binary"

	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
)

const (
	// Once the known hashes are loaded, a sieve holds back this many rows at most, and this many bytes of their values.
	heldRows  = 32
	heldBytes = 64 << 10
	// aheadBytes is how far a read gets ahead of the known hashes.
	aheadBytes = 48 * memory.MiB
)

// sieve passes on the rows whose hashes are not known, in their order. It holds rows back while the known hashes are
// being loaded. After that it holds a few and looks them up together, since each lookup by itself would wait for main memory.
type sieve struct {
	known *knownHashes
	pass  func(row [][]byte, hash rowhash.Hash) error
	// numbering is set if each copy of a row is to have a hash of its own. Else repeats counts the further copies of known rows.
	numbering *numbering
	repeats   int64
	// sum is that of all rows' hashes.
	sum rowhash.Hash

	// held has each row's hash, its size, and each value after its length. The length is one more than it is, and zero for NULL.
	held []byte
	rows int
	// ahead says that held has room for aheadBytes.
	ahead  bool
	row    [][]byte
	hashes []rowhash.Hash
}

// rowHeader is the size of a held row's hash and size.
const rowHeader = rowhash.Size + 4

// newSieve returns one for rows of so many columns.
func newSieve(known *knownHashes, columns int, pass func(row [][]byte, hash rowhash.Hash) error) *sieve {
	s, room := &sieve{known: known, pass: pass, row: make([][]byte, columns), ahead: !known.isLoaded()}, heldBytes
	if s.ahead {
		room = aheadBytes
	}
	s.held = make([]byte, 0, room)
	return s
}

// add takes a row, whose memory the caller may then use again.
func (s *sieve) add(row [][]byte, hash rowhash.Hash) error {
	if !s.ahead && s.known.set == nil {
		return s.passIfNew(row, hash)
	}
	if s.hold(row, hash) {
		if s.rows%heldRows != 0 || s.ahead && !s.known.isLoaded() {
			return nil
		}
		return s.flush()
	}
	if err := s.flush(); err != nil {
		return err
	}
	return s.passIfNew(row, hash)
}

func (s *sieve) passIfNew(row [][]byte, hash rowhash.Hash) error {
	if hash, isNew := s.look(hash); isNew {
		return s.pass(row, hash)
	}
	return nil
}

// hold copies a row, if there is room for it.
func (s *sieve) hold(row [][]byte, hash rowhash.Hash) bool {
	most := rowHeader
	for _, value := range row {
		most += binary.MaxVarintLen32 + len(value)
	}
	start := len(s.held)
	if start+most > cap(s.held) {
		return false
	}
	held := s.held[:start+rowHeader]
	for _, value := range row {
		if value == nil {
			held = append(held, 0)
		} else {
			held = append(binary.AppendUvarint(held, uint64(len(value))+1), value...)
		}
	}
	binary.LittleEndian.PutUint64(held[start:], hash.Hi)
	binary.LittleEndian.PutUint64(held[start+8:], hash.Lo)
	binary.LittleEndian.PutUint32(held[start+rowhash.Size:], uint32(len(held)-start))
	s.held, s.rows = held, s.rows+1
	return true
}

// takeRow returns the hash and the values of the first of some held rows, and the rest of them.
func takeRow(held []byte) (hash rowhash.Hash, values, rest []byte) {
	size := binary.LittleEndian.Uint32(held[rowhash.Size:])
	return rowhash.Hash{Hi: binary.LittleEndian.Uint64(held), Lo: binary.LittleEndian.Uint64(held[8:])}, held[rowHeader:size], held[size:]
}

// flush waits for the known hashes, and deals with the rows that are held.
func (s *sieve) flush() error {
	if err := s.known.await(); err != nil {
		return err
	}
	for held := s.held; len(held) > 0; {
		s.prefetch(held)
		for range s.hashes {
			hash, values, rest := takeRow(held)
			held = rest
			hash, isNew := s.look(hash)
			if !isNew {
				continue
			}
			if err := s.pass(s.decode(values), hash); err != nil {
				return err
			}
		}
	}
	s.held, s.rows = s.held[:0], 0
	if s.ahead {
		clear(s.row) // It would keep the large buffer alive.
		s.held, s.ahead = make([]byte, 0, heldBytes), false
	}
	return nil
}

// prefetch prepares the lookups of the first few of some held rows, and leaves their hashes.
func (s *sieve) prefetch(held []byte) {
	s.hashes = s.hashes[:0]
	for len(held) > 0 && len(s.hashes) < heldRows {
		hash, _, rest := takeRow(held)
		s.hashes, held = append(s.hashes, hash), rest
	}
	s.known.set.Prefetch(s.hashes)
}

func (s *sieve) decode(values []byte) [][]byte {
	for i := range s.row {
		length, size := binary.Uvarint(values)
		s.row[i], values = nil, values[size:]
		if length > 0 {
			s.row[i], values = values[:length-1:length-1], values[length-1:]
		}
	}
	return s.row
}

// look returns the hash that a row lands with, and whether the target lacks that.
func (s *sieve) look(hash rowhash.Hash) (_ rowhash.Hash, isNew bool) {
	known, again := s.see(hash)
	switch {
	case known && !again:
	case s.numbering != nil:
		if numbered := s.numbering.next(hash, again); numbered != hash {
			hash = numbered
			known, _ = s.see(hash)
		}
	case again:
		s.repeats++
	}
	s.sum = s.sum.Plus(hash)
	return hash, !known
}

func (s *sieve) see(hash rowhash.Hash) (known, again bool) {
	if s.known.set == nil {
		return false, false
	}
	return s.known.set.See(hash)
}
