package sqlcore

// Where DDL commits at once, a table, view or column that is made anew keeps its readers, and loses the policies and tags that hid part of it.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const keepOldType = "keep the old type with columns[].type or a cast in the view"

// refuseProtected comes before any DDL, so that a refusal leaves nothing behind, such as a copy of the rows that no policy covers.
func (w *write) refuseProtected(ctx context.Context) error {
	if w.change.Model != nil {
		return w.refuseProtectedModel(ctx)
	}
	return inOrder(ctx, w.refuseProtectedTable, w.refuseProtectedHistory)
}

// refuseProtectedModel passes an unchanged view, which is most likely left alone. If not, Define refuses it.
func (w *write) refuseProtectedModel(ctx context.Context) error {
	t, definition := w.target, w.change.Model.Definition
	if definition == nil || definition.Replaces == nil || definition.Unchanged {
		return nil
	}
	description, err := t.warehouse.Describe(t.tagged(ctx), *definition.Replaces, true)
	if err == nil && description != nil && description.HasPolicies {
		return fault.New(api.ReasonModelFailed, "%w", warehouse.ProtectedError{Name: t.name})
	}
	return err
}

func (w *write) refuseProtectedTable(ctx context.Context) error {
	t := w.target
	if !w.rebuilds() {
		return nil
	}
	description, err := t.describeWithExtras(ctx)
	if err != nil || !description.HasPolicies {
		return err
	}
	why, otherWay := "for a column's new type", keepOldType
	if len(without(t.Dialect.OwnColumns(), t.stored.columns)) > 0 {
		why, otherWay = "to be adopted", "set another target"
	}
	return fault.New(api.ReasonInvalidSpec, "%s has to be made anew %s, which would drop its policies or tags: "+
		"%s; or unset them, sync, and set them again", t.name.SQL, why, otherWay)
}

// refuseProtectedHistory looks ahead to a column that the history would set aside, with its policy, for a new one of the same name.
func (w *write) refuseProtectedHistory(ctx context.Context) error {
	t, change := w.target, w.change.History
	if change == nil || change.Shape == nil || t.hasColumns(w.change.State.Columns) {
		return nil
	}
	description, err := t.warehouse.Describe(t.tagged(ctx), warehouse.Object{Name: t.historyName()}, true)
	if err != nil || description == nil || !description.HasPolicies {
		return err
	}
	rename := fmt.Sprintf("ALTER TABLE %s RENAME COLUMN ", t.historyName().SQL)
	for _, wanted := range []schema.Columns{change.Shape, w.change.State.Columns} {
		statements := w.historySQL(change).Conform(description.Columns, wanted, w.change.State.Generation)
		if slices.ContainsFunc(statements, func(statement warehouse.Statement) bool { return strings.HasPrefix(statement.SQL, rename) }) {
			return fault.New(api.ReasonInvalidSpec, "%s needs a new column for a new type, which would lack its policies or tags: "+
				"%s; or unset them, sync, and set them again", t.historyName().SQL, keepOldType)
		}
	}
	return nil
}
