// Package axis lays a column's values on a line of 64-bit integers: a whole number is itself, and
// a time is its microseconds since 1970. Watermarks and the bounds of partitions are points on it.
package axis

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// IsTime reports whether a column holds dates or timestamps.
func IsTime(column schema.Column) bool {
	return column.Type.Kind == landing.Date || column.Type.Kind == landing.Timestamp || column.Type.Kind == landing.Instant
}

// IsWhole reports whether a column holds whole numbers. It takes a decimal with no declared scale for one, as Oracle's NUMBER mostly is.
func IsWhole(column schema.Column) bool {
	exact := func(t landing.Type) bool { return t.IsNumber() && !t.IsFloat() }
	return exact(column.Type) && exact(column.Natural) && (column.Natural.Scale == 0 || column.Unscaled)
}

// Round returns the last point at or before this one that can bound a Window.
// Not every source compares fractions of a second as it hands them over.
func Round(column schema.Column, point int64) int64 {
	switch {
	case column.Type.Kind == landing.Date:
		return time.UnixMicro(point).Truncate(24 * time.Hour).UnixMicro()
	case IsTime(column):
		return time.UnixMicro(point).Truncate(time.Second).UnixMicro()
	}
	return point
}

// Show returns a point for people to read.
func Show(column schema.Column, point int64) string {
	return TimeLiterals{landing.Date: "%[1]s", landing.Timestamp: "%s %s", landing.Instant: "%sT%sZ"}.literal(column, point)
}

// Point takes a value from a warehouse's driver: a time, or a number's text. NULL comes before all others.
type Point int64

// Scan implements sql.Scanner. A number stops at the ends of 64 bits.
func (p *Point) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*p = math.MinInt64
	case time.Time:
		*p = Point(value.UnixMicro())
	case string:
		digits, _, _ := strings.Cut(value, ".")
		whole, err := strconv.ParseInt(digits, 10, 64)
		*p = Point(whole)
		if !errors.Is(err, strconv.ErrRange) {
			return err
		}
	default:
		return errors.New("it is neither a time nor a number's text")
	}
	return nil
}
