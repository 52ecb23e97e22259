package sqldb

import (
	"encoding/hex"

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
		c.Select, c.GroupBy, c.Text, c.Measured, c.Unreadable = form.Select, form.GroupBy, form.Text, form.Measured, false
	}
	return c
}

func (s *snapshot) Decoder(column schema.Column) value.Decoder {
	described := s.column(column)
	decode, text := value.FromText(column), described.Text
	if column.Natural.Kind == landing.Binary && column.Type.Kind == landing.Text && !column.Converted {
		text = appendHex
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

// InUTC is the Text of an instant that was selected as the time of day in UTC.
func InUTC(to, raw []byte) []byte { return append(append(to, raw...), " +00:00"...) }
