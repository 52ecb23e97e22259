package schema

import (
	"fmt"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

// IgnoreChanges marks the selected columns that a task's ignoreChanges names. It may name one that is described and not selected.
func IgnoreChanges(described []SourceColumn, selected Columns, task api.TaskPlan) (Columns, error) {
	all := make(Columns, len(described))
	for i, column := range described {
		all[i].SourceColumn = column
	}
	ignored, err := all.Listed("ignoreChanges", task.IgnoreChanges, task.IgnoreChangesIfPresent)
	if err != nil {
		return nil, fault.New(api.ReasonInvalidSpec, "%s: %w", task.Relation, err)
	}
	marked := slices.Clone(selected)
	for i, column := range marked {
		marked[i].Unhashed = slices.Contains(ignored, column.Name)
	}
	if len(marked.Hashed()) == 0 {
		return nil, fault.New(api.ReasonInvalidSpec, "%s: ignoreChanges names every column that is synced, so no row could be told from another: "+
			"remove some from it", task.Relation)
	}
	return marked, nil
}

// Hashed leaves out the columns whose changes are ignored.
func (c Columns) Hashed() Columns {
	return slices.DeleteFunc(slices.Clone(c), func(column Column) bool { return column.Unhashed })
}

// UnhashedNames returns the names of the others, sorted.
func (c Columns) UnhashedNames() []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(c), func(column Column) bool { return !column.Unhashed }).Names()))
}

// RefuseUnhashed fails if a field that needs the source's present values has named a column whose changes are ignored.
func (c Columns) RefuseUnhashed(field string) error {
	if ignored := c.UnhashedNames(); ignored != nil {
		return fmt.Errorf("%s names %q, which is in ignoreChanges, so its values in the target may be out of date: "+
			"name another column, or take it out of ignoreChanges", field, ignored[0])
	}
	return nil
}

// WithIgnored is for a target's stored columns. It also marks those that the task has come to name since its last sync, which is left to report a wrong name.
func (c Columns) WithIgnored(task api.TaskPlan) Columns {
	ignored, _ := c.Listed("ignoreChanges", nil, slices.Concat(task.IgnoreChanges, task.IgnoreChangesIfPresent))
	marked := slices.Clone(c)
	for i, column := range marked {
		marked[i].Unhashed = column.Unhashed || slices.Contains(ignored, column.Name)
	}
	return marked
}
