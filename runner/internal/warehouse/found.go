package warehouse

import (
	"time"

	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
)

// Found is a target and its state.
type Found struct {
	// State is nil if no run has published to the table.
	State *state.State
	// Table is nil if there is none.
	Table *Table
}

// Stored returns the state, which is empty for a new target.
func (f Found) Stored() state.State {
	if f.State == nil {
		return state.State{}
	}
	return *f.State
}

// Rows counts the table's rows, if there is one.
func (f Found) Rows() int64 {
	if f.Table == nil {
		return 0
	}
	return f.Table.Rows
}

// HasOwnRows reports whether the table's rows carry the generations that its state counts.
func (f Found) HasOwnRows() bool { return f.State != nil && f.Table != nil && f.Table.HasOwnColumns }

// Table describes what is in the warehouse under a target's name.
type Table struct {
	// Shape leaves out viewsync's own columns.
	Shape schema.Shape
	// HasOwnColumns says that all of viewsync's own columns are there.
	HasOwnColumns bool
	Rows          int64
}

// Fits reports whether rows of these columns can be written into the table as it is.
func (t *Table) Fits(columns schema.Columns) bool {
	return t.HasOwnColumns && !schema.Compare(t.Shape, columns.Shape()).Any()
}

// HistoryStatus says what is in the warehouse under the name of a target's history.
type HistoryStatus int

// What can be there.
const (
	HistoryAbsent HistoryStatus = iota
	HistoryEmpty
	HistoryFilled
	// HistoryForeign is a table or view that is no history.
	HistoryForeign
)

// LogStatus describes a target's change log.
type LogStatus struct {
	// Exists says that the table which the state names is there.
	Exists bool
	// ReadUpTo is the time of the last rows that every model has seen.
	ReadUpTo time.Time
	// NewName is for a new log. No name is used twice, so that a run which is late cannot empty the table of another.
	NewName string
}

// Stamp is what each row that a run writes is marked with.
type Stamp struct {
	Generation int64
	At         time.Time
}
