package sqlcore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// doubtTimeout is enough to outwait the lock of a transaction whose COMMIT was lost.
const doubtTimeout = 11 * time.Minute

// intent is stored before DDL that commits at once, so that another run can finish what a killed one began.
type intent struct {
	// Stray names columns that are to go: until a load commits, those added for it; then, those that it left behind.
	Stray []string `json:"stray,omitempty"`
	// Rebuilt is the state that holds as soon as the table has its columns.
	Rebuilt string `json:"rebuilt,omitempty"`
	// Ends is the generation that the history already shows as having ended the rebuilt table's rows.
	Ends int64 `json:"ends,omitempty"`
	// View is the query that a model's view is to have. It stays after the commit.
	View string `json:"view,omitempty"`
}

// encode returns nothing for an empty intent.
func (i intent) encode() string {
	text, _ := json.Marshal(i) //nolint:errchkjson // Strings and numbers always encode.
	if string(text) == "{}" {
		return ""
	}
	return string(text)
}

// storeIntent is fenced, and shares one transaction with some statements.
func (t *Target) storeIntent(ctx context.Context, pending intent, statements ...string) error {
	store := func() error {
		if err := t.fenced(ctx, warehouse.Routine, setIntent(pending)); err != nil {
			return err
		}
		return t.runAll(ctx, warehouse.Unbounded, statements...)
	}
	if len(statements) == 0 {
		return store()
	}
	// Whichever way a lost COMMIT went, the next run finds the intent and the history alike.
	return t.warehouse.Transaction(t.tagged(ctx), &warehouse.Transaction{}, store)
}

// resolveIntent returns the state that holds, and the columns that have yet to be dropped.
func (t *Target) resolveIntent() (encodedState string, stray []string, err error) {
	pending := t.stored.intent
	if pending.Rebuilt != "" {
		rebuilt, err := state.Decode(pending.Rebuilt)
		if err != nil || t.hasColumns(rebuilt.Columns) {
			return pending.Rebuilt, nil, err
		}
	}
	stray = slices.DeleteFunc(t.stored.columns.Names(), func(name string) bool { return !slices.Contains(pending.Stray, name) })
	return t.stored.text, stray, nil
}

// recoverIntent finishes or undoes an earlier run's change of shape, if there is one.
func (t *Target) recoverIntent(ctx context.Context) error {
	if t.stored.intent.encode() == "" {
		return nil
	}
	encoded, stray, err := t.resolveIntent()
	switch {
	case err != nil:
	case encoded != t.stored.text:
		err = t.recordRebuild(ctx, encoded)
	case t.stored.intent.Ends > 0:
		err = t.undoHistory(ctx, t.stored.intent.Ends)
	default:
		err = t.dropStray(ctx, stray)
	}
	if err != nil {
		return err
	}
	return t.inspect(ctx)
}

func (t *Target) recordRebuild(ctx context.Context, encodedState string) error {
	rebuilt, err := state.Decode(encodedState)
	if err != nil {
		return err
	}
	started := time.Now().Add(-time.Duration(rebuilt.LastRun.Result.DurationMillis) * time.Millisecond)
	_, _, err = Commit(ctx, []Part{{Target: t, Change: Change{State: *rebuilt, Started: started, isRecovery: true}}})
	return err
}

func (t *Target) dropStray(ctx context.Context, stray []string) error {
	if len(stray) > 0 {
		quoted := make([]string, len(stray))
		for i, name := range stray {
			quoted[i] = names.Quote(name)
		}
		if err := t.confirmClaim(ctx); err != nil {
			return err
		}
		if err := t.runAll(ctx, warehouse.DDL, "ALTER TABLE "+t.name.SQL+" DROP COLUMN "+strings.Join(quoted, ", ")); err != nil {
			return fault.New(api.ReasonDestinationFailed, "%s is no longer synced, and cannot be dropped (%w): "+
				"unset any policy or clustering key that uses it, or drop it yourself", names.List(quoted), err)
		}
	}
	return t.storeIntent(ctx, intent{})
}

// undoHistory removes the versions that a generation ended for a rebuild which did not take place.
func (t *Target) undoHistory(ctx context.Context, generation int64) error {
	columns, err := t.historyColumns(ctx)
	if err != nil {
		return err
	}
	if columns == nil {
		return t.storeIntent(ctx, intent{})
	}
	return t.storeIntent(ctx, intent{}, history.Tables{Dialect: t.Dialect, History: t.historyName().SQL}.Undo(generation))
}

// resolveDoubt finds out whether a statement that publishes a state took effect, although its reply was lost.
// Only one that holdsLock on the state can be waited for, and so be shown to have failed.
func (t *Target) resolveDoubt(ctx context.Context, encodedState string, holdsLock bool, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), doubtTimeout)
	defer cancel()
	// This write waits until the transaction in doubt has ended, one way or the other.
	err := t.fenced(ctx, warehouse.Claim)
	superseded := errors.Is(err, warehouse.ErrSuperseded)
	var holding string
	if err == nil || superseded {
		holding, err = t.stateThatHolds(ctx)
	}
	switch {
	case err == nil && holding == encodedState:
		return nil
	case err == nil && !superseded && holdsLock:
		return fmt.Errorf("nothing was published: %w", cause)
	}
	return fault.New(api.ReasonOutcomeUnknown, "the connection to %s was lost while %s was published (%w). "+
		"It is wholly old or wholly new, and the next run finds out which", t.Dialect.Product, t.name.SQL, cause)
}

func (t *Target) stateThatHolds(ctx context.Context) (encoded string, err error) {
	row, err := t.readStateRow(ctx, t.location, warehouse.Poll)
	if err != nil || row.intent.Rebuilt == "" {
		return row.text, err
	}
	if err := t.inspect(ctx); err != nil {
		return "", err
	}
	encoded, _, err = t.resolveIntent()
	return encoded, err
}
