// Package volatile judges which columns change with every read, from what runs have seen and what the view's definition says.
package volatile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/definition"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

// One run in which every row changed may follow a bulk update. So many in a row are suspect, for times alone and for other columns.
const (
	runsForTimes  = 2
	runsForOthers = 3
)

// Streak is the columns that have changed in every row, in each of the last so many runs. It is stored in the warehouse.
type Streak struct {
	Columns []string `json:"columns,omitempty"`
	Runs    int      `json:"runs,omitempty"`
}

// After returns the streak after a run in which some columns changed in every row.
func (s Streak) After(changed []string) Streak {
	if again := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !slices.Contains(s.Columns, name) }); len(again) > 0 {
		return Streak{Columns: again, Runs: s.Runs + 1}
	}
	if len(changed) == 0 {
		return Streak{}
	}
	return Streak{Columns: changed, Runs: 1}
}

// Finding is the columns that a run has found volatile.
type Finding struct {
	Columns []string
	// Warning is empty if there is nothing new to say.
	Warning string
}

// Defined returns those of some columns that the view makes up anew for each read.
func Defined(columns schema.Columns, generated definition.Generated) schema.Columns {
	return slices.DeleteFunc(slices.Clone(columns), func(column schema.Column) bool { return !generated[column.Name].Volatile() })
}

// OfDefined is the finding on Defined columns that have changed in so many rows.
func OfDefined(changed schema.Columns, generated definition.Generated, rows int64) Finding {
	if len(changed) == 0 {
		return Finding{}
	}
	origins := make([]string, len(changed))
	for i, column := range changed {
		origins[i] = fmt.Sprintf("%q from %s", column.Name, generated[column.Name].Origin())
	}
	return Finding{Columns: changed.Names(), Warning: fmt.Sprintf("%d rows were written again, since the view takes %s. To stop that, %s",
		rows, names.List(origins), cure(changed.Names()))}
}

// OfStreak is the finding on a streak in a table of so many rows. Prices or counts may really change that often, so those are named only once.
func OfStreak(streak Streak, all schema.Columns, rows int64) (finding Finding) {
	columns, _ := all.Only(streak.Columns)
	onlyTimes := !slices.ContainsFunc(columns, func(column schema.Column) bool { return !axis.IsTime(column) })
	if streak.Runs < runsForTimes || streak.Runs < runsForOthers && !onlyTimes {
		return finding
	}
	finding.Columns = streak.Columns
	if onlyTimes || streak.Runs == runsForOthers {
		finding.Warning = fmt.Sprintf("all %d rows were written again, since %s changed in every row in each of the last %d runs. "+
			"If those changes do not matter, as with now(), %s", rows, quoted(streak.Columns), streak.Runs, cure(streak.Columns))
	}
	return finding
}

func cure(columns []string) string {
	return fmt.Sprintf("set ignoreChanges: [%s] to keep the values that each row was written with, or exclude: [%[1]s]", quoted(columns))
}

func quoted(columns []string) string {
	all := make([]string, len(columns))
	for i, name := range columns {
		all[i] = strconv.Quote(name)
	}
	return strings.Join(all, ", ")
}
