package sourcetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// Null stands for NULL in a row's text.
const Null = "∅"

// Client uses a Source as a run would, and fails the test on any error.
type Client struct {
	source.Source
	t      *testing.T
	ctx    context.Context
	server Server
	open   source.Snapshot
}

// NewClient connects to a server for the length of a test.
func NewClient(t *testing.T, server Server) *Client {
	c := &Client{Source: server.Connect(t), t: t, ctx: t.Context(), server: server}
	t.Cleanup(func() {
		c.closeSnapshot()
		c.Close()
	})
	return c
}

func (c *Client) closeSnapshot() {
	if c.open != nil {
		c.open.Close()
	}
}

func (c *Client) relation(name string) names.Relation {
	c.t.Helper()
	c.closeSnapshot()
	relation, err := c.Resolve(c.ctx, names.Relation{Schema: c.server.Schema(), Name: name})
	require.NoError(c.t, err)
	return relation
}

// Snapshot is a source's, with all its columns.
type Snapshot struct {
	source.Snapshot
	*Client
	All schema.Columns
	// Substitutes are the warnings about the values of the last read.
	Substitutes []string
}

// Close ends the snapshot, and not the Client's Source.
func (s *Snapshot) Close() { s.Snapshot.Close() }

// Snapshot opens one of the scene's relations, in place of the last.
func (c *Client) Snapshot(name, where string, overrides ...api.ColumnOverride) *Snapshot {
	c.t.Helper()
	snapshot, err := c.Open(c.ctx, c.relation(name), where)
	require.NoError(c.t, err)
	c.open = snapshot
	return &Snapshot{Snapshot: snapshot, Client: c, All: landed(snapshot, overrides)}
}

func landed(snapshot source.Snapshot, overrides []api.ColumnOverride) schema.Columns {
	columns, err := schema.Select(snapshot.Columns(), api.TaskPlan{Columns: overrides}, api.NamingSource)
	if err != nil {
		panic(err)
	}
	return columns
}

// MustCount counts a key.
func (s *Snapshot) MustCount(typed ...api.Identifier) key.Counts {
	s.t.Helper()
	found, err := s.All.Find("key", typed...)
	require.NoError(s.t, err)
	columns, _ := s.All.Only(found)
	counts, err := s.Count(s.ctx, columns)
	require.NoError(s.t, err)
	return counts
}

// MustRead returns the decoded rows, sorted, with | between their values.
func (s *Snapshot) MustRead() []string {
	s.t.Helper()
	return s.mustRead(s.All, nil)
}

func (s *Snapshot) mustRead(columns schema.Columns, window *axis.Window) (rows []string) {
	s.t.Helper()
	batcher := value.NewBatcher(columns, s.Decoder, false, value.Limits{})
	require.NoError(s.t, s.ReadWindow(s.ctx, columns, window, func(row [][]byte) error { return batcher.Append(row, rowhash.Hash{}) }))
	batch := batcher.Take()
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(columns))
		for i := range cells {
			cells[i] = text(batch.Column(i), row)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	s.Substitutes = batcher.Substitutes().Warnings(columns)
	slices.Sort(rows)
	return rows
}

// MustValue returns what a query gives.
func (s *Snapshot) MustValue(query string) string {
	s.t.Helper()
	found, err := s.Value(s.ctx, query)
	require.NoError(s.t, err, query)
	if found == nil {
		return Null
	}
	return *found
}

// RequireRefused expects a query to be at fault, for a reason that has a text in lower case.
func RequireRefused(t *testing.T, snapshot *Snapshot, query, says string) {
	t.Helper()
	_, err := snapshot.Value(t.Context(), query)
	require.ErrorAs(t, err, new(sqltext.Refused), query)
	require.Contains(t, strings.ToLower(err.Error()), says, query)
}

func text(column arrow.Array, row int) string {
	if column.IsNull(row) {
		return Null
	}
	switch column := column.(type) {
	case *array.Decimal128:
		return column.Value(row).ToString(column.DataType().(*arrow.Decimal128Type).Scale)
	case *array.Timestamp:
		return column.Value(row).ToTime(arrow.Microsecond).Format("2006-01-02 15:04:05.999999")
	case *array.Binary:
		return fmt.Sprintf("%x", column.Value(row))
	}
	return column.ValueStr(row)
}

// RequireFault expects an error with a reason, whose message has each of the parts in some case.
func RequireFault(t *testing.T, err error, reason api.Reason, parts ...string) {
	t.Helper()
	require.Equal(t, reason, fault.Reason(err), "%v", err)
	for _, part := range parts {
		require.Contains(t, strings.ToLower(err.Error()), strings.ToLower(part))
	}
}
