package rowhash

import (
	"encoding/binary"
	"fmt"
)

// Plus adds up hashes. The sum stands for their rows, whatever their order.
func (h Hash) Plus(other Hash) Hash { return Hash{Hi: h.Hi + other.Hi, Lo: h.Lo + other.Lo} }

// Hex returns the form in which a state keeps a sum.
func (h Hash) Hex() string { return fmt.Sprintf("%016x%016x", h.Hi, h.Lo) }

// FromBytes is the reverse of Bytes.
func FromBytes(stored []byte) Hash {
	return Hash{Hi: binary.BigEndian.Uint64(stored), Lo: binary.BigEndian.Uint64(stored[8:])}
}
