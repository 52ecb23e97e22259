package postgres

import (
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

const (
	maxNameBytes = 63
	maxColumns   = 1600
)

// systemColumns are those that every table has.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

func refuse(task api.TaskPlan, columns schema.Columns) error {
	if err := refuseSchemaName(task.Target.Schema); err != nil {
		return err
	}
	if table := task.Target.Table; len(table) > maxNameBytes {
		return fault.New(api.ReasonInvalidSpec, "the name of table %q has %d bytes, and PostgreSQL takes %d: set a shorter target", table, len(table), maxNameBytes)
	}
	room := maxColumns - len(schema.OwnColumns)
	if task.History != nil || len(task.Consumers) > 0 {
		room = maxColumns - len(history.OwnColumns)
	}
	if table := task.Target.History().Table; task.History != nil && len(table) > maxNameBytes {
		return fault.New(api.ReasonInvalidSpec, "the name of its history, %q, has %d bytes, and PostgreSQL takes %d: set a shorter target", table, len(table), maxNameBytes)
	}
	if len(columns) > room {
		return fault.New(api.ReasonInvalidSpec, "it has %d columns, and PostgreSQL's %d leave room for %d beside viewsync's own: exclude %d, such as %q",
			len(columns), maxColumns, room, len(columns)-room, columns[room].Name)
	}
	for _, column := range columns {
		switch {
		case len(column.Target) > maxNameBytes:
			return fault.New(api.ReasonInvalidSpec, "column %q would land under a name of %d bytes, and PostgreSQL takes %d: shorten it with columns[].target",
				column.Name, len(column.Target), maxNameBytes)
		case slices.Contains(systemColumns, column.Target):
			return fault.New(api.ReasonInvalidSpec, "column %q would land as %s, which is a system column in PostgreSQL: rename it with columns[].target",
				column.Name, column.Target)
		}
	}
	return nil
}

func refuseSchemaName(name string) error {
	switch {
	case len(name) > maxNameBytes:
		return fault.New(api.ReasonInvalidSpec, "the name of schema %q has %d bytes, and PostgreSQL takes %d: choose a shorter one", name, len(name), maxNameBytes)
	case strings.HasPrefix(name, "pg_"):
		return fault.New(api.ReasonInvalidSpec, "the name of schema %q starts with pg_, which PostgreSQL keeps for its own: choose another", name)
	}
	return nil
}

const (
	// pageRoom is what a page has for a row's values, less its header, its map of NULLs and viewsync's own columns.
	pageRoom = 8160 - 232 - 48
	// varyingWidth is the most that a value of no fixed width keeps in its row. A longer one is moved out.
	varyingWidth = 24
)

var fixedWidths = map[landing.Kind]int{
	landing.Boolean: 1, landing.SmallInt: 2, landing.Integer: 4, landing.Real: 4, landing.Date: 4,
	landing.BigInt: 8, landing.Double: 8, landing.Time: 8, landing.Timestamp: 8, landing.Instant: 8,
}

// fitInPage counts the first columns that fit in a page whatever their values.
func fitInPage(columns schema.Columns) int {
	used := 0
	for i, column := range columns {
		width, alignment := varyingWidth, 4
		if fixed, ok := fixedWidths[column.Type.Kind]; ok {
			width, alignment = fixed, fixed
		}
		used = (used+alignment-1)/alignment*alignment + width
		if used > pageRoom {
			return i
		}
	}
	return len(columns)
}
