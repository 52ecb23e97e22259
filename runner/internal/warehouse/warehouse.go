// Package warehouse is what the sync needs from a database that it loads.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/audit"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// ErrSuperseded says that a later run has claimed the target. Nothing was published.
var ErrSuperseded = errors.New("a later run has claimed the target")

// RowCountError says that the target would not have had as many rows as it should. Nothing was published.
type RowCountError struct{ Have, Want int64 }

func (e RowCountError) Error() string {
	return fmt.Sprintf("the target's row count differs from the rows read: %d against %d", e.Have, e.Want)
}

// Warehouse is a database that holds targets.
type Warehouse interface {
	// Target starts one attempt at a table. Nothing is written until it is claimed.
	Target(name api.TableName, task string) Target
	// Engine runs the SQL of a task's model.
	Engine(task string) Engine
	// RollsBackDDL says that tables and views can be made within a Transaction.
	RollsBackDDL() bool
	// Landing returns the name and type that each column gets, or why one cannot land.
	Landing(columns schema.Columns) ([]string, error)
	// Limits says where it holds less than a source can.
	Limits() value.Limits
	// CheckSchema fails if a run could not create what it needs in a schema, or in the work schema. It leaves nothing behind.
	CheckSchema(ctx context.Context, name string, work bool) error
	Close() error
}

// Target is one attempt at writing one table. Its methods are called one at a time.
type Target interface {
	// Inspect returns the table and its state as they are.
	Inspect(ctx context.Context) (Found, error)
	// Claim writes a fresh token into the state, which bars earlier attempts from publishing, and inspects.
	Claim(ctx context.Context) (Found, error)
	// ClaimState is Claim for a model, and returns only the state.
	ClaimState(ctx context.Context) (*State, error)
	// Published returns the table's rows.
	Published() key.Rows
	// Hashes passes each row's hash to each, the zero Hash for NULL, until it returns false.
	Hashes(ctx context.Context, each func(rowhash.Hash) bool) error
	// HashesWithin returns those of a window's rows.
	HashesWithin(ctx context.Context, window *axis.Window) ([]rowhash.Hash, error)
	// SampleValues returns a column of up to limit of the table's rows, taken at random.
	SampleValues(ctx context.Context, column schema.Column, limit int) ([]axis.Point, error)
	// InspectHistory says what is under the history's name. It comes before a publication that changes the history.
	InspectHistory(ctx context.Context) (HistoryStatus, error)

	Stager
	// Staged returns the candidate's rows.
	Staged() key.Rows
	// HashesOfStagedKeys returns those of the table's rows that share their key with one of the candidate.
	HashesOfStagedKeys(ctx context.Context, key schema.Columns) ([]rowhash.Hash, error)
	// Overlap compares the candidate's keys with the table's.
	Overlap(ctx context.Context, key schema.Columns) (Overlap, error)

	// Loses says what people may have added to the table that a replacement with these columns would lose, if anything.
	Loses(columns schema.Columns) string
	// Publish applies what was staged and writes the state, wholly or not at all.
	Publish(ctx context.Context, publication Publication) error
	// These are the parts of Publish. Prepare comes before its Transaction, and Finish after it.
	// Apply writes the state and the rows; Conclude audits them, and logs the run.
	Prepare(ctx context.Context, publication Publication) error
	Apply(ctx context.Context, publication Publication) error
	Conclude(ctx context.Context, publication Publication) error
	Finish(ctx context.Context, publication Publication)
	// Transaction commits what work does through any of the warehouse's targets and engines, or none of it. Work has to Apply this one.
	Transaction(ctx context.Context, work func() error) error
	// CleanUp removes what this attempt staged. What dead attempts left is gone by then too.
	CleanUp(ctx context.Context) error
}

// Stager takes what a read finds.
type Stager interface {
	// Stage loads rows into a candidate, in place of any that this attempt staged before.
	Stage(ctx context.Context, load Load) error
	// StageRemovals marks the table's rows that a merge is to remove.
	StageRemovals(ctx context.Context, hashes []rowhash.Hash) error
}

// Found is a table and its state.
type Found struct {
	// State is nil if no run has published to the table.
	State *State
	// Table is nil if there is none.
	Table *Table
}

// Table describes what is in the warehouse under a target's name.
type Table struct {
	// Shape leaves out viewsync's own columns.
	Shape schema.Shape
	// HasOwnColumns says that all of viewsync's own columns are there.
	HasOwnColumns bool
	Rows          int64
}

// Fits reports whether rows of these columns can be written into the table as it is.
func (t *Table) Fits(columns schema.Columns) bool {
	return t.HasOwnColumns && !schema.Compare(t.Shape, columns.Shape()).Any()
}

// HistoryStatus says what is in the warehouse under the name of a target's history.
type HistoryStatus int

// What can be there.
const (
	HistoryAbsent HistoryStatus = iota
	HistoryEmpty
	HistoryFilled
	// HistoryForeign is a table or view that is no history.
	HistoryForeign
)

// Write is what a publication does to the table.
type Write int

// The kinds of write.
const (
	// WriteNothing leaves the table alone.
	WriteNothing Write = iota
	// WriteReplace makes the table equal to the candidate, in shape too.
	WriteReplace
	// WriteMerge removes the marked rows and adds the candidate's.
	WriteMerge
)

// Load is a stream of rows to stage.
type Load struct {
	// Write is how the rows are going to be published.
	Write Write
	// Columns are those of the batches. Table has them in the table's order, with those that are only kept.
	Columns, Table schema.Columns
	Generation     int64
	At             time.Time
	// HashSet is how many bytes of the process's memory are held for hashes meanwhile.
	HashSet int64
	// Batches have the schema that value.ArrowSchema gives. Stage reads until it is closed.
	Batches <-chan arrow.RecordBatch
}

// Overlap counts the distinct keys of the candidate that the table has too.
type Overlap struct {
	// Staying is how many belong to a row that is not marked for removal.
	Staying int64
	// Leaving is how many belong to one that is.
	Leaving int64
}

// Publication is the end of a run.
type Publication struct {
	Write Write
	// Rows is how many rows the table has to have after a write.
	Rows int64
	// CopyAside names a table in the work schema that gets the table's old contents first.
	CopyAside string
	State     State
	// History and Log are nil if there is none to change. Only one of them records.
	History, Log *history.Change
	// Audit, if it is set, is shown the table before the commit, and may be shown it before that too. It returns the state to store after all.
	Audit func(ctx context.Context, table audit.Target) (State, error)
	// SyncStarted is when the sync began. If it is set, the log of runs gets a row.
	SyncStarted time.Time
}

// Recording returns the change that takes the rows which end, if any.
func (p Publication) Recording() *history.Change { return cmp.Or(p.Log, p.History) }
