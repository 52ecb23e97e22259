package postgres

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

const password = "not-for-messages"

var (
	shared    *testenv.Postgres
	secretRef = api.SecretKeyRef{Name: "warehouse", Key: "url"}
	home      = api.Location{WorkSchema: "_viewsync", Table: api.TableName{Schema: "shop", Table: "orders"}}
	amounts   = schema.Columns{schema.Stored("amount", landing.Type{Kind: landing.BigInt})}
	texts     = schema.Columns{schema.Stored("amount", landing.Type{Kind: landing.Text})}
)

func TestMain(m *testing.M) {
	testenv.Main(m, func(_ context.Context, _ *testenv.Sandbox, started *testenv.Postgres) error {
		shared = started
		return nil
	})
}

// database has a role of its own name, which may create schemas in it and nothing else.
type database struct {
	*testing.T
	server   *testenv.Postgres
	name     string
	timeouts timeouts
}

func newDatabase(t *testing.T) *database { return newDatabaseOn(t, shared, "") }

func newDatabaseOn(t *testing.T, server *testenv.Postgres, options string) *database {
	d := &database{T: t, server: server, name: server.NewDatabase(t, options), timeouts: defaultTimeouts}
	d.admin("CREATE ROLE <role> LOGIN PASSWORD '" + password + "'; GRANT CREATE ON DATABASE <role> TO <role>")
	return d
}

// session is one of the superuser's.
type session struct {
	*database
	conn *pgconn.PgConn
}

func (d *database) session() session {
	d.Helper()
	conn, err := pgconn.Connect(d.Context(), d.server.URL(d.name))
	require.NoError(d, err)
	d.Cleanup(func() { _ = conn.Close(context.Background()) })
	return session{d, conn}
}

// run fills in <role>, and returns the last statement's first column.
func (s session) run(statements string) (values []string) {
	s.Helper()
	results, err := s.conn.Exec(s.Context(), strings.ReplaceAll(statements, "<role>", s.name)).ReadAll()
	require.NoError(s, err, statements)
	for _, result := range results {
		values = nil
		for _, row := range result.Rows {
			values = append(values, string(row[0]))
		}
	}
	return values
}

func (d *database) admin(statements string) []string {
	d.Helper()
	s := d.session()
	defer func() { _ = s.conn.Close(d.Context()) }()
	return s.run(statements)
}

const ownSessions = " FROM pg_stat_activity WHERE usename = '<role>'"

func (d *database) endSessions() {
	d.Helper()
	require.Equal(d, []string{"t"}, d.admin("SELECT pg_terminate_backend(pid, 30000)"+ownSessions))
}

func (d *database) await(condition string) {
	d.Helper()
	s := d.session()
	for deadline := time.Now().Add(time.Minute); s.run("SELECT " + condition)[0] != "t"; time.Sleep(5 * time.Millisecond) {
		require.True(d, time.Now().Before(deadline), condition)
	}
}

func (d *database) stagedTables() []string {
	d.Helper()
	return d.admin("SELECT relname FROM pg_class WHERE relkind = 'r' AND relname ~ '^(staged_|_vs_candidate_)'")
}

func optionsFor(url string) Options {
	return Options{SecretRef: secretRef, Secret: map[string][]byte{"url": []byte(url)}, WorkSchema: home.WorkSchema}
}

func (d *database) url() string { return d.server.URLFor(d.name, password, d.name) }

func (d *database) open() *warehouse.Warehouse {
	d.Helper()
	w, err := open(d.Context(), optionsFor(d.url()), d.timeouts)
	require.NoError(d, err)
	d.Cleanup(func() { require.NoError(d, w.Close()) })
	return w
}

func (d *database) claim(w *warehouse.Warehouse) *sqlcore.Target {
	d.Helper()
	target := sqlcore.NewTarget(w, sqlcore.NewShared(1, nil), "task", home)
	_, err := target.Claim(d.Context())
	require.NoError(d, err)
	return target
}

func hashOf(columns schema.Columns, row string) rowhash.Hash {
	return rowhash.NewHasher(columns).Sum(rawValues(row))
}

func rawValues(row string) (raw [][]byte) {
	for text := range strings.SplitSeq(row, "|") {
		raw = append(raw, []byte(text))
	}
	return raw
}

// batches takes rows such as "1|a", of numbers and text.
func (d *database) batches(columns schema.Columns, rows ...string) <-chan arrow.RecordBatch {
	d.Helper()
	batcher := value.NewBatcher(columns, func(column schema.Column) value.Decoder {
		if column.Type.IsNumber() {
			return (*value.Writer).Number
		}
		return (*value.Writer).Text
	}, true, value.Limits{})
	for _, row := range rows {
		require.NoError(d, batcher.Append(rawValues(row), hashOf(columns, row)))
	}
	batches := make(chan arrow.RecordBatch, 1)
	batches <- batcher.Take()
	close(batches)
	return batches
}

// replacing claims the table, and stages a Full load.
func (d *database) replacing(w *warehouse.Warehouse, columns schema.Columns, rows ...string) (sqlcore.Part, error) {
	target, staged := sqlcore.NewTarget(w, sqlcore.NewShared(1, nil), "task", home), sqlcore.Staged{Rows: sqlcore.Rows{Replace: true, Columns: columns, Table: columns}}
	_, err := target.Claim(d.Context())
	if err == nil {
		staged.Candidate, err = target.Stage(d.Context(), staged.Rows, d.batches(columns, rows...), 0)
	}
	next := state.State{Rows: int64(len(rows)), Layout: schema.Layout{Columns: columns}}
	return sqlcore.Part{Target: target, Change: sqlcore.Change{State: next, Staged: staged, Started: time.Now()}}, err
}

func (d *database) load(w *warehouse.Warehouse, columns schema.Columns, rows ...string) error {
	part, err := d.replacing(w, columns, rows...)
	if err == nil {
		err = warehousetest.Commit(d.Context(), part)
	}
	require.NoError(d, part.Target.Discard(d.Context()))
	return err
}

func (d *database) requireAmounts(want ...string) {
	d.Helper()
	require.ElementsMatch(d, want, d.admin("SELECT amount FROM shop.orders"))
}

// result is a warehouse.Sink that takes so many rows, or with no limit all.
type result struct {
	limit int
	cells []string
}

var errEnough = errors.New("enough rows")

func (*result) Columns([]warehouse.ResultColumn) error { return nil }

func (r *result) Row(cells []*string) error {
	for _, cell := range cells {
		r.cells = append(r.cells, *cell)
	}
	if len(r.cells) == r.limit {
		return errEnough
	}
	return nil
}

func exec(ctx context.Context, w *warehouse.Warehouse, statement string) error {
	_, err := w.Run(ctx, warehouse.Statement{SQL: statement})
	return err
}
