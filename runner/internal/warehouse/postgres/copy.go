package postgres

// This file writes Arrow batches in the binary format of COPY.

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// copyHeader is the signature, no flags and no extension.
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	nullField   = "\xff\xff\xff\xff"

	// PostgreSQL counts from 2000-01-01, and Arrow from 1970-01-01.
	epochDays   = 10_957
	epochMicros = epochDays * 86_400_000_000
)

// copyStream is the input of a COPY. It encodes rows as they are asked for.
type copyStream struct {
	ctx     context.Context
	batches <-chan arrow.RecordBatch
	unique  *uniqueIntegers
	// stamp has the fields that end each row, and stampFields counts them.
	stamp       []byte
	stampFields int

	columns   []encodedColumn
	row, rows int
	// pending is the part of buffer that has yet to be read.
	buffer, pending []byte
	ended           bool
}

type encodedColumn struct {
	// nullable is nil if the batch has no NULL in the column.
	nullable arrow.Array
	encode   encoder
}

// encoder appends the field of a row's value, which is not NULL.
type encoder func(to []byte, row int) []byte

func newCopyStream(ctx context.Context, load warehouse.Load) *copyStream {
	s := &copyStream{ctx: ctx, batches: load.Batches, unique: newUniqueIntegers(len(load.Columns)), pending: []byte(copyHeader)}
	if stamp := load.Final; stamp != nil {
		s.stamp, s.stampFields = appendInt64(appendInt64(nil, stamp.Generation), stamp.At.UnixMicro()-epochMicros), 2
	}
	return s
}

func (s *copyStream) Read(into []byte) (int, error) {
	for len(s.pending) == 0 {
		switch {
		case s.ended:
			return 0, io.EOF
		case s.row < s.rows:
			s.encodeRows(len(into))
		default:
			if err := s.nextBatch(); err != nil {
				return 0, err
			}
		}
	}
	n := copy(into, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

func (s *copyStream) nextBatch() error {
	s.columns = nil
	select {
	case <-s.ctx.Done():
		return s.ctx.Err()
	case batch, more := <-s.batches:
		if !more {
			s.pending, s.ended = []byte(copyTrailer), true
			return nil
		}
		s.row, s.rows = 0, int(batch.NumRows())
		s.unique.see(batch)
		for _, values := range batch.Columns() {
			column := encodedColumn{encode: encoderOf(values)}
			if column.encode == nil {
				return fmt.Errorf("no column of PostgreSQL's takes Arrow's %s", values.DataType())
			}
			if values.NullN() > 0 {
				column.nullable = values
			}
			s.columns = append(s.columns, column)
		}
		return nil
	}
}

// encodeRows stops short of so many bytes where it can, so that one message takes them all.
func (s *copyStream) encodeRows(size int) {
	buffer := s.buffer[:0]
	for ; s.row < s.rows && len(buffer) < size-size/16; s.row++ {
		buffer = binary.BigEndian.AppendUint16(buffer, uint16(len(s.columns)+s.stampFields))
		for _, column := range s.columns {
			if column.nullable != nil && column.nullable.IsNull(s.row) {
				buffer = append(buffer, nullField...)
			} else {
				buffer = column.encode(buffer, s.row)
			}
		}
		buffer = append(buffer, s.stamp...)
	}
	s.buffer, s.pending = buffer, buffer
}

func encoderOf(values arrow.Array) encoder {
	switch values := values.(type) {
	case *array.Boolean:
		return func(to []byte, row int) []byte { return appendBool(to, values.Value(row)) }
	case *array.Int16:
		return func(to []byte, row int) []byte {
			return binary.BigEndian.AppendUint16(appendLength(to, 2), uint16(values.Value(row)))
		}
	case *array.Int32:
		return func(to []byte, row int) []byte { return appendInt32(to, values.Value(row)) }
	case *array.Int64:
		return func(to []byte, row int) []byte { return appendInt64(to, values.Value(row)) }
	case *array.Float32:
		return func(to []byte, row int) []byte { return appendInt32(to, int32(math.Float32bits(values.Value(row)))) }
	case *array.Float64:
		return func(to []byte, row int) []byte { return appendInt64(to, int64(math.Float64bits(values.Value(row)))) }
	case *array.Decimal128:
		scale := int(values.DataType().(*arrow.Decimal128Type).Scale)
		return func(to []byte, row int) []byte { return appendNumeric(to, values.Value(row), scale) }
	case *array.String:
		return func(to []byte, row int) []byte { return appendBytes(to, values.Value(row)) }
	case *array.Binary:
		return func(to []byte, row int) []byte { return appendBytes(to, values.Value(row)) }
	case *array.FixedSizeBinary:
		return func(to []byte, row int) []byte { return appendBytes(to, values.Value(row)) }
	case *array.Date32:
		return func(to []byte, row int) []byte { return appendInt32(to, int32(values.Value(row))-epochDays) }
	case *array.Time64:
		return func(to []byte, row int) []byte { return appendInt64(to, int64(values.Value(row))) }
	case *array.Timestamp:
		return func(to []byte, row int) []byte { return appendInt64(to, int64(values.Value(row))-epochMicros) }
	}
	return nil
}

func appendLength(to []byte, length int) []byte {
	return binary.BigEndian.AppendUint32(to, uint32(length))
}

func appendBool(to []byte, v bool) []byte {
	if v {
		return append(appendLength(to, 1), 1)
	}
	return append(appendLength(to, 1), 0)
}

func appendInt32(to []byte, v int32) []byte {
	return binary.BigEndian.AppendUint32(appendLength(to, 4), uint32(v))
}

func appendInt64(to []byte, v int64) []byte {
	return binary.BigEndian.AppendUint64(appendLength(to, 8), uint64(v))
}

func appendBytes[T string | []byte](to []byte, v T) []byte {
	return append(appendLength(to, len(v)), v...)
}

// A numeric is in base 10,000, with its point between two of those digits.
const (
	numericBase     = 10_000
	numericNegative = 0x4000
)

// lastDigitBase is how many values the last digit of a numeric has, by the decimal places that are left for it.
var lastDigitBase = [4]uint64{numericBase, 10, 100, 1000}

// appendNumeric writes number × 10^-scale. The server strips the zeros at its end.
func appendNumeric(to []byte, number decimal128.Num, scale int) []byte {
	var sign uint16
	if number.HighBits() < 0 {
		sign, number = numericNegative, number.Negate()
	}
	var room [11]uint16
	digits := room[:0] // The last comes first.
	high, low := uint64(number.HighBits()), number.LowBits()
	for base := lastDigitBase[scale%4]; high|low != 0; base = numericBase {
		var digit uint64
		low, digit = bits.Div64(high%base, low, base)
		high /= base
		digits = append(digits, uint16(digit*(numericBase/base)))
	}
	weight := len(digits) - (scale+3)/4 - 1

	to = appendLength(to, 8+2*len(digits))
	for _, word := range [...]uint16{uint16(len(digits)), uint16(weight), sign, uint16(scale)} {
		to = binary.BigEndian.AppendUint16(to, word)
	}
	for _, digit := range slices.Backward(digits) {
		to = binary.BigEndian.AppendUint16(to, digit)
	}
	return to
}
