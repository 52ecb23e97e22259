package duckdb

import (
	"context"
	"crypto/rand"
	"slices"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

func (t *target) Publish(ctx context.Context, publication warehouse.Publication) error {
	err := t.persist(ctx, func() error {
		return t.Transaction(ctx, func() error {
			if err := t.Apply(ctx, publication); err != nil {
				return err
			}
			return t.Conclude(ctx, publication)
		})
	})
	if err == nil {
		t.Finish(ctx, publication)
	}
	return err
}

func (*target) Prepare(context.Context, warehouse.Publication) error { return nil }

func (t *target) Apply(ctx context.Context, publication warehouse.Publication) error {
	if err := t.makeRoomFor(ctx, publication); err != nil {
		return err
	}
	t.untidy = t.untidy || t.callsForCompacting(publication)
	if err := t.writeState(ctx, publication.State); err != nil {
		return err
	}
	if err := t.prepareHistory(ctx, publication.History); err != nil {
		return err
	}
	// The log goes by the name that an engine gives it.
	if err := t.execAll(ctx, append([]string{"USE " + alias}, t.history().Forget(publication.Log, nil)...)); err != nil {
		return err
	}
	return t.writeRows(ctx, publication)
}

// smallTable is the number of rows below which no index needs memory of its own.
const smallTable = 10_000

func (t *target) makeRoomFor(ctx context.Context, publication warehouse.Publication) error {
	if publication.Write == warehouse.WriteMerge {
		// One transaction cannot end a row group half-way, as a Full load does between its slices.
		needed := t.needs(len(publication.State.Columns)+len(ownTypes), t.heldAtOnce)
		if err := t.require(ctx, needed, 0, "so many large rows in one merge", "load them with action Full (viewsync run --full)"); err != nil {
			return err
		}
		if err := t.giveMore(ctx, (publication.Rows+t.removed)*versionBytes); err != nil {
			return err
		}
		if t.seen != nil && max(t.seen.Rows, publication.Rows) >= smallTable {
			if err := t.noteCustomised(ctx); err != nil {
				return err
			}
		}
	}
	if t.customised || publication.CopyAside != "" || publication.Recording() != nil {
		return t.giveAll(ctx)
	}
	return nil
}

func (t *target) Conclude(ctx context.Context, publication warehouse.Publication) (err error) {
	if publication.Audit != nil {
		if publication.State, err = publication.Audit(ctx, audited{t}); err == nil {
			err = t.writeState(ctx, publication.State)
		}
	}
	if err != nil || publication.SyncStarted.IsZero() {
		return err
	}
	return t.logRun(ctx, publication)
}

// Finish reports no error: the rows are published, and the next run does what is left.
func (t *target) Finish(ctx context.Context, publication warehouse.Publication) {
	if change := publication.History; change != nil && change.Shape != nil {
		_ = t.Transaction(ctx, func() error { return t.conformHistory(ctx, publication.State.Columns, publication.State.Generation) })
	}
}

// writeState is also the fence: it finds no row once another attempt has claimed the target.
func (t *target) writeState(ctx context.Context, state warehouse.State) error {
	text, err := state.Encode()
	if err != nil {
		return err
	}
	result, err := t.conn.ExecContext(ctx, "UPDATE "+t.workTable("state")+" SET state = ?::VARCHAR"+stateRow+" AND token = ?",
		text, t.folded.Schema, t.folded.Table, t.token)
	if err != nil {
		return err
	}
	updated, err := result.RowsAffected()
	if err == nil && updated == 0 {
		return warehouse.ErrSuperseded
	}
	return err
}

func (t *target) writeRows(ctx context.Context, publication warehouse.Publication) error {
	var statements []string
	if publication.CopyAside != "" {
		statements = append(statements, "CREATE TABLE "+t.workTable(publication.CopyAside)+" AS FROM "+qualified(t.name))
	}
	switch publication.Write {
	case warehouse.WriteNothing:
		return nil
	case warehouse.WriteMerge:
		statements = append(statements, slices.Concat(t.history().RecordMerge(publication.Recording()), t.deleteAndInsert(t.leaving(), t.candidate))...)
	case warehouse.WriteReplace:
		statements = append(statements, t.replace(publication)...)
	}
	if err := t.execAll(ctx, statements); err != nil {
		return err
	}
	var rows int64
	err := t.conn.QueryRowContext(ctx, "SELECT count(*) FROM "+qualified(t.name)).Scan(&rows)
	if err == nil && rows != publication.Rows {
		return warehouse.RowCountError{Have: rows, Want: publication.Rows}
	}
	return err
}

// loadIndexes loads any that someone added. A unique one that is loaded only after a delete still sees the old keys.
func loadIndexes(table string) string { return "INSERT INTO " + table + " FROM " + table + " LIMIT 0" }

// deleteAndInsert is how DuckDB updates a wide row anyway, and needs no key.
func (t *target) deleteAndInsert(condition, candidate string) []string {
	statements := []string{loadIndexes(qualified(t.name)), "DELETE FROM " + qualified(t.name) + " t WHERE " + condition}
	if candidate != "" {
		statements = append(statements, "INSERT INTO "+qualified(t.name)+" BY NAME FROM "+candidate)
	}
	return statements
}

// replace swaps the candidate in, unless that would lose an index, a constraint
// or a comment that someone gave a table of the same shape.
func (t *target) replace(publication warehouse.Publication) []string {
	columns, candidate := publication.State.Columns, t.candidate
	statements := t.history().RecordReplace(publication.Recording())
	if publication.Recording().Carries() {
		t.carried = qualified(api.TableName{Schema: t.name.Schema, Table: candidatePrefix + rand.Text()})
		statements, candidate = append(statements, "CREATE TABLE "+t.carried+" AS "+t.history().Carried(publication.Recording(), columns)), t.carried
	}
	if t.customised && t.seen.Fits(columns) {
		return append(statements, t.deleteAndInsert("true", candidate)...)
	}
	return append(statements, "DROP TABLE IF EXISTS "+qualified(t.name), "ALTER TABLE "+candidate+" RENAME TO "+names.Quote(t.name.Table),
		comment("TABLE", qualified(t.name), warehouse.Comment(t.task)))
}

func (t *target) Loses(columns schema.Columns) string {
	if t.customised && !t.seen.Fits(columns) {
		return "the indexes, constraints or comments"
	}
	return ""
}

func (t *target) logRun(ctx context.Context, publication warehouse.Publication) error {
	owner, run := publication.State.Owner, publication.State.LastRun
	rows := run.Result.Rows
	return t.exec(ctx, "INSERT INTO "+t.workTable("runs")+` (
			run_id, namespace, pipeline, task, source_relation, target_schema, target_table, mode, generation,
			rows_read, rows_inserted, rows_updated, rows_deleted, started_at, finished_at
		) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, now())`,
		run.ID, owner.Namespace, owner.Pipeline, run.Result.Task, owner.Relation, t.name.Schema, t.name.Table,
		string(run.Result.Mode), publication.State.Generation,
		rows.Read, rows.Inserted, rows.Updated, rows.Deleted, publication.SyncStarted.UTC())
}
