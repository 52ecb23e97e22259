package warehousetest

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

const task = `the \ task's name`

// suite is one test's hold on one table.
type suite struct {
	*testing.T
	warehouse *warehouse.Warehouse
	dialect   *warehouse.Dialect
	at        api.Location
}

// on returns the suite for another table of the same schema.
func (s suite) on(table string) suite {
	s.at.Table.Table = table
	return s
}

// inWorkSchema returns the suite for one of viewsync's own tables.
func (s suite) inWorkSchema(table string) suite {
	s.at.Table = api.TableName{Schema: s.at.WorkSchema, Table: table}
	return s
}

func (s suite) name() warehouse.Name { return s.dialect.Name(s.at) }

func (s suite) target() *sqlcore.Target {
	same := func(context.Context) (*warehouse.Warehouse, error) { return s.warehouse, nil }
	return sqlcore.NewTarget(s.warehouse, sqlcore.NewShared(1, same), task, s.at)
}

func (s suite) claim() *sqlcore.Target {
	s.Helper()
	target := s.target()
	_, err := target.Claim(s.Context())
	require.NoError(s, err)
	return target
}

func (s suite) inspect() warehouse.Found {
	s.Helper()
	found, err := s.target().Inspect(s.Context())
	require.NoError(s, err)
	return found
}

// timeOf returns the time of a generation's rows.
func timeOf(generation int64) time.Time {
	return time.Date(2024, 2, 29, int(generation), 0, 0, 123456000, time.UTC)
}

func stateOf(generation int64, columns schema.Columns, rows int) state.State {
	return state.State{
		Generation: generation, Rows: int64(rows), Layout: schema.Layout{Columns: columns},
		Owner: state.Owner{Relation: `it's a "view" \ ? $1 é`}, LastRun: state.Run{ID: "run"},
	}
}

func rowsOf(generation int64, columns schema.Columns, replace bool) sqlcore.Rows {
	return sqlcore.Rows{Replace: replace, Columns: columns.Synced(), Table: columns, Stamp: warehouse.Stamp{Generation: generation, At: timeOf(generation)}}
}

func (s suite) stage(target *sqlcore.Target, rows sqlcore.Rows, data table) sqlcore.Staged {
	s.Helper()
	candidate, err := target.Stage(s.Context(), rows, s.batches(data), 0)
	require.NoError(s, err)
	return sqlcore.Staged{Rows: rows, Candidate: candidate}
}

func (s suite) stageRemovals(target *sqlcore.Target, staged *sqlcore.Staged, removed table) {
	s.Helper()
	removals, err := target.StageRemovals(s.Context(), removed.hashes())
	require.NoError(s, err)
	staged.Removals, staged.Removed = removals, int64(len(removed.rows))
}

// replacing claims the table, and stages a Full load.
func (s suite) replacing(generation int64, data table) sqlcore.Part {
	s.Helper()
	target := s.claim()
	return sqlcore.Part{Target: target, Change: sqlcore.Change{
		State: stateOf(generation, data.columns, len(data.rows)), Staged: s.stage(target, rowsOf(generation, data.columns, true), data), Started: time.Now(),
	}}
}

// merging claims the table, and stages a merge.
func (s suite) merging(generation int64, added, removed table) sqlcore.Part {
	s.Helper()
	rows := int(s.inspect().Rows()) + len(added.rows) - len(removed.rows)
	target, staged := s.claim(), sqlcore.Staged{Rows: rowsOf(generation, added.columns, false)}
	if len(added.rows) > 0 {
		staged = s.stage(target, staged.Rows, added)
	}
	s.stageRemovals(target, &staged, removed)
	return sqlcore.Part{Target: target, Change: sqlcore.Change{State: stateOf(generation, added.columns, rows), Staged: staged, Started: time.Now()}}
}

