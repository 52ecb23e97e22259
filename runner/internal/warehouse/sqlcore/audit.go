package sqlcore

import (
	"context"
	"fmt"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// auditBeforeDDL shows the rules the candidate if the table needs DDL that no rollback would undo.
// Rules that share a commit with other tables may read their new rows, and so have to wait for it.
func (w *write) auditBeforeDDL(ctx context.Context) error {
	t, change := w.target, w.change
	if change.Auditor == nil || !w.alone || !change.Staged.Rows.Replace || len(without(t.Dialect.TargetColumns(change.Staged.Rows.Table), t.stored.columns)) == 0 {
		return nil
	}
	return w.judge(ctx, audited{target: t, standIn: t.selectCandidate(change.Staged), readsCandidate: true})
}

func (w *write) auditInTransaction(ctx context.Context) error {
	table := audited{target: w.target}
	// Without transactional DDL the default schema cannot change either, and is that of another table.
	if !w.target.Dialect.TransactionalDDL && w.defaultSchema != w.target.name.Schema {
		table.standIn = "SELECT * FROM " + w.target.name.SQL
	}
	return w.judge(ctx, table)
}

// judge puts the results into the state, in the place of any from an earlier call.
func (w *write) judge(ctx context.Context, table audited) error {
	verdict, err := w.change.Auditor.Judge(ctx, table)
	switch {
	case err != nil:
		return err
	case verdict.Aborted || verdict.Stops != nil:
		return auditError{verdict}
	}
	w.change.State.LastRun.Result = audit.Report(w.part.Change.State.LastRun.Result, verdict.Results)
	return nil
}

// audited implements audit.Target.
type audited struct {
	target *Target
	// standIn, if it is set, is a query whose rows take the table's place.
	standIn        string
	readsCandidate bool
}

func (a audited) Table() string { return a.target.name.SQL }

func (a audited) Column(column schema.Column) string { return a.target.Dialect.Column(column.Target) }

func (a audited) Aggregate(function string, column schema.Column) string {
	return a.target.Dialect.Aggregate(function, "T."+a.Column(column), column.Type)
}

func (a audited) Value(ctx context.Context, query string) (audit.Figure, error) {
	t := a.target
	query, err := t.Dialect.Syntax.Query(query)
	if err != nil {
		return audit.Figure{}, err
	}
	query = "SELECT (" + query + ")"
	if a.standIn != "" {
		query = fmt.Sprintf("WITH %s AS (%s) %s", names.Quote(t.name.Table), a.standIn,
			t.Dialect.Syntax.Unqualify(query, names.Bare(string(t.location.Database)), t.name.Schema, t.name.Table))
	}
	var sink figureSink
	err = t.warehouse.Select(t.tagged(ctx), t.name.Schema, query, &sink)
	// A later run drops this one's candidate, so the query need not be at fault.
	if a.readsCandidate && warehouse.HasCause(err, warehouse.Missing) && t.isSuperseded(ctx) {
		return audit.Figure{}, warehouse.ErrSuperseded
	}
	return sink.figure, asRefusal(ctx, err)
}

// figureSink takes a result of one value.
type figureSink struct{ figure audit.Figure }

func (s *figureSink) Columns(columns []warehouse.ResultColumn) error {
	s.figure.IsText, s.figure.IsFloat = columns[0].IsText, columns[0].IsFloat
	return nil
}

func (s *figureSink) Row(cells []*string) error {
	if cells[0] != nil {
		s.figure.Text = new(*cells[0])
	}
	return nil
}
