package watermark

import (
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// EnoughRuns is how many runs with changes a column has to get right before it is offered.
const EnoughRuns = 5

// Evidence is what the runs since the last Full load say for Watermark. It is stored in the warehouse.
type Evidence struct {
	// Marks has the highest value of each column that has missed no change.
	Marks map[string]int64 `json:"marks,omitempty"`
	// Runs counts the runs with changes.
	Runs int `json:"runs,omitempty"`
}

// Initial returns the evidence before any row: every column of a fitting type is in the running.
func Initial(columns schema.Columns) Evidence {
	marks := map[string]int64{}
	for _, column := range columns.Hashed() {
		if axis.IsTime(column) || axis.IsWhole(column) && column.Type.Scale == 0 {
			marks[column.Name] = math.MinInt64
		}
	}
	return Evidence{Marks: marks}
}

// Tracker follows the rows that one run writes.
type Tracker struct {
	before  Evidence
	columns schema.Columns
	// Spans are by the position of their column.
	Spans map[int]*axis.Span
}

// NewTracker returns one for batches of these columns.
func (e Evidence) NewTracker(columns schema.Columns) *Tracker {
	t := &Tracker{before: e, columns: columns, Spans: map[int]*axis.Span{}}
	for i, column := range columns {
		if _, ok := e.Marks[column.Name]; ok {
			t.Spans[i] = axis.NewSpan()
		}
	}
	return t
}

// See takes in rows that are new or changed.
func (t *Tracker) See(batch arrow.RecordBatch) {
	for i, span := range t.Spans {
		span.Add(batch.Column(i))
	}
}

// Merge takes in what another Tracker of the same evidence and columns has seen.
func (t *Tracker) Merge(other *Tracker) {
	for i, span := range t.Spans {
		span.Merge(other.Spans[i])
	}
}

// AfterFull returns the evidence that a Full load starts.
func (t *Tracker) AfterFull() Evidence {
	after := Evidence{Marks: map[string]int64{}}
	for i, span := range t.Spans {
		after.Marks[t.columns[i].Name] = span.High
	}
	return after
}

// AfterMerge returns the evidence after a merge that wrote so many rows, of which it deleted so many.
func (t *Tracker) AfterMerge(written, deleted int64) Evidence {
	if written == 0 {
		return t.before
	}
	after := Evidence{Marks: map[string]int64{}, Runs: t.before.Runs + 1}
	for i, span := range t.Spans {
		if name := t.columns[i].Name; deleted == 0 && !span.HasNull && span.Low > t.before.Marks[name] {
			after.Marks[name] = span.High
		}
	}
	if len(after.Marks) == 0 {
		return Evidence{}
	}
	return after
}

// Without takes the columns that cannot serve out of the running.
func (e Evidence) Without(unfit func(column string) bool) Evidence {
	e.Marks = maps.Clone(e.Marks)
	maps.DeleteFunc(e.Marks, func(column string, _ int64) bool { return unfit(column) })
	return e
}

var namedForChange = regexp.MustCompile(`(?i)updat|modif|chang|version`)

// Candidate returns the column to offer, if any. Where rows have only been added so far, an ID
// or a time of creation has passed as well, so a name that speaks of change comes first.
func (e Evidence) Candidate(columns schema.Columns) string {
	rank := func(column schema.Column) int {
		rank := 0
		for _, flaw := range []bool{!namedForChange.MatchString(column.Name), !axis.IsTime(column), column.Type.Kind == landing.Date} {
			rank *= 2
			if flaw {
				rank++
			}
		}
		return rank
	}
	passed := slices.DeleteFunc(slices.Clone(columns), func(column schema.Column) bool {
		_, ok := e.Marks[column.Name]
		return !ok
	})
	if e.Runs < EnoughRuns || len(passed) == 0 {
		return ""
	}
	return slices.MinFunc(passed, func(a, b schema.Column) int { return rank(a) - rank(b) }).Name
}
