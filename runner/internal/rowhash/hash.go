// Package rowhash finds changed rows by a hash of their raw values.
package rowhash

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/viewsync/viewsync/runner/internal/schema"
)

// Size is the length of a Hash in bytes.
const Size = 16

// largeValue is the size from which a value is hashed where it lies. The hash is the same as if it were copied.
const largeValue = 64 << 10

// Hash stands for one row. The zero Hash stands for none.
type Hash struct {
	Hi, Lo uint64
}

// Bytes returns the form that warehouses store.
func (h Hash) Bytes() [Size]byte { return xxh3.Uint128(h).Bytes() }

// Hasher hashes the rows of one relation. Hashes are stored in targets, so a
// change to what it covers rewrites every row that users have.
type Hasher struct {
	order []int
	// buffer starts with a digest of the columns, since equal bytes of another type are another value.
	buffer []byte
}

// NewHasher returns a Hasher that takes columns in name order, so that reordering them changes nothing.
func NewHasher(columns schema.Columns) *Hasher {
	var order []int
	for i, column := range columns {
		if !column.Unhashed {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(columns[a].Name, columns[b].Name) })

	// Without the names of the unhashed columns, a row's other values could pass for those of other columns.
	description := strings.Join(append([]string{columns.Description()}, columns.UnhashedNames()...), "\x00unhashed\x00")
	digest := xxh3.HashString128(description).Bytes()
	return &Hasher{order: order, buffer: digest[:]}
}

// Sum returns the hash of a row's raw values, of which nil is NULL.
func (h *Hasher) Sum(row [][]byte) Hash {
	buffer := h.buffer[:Size]
	var stream *xxh3.Hasher
	for _, i := range h.order {
		if row[i] == nil {
			buffer = append(buffer, 0)
			continue
		}
		buffer = binary.AppendUvarint(buffer, uint64(len(row[i]))+1)
		if len(row[i]) < largeValue {
			buffer = append(buffer, row[i]...)
			continue
		}
		if stream == nil {
			stream = xxh3.New()
			_, _ = stream.Write(buffer[:Size])
		}
		_, _ = stream.Write(buffer[Size:])
		_, _ = stream.Write(row[i])
		buffer = buffer[:Size]
	}
	h.buffer = buffer
	if stream == nil {
		return cmp.Or(Hash(xxh3.Hash128(buffer)), Hash{Lo: 1})
	}
	_, _ = stream.Write(buffer[Size:])
	return cmp.Or(Hash(stream.Sum128()), Hash{Lo: 1})
}
