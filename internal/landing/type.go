// Package landing names the types that values land as, in any warehouse.
package landing

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is a family of types. Its text is stored in each target's state.
type Kind string

// The kinds of value.
const (
	Boolean   Kind = "boolean"
	SmallInt  Kind = "smallint"
	Integer   Kind = "integer"
	BigInt    Kind = "bigint"
	Real      Kind = "real"
	Double    Kind = "double"
	Decimal   Kind = "decimal"
	Text      Kind = "text"
	JSON      Kind = "json"
	Binary    Kind = "binary"
	Date      Kind = "date"
	Time      Kind = "time"
	Timestamp Kind = "timestamp"
	Instant   Kind = "timestamptz"
)

const (
	// MaxPrecision is the most digits that a decimal holds.
	MaxPrecision = 38
	// fallbackScale is the scale of a decimal whose own cannot be kept.
	fallbackScale = 18
)

// Type is what a column's values land as.
type Type struct {
	Kind      Kind `json:"kind"`
	Precision int  `json:"precision,omitempty"`
	Scale     int  `json:"scale,omitempty"`
}

// UnscaledDecimal is what a decimal with no declared scale lands as.
var UnscaledDecimal = Type{Kind: Decimal, Precision: MaxPrecision, Scale: fallbackScale}

// DecimalOf returns what a declared decimal lands as. Its scale may be negative, or exceed its precision.
func DecimalOf(precision, scale int) Type {
	precision, scale = max(precision, precision-scale, scale), max(scale, 0)
	if precision > MaxPrecision {
		precision, scale = MaxPrecision, min(scale, fallbackScale)
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// IsNumber reports whether the type holds numbers.
func (t Type) IsNumber() bool {
	switch t.Kind {
	case SmallInt, Integer, BigInt, Real, Double, Decimal:
		return true
	default:
		return false
	}
}

// wholeDigits says how many digits a whole number can have, and how many it can always hold.
var wholeDigits = map[Kind]struct{ has, holds int }{
	SmallInt: {5, 4}, Integer: {10, 9}, BigInt: {19, 18}, Real: {holds: 7}, Double: {holds: 15},
}

// WidensTo reports whether another type holds every value of this one, with the same meaning.
func (t Type) WidensTo(wider Type) bool {
	digits := cmp.Or(t.Precision-t.Scale, wholeDigits[t.Kind].has)
	switch {
	case t == wider:
		return false
	case t.IsFloat():
		return wider.Kind == Double
	case t.Kind == Date:
		return wider.Kind == Timestamp
	case !t.IsNumber():
		return false
	case wider.Kind == Decimal:
		return wider.Scale >= t.Scale && wider.Precision-wider.Scale >= digits
	}
	return t.Scale == 0 && digits <= wholeDigits[wider.Kind].holds
}

// IsFloat reports whether the type holds numbers that are not exact.
func (t Type) IsFloat() bool { return t.Kind == Real || t.Kind == Double }

func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

var decimalOverride = regexp.MustCompile(`^(?:decimal|numeric) ?\( ?(\d{1,4}) ?(?:, ?(\d{1,4}) ?)?\)$`)

// Conversion is a form, other than its natural one, that a source can give the values of some types.
type Conversion string

// The conversions, as columns[].type names them.
const (
	// ToUTF8 decodes bytes as text.
	ToUTF8 Conversion = "utf8"
	// ToWKT spells out a geometry as well-known text.
	ToWKT Conversion = "wkt"
	// ToJSON is for a type that has the structure of an object or an array.
	ToJSON Conversion = "json"
	// ToText is for a column whose plain text would lose something that its source shows, such as leading zeros.
	ToText Conversion = "text"
)

// Override is what columns[].type asks for.
type Override struct {
	Type
	// Conversion is set if the source has to convert the values.
	Conversion Conversion
}

// AsksFor reports whether the override takes up a conversion that a source offers.
func (o Override) AsksFor(offered Conversion) bool {
	if o.Conversion == "" {
		return offered == ToText && o.Kind == Text
	}
	return offered == o.Conversion
}

// ParseOverride reads the value of columns[].type.
func ParseOverride(text string) (Override, error) {
	tidy := strings.ToLower(strings.Join(strings.Fields(text), " "))
	switch tidy {
	case "utf8", "utf-8":
		return Override{Type: Type{Kind: Text}, Conversion: ToUTF8}, nil
	case "wkt":
		return Override{Type: Type{Kind: Text}, Conversion: ToWKT}, nil
	case "json", "jsonb":
		return Override{Type: Type{Kind: JSON}, Conversion: ToJSON}, nil
	}
	plain, err := parsePlainOverride(text, tidy)
	return Override{Type: plain}, err
}

func parsePlainOverride(text, tidy string) (Type, error) {
	switch tidy {
	case "text", "varchar":
		return Type{Kind: Text}, nil
	case "double", "double precision":
		return Type{Kind: Double}, nil
	case "bigint":
		return Type{Kind: BigInt}, nil
	}
	match := decimalOverride.FindStringSubmatch(tidy)
	if match == nil {
		return Type{}, fmt.Errorf("type %q is unknown: use text, utf8, wkt, json, double, bigint or decimal(p,s), "+
			"the last in quotes within { }", text)
	}
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2]) // Zero if it is left out.
	if precision < 1 || precision > MaxPrecision || scale > precision {
		return Type{}, fmt.Errorf("type %q is out of range: p is from 1 to %d, and s at most p", text, MaxPrecision)
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, nil
}
