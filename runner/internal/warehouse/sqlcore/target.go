package sqlcore

import (
	"context"
	"crypto/rand"
	"errors"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// Target is one run's hold on one table. It writes nothing until it is claimed. Its methods are called one at a time.
type Target struct {
	Session
	location api.Location
	name     warehouse.Name
	token    string
	claimed  bool

	// stored and storedState are what the last inspection found.
	stored      *stored
	storedState state.State
	// storedView is the query that the last inspection of a model found in the intent.
	storedView string
	// staged are the tables that have yet to be discarded, and stagedSoFar counts all that there have been.
	staged      []stagedTable
	stagedSoFar int
	// redefined says that a model has been given a new definition, which no rollback takes back.
	redefined bool
}

// NewTarget returns a task's Target.
func NewTarget(w *warehouse.Warehouse, task string, at api.Location) *Target {
	return &Target{Session: NewSession(w, warehouse.Task{Name: task, Target: at.Table}), location: at, name: w.Dialect.Name(at), token: rand.Text()}
}

// Location returns where the table is.
func (t *Target) Location() api.Location { return t.location }

// Redefined reports whether a model has its new definition, although the commit may have failed.
func (t *Target) Redefined() bool { return t.redefined }

// InWorkSchema returns the location of one of viewsync's own tables.
func (t *Target) InWorkSchema(table string) api.Location {
	at := t.location
	at.Table = api.TableName{Schema: at.WorkSchema, Table: table}
	return at
}

func (t *Target) workTable(table string) warehouse.Name { return t.Dialect.Name(t.InWorkSchema(table)) }

func (t *Target) besideTarget(table string) warehouse.Name {
	at := t.location
	at.Table.Table = table
	return t.Dialect.Name(at)
}

// Claim writes a fresh token into the state, which bars earlier runs from publishing, and finishes what they have left
// half done. It returns the table as it then is. A second call takes nothing back from a later run.
func (t *Target) Claim(ctx context.Context) (warehouse.Found, error) {
	if t.claimed {
		t.stored = nil // A commit that failed may have changed the table's shape.
	}
	err := t.claim(ctx)
	if err == nil {
		err = t.inspect(ctx)
	}
	if err == nil && t.stored.intent.encode() != "" {
		err = t.recoverIntent(ctx)
	}
	if err != nil {
		return warehouse.Found{}, t.diagnose(ctx, err)
	}
	return t.found()
}

// ClaimModel is Claim for a model, whose table or view may have any columns. It returns only the state, which is empty for a new one.
func (t *Target) ClaimModel(ctx context.Context) (state.State, error) {
	if err := t.claim(ctx); err != nil {
		return state.State{}, t.diagnose(ctx, err)
	}
	stored, err := t.StateAt(ctx, t.location)
	return warehouse.Found{State: stored}.Stored(), t.diagnose(ctx, err)
}

func (t *Target) claim(ctx context.Context) error {
	if t.claimed {
		return t.fenced(ctx, warehouse.Claim)
	}
	table, condition := t.Dialect.State(t.location)
	takeToken := warehouse.Statement{
		SQL:  "UPDATE " + table.SQL + " SET TOKEN = " + t.Dialect.Parameter(1, landing.Text) + where(condition),
		Args: []string{t.token}, Kind: warehouse.Claim,
	}
	rows, err := t.run(ctx, takeToken)
	if warehouse.HasCause(err, warehouse.Missing) || err == nil && rows == 0 {
		if err = t.warehouse.SetUp(t.tagged(ctx), t.location); err == nil {
			rows, err = t.run(ctx, takeToken)
		}
	}
	if err != nil {
		return err
	}
	if rows != 1 {
		cure := "DROP TABLE " + table.SQL
		if condition != "" {
			cure = "DELETE FROM " + table.SQL + where(condition)
		}
		return fault.New(api.ReasonDestinationFailed, "its state has %d rows, and needs one: run %s, then sync once with allow Adopt", rows, cure)
	}
	t.claimed = true
	return t.discardEarlierRuns(ctx)
}

// isSuperseded is for use outside a transaction.
func (t *Target) isSuperseded(ctx context.Context) bool {
	return t.claimed && !t.Dialect.Exclusive && errors.Is(t.confirmClaim(ctx), warehouse.ErrSuperseded)
}

// diagnose finds out why a statement about the target has failed, and gives the error its reason and its fix. It may ask the warehouse:
// a later run drops this one's staged tables when it claims the target, so any failure may mean just that.
func (t *Target) diagnose(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() != nil || fault.Reason(err) != "" || errors.Is(err, warehouse.ErrSuperseded):
		return err
	case t.isSuperseded(ctx):
		return warehouse.ErrSuperseded
	case warehouse.HasCause(err, warehouse.Missing) && t.claimed && t.warehouse.SetUp(t.tagged(ctx), t.location) == nil:
		return fault.New(api.ReasonDestinationFailed, "something that the sync of %s needs is gone or another role's (%w). What was dropped "+
			"from the work schema has been made again, so run again; if it is another role's, set another destination.workSchema", t.name.SQL, err)
	case warehouse.HasCause(err, warehouse.Denied, warehouse.Missing) && t.Dialect.ExplainDenied != nil:
		return t.Dialect.ExplainDenied(t.name, err)
	}
	return err
}
