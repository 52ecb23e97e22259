package sqlcore

import (
	"context"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var errTargetIsView = fault.New(api.ReasonTargetConflict, "it is a view, which viewsync never replaces: drop it, or set another target")

// stored is a target's state and table, as the warehouse has them.
type stored struct {
	stateRow
	// columns are the catalog's, and nil if there is no table.
	columns schema.Columns
	rows    int64
	// withExtras is the table's full description, once something has needed it.
	withExtras *warehouse.Description
}

// Inspect returns the table and its state as they are.
func (t *Target) Inspect(ctx context.Context) (warehouse.Found, error) {
	if err := t.inspect(ctx); err != nil {
		return warehouse.Found{}, t.diagnose(ctx, err)
	}
	found, err := t.found()
	if err != nil || found.Table == nil || found.HasOwnRows() && found.State.Model == nil {
		return found, err
	}
	// No sync has made it, and not every warehouse's description shows a view for what it is.
	object, err := t.Find(ctx, t.location)
	if object != nil && object.IsView {
		return warehouse.Found{}, errTargetIsView
	}
	return found, t.diagnose(ctx, err)
}

// InspectModel returns a model's state, and the table or view under its name. Either may be nil.
func (t *Target) InspectModel(ctx context.Context) (*state.State, *warehouse.Object, error) {
	row, err := t.readStateRow(ctx, t.location, warehouse.Routine)
	if err != nil {
		return nil, nil, err
	}
	found, err := row.decode()
	if err != nil {
		return nil, nil, err
	}
	t.storedState, t.storedView = warehouse.Found{State: found}.Stored(), row.intent.View
	object, err := t.Find(ctx, t.location)
	return found, object, err
}

func (t *Target) inspect(ctx context.Context) error {
	now := &stored{}
	description, err := t.describe(ctx, t.name)
	switch {
	case description != nil && description.IsView:
		return errTargetIsView
	case err != nil:
		return err
	case description != nil:
		now.columns = description.Columns
	}
	if now.stateRow, now.rows, err = t.readStateAndCount(ctx, warehouse.Routine, description != nil); err == nil {
		t.stored = now
	}
	return err
}

// isWhole reports whether the inspected table has the columns of its state. If not, a commit may have come between the look at each.
func (t *Target) isWhole() bool {
	return t.stored.text == "" && t.stored.columns == nil || t.hasColumns(t.storedState.Columns)
}

// inspectAgain goes by the last inspection if no run has published since.
func (t *Target) inspectAgain(ctx context.Context) error {
	if t.stored == nil || t.stored.intent.encode() != "" || !t.isWhole() {
		return t.inspect(ctx)
	}
	row, err := t.readStateRow(ctx, t.location, warehouse.Routine)
	if err != nil || row.text == t.stored.text && row.intent.encode() == "" {
		return err
	}
	return t.inspect(ctx)
}

func (t *Target) describeWithExtras(ctx context.Context) (_ *warehouse.Description, err error) {
	if t.stored.withExtras == nil {
		t.stored.withExtras, err = t.warehouse.Describe(t.tagged(ctx), warehouse.Object{Name: t.name}, true)
	}
	if err == nil && t.stored.withExtras == nil { // Someone has just dropped it.
		return &warehouse.Description{}, nil
	}
	return t.stored.withExtras, err
}

// found shows the table as it will be once any unfinished change of shape has been finished or undone.
func (t *Target) found() (found warehouse.Found, err error) {
	text, stray, err := t.resolveIntent()
	if t.note != nil && t.note.Stored == text {
		text = t.note.Latest
	}
	if err == nil && text != "" {
		found.State, err = state.Decode(text)
	}
	t.storedState = found.Stored()
	own, columns := t.Dialect.OwnColumns(), t.stored.columns
	hasOwn := len(without(own, columns)) == 0
	// Where DDL commits at once, a first load that ended before it published leaves an empty table with no state.
	neverLoaded := !t.Dialect.TransactionalDDL && found.State == nil && hasOwn && t.stored.rows == 0
	if err != nil || columns == nil || neverLoaded {
		return found, err
	}

	// Several landing types may share one of the catalog's, and its names may have lost their case. The state has both.
	known := map[string]schema.Column{}
	for _, column := range found.Stored().Columns {
		known[t.Dialect.Land(column).Target] = column
	}
	found.Table = &warehouse.Table{Shape: schema.Shape{}, HasOwnColumns: hasOwn, Rows: t.stored.rows}
	for _, present := range without(columns, own) {
		switch column, isKnown := known[present.Target]; {
		case slices.Contains(stray, present.Target):
		case !isKnown:
			found.Table.Shape[present.Target] = t.foreignType(present)
		case t.Dialect.Land(column) == present || t.isWidenedEarly(t.Dialect.Land(column), present):
			found.Table.Shape[column.Target] = column.Type
		default:
			found.Table.Shape[column.Target] = t.foreignType(present)
		}
	}
	return found, nil
}

// foreignType returns the type of a column that the state does not account for.
func (t *Target) foreignType(column schema.Column) landing.Type {
	if t.Dialect.SharesTypes {
		return landing.Type{Kind: landing.Kind(t.Dialect.Type(column.Type))}
	}
	return column.Type
}

// isWidenedEarly reports whether a column is one that is widened before a load's transaction, which changes no value.
func (t *Target) isWidenedEarly(narrow, wide schema.Column) bool {
	return !t.Dialect.TransactionalDDL && narrow.Target == wide.Target && t.Dialect.WidensInPlace(narrow.Type, wide.Type)
}

// hasColumns reports whether the table has exactly these columns and viewsync's own.
func (t *Target) hasColumns(columns schema.Columns) bool {
	wanted := t.Dialect.TargetColumns(columns)
	return len(wanted) == len(t.stored.columns) && len(without(wanted, t.stored.columns)) == 0
}

// without compares both names and types.
func without(some, others schema.Columns) schema.Columns {
	excluded := make(map[schema.Column]bool, len(others))
	for _, column := range others {
		excluded[column] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(column schema.Column) bool { return excluded[column] })
}

func (t *Target) historyName() warehouse.Name {
	return t.besideTarget(t.location.Table.History().Table)
}

// historyColumns returns nil if there is no such table.
func (t *Target) historyColumns(ctx context.Context) (schema.Columns, error) {
	description, err := t.describe(ctx, t.historyName())
	if description == nil {
		return nil, err
	}
	return description.Columns, err
}

// InspectHistory says what is under the history's name.
func (t *Target) InspectHistory(ctx context.Context) (warehouse.HistoryStatus, error) {
	if t.asleep { // It is as the last commit left it.
		return warehouse.HistoryFilled, nil
	}
	columns, err := t.historyColumns(ctx)
	switch {
	case err != nil || columns == nil:
		return warehouse.HistoryAbsent, t.diagnose(ctx, err)
	case !history.IsOne(t.Dialect, columns):
		return warehouse.HistoryForeign, nil
	}
	rows, err := t.countRows(ctx, "(SELECT 1 AS N FROM "+t.historyName().SQL+" LIMIT 1) H")
	if rows == 0 {
		return warehouse.HistoryEmpty, t.diagnose(ctx, err)
	}
	return warehouse.HistoryFilled, nil
}
