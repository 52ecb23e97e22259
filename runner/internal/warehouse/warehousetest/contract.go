// Package warehousetest is the contract that every warehouse has to pass.
package warehousetest

import (
	"context"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

var (
	columns = schema.Columns{
		{SourceColumn: schema.SourceColumn{Name: "id"}, Target: "id", Type: landing.Type{Kind: landing.BigInt}},
		{SourceColumn: schema.SourceColumn{Name: "n"}, Target: "n", Type: landing.DecimalOf(5, 1)},
	}
)

// row is an id, which is NULL if it is 0, and a number.
type row [2]int

// hash uses all 128 bits, so that a lost sign or a swapped half shows.
func (r row) hash() rowhash.Hash {
	return rowhash.Hash{Hi: uint64(r[0]) << 61, Lo: math.MaxUint64 - uint64(r[1])}
}

type suite struct {
	*testing.T
	warehouse.Warehouse
	table api.TableName
}

// Run runs the contract. open returns a warehouse and a schema that it lacks, and sees to its closing.
func Run(t *testing.T, open func(*testing.T) (warehouse.Warehouse, string)) {
	for name, test := range map[string]func(suite){
		"replace":                        suite.replace,
		"merge":                          suite.merge,
		"a later claim fences":           suite.fence,
		"a wrong count rolls back":       suite.wrongCount,
		"a cancelled publish rolls back": suite.cancelled,
		"keys are judged exactly":        suite.keys,
	} {
		t.Run(name, func(t *testing.T) {
			w, schema := open(t)
			test(suite{t, w, api.TableName{Schema: schema, Table: `The "Table" \ it's`}})
		})
	}
}

func (s suite) stage(write warehouse.Write, rows ...row) warehouse.Target {
	target := s.Target(s.table, "task")
	_, err := target.Claim(s.Context())
	require.NoError(s, err)

	batcher := value.NewBatcher(columns, func(schema.Column) value.Decoder { return (*value.Writer).Number }, true, s.Limits())
	for _, r := range rows {
		raw := [][]byte{nil, []byte(strconv.Itoa(r[1]))}
		if r[0] != 0 {
			raw[0] = []byte(strconv.Itoa(r[0]))
		}
		require.NoError(s, batcher.Append(raw, r.hash()))
	}
	batches := make(chan arrow.RecordBatch, 1)
	batches <- batcher.Take()
	close(batches)
	require.NoError(s, target.Stage(s.Context(), warehouse.Load{Write: write, Columns: columns, Table: columns, At: time.Now(), Batches: batches}))
	return target
}

func publication(write warehouse.Write, rows, generation int64) warehouse.Publication {
	return warehouse.Publication{Write: write, Rows: rows, SyncStarted: time.Now(), State: stateOf(generation)}
}

func stateOf(generation int64) warehouse.State {
	return warehouse.State{Generation: generation, Layout: schema.Layout{Columns: columns}}
}

func (s suite) load(generation int64, rows ...row) {
	target := s.stage(warehouse.WriteReplace, rows...)
	require.NoError(s, target.Publish(s.Context(), publication(warehouse.WriteReplace, int64(len(rows)), generation)))
	require.NoError(s, target.CleanUp(s.Context()))
}

func (s suite) requireHolds(generation int64, rows ...row) {
	target := s.Target(s.table, "task")
	found, err := target.Inspect(s.Context())
	require.NoError(s, err)
	require.Equal(s, &warehouse.Table{Shape: columns.Shape(), HasOwnColumns: true, Rows: int64(len(rows))}, found.Table)
	require.Equal(s, stateOf(generation), *found.State)

	var want, got []rowhash.Hash
	for _, r := range rows {
		want = append(want, r.hash())
	}
	require.NoError(s, target.Hashes(s.Context(), func(hash rowhash.Hash) bool {
		got = append(got, hash)
		return true
	}))
	require.ElementsMatch(s, want, got)
}

func (s suite) replace() {
	s.stage(warehouse.WriteReplace, row{1, 1})
	found, err := s.Target(s.table, "task").Inspect(s.Context())
	require.NoError(s, err)
	require.Zero(s, found, "a claim and a candidate show nothing")

	s.load(1, row{1, 1}, row{7, 1})
	s.requireHolds(1, row{1, 1}, row{7, 1})
	s.load(2)
	s.requireHolds(2)
}

func (s suite) merge() {
	s.load(1, row{1, 1}, row{2, 1}, row{3, 1})
	target := s.stage(warehouse.WriteMerge, row{2, 9}, row{4, 1})
	overlap, err := target.Overlap(s.Context(), columns[:1])
	require.NoError(s, err)
	require.Equal(s, warehouse.Overlap{Staying: 1}, overlap)

	require.NoError(s, target.StageRemovals(s.Context(), []rowhash.Hash{row{2, 1}.hash(), row{3, 1}.hash()}))
	overlap, err = target.Overlap(s.Context(), columns[:1])
	require.NoError(s, err)
	require.Equal(s, warehouse.Overlap{Leaving: 1}, overlap)

	require.NoError(s, target.Publish(s.Context(), publication(warehouse.WriteMerge, 3, 2)))
	s.requireHolds(2, row{1, 1}, row{2, 9}, row{4, 1})
}

func (s suite) fence() {
	s.load(1, row{1, 1})
	for _, write := range []warehouse.Write{warehouse.WriteNothing, warehouse.WriteMerge, warehouse.WriteReplace} {
		stalled := s.stage(max(write, warehouse.WriteReplace), row{2, 2})
		s.load(2, row{3, 3})
		require.ErrorIs(s, stalled.Publish(s.Context(), publication(write, 1, 9)), warehouse.ErrSuperseded)
		require.NoError(s, stalled.CleanUp(s.Context()))
		s.requireHolds(2, row{3, 3})
	}
}

func (s suite) wrongCount() {
	s.load(1, row{1, 1})
	for _, write := range []warehouse.Write{warehouse.WriteMerge, warehouse.WriteReplace} {
		require.ErrorIs(s, s.stage(write, row{2, 2}).Publish(s.Context(), publication(write, 5, 2)),
			warehouse.RowCountError{Have: map[warehouse.Write]int64{warehouse.WriteMerge: 2, warehouse.WriteReplace: 1}[write], Want: 5})
		s.requireHolds(1, row{1, 1})
	}
}

func (s suite) cancelled() {
	s.load(1, row{1, 1})
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	require.Error(s, s.stage(warehouse.WriteReplace, row{2, 2}).Publish(ctx, publication(warehouse.WriteReplace, 1, 2)))
	s.requireHolds(1, row{1, 1})
}

func (s suite) keys() {
	rows := s.stage(warehouse.WriteReplace, row{1, 1}, row{2, 1}, row{3, 2}, row{0, 3}).Staged()
	counts, err := rows.Count(s.Context(), columns[1:])
	require.NoError(s, err)
	require.Equal(s, key.Counts{Rows: 4, Distinct: 3}, counts)
	counts, err = rows.Count(s.Context(), columns)
	require.NoError(s, err)
	require.EqualValues(s, 1, counts.Nulls)

	profiles, err := rows.Profile(s.Context(), columns)
	require.NoError(s, err)
	require.Equal(s, []key.Profile{{HasNull: true}, {}}, profiles)

	sample, err := rows.Sample(s.Context(), columns, 3)
	require.NoError(s, err)
	require.Len(s, sample, 3)
	scattered, err := rows.Scattered(s.Context(), columns, 100)
	require.NoError(s, err)
	require.Len(s, scattered, int(counts.Rows))
	require.Subset(s, scattered, sample)

	clashes, err := rows.Clashes(s.Context(), columns, columns[1:], 10)
	require.NoError(s, err)
	require.Len(s, clashes, 2)
	require.Equal(s, clashes[0][1], clashes[1][1])
	require.NotEqual(s, clashes[0][0], clashes[1][0])
	clashes, err = rows.Clashes(s.Context(), columns, columns, 10)
	require.NoError(s, err)
	require.Empty(s, clashes)
}
