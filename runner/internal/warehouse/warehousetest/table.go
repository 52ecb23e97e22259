package warehousetest

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// A row is written as the text of its values, as in "1|NULL".
const (
	separator = "|"
	null      = "NULL"
)

// table is rows for a test. They have no values for the columns that are only kept.
type table struct {
	columns schema.Columns
	rows    []string
}

func column(name string, kind landing.Kind) schema.Column {
	return typedColumn(name, landing.Type{Kind: kind})
}

func typedColumn(name string, kind landing.Type) schema.Column {
	return schema.Column{SourceColumn: schema.SourceColumn{Name: name, Natural: kind}, Target: name, Type: kind}
}

var (
	idColumn    = column("id", landing.BigInt)
	nColumn     = typedColumn("n", landing.DecimalOf(5, 0))
	pairColumns = schema.Columns{idColumn, nColumn}
	idKey       = schema.Columns{idColumn}
)

// pairs returns rows of an id and a number.
func pairs(rows ...string) table { return table{pairColumns, rows} }

func rawValues(row string) (raw [][]byte) {
	for text := range strings.SplitSeq(row, separator) {
		if text == null {
			raw = append(raw, nil)
		} else {
			raw = append(raw, append([]byte{}, text...))
		}
	}
	return raw
}

func (t table) hashes() (hashes []rowhash.Hash) {
	hasher := rowhash.NewHasher(t.columns.Synced())
	for _, row := range t.rows {
		hashes = append(hashes, hasher.Sum(rawValues(row)))
	}
	return hashes
}

// batches puts the first row in a batch of its own, so that most loads have two.
func (s suite) batches(data table) <-chan arrow.RecordBatch {
	s.Helper()
	batcher := value.NewBatcher(data.columns.Synced(), decoder, true, s.dialect.Limits)
	batches := make(chan arrow.RecordBatch, 2)
	defer close(batches)
	for i, hash := range data.hashes() {
		if i == 1 {
			batches <- batcher.Take()
		}
		require.NoError(s, batcher.Append(rawValues(data.rows[i]), hash))
	}
	batches <- batcher.Take()
	return batches
}

var timeLayouts = map[landing.Kind]string{
	landing.Date: time.DateOnly, landing.Time: time.TimeOnly, landing.Timestamp: time.DateTime, landing.Instant: time.DateTime + "Z07",
}

func decoder(column schema.Column) value.Decoder {
	return func(w *value.Writer, raw []byte) error {
		text := string(raw)
		switch kind := column.Type.Kind; kind {
		case landing.Boolean:
			w.Bool(text == "true")
			return nil
		case landing.SmallInt:
			number, err := strconv.ParseInt(text, 10, 16)
			w.Int16(int16(number))
			return err
		case landing.Integer:
			number, err := strconv.ParseInt(text, 10, 32)
			w.Int32(int32(number))
			return err
		case landing.Real:
			number, err := strconv.ParseFloat(text, 32)
			w.Float32(float32(number))
			return err
		case landing.Text, landing.JSON:
			return w.Text(raw)
		case landing.Binary:
			bytes, err := hex.DecodeString(text)
			if err != nil {
				return err
			}
			return w.Bytes(bytes)
		case landing.Date, landing.Time, landing.Timestamp, landing.Instant:
			return writeTime(w, kind, text)
		default:
			return w.Number(raw)
		}
	}
}

func writeTime(w *value.Writer, kind landing.Kind, text string) error {
	at, err := time.Parse(timeLayouts[kind], text)
	switch {
	case err != nil:
		return err
	case kind == landing.Date:
		return w.Date(at.Unix() / (24 * 60 * 60))
	case kind == landing.Time:
		return w.Time(at.Sub(at.Truncate(24 * time.Hour)).Microseconds())
	}
	return w.Timestamp(at.UnixMicro())
}
