package audit

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/zeebo/xxh3"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/rule"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// The most by which one rounding moves a float, as a share of its size, with a margin.
const (
	doubleStep = 0x1p-51
	realStep   = 0x1p-23
)

// tally works out a source's figure from the values that it hands over, as they land. So the figure has
// the read's own snapshot even where the source gives none, and neither collations nor substitutes can sway it.
type tally struct {
	kind   rule.Kind
	column landing.Type
	count  int64

	// sum is exact; floatSum is not, and size bounds its error.
	sum            big.Int
	floatSum, size float64
	extreme        cell
	distinct       map[rowhash.Hash]struct{}
}

// cell is a value that is not NULL. Only the field for its column's type is set.
type cell struct {
	whole decimal128.Num
	float float64
	text  string
}

func newTally(kind rule.Kind, column schema.Column) *tally {
	return &tally{kind: kind, column: column.Type, distinct: map[rowhash.Hash]struct{}{}}
}

func (t *tally) add(values arrow.Array) {
	for i := range values.Len() {
		if values.IsNull(i) {
			continue
		}
		t.count++
		switch v := cellAt(values, i); t.kind {
		case rule.Sum, rule.Avg:
			t.sum.Add(&t.sum, v.whole.BigInt())
			t.floatSum += v.float
			if !math.IsInf(v.float, 0) && !math.IsNaN(v.float) {
				t.size += math.Abs(v.float)
			}
		case rule.Min, rule.Max:
			t.rank(v, t.count == 1)
		case rule.CountDistinct:
			t.distinct[v.identity()] = struct{}{}
		default:
		}
	}
}

// rank keeps a value if it is the first, or beyond the extreme so far.
func (t *tally) rank(v cell, first bool) {
	if order := v.compare(t.extreme); first || order < 0 && t.kind == rule.Min || order > 0 && t.kind == rule.Max {
		t.extreme, t.extreme.text = v, strings.Clone(v.text)
	}
}

func cellAt(values arrow.Array, i int) cell {
	whole := func(v int64) cell { return cell{whole: decimal128.FromI64(v)} }
	switch values := values.(type) {
	case *array.Int16:
		return whole(int64(values.Value(i)))
	case *array.Int32:
		return whole(int64(values.Value(i)))
	case *array.Int64:
		return whole(values.Value(i))
	case *array.Date32:
		return whole(int64(values.Value(i)))
	case *array.Time64:
		return whole(int64(values.Value(i)))
	case *array.Timestamp:
		return whole(int64(values.Value(i)))
	case *array.Decimal128:
		return cell{whole: values.Value(i)}
	case *array.Float32:
		return cell{float: float64(values.Value(i))}
	case *array.Float64:
		return cell{float: values.Value(i)}
	case *array.Binary:
		return cell{text: values.ValueString(i)}
	}
	return cell{text: values.ValueStr(i)}
}

// compare puts NaN above every number, as warehouses do.
func (c cell) compare(other cell) int {
	return cmp.Or(c.whole.Cmp(other.whole), cmp.Compare(-other.float, -c.float), strings.Compare(c.text, other.text))
}

// identity is one for 0 and -0, and one for every NaN, as in warehouses.
func (c cell) identity() rowhash.Hash {
	switch {
	case c.text != "":
		return rowhash.Hash(xxh3.HashString128(c.text))
	case math.IsNaN(c.float):
		return rowhash.Hash{Hi: 1}
	case c.float != 0:
		return rowhash.Hash{Lo: math.Float64bits(c.float)}
	}
	return rowhash.Hash{Hi: uint64(c.whole.HighBits()), Lo: c.whole.LowBits()}
}

func (t *tally) figure() Figure {
	count := Figure{Text: new(strconv.FormatInt(t.count, 10))}
	switch {
	case t.kind == rule.Count:
		return count
	case t.kind == rule.CountDistinct:
		return Figure{Text: new(strconv.Itoa(len(t.distinct)))}
	case t.count == 0:
		return Figure{}
	case t.kind == rule.Sum:
		return t.total()
	case t.kind == rule.Avg:
		return mean(t.total(), count, t.column)
	}
	return t.show(t.extreme)
}

func (t *tally) total() Figure {
	if t.column.IsFloat() {
		return Figure{Text: floatText(t.floatSum), slack: float64(t.count) * doubleStep * t.size}
	}
	return t.scaled(&t.sum)
}

func (t *tally) scaled(number *big.Int) Figure {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.column.Scale)), nil)
	return Figure{Text: new(new(big.Rat).SetFrac(number, unit).FloatString(t.column.Scale))}
}

var microLayouts = map[landing.Kind]string{
	landing.Time: "15:04:05.999999", landing.Timestamp: "2006-01-02 15:04:05.999999", landing.Instant: "2006-01-02 15:04:05.999999-07",
}

func (t *tally) show(v cell) Figure {
	switch kind := t.column.Kind; {
	case kind == landing.Text:
		return Figure{Text: &v.text}
	case kind == landing.Real && !math.IsInf(v.float, 0): // A warehouse may print it in 32 bits or in 64.
		return Figure{Text: new(strconv.FormatFloat(v.float, 'g', -1, 32)), slack: max(math.Abs(v.float)*realStep, math.SmallestNonzeroFloat32)}
	case t.column.IsFloat():
		return Figure{Text: floatText(v.float)}
	case kind == landing.Date:
		return Figure{Text: new(arrow.Date32(v.whole.LowBits()).FormattedString())}
	case microLayouts[kind] != "":
		return Figure{Text: new(time.UnixMicro(int64(v.whole.LowBits())).UTC().Format(microLayouts[kind]))}
	}
	return t.scaled(v.whole.BigInt())
}
