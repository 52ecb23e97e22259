package sqldb

import (
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf16"

	"github.com/viewsync/viewsync/internal/landing"
)

// rowScanner turns a driver's values into raw ones. Hashes are taken of those and stored
// in targets, so a change to their form rewrites every row that users have.
type rowScanner struct {
	columns []Column
	// targets has a cell for each column, and then the length of each that is Measured.
	targets []any
	lengths map[int]*sql.NullInt64
	// checked are the places of the columns that have a Check.
	checked []int
	row     [][]byte
}

type cell struct {
	kind landing.Kind
	// raw is the cell's place in the row.
	raw    *[]byte
	buffer []byte
}

func newRowScanner(columns []Column) *rowScanner {
	s := &rowScanner{columns: columns, lengths: map[int]*sql.NullInt64{}, row: make([][]byte, len(columns))}
	for i, column := range columns {
		s.targets = append(s.targets, &cell{kind: column.Natural.Kind, raw: &s.row[i], buffer: []byte{}})
	}
	for i, column := range columns {
		if column.Check != nil {
			s.checked = append(s.checked, i)
		}
		if column.Measured {
			s.lengths[i] = &sql.NullInt64{}
			s.targets = append(s.targets, s.lengths[i])
		}
	}
	return s
}

// cutValue is the name of a column of which the driver gave only a part.
type cutValue string

func (c cutValue) Error() string {
	return fmt.Sprintf("the driver cut a value of column %q short", string(c))
}

func (s *rowScanner) scan(rows *sql.Rows) ([][]byte, error) {
	if err := rows.Scan(s.targets...); err != nil || len(s.lengths)+len(s.checked) == 0 {
		return s.row, err
	}
	for _, i := range s.checked {
		if err := s.columns[i].Check(s.row[i]); err != nil {
			return nil, err
		}
	}
	for i, length := range s.lengths {
		if length.Valid && s.row[i] == nil {
			s.row[i] = []byte{}
		}
		if lengthOf(s.row[i], s.columns[i].Natural.Kind) < length.Int64 {
			return nil, cutValue(s.columns[i].Name)
		}
	}
	return s.row, nil
}

// lengthOf counts text in units of UTF-16, as Oracle does.
func lengthOf(raw []byte, kind landing.Kind) (length int64) {
	if kind == landing.Binary {
		return int64(len(raw))
	}
	for _, r := range string(raw) {
		length += int64(utf16.RuneLen(r))
	}
	return length
}

// Scan copies even bytes: a cancelled query may reuse the driver's buffer at any time.
func (c *cell) Scan(v any) error {
	to := c.buffer[:0]
	switch v := v.(type) {
	case nil:
		*c.raw = nil
		return nil
	case []byte:
		to = append(to, v...)
	case string:
		to = append(to, v...)
	case int64:
		to = strconv.AppendInt(to, v, 10)
	case uint64:
		to = strconv.AppendUint(to, v, 10)
	case float32:
		to = c.appendFloat(to, float64(v))
	case float64:
		to = c.appendFloat(to, v)
	case bool:
		to = append(to, '0')
		if v {
			to[0] = '1'
		}
	case time.Time:
		to = v.AppendFormat(to, layouts[c.kind])
	default:
		return fmt.Errorf("the driver gave a %T", v)
	}
	*c.raw, c.buffer = to, to
	return nil
}

var layouts = map[landing.Kind]string{
	landing.Date:      "2006-01-02",
	landing.Time:      "15:04:05.999999999",
	landing.Timestamp: "2006-01-02 15:04:05.999999999",
	landing.Instant:   "2006-01-02 15:04:05.999999999 -07:00",
}

func floatSize(kind landing.Kind) int {
	if kind == landing.Real {
		return 32
	}
	return 64
}

func (c *cell) appendFloat(to []byte, v float64) []byte {
	size := floatSize(c.kind)
	switch magnitude := math.Abs(v); {
	case math.IsInf(v, 1):
		return append(to, "Infinity"...)
	case math.IsInf(v, -1):
		return append(to, "-Infinity"...)
	case magnitude >= 1e15 || magnitude < 1e-4 && v != 0:
		return strconv.AppendFloat(to, v, 'e', -1, size)
	}
	return strconv.AppendFloat(to, v, 'f', -1, size)
}
