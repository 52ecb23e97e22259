package snowflake

import (
	"context"
	"database/sql"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

const modelSQL = `"RAW"."WH"."M"`

// modelRuns are runs of one model, each with a login of its own.
type modelRuns struct {
	*testing.T
	server  *snowflaketest.Server
	options Options
}

func viewOf(value string) warehouse.Definition {
	return warehouse.Definition{IsView: true, Query: "SELECT " + value + " AS V"}
}

func unchanged(view warehouse.Definition) warehouse.Definition {
	view.Unchanged = true
	return view
}

func tableOf(value string) warehouse.Definition {
	return warehouse.Definition{Query: "SELECT " + value + " AS V"}
}

// claim returns the rest of a run.
func (m modelRuns) claim(definition warehouse.Definition) (commit func() error) {
	at := api.Location{WorkSchema: m.options.WorkSchema, Table: api.TableName{Schema: "wh", Table: "m"}}
	target := sqlcore.NewTarget(open(m.T, m.options), sqlcore.NewShared(1, nil), "m", at)
	_, claimErr := target.ClaimModel(m.Context())
	require.NoError(m, claimErr)
	_, object, err := target.InspectModel(m.Context())
	require.NoError(m, err)
	definition.Replaces = object
	change := sqlcore.Change{Model: &sqlcore.ModelChange{
		Definition: &definition,
		Refresh:    func(context.Context, schema.Columns) (sqlcore.Refreshed, error) { return sqlcore.Refreshed{}, nil },
	}}
	return func() error { return warehousetest.Commit(m.Context(), sqlcore.Part{Target: target, Change: change}) }
}

func (m modelRuns) run(definition warehouse.Definition) { require.NoError(m, m.claim(definition)()) }

// stall starts a run, and holds its first statement of a form. Once woken, the run has to find that it is superseded.
func (m modelRuns) stall(form string, definition warehouse.Definition) (wake func()) {
	commit := m.claim(definition)
	reached, hold, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	var used atomic.Bool
	m.server.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
		if statement.Form != form || used.Swap(true) {
			return snowflaketest.Fault{}
		}
		close(reached)
		return snowflaketest.Fault{Hold: hold}
	})
	go func() { ended <- commit() }()
	select {
	case <-reached:
	case err := <-ended:
		m.Fatalf("the run never sent %s: %v", form, err)
	}
	return func() {
		close(hold)
		require.ErrorIs(m, <-ended, warehouse.ErrSuperseded)
	}
}

func (m modelRuns) requireShows(want string) {
	m.Helper()
	var got sql.NullString
	_, err := open(m.T, m.options).Run(m.Context(), warehouse.Statement{
		SQL: "SELECT V FROM " + modelSQL, Each: func(row warehouse.Row) error { return row.Scan(&got) },
	})
	require.NoError(m, err)
	require.Equal(m, want, got.String)
}

func (m modelRuns) requireHasPolicy() {
	m.Helper()
	_, attachments := m.server.Decorations(modelSQL)
	require.True(m, attachments)
}

