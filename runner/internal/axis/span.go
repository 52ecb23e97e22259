package axis

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

const microsPerDay = 86_400_000_000

// Span is the range of some values of a column.
type Span struct {
	Low, High int64
	HasNull   bool
	// ceiling is the most that High may be.
	ceiling int64
}

// NewSpan returns the Span of no values.
func NewSpan() *Span { return NewSpanUpTo(math.MaxInt64) }

// NewSpanUpTo returns one whose High passes over the values above a ceiling.
func NewSpanUpTo(ceiling int64) *Span {
	return &Span{Low: math.MaxInt64, High: math.MinInt64, ceiling: ceiling}
}

// Empty reports whether no value has set High.
func (s *Span) Empty() bool { return s.High == math.MinInt64 }

// Add takes in more values.
func (s *Span) Add(values arrow.Array) {
	s.HasNull = s.HasNull || values.NullN() > 0
	each(values, func(v int64) {
		s.Low = min(s.Low, v)
		if v <= s.ceiling {
			s.High = max(s.High, v)
		}
	})
}

// Merge takes in the values of another Span.
func (s *Span) Merge(other *Span) {
	s.Low, s.High, s.HasNull = min(s.Low, other.Low), max(s.High, other.High), s.HasNull || other.HasNull
}

// Below counts the values that come before a point.
func Below(values arrow.Array, point int64) (count int64) {
	each(values, func(v int64) {
		if v < point {
			count++
		}
	})
	return count
}

// each passes on the values that are not NULL.
func each(values arrow.Array, take func(int64)) {
	var at func(int) int64
	switch values := values.(type) {
	case *array.Int16:
		at = func(i int) int64 { return int64(values.Value(i)) }
	case *array.Int32:
		at = func(i int) int64 { return int64(values.Value(i)) }
	case *array.Int64:
		at = values.Value
	case *array.Date32:
		at = func(i int) int64 { return int64(values.Value(i)) * microsPerDay }
	case *array.Timestamp:
		at = func(i int) int64 { return int64(values.Value(i)) }
	case *array.Decimal128:
		at = func(i int) int64 { return floor(values, i) }
	}
	for i := range values.Len() {
		if values.IsValid(i) {
			take(at(i))
		}
	}
}

// floor rounds down, and stops at the ends of 64 bits. A mark that is too low only has more rows read.
func floor(values *array.Decimal128, i int) int64 {
	number := values.Value(i)
	if scale := values.DataType().(*arrow.Decimal128Type).Scale; scale > 0 {
		whole := number.ReduceScaleBy(scale, false)
		if whole.IncreaseScaleBy(scale).Greater(number) {
			whole = whole.Sub(decimal128.FromI64(1))
		}
		number = whole
	}
	switch low := int64(number.LowBits()); {
	case number.HighBits() == low>>63:
		return low
	case number.Sign() < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}
