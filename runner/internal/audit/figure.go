package audit

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/report"
)

const (
	null = "NULL"
	// maxShown is how much of a figure goes into a result.
	maxShown = 80
	// floatShare is how far apart, as a share of their size, a query's floats may be for having been added in another order.
	floatShare = 1e-9
	// meanDigits is how many fraction digits a mean has beyond its column's.
	meanDigits = 12
)

// Figure is one value from a database.
type Figure struct {
	// Text is nil for NULL.
	Text *string
	// IsText and IsFloat say what type it has, where that is known.
	IsText, IsFloat bool
	// slack is the most by which rounding can have moved it.
	slack float64
}

func (f Figure) String() string {
	switch {
	case f.Text == nil:
		return null
	case *f.Text == "":
		return `""`
	}
	return report.Clip(*f.Text, maxShown)
}

var (
	// numberText takes milliseconds to compile, which a run without audits is spared.
	numberText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][-+]?\d{1,3})?$`)
	})
	// synonyms are the ways in which databases print truth, and what is not finite.
	synonyms = map[string]string{
		"t": "1", "true": "1", "f": "0", "false": "0",
		"nan": "nan", "-nan": "nan", "inf": "inf", "+inf": "inf", "infinity": "inf", "-inf": "-inf", "-infinity": "-inf",
	}
	timeLayouts = []string{
		time.DateOnly, time.TimeOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339,
		time.DateTime + "Z07", time.DateTime + "Z07:00", time.DateTime + " Z07:00",
	}
)

func (f Figure) plain() string {
	text := strings.TrimSpace(*f.Text)
	return cmp.Or(synonyms[strings.ToLower(text)], text)
}

func (f Figure) number() *big.Rat {
	if f.Text == nil || !numberText().MatchString(f.plain()) {
		return nil
	}
	number, _ := new(big.Rat).SetString(f.plain())
	return number
}

// instant takes a time without a zone for one in UTC, and cuts it to microseconds as landing does.
func (f Figure) instant() (time.Time, bool) {
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, f.plain()); err == nil {
			return at.Truncate(time.Microsecond), true
		}
	}
	return time.Time{}, false
}

// agree compares by value, since each database prints numbers, times and truth in its own way.
func (c *check) agree(want, got Figure) bool {
	switch {
	case want.Text == nil || got.Text == nil:
		return want.Text == got.Text
	case got.IsText:
		return *want.Text == *got.Text
	case math.IsInf(want.slack, 1): // The sum overflows in one order, and not in another.
		return true
	}
	if a, b := want.number(), got.number(); a != nil && b != nil {
		slack := new(big.Rat).SetFloat64(want.slack)
		if got.IsFloat && c.tally == nil {
			slack.Abs(slack.Mul(a, new(big.Rat).SetFloat64(floatShare)))
		}
		apart := new(big.Rat).Sub(a, b)
		return apart.Abs(apart).Cmp(slack.Add(slack, c.Allowance(a))) <= 0
	}
	a, isTime := want.instant()
	b, isTimeToo := got.instant()
	return isTime && isTimeToo && a.Equal(b) || want.plain() == got.plain()
}

func floatText(v float64) *string { return new(strconv.FormatFloat(v, 'g', -1, 64)) }

func mean(sum, count Figure, column landing.Type) Figure {
	total, rows := sum.number(), count.number()
	if total == nil || rows == nil || rows.Sign() == 0 {
		return sum
	}
	total.Quo(total, rows)
	if column.IsFloat() {
		quotient, _ := total.Float64()
		divisor, _ := rows.Float64()
		return Figure{Text: floatText(quotient), slack: sum.slack / divisor}
	}
	return Figure{Text: new(strings.TrimSuffix(strings.TrimRight(total.FloatString(column.Scale+meanDigits), "0"), "."))}
}