// In each case the model starts as a view of 0, the run that stalls would make it 1, and a later run makes it 2.
func TestAStalledRunLeavesTheLaterModel(t *testing.T) {
	for name, play := range map[string]func(m modelRuns){
		"a view": func(m modelRuns) {
			wake := m.stall("model define", viewOf("1"))
			m.run(viewOf("2"))
			wake()
		},
		"a view, after a third run has failed": func(m modelRuns) {
			wake := m.stall("model define", viewOf("1"))
			m.run(viewOf("2"))
			require.Error(m, m.claim(viewOf("no_such_column"))())
			wake()
		},
		"a view that a third run has left alone": func(m modelRuns) {
			wake := m.stall("model define", viewOf("1"))
			m.run(viewOf("2"))
			m.server.Decorate(modelSQL, snowflaketest.RowAccess)
			m.run(unchanged(viewOf("2")))
			wake()
		},
		"a view that the later run has left alone, and not yet committed": func(m modelRuns) {
			m.run(viewOf("2"))
			wake := m.stall("model define", viewOf("1"))
			var woken atomic.Bool
			m.server.Intercept(func(statement snowflaketest.Statement) snowflaketest.Fault {
				if statement.Form == "begin" && !woken.Swap(true) {
					wake()
				}
				return snowflaketest.Fault{}
			})
			m.run(unchanged(viewOf("2")))
			require.True(m, woken.Load())
		},
		"a run that was killed before it could put the view back": func(m modelRuns) {
			m.run(viewOf("2"))
			require.NoError(m, m.server.Administer(m.Context(), "CREATE OR REPLACE VIEW "+modelSQL+" COPY GRANTS COMMENT = '' AS (SELECT 1 AS V)"))
			m.run(unchanged(viewOf("2")))
		},
		"a run that has sent no DDL": func(m modelRuns) {
			wake := m.stall("fence", viewOf("1"))
			m.run(viewOf("2"))
			m.server.Decorate(modelSQL, snowflaketest.RowAccess)
			wake()
			m.requireHasPolicy()
		},
		"a run whose DDL came first": func(m modelRuns) {
			wake := m.stall("begin", viewOf("1"))
			m.run(viewOf("2"))
			m.server.Decorate(modelSQL, snowflaketest.RowAccess)
			wake()
			m.requireHasPolicy()
		},
		"a table": func(m modelRuns) {
			m.run(tableOf("0"))
			wake := m.stall("model define", tableOf("1"))
			m.run(tableOf("2"))
			wake()
		},
		"a view over a later table": func(m modelRuns) {
			wake := m.stall("model define", viewOf("1"))
			m.run(tableOf("2"))
			wake()
		},
		"a table that drops the later view": func(m modelRuns) {
			wake := m.stall("drop view", tableOf("1"))
			m.run(viewOf("2"))
			wake()
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := startModel(t, viewOf("0"))
			play(m)
			m.requireShows("2")
		})
	}
}

func startModel(t *testing.T, first warehouse.Definition) modelRuns {
	m := modelRuns{T: t}
	m.server, m.options = startStandIn(t)
	m.run(first)
	return m
}

func TestAModelWithAPolicyOrATagIsNotReplaced(t *testing.T) {
	t.Parallel()
	for _, first := range []warehouse.Definition{viewOf("0"), tableOf("0")} {
		m := startModel(t, first)
		for policy := snowflaketest.Masking; policy <= snowflaketest.ColumnTag; policy++ {
			m.server.Decorate(modelSQL, policy)
			refused := []warehouse.Definition{viewOf("1"), tableOf("1")}
			if first.IsView {
				m.run(unchanged(first))
				refused = append(refused, unchanged(viewOf("1"))) // As when the view has been edited by hand.
			}
			for _, definition := range refused {
				err := m.claim(definition)()
				require.ErrorAs(t, err, new(warehouse.ProtectedError))
				require.Equal(t, api.ReasonModelFailed, fault.Reason(err))
			}
			m.requireHasPolicy()
		}
		m.requireShows("0")
	}
}

func TestAnUnchangedViewIsLeftAloneWhileItIsAsDefined(t *testing.T) {
	t.Parallel()
	const upstream = `"RAW"."WH"."U"`
	m := startModel(t, viewOf("0"))
	remake := func(columns string) {
		require.NoError(t, m.server.Administer(t.Context(), "DROP TABLE IF EXISTS "+upstream, "CREATE TABLE "+upstream+" ("+columns+")"))
	}
	view := warehouse.Definition{IsView: true, Query: "SELECT * FROM u -- all"}
	isReplaced := func() bool {
		m.server.Decorate(modelSQL, snowflaketest.NoPolicy)
		m.run(unchanged(view))
		_, hasStream := m.server.Decorations(modelSQL)
		return !hasStream
	}
	remake("A DATE, B DATE")
	m.run(view)
	require.False(t, isReplaced())

	remake("B DATE, A DATE")
	m.server.MakeSecure(modelSQL)
	require.True(t, isReplaced(), "its A would be the table's B")
	require.Contains(t, m.server.DDL(modelSQL), "secure view M(\n\tB,\n\tA\n)")
	require.False(t, isReplaced())

	require.NoError(t, m.server.Administer(t.Context(), "CREATE OR REPLACE VIEW "+modelSQL+" COPY GRANTS COMMENT = '' AS SELECT * FROM u"))
	require.False(t, isReplaced(), "an earlier release made it so")
}
