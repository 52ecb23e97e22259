package axis

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// Window is the rows whose column lies between two points that have been through Round.
type Window struct {
	Column schema.Column `json:"column"`
	// From is in the window, and Before is not. One of them may be nil, for no end.
	From   *int64 `json:"from,omitempty"`
	Before *int64 `json:"before,omitempty"`
	// Nulls says that the rows without a value belong to it too.
	Nulls bool `json:"nulls,omitempty"`
}

// TimeLiterals are how a dialect writes a time of each kind. %[1]s is the day and %[2]s the time of day, for an instant in UTC.
type TimeLiterals map[landing.Kind]string

func (l TimeLiterals) literal(column schema.Column, point int64) string {
	if !IsTime(column) {
		return strconv.FormatInt(point, 10)
	}
	at := time.UnixMicro(point).UTC()
	return fmt.Sprintf(l[column.Type.Kind], at.Format(time.DateOnly), at.Format(time.TimeOnly))
}

// Condition returns what the window's rows meet, given its column as SQL.
func (w *Window) Condition(column string, literals TimeLiterals) string {
	var ends []string
	if w.From != nil {
		ends = append(ends, column+" >= "+literals.literal(w.Column, *w.From))
	}
	if w.Before != nil {
		ends = append(ends, column+" < "+literals.literal(w.Column, *w.Before))
	}
	condition := strings.Join(ends, " AND ")
	if w.Nulls {
		condition += " OR " + column + " IS NULL"
	}
	return "(" + condition + ")"
}
