package sqlcore

// This file changes a table's columns in a warehouse whose DDL commits at once.

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// needsRebuild is true for a change of type that cannot be made in place, and for another's table, whose columns may be NOT NULL.
func (t *Target) needsRebuild(columns schema.Columns) bool {
	if t.Dialect.TransactionalDDL || t.stored.columns == nil {
		return false
	}
	present, wanted := t.stored.columns, t.Dialect.TargetColumns(columns)
	removed := without(present, wanted)
	return len(without(t.Dialect.OwnColumns(), present)) > 0 || slices.ContainsFunc(without(wanted, present), func(added schema.Column) bool {
		return slices.ContainsFunc(removed, func(old schema.Column) bool { return old.Target == added.Target && !t.isWidenedEarly(old, added) })
	})
}

func (w *write) rebuilds() bool {
	return w.change.Staged.Rows.Replace && w.target.needsRebuild(w.change.Staged.Rows.Table)
}

// refuseRebuild comes before any DDL, so that a refusal leaves nothing behind.
func (w *write) refuseRebuild(context.Context) error {
	t := w.target
	if w.rebuilds() && !w.alone {
		return fault.New(api.ReasonSchemaRefused, "%s has to be made anew, which %s cannot do in one transaction with other tables: "+
			"sync once with publish: Separately", t.name.SQL, t.Dialect.Product)
	}
	return nil
}

// reshapeBeforeCommit lets the table take a Full load's rows. Columns are added and widened before the transaction, and dropped after it.
func (w *write) reshapeBeforeCommit(ctx context.Context) error {
	t := w.target
	if !w.change.Staged.Rows.Replace {
		return nil
	}
	if w.rebuilds() {
		return w.rebuild(ctx)
	}
	wanted := t.Dialect.TargetColumns(w.change.Staged.Rows.Table)
	if err := t.extend(ctx, wanted); err != nil {
		return err
	}
	w.intent.Stray = without(t.stored.columns, wanted).Names()
	return nil
}

// extend gives the table every wanted column.
func (t *Target) extend(ctx context.Context, wanted schema.Columns) error {
	d, columns := t.Dialect, slices.Clone(t.stored.columns)
	if columns == nil {
		_, err := t.define(ctx, warehouse.Definition{Name: t.name, Columns: wanted, Comment: warehouse.Comment(t.task.Name)})
		if err == nil {
			t.stored.columns = wanted
		}
		return err
	}

	var added, statements []string
	for _, column := range without(wanted, columns) {
		alteration := "ADD COLUMN " + d.Definitions(column)
		if i := slices.IndexFunc(columns, func(old schema.Column) bool { return t.isWidenedEarly(old, column) }); i >= 0 {
			columns[i], alteration = column, "ALTER COLUMN "+d.Column(column.Target)+" SET DATA TYPE "+d.Type(column.Type)
		} else {
			columns, added = append(columns, column), append(added, column.Target)
		}
		statements = append(statements, "ALTER TABLE "+t.name.SQL+" "+alteration)
	}
	if statements == nil {
		return nil
	}
	if err := t.storeIntent(ctx, intent{Stray: added}); err != nil {
		return err
	}
	if err := t.runAll(ctx, warehouse.DDL, statements...); err != nil {
		return err
	}
	t.stored.columns = columns
	return nil
}

// rebuild replaces the table in one statement, which so publishes the rows. It reads the candidate, which a later
// run drops when it claims, so that fences it too. The history needs the old rows, and so is written just before.
func (w *write) rebuild(ctx context.Context) error {
	t := w.target
	encoded, err := w.change.State.Encode()
	if err != nil {
		return err
	}
	pending := intent{Rebuilt: encoded}
	if change := w.change.History; change != nil && change.Records {
		pending.Ends = change.Generation
	}
	if err := t.storeIntent(ctx, pending, w.historyStatements()...); err != nil {
		return err
	}

	steady := context.WithoutCancel(ctx)
	_, err = t.define(steady, warehouse.Definition{
		Name: t.name, Columns: t.Dialect.TargetColumns(w.change.Staged.Rows.Table), Query: w.newRows(),
		Comment: warehouse.Comment(t.task.Name), Replaces: &warehouse.Object{Name: t.name},
	})
	switch {
	case err == nil:
	case !warehouse.IsAnswer(err):
		err = t.resolveDoubt(steady, encoded, false, err)
	case pending.Ends > 0:
		_ = t.undoHistory(steady, pending.Ends) // Or else the next run does.
	}
	w.rebuilt = err == nil
	return err
}
