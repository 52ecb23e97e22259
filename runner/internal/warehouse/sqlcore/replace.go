package sqlcore

import (
	"context"
	"slices"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// newRows returns the query for the rows of a Full load. With history, those that the target has too keep their generation and time.
func (w *write) newRows() string {
	if w.change.recording().Carries() {
		return w.historySQL(w.change.recording()).Carried(w.change.recording(), w.change.Staged.Rows.Table)
	}
	return w.target.selectCandidate(w.change.Staged)
}

// replace makes the target equal to the candidate, within the transaction.
func (w *write) replace(ctx context.Context) error {
	t := w.target
	if t.Dialect.Overwrites {
		return t.runAll(ctx, warehouse.Routine, w.insertion("INSERT OVERWRITE", w.newRows()))
	}
	swaps, err := w.swaps(ctx)
	if err != nil {
		return err
	}
	table, rows := w.change.Staged.Candidate, w.newRows()
	if w.change.recording().Carries() { // That query reads the old rows, which are about to go.
		if table, err = t.defineStaged(ctx, stagedTable{name: t.newStagedName(swaps)}, warehouse.Definition{Query: rows}); err != nil {
			return err
		}
		rows = "SELECT * FROM " + table.SQL
	}
	if swaps {
		return w.swap(ctx, table)
	}

	// Unlike TRUNCATE, DELETE leaves the old rows to readers until the commit.
	if _, err := t.run(ctx, deletion(t.name.SQL, "", warehouse.Unbounded)); err != nil {
		return err
	}
	for _, alteration := range t.alterEmptyTable(t.Dialect.TargetColumns(w.change.Staged.Rows.Table)) {
		if _, err := t.run(ctx, warehouse.Statement{SQL: alteration, Kind: warehouse.DDL, Alters: t.name.SQL}); err != nil {
			return err
		}
	}
	return t.runAll(ctx, warehouse.Unbounded, w.insertion("INSERT", rows))
}

// swaps is false for a table that can keep the extras that people have given it.
func (w *write) swaps(ctx context.Context) (bool, error) {
	t, rows := w.target, w.change.Staged.Rows
	if !t.mayBeRenamed(rows) || !t.hasColumns(rows.Table) {
		return t.mayBeRenamed(rows), nil
	}
	description, err := t.describeWithExtras(ctx)
	return err == nil && !description.HasExtras, err
}

func (w *write) swap(ctx context.Context, table warehouse.Name) error {
	t := w.target
	var statements []string
	if t.stored.columns != nil {
		statements = append(statements, "DROP TABLE IF EXISTS "+t.name.SQL)
	}
	return t.runAll(ctx, warehouse.DDL, append(statements,
		"ALTER TABLE "+table.SQL+" RENAME TO "+names.Quote(t.name.Table),
		"COMMENT ON TABLE "+t.name.SQL+" IS "+t.Dialect.Text(warehouse.Comment(t.task.Name)))...)
}

// alterEmptyTable returns the statements that give the table the wanted columns, where it has no value to keep.
func (t *Target) alterEmptyTable(wanted schema.Columns) (statements []string) {
	d, alter := t.Dialect, "ALTER TABLE "+t.name.SQL+" "
	present, wantedNames := t.stored.columns.Names(), wanted.Names()
	for _, name := range present {
		if !slices.Contains(wantedNames, name) {
			statements = append(statements, alter+"DROP COLUMN "+names.Quote(name))
		}
	}
	for _, column := range without(wanted, t.stored.columns) {
		if slices.Contains(present, column.Name) {
			statements = append(statements, alter+"ALTER COLUMN "+d.Column(column.Target)+" SET DATA TYPE "+d.Declared(column.Type)+" USING NULL")
		} else {
			statements = append(statements, alter+"ADD COLUMN "+d.Definitions(column))
		}
	}
	return statements
}

// Loses says what people may have added to the table that a Full load of these columns would lose, if anything.
func (t *Target) Loses(ctx context.Context, columns schema.Columns) (string, error) {
	if t.needsRebuild(columns) {
		return t.Dialect.Extras, nil
	}
	if !t.Dialect.SwapsTables || t.stored.columns == nil || t.hasColumns(columns) {
		return "", nil
	}
	description, err := t.describeWithExtras(ctx)
	if err != nil || !description.HasExtras {
		return "", err
	}
	return t.Dialect.Extras, nil
}
