package value

import (
	"bytes"
	"errors"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

var (
	errNotFinite = errors.New("NaN or infinity")
	errTooLarge  = errors.New("too many whole digits")
	errMalformed = errors.New("not a number")
)

// parseDecimal reads a number such as -12.50 or 1e+20 as a whole multiple of
// 10^-scale, rounding half away from zero. No digit passes through a float.
func parseDecimal(text []byte, precision, scale int) (number decimal128.Num, rounded bool, err error) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if len(digits) > 0 && (digits[0] == 'N' || digits[0] == 'I') {
		return number, false, errNotFinite
	}
	shift := 0
	if e := max(bytes.IndexByte(digits, 'e'), bytes.IndexByte(digits, 'E')); e >= 0 {
		exponent, err := strconv.ParseInt(string(digits[e+1:]), 10, 16)
		if err != nil {
			return number, false, errMalformed
		}
		digits, shift = digits[:e], int(exponent)
	}
	whole := bytes.IndexByte(digits, '.')
	if whole < 0 {
		whole = len(digits)
	}

	var sum accumulator
	keep, position, roundUp := whole+shift+scale, 0, false
	for i, digit := range digits {
		switch {
		case i == whole:
			continue
		case digit < '0' || digit > '9':
			return number, false, errMalformed
		case position < keep:
			sum.push(digit - '0')
		default:
			roundUp = roundUp || position == keep && digit >= '5'
			rounded = rounded || digit != '0'
		}
		position++
	}
	if position == 0 {
		return number, false, errMalformed
	}
	for ; position < keep; position++ {
		sum.push(0)
	}
	if sum.digits > precision {
		return number, false, errTooLarge
	}

	number = decimal128.New(int64(sum.hi), sum.lo)
	if roundUp {
		number = number.Add(decimal128.FromU64(1))
		if !number.FitsInPrecision(int32(precision)) {
			return number, false, errTooLarge
		}
	}
	if negative {
		number = number.Negate()
	}
	return number, rounded, nil
}

// accumulator builds a 128-bit number digit by digit. Its value is right up to 38 digits.
type accumulator struct {
	hi, lo uint64
	digits int
}

func (a *accumulator) push(digit byte) {
	if digit == 0 && a.digits == 0 {
		return
	}
	a.digits++
	high, low := bits.Mul64(a.lo, 10)
	low, carry := bits.Add64(low, uint64(digit), 0)
	a.hi, a.lo = a.hi*10+high+carry, low
}