// commit also discards what was staged, whether or not it was published.
func (s suite) commit(parts ...sqlcore.Part) error {
	s.Helper()
	_, refusal, err := sqlcore.Commit(s.Context(), parts)
	for _, part := range parts {
		require.NoError(s, part.Target.Discard(s.Context()))
		if err == nil && refusal == nil && part.Change.Auditor != nil {
			stored, err := part.Target.StateAt(s.Context(), part.Target.Location())
			require.NoError(s, err)
			require.Equal(s, passed, stored.LastRun.Result.Audits, "the state has to hold the audit's result")
		}
	}
	return failureOf(refusal, err)
}

// Commit is sqlcore.Commit for a test that wants only an error, which a wrong count is too.
func Commit(ctx context.Context, parts ...sqlcore.Part) error {
	_, refusal, err := sqlcore.Commit(ctx, parts)
	return failureOf(refusal, err)
}

func failureOf(refusal *sqlcore.Refusal, err error) error {
	if refusal != nil {
		return *refusal.Count
	}
	return err
}

func (s suite) load(generation int64, data table) {
	s.Helper()
	require.NoError(s, s.commit(s.replacing(generation, data)))
}

// requireHolds checks the state, the shape, the hashes and the values.
func (s suite) requireHolds(generation int64, data table) {
	s.Helper()
	s.requireHashes(generation, data)
	require.ElementsMatch(s, data.rows, s.read(data.columns.Synced().Names()...))
}

func (s suite) requireHashes(generation int64, data table) {
	s.Helper()
	found := s.inspect()
	require.Equal(s, &warehouse.Table{Shape: data.columns.Shape(), HasOwnColumns: true, Rows: int64(len(data.rows))}, found.Table)
	found.State.LastRun.Result.Audits = nil // commit has checked them.
	require.Equal(s, s.dialect.SlowStatements, found.State.Commit.Token != "")
	found.State.Commit = state.Commit{}
	require.Equal(s, new(stateOf(generation, data.columns, len(data.rows))), found.State)

	var hashes []rowhash.Hash
	require.NoError(s, s.target().Hashes(s.Context(), nil, found.Rows(), appendTo(&hashes)))
	require.ElementsMatch(s, data.hashes(), hashes)
}

func appendTo(hashes *[]rowhash.Hash) func(rowhash.Hash) bool {
	return func(hash rowhash.Hash) bool {
		*hashes = append(*hashes, hash)
		return true
	}
}

// result is a warehouse.Sink.
type result struct {
	columns []warehouse.ResultColumn
	rows    []string
}

func (r *result) Columns(columns []warehouse.ResultColumn) error {
	r.columns = slices.Clone(columns)
	return nil
}

func (r *result) Row(cells []*string) error {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = null
		if cell != nil {
			texts[i] = *cell
		}
	}
	r.rows = append(r.rows, strings.Join(texts, separator))
	return nil
}

func (s suite) selectList(columns ...string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = s.dialect.Column(name)
	}
	return "SELECT " + strings.Join(quoted, ", ")
}

func (s suite) query(defaultSchema, query string) (found result) {
	s.Helper()
	require.NoError(s, s.warehouse.Select(s.Context(), defaultSchema, query, &found))
	return found
}

// read returns some columns of all the table's rows.
func (s suite) read(columns ...string) []string {
	s.Helper()
	return s.query(s.name().Schema, s.selectList(columns...)+" FROM "+s.name().SQL).rows
}

// listed returns the tables and views of the schema whose names start as the table's.
func (s suite) listed() (tables []string) {
	s.Helper()
	objects, err := s.warehouse.List(s.Context(), s.at.Database, api.Identifier(s.at.Table.Schema), s.at.Table.Table)
	require.NoError(s, err)
	for _, object := range objects {
		tables = append(tables, object.Table)
	}
	return tables
}

func (s suite) exists(name warehouse.Name) bool {
	s.Helper()
	description, err := s.warehouse.Describe(s.Context(), warehouse.Object{Name: name}, false)
	require.NoError(s, err)
	return description != nil
}

// define makes the table or view as someone else would.
func (s suite) define(definition warehouse.Definition) {
	s.Helper()
	definition.Name = s.name()
	_, err := s.warehouse.Define(s.Context(), definition)
	require.NoError(s, err)
}
