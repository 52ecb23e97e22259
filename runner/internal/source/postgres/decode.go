package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// PostgreSQL counts from 2000-01-01.
const (
	epochDays   = 10_957
	epochMicros = epochDays * 86_400_000_000
)

var binaryDecoders = map[uint32]value.Decoder{
	pgtype.BoolOID:   exact((*value.Writer).Bool, func(raw []byte) bool { return raw[0] != 0 }),
	pgtype.Int2OID:   exact((*value.Writer).Int16, func(raw []byte) int16 { return int16(binary.BigEndian.Uint16(raw)) }),
	pgtype.Int4OID:   exact((*value.Writer).Int32, readInt32),
	pgtype.Int8OID:   exact((*value.Writer).Int64, readInt64),
	pgtype.OIDOID:    exact((*value.Writer).Int64, func(raw []byte) int64 { return int64(binary.BigEndian.Uint32(raw)) }),
	pgtype.Float4OID: exact((*value.Writer).Float32, func(raw []byte) float32 { return math.Float32frombits(binary.BigEndian.Uint32(raw)) }),
	pgtype.Float8OID: exact((*value.Writer).Float64, func(raw []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(raw)) }),

	// Infinities are the ends of each integer's range, so they clamp like any far date.
	pgtype.DateOID:        func(w *value.Writer, raw []byte) error { return w.Date(int64(readInt32(raw)) + epochDays) },
	pgtype.TimeOID:        func(w *value.Writer, raw []byte) error { return w.Time(readInt64(raw)) },
	pgtype.TimestampOID:   decodeTimestamp,
	pgtype.TimestamptzOID: decodeTimestamp,

	pgtype.ByteaOID: (*value.Writer).Bytes,
	oidUUID:         decodeUUID,
}

func (s *snapshot) Decoder(column schema.Column) value.Decoder {
	switch kind := s.types[column.Name]; {
	case column.Converted:
		return (*value.Writer).Text
	case kind.format(column) == binaryFormat:
		return binaryDecoders[kind.oid]
	case column.Type.IsNumber():
		return (*value.Writer).Number
	case column.Type.Kind == landing.JSON && kind.element != nil:
		return arrayDecoder(&kind.pgType)
	}
	return (*value.Writer).Text
}

// exact makes a Decoder for a type whose every value lands as it is.
func exact[T any](write func(*value.Writer, T), read func([]byte) T) value.Decoder {
	return func(w *value.Writer, raw []byte) error {
		write(w, read(raw))
		return nil
	}
}

func readInt32(raw []byte) int32 { return int32(binary.BigEndian.Uint32(raw)) }

func readInt64(raw []byte) int64 { return int64(binary.BigEndian.Uint64(raw)) }

func decodeTimestamp(w *value.Writer, raw []byte) error {
	return w.Timestamp(min(readInt64(raw), math.MaxInt64-epochMicros) + epochMicros)
}

func decodeUUID(w *value.Writer, raw []byte) error {
	text := [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	hex.Encode(text[:], raw[:4])
	hex.Encode(text[9:], raw[4:6])
	hex.Encode(text[14:], raw[6:8])
	hex.Encode(text[19:], raw[8:10])
	hex.Encode(text[24:], raw[10:])
	return w.Text(text[:])
}
