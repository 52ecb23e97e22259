package duckdb_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/history"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/duckdb"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
)

const groupRows, groupColumns = 100, 20

// group is tables that are committed together, each time by a new run. In each, row 0 has its generation in all but its first column.
type group struct {
	path   string
	tables int
	// announced is how many tables the file is opened for.
	announced   int
	limit       int64
	withHistory bool
	columns     schema.Columns
}

func newGroup(t *testing.T, tables int, limit int64, withHistory bool) group {
	columns := bigIntColumns(groupColumns)
	for i := 1; i < groupColumns; i += 2 {
		columns[i].Type = landing.Type{Kind: landing.Text}
	}
	return group{path: newPath(t), tables: tables, limit: limit, withHistory: withHistory, columns: columns}
}

func (g group) row(id, generation int64) ([][]byte, rowhash.Hash) {
	filler := id
	if id == 0 {
		filler = generation
	}
	row := slices.Repeat([][]byte{strconv.AppendInt(nil, filler, 10)}, groupColumns)
	row[0] = strconv.AppendInt(nil, id, 10)
	return row, rowhash.NewHasher(g.columns).Sum(row)
}

func (g group) batch(t *testing.T, rows, generation int64) arrow.RecordBatch {
	batcher := value.NewBatcher(g.columns, func(column schema.Column) value.Decoder {
		if column.Type.Kind == landing.Text {
			return (*value.Writer).Text
		}
		return (*value.Writer).Number
	}, true, value.Limits{})
	for id := range rows {
		require.NoError(t, batcher.Append(g.row(id, generation)))
	}
	return batcher.Take()
}

// stage gives a table all its rows anew, or only row 0.
func (g group) stage(t *testing.T, target *sqlcore.Target, generation int64, replace bool) sqlcore.Change {
	stamp := warehouse.Stamp{Generation: generation, At: time.Unix(generation, 0)}
	staged, rows := sqlcore.Staged{Rows: sqlcore.Rows{Replace: replace, Columns: g.columns, Table: g.columns, Stamp: stamp}}, int64(groupRows)
	var err error
	if !replace {
		_, old := g.row(0, generation-1)
		rows, staged.Removed = 1, 1
		staged.Removals, err = target.StageRemovals(t.Context(), []rowhash.Hash{old})
		require.NoError(t, err)
	}
	batches := make(chan arrow.RecordBatch, 1)
	batches <- g.batch(t, rows, generation)
	close(batches)
	staged.Candidate, err = target.Stage(t.Context(), staged.Rows, batches, 0)
	require.NoError(t, err)

	change := sqlcore.Change{State: state.State{Generation: generation, Rows: groupRows, Layout: schema.Layout{Columns: g.columns}}, Staged: staged, Started: time.Now()}
	if g.withHistory {
		change.History = &history.Change{
			Shape: g.columns, Since: 1, Records: generation > 1, Copied: g.columns, Key: g.columns[:1], Generation: generation, At: stamp.At,
		}
	}
	return change
}

func (g group) run(t *testing.T, generation int64, replace bool) error {
	f := open(t, g.path, duckdb.Resources{Budget: memory.Budget{Limit: g.limit, HasDuckDB: true}, TablesTogether: g.announced})
	defer f.close()
	parts := make([]sqlcore.Part, g.tables)
	for i := range parts {
		parts[i].Target = f.claim(fmt.Sprint("t", i))
	}
	for i := range parts {
		parts[i].Change = g.stage(t, parts[i].Target, generation, replace)
	}
	_, refusal, err := sqlcore.Commit(t.Context(), parts)
	require.Nil(t, refusal)
	for _, part := range parts {
		require.NoError(t, part.Target.Discard(t.Context()))
	}
	return err
}

func (g group) requireGeneration(t *testing.T, generation int64) {
	f := open(t, g.path, duckdb.Resources{})
	defer f.close()
	for i := range g.tables {
		require.EqualValues(t, groupRows, f.count(fmt.Sprintf("SELECT count(*) FROM t%d WHERE c2 = if(c0 = 0, %d, c0) AND c19 = c2::VARCHAR", i, generation)))
		if g.withHistory {
			require.Equal(t, generation-1, f.count(fmt.Sprintf("SELECT count(*) FROM %s WHERE c2 = _vs_generation", inMain(fmt.Sprint("t", i)).Table.History())))
		}
	}
}

// requireEachLoad makes a first load, a merge and a Full load.
func (g group) requireEachLoad(t *testing.T) {
	for generation := int64(1); generation <= 3; generation++ {
		require.NoError(t, g.run(t, generation, generation != 2))
		g.requireGeneration(t, generation)
	}
}

// Such a merge pins more than a task starts with, in a file of the usual format.
func TestHundredTablesMergeTogetherWithNoLimit(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 100, 0, false)
	require.NoError(t, g.run(t, 1, true))
	require.NoError(t, g.run(t, 2, false))
	g.requireGeneration(t, 2)
}

// In the usual format, this merge would pin more than DuckDB gets under the limit.
func TestFileForManyTablesSpillsWhatOthersPin(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 100, 320*memory.MiB, true)
	g.announced = g.tables
	g.requireEachLoad(t)
}

func TestGroupThatWouldNotFitIsRefusedWithItsCure(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 40, 216*memory.MiB, true)
	require.NoError(t, g.run(t, 1, true))
	refusal := g.run(t, 2, false)
	require.Equal(t, api.ReasonMemoryTooSmall, fault.Reason(refusal))
	cure := regexp.MustCompile(`40 tables together.* at least (\d+)Mi, or set publish: Separately`).FindStringSubmatch(refusal.Error())
	require.NotNil(t, cure, refusal)
	g.requireGeneration(t, 1)

	mebibytes, err := strconv.ParseInt(cure[1], 10, 64)
	require.NoError(t, err)
	g.limit = mebibytes * memory.MiB
	require.NoError(t, g.run(t, 2, false))
	g.requireGeneration(t, 2)
}
