package sqldb

import (
	"encoding/hex"
	"strconv"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// Form is another way to read a column. Its fields take the place of all those that a Column has by the same names.
type Form struct {
	Select, GroupBy string
	Text            func(to, raw []byte) []byte
	Measured        bool
}

// offerUTF8 lets every binary column be decoded as text. Its raw values stay as they are.
func offerUTF8(columns []Column) []Column {
	for i, column := range columns {
		if column.Natural.Kind == landing.Binary && column.Conversion == "" {
			columns[i].Conversion = landing.ToUTF8
		}
	}
	return columns
}

// as returns the way to read a column for what it is to land as.
func (c Column) as(wanted schema.Column) Column {
	if form := c.Converted; wanted.Converted && form != nil {
		c.Select, c.GroupBy, c.Text, c.Measured = form.Select, form.GroupBy, form.Text, form.Measured
		c.Check, c.Unreadable = nil, false
	}
	return c
}

func (s *snapshot) Decoder(column schema.Column) value.Decoder {
	described := s.column(column)
	decode, text := value.FromText(column), described.Text
	if column.Natural.Kind == landing.Binary && column.Type.Kind == landing.Text && !column.Converted {
		text = appendHex
	}
	if shown := described.Shown; shown.Kind == landing.Decimal && column.Type.Kind == landing.Decimal && column.Type.Scale == shown.Scale {
		text = asShown(described.Natural.Kind, shown.Scale)
	}
	if text == nil {
		return decode
	}
	var buffer []byte
	return func(w *value.Writer, raw []byte) error {
		buffer = text(buffer[:0], raw)
		return decode(w, buffer)
	}
}

func appendHex(to, raw []byte) []byte { return hex.AppendEncode(append(to, "0x"...), raw) }

// asShown rounds a float as its source does, from the stored value. Its shortest text may have fewer digits, or lie on a tie.
func asShown(kind landing.Kind, scale int) func(to, raw []byte) []byte {
	return func(to, raw []byte) []byte {
		stored, _ := strconv.ParseFloat(string(raw), floatSize(kind)) // A cell has printed it.
		return strconv.AppendFloat(to, stored, 'f', scale, 64)
	}
}

// InUTC is the Text of an instant that was selected as the time of day in UTC.
func InUTC(to, raw []byte) []byte { return append(append(to, raw...), " +00:00"...) }
