package runner_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/plan"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

var (
	sandbox  *testenv.Sandbox
	postgres *testenv.Postgres
)

func TestMain(m *testing.M) {
	if job := os.Getenv(doomedRunVariable); job != "" {
		doomedRun(job)
	}
	time.Local = time.FixedZone("odd", -(9*3600 + 1800)) // No value may depend on the runner's zone.
	testenv.Main(m, func(_ context.Context, own *testenv.Sandbox, server *testenv.Postgres) error {
		sandbox, postgres = own, server
		return nil
	})
}

// fixture is a new source database, a new warehouse, and a Pipeline that syncs the relation v to wh.v.
type fixture struct {
	t        *testing.T
	database string
	// Either conn is set, or mysql and its session.
	conn     *pgconn.PgConn
	mysql    *testenv.MySQL
	session  *sql.DB
	secret   map[string][]byte
	pipeline *api.Pipeline
	// snowflake is the stand-in, if that is the destination.
	snowflake         *snowflaketest.Server
	destinationSecret map[string][]byte
	// during is called at each progress report of the next run.
	during func(api.Progress)
	// pods, if it is set, is given each range that a run leaves to another pod, and what runs such a pod.
	pods func(index int, pod rangePod)
}

func newFixture(t *testing.T, setUp string) *fixture {
	t.Helper()
	return fixtureOn(t, postgres.NewDatabase(t, ""), setUp)
}

func fixtureOn(t *testing.T, database, setUp string) *fixture {
	t.Helper()
	f := &fixture{t: t, database: database, secret: map[string][]byte{"url": []byte(postgres.URL(database))}}
	f.conn = f.connect()
	return f.with(setUp)
}

// with completes a fixture that has its source.
func (f *fixture) with(setUp string) *fixture {
	t := f.t
	t.Helper()
	f.pipeline = &api.Pipeline{
		ObjectMeta: metav1.ObjectMeta{Namespace: "data", Name: "p"},
		Spec: api.PipelineSpec{
			Source: api.Source{SecretRef: api.SecretKeyRef{Name: "db", Key: "url"}},
			Destination: api.Destination{
				// The file shares its name with the schema, which trips DuckDB's default alias.
				Schema: "wh", WorkSchema: "_viewsync", DuckDB: &api.DuckDB{Path: filepath.Join(t.TempDir(), "wh.duckdb")},
			},
		},
	}
	if strings.HasPrefix(t.Name(), snowflakePrefix) {
		f.useSnowflake()
	}
	f.entry("")
	f.source(setUp)
	return f
}

func (f *fixture) connect() *pgconn.PgConn {
	f.t.Helper()
	conn, err := pgconn.Connect(f.t.Context(), postgres.URL(f.database))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// entry replaces the Pipeline's entries with one, given as the inside of a YAML map.
func (f *fixture) entry(settings string) {
	f.t.Helper()
	entry := api.Entry{Name: "v"}
	require.NoError(f.t, yaml.UnmarshalStrict([]byte("{"+settings+"}"), &entry))
	f.pipeline.Spec.Views = []api.Entry{entry}
}

// source runs statements in the source, and returns the last one's rows as lines.
func (f *fixture) source(statements string) []string {
	f.t.Helper()
	if f.mysql != nil {
		return f.mysqlRows(statements)
	}
	results, err := f.conn.Exec(f.t.Context(), statements).ReadAll()
	require.NoError(f.t, err, statements)
	var rows lines
	if len(results) > 0 {
		for _, row := range results[len(results)-1].Rows {
			cells := make([]*string, len(row))
			for i, cell := range row {
				if cell != nil {
					cells[i] = new(string(cell))
				}
			}
			require.NoError(f.t, rows.Row(cells))
		}
	}
	return rows
}

func (f *fixture) secrets() runner.Secrets {
	return runner.Secrets{Source: f.secret, Destination: f.destinationSecret}
}

// query reads the warehouse with DuckDB's SQL, which the Snowflake stand-in allows behind its protocol's back.
func (f *fixture) query(query string) []string {
	f.t.Helper()
	if f.snowflake != nil {
		return f.peek("SELECT COLUMNS(*)::VARCHAR FROM (" + query + ")")
	}
	rows, err := f.queryAsUser(query)
	require.NoError(f.t, err)
	return rows
}

func (f *fixture) queryAsUser(query string) ([]string, error) {
	var rows lines
	err := runner.Query(f.t.Context(), f.plan(api.ActionSync), f.secrets(), query, &rows)
	return rows, err
}

// landed returns the target's rows, sorted, without viewsync's own columns.
func (f *fixture) landed() []string {
	f.t.Helper()
	return slices.Sorted(slices.Values(f.query("SELECT * EXCLUDE (_vs_hash, _vs_generation, _vs_written_at) FROM v")))
}

// redefine replaces the view.
func (f *fixture) redefine(query string) {
	f.t.Helper()
	f.source("DROP VIEW v; CREATE VIEW v AS " + query)
}

// requireEqual serves for types that both databases print alike.
func (f *fixture) requireEqual() {
	f.t.Helper()
	require.Equal(f.t, slices.Sorted(slices.Values(f.source("SELECT * FROM v"))), f.landed())
}

// tamper changes the warehouse as a person with a SQL client would.
func (f *fixture) tamper(statements string) {
	f.t.Helper()
	if f.snowflake != nil {
		f.peek(statements)
		return
	}
	db, err := sql.Open("duckdb", "")
	require.NoError(f.t, err)
	_, err = db.ExecContext(f.t.Context(),
		fmt.Sprintf("ATTACH '%s' AS file; USE file; CREATE SCHEMA IF NOT EXISTS wh; %s", f.pipeline.Spec.Destination.DuckDB.Path, statements))
	require.NoError(f.t, db.Close())
	require.NoError(f.t, err)
}

func (f *fixture) plan(action api.Action, allow ...api.Guard) api.Plan {
	request := api.SyncRunSpec{Action: action, Allow: allow}
	return plan.ForRun(f.pipeline, testenv.NewName(), request, plan.Resolve(f.pipeline, plan.ViewTasks(f.pipeline)))
}

func (f *fixture) runPlan(ctx context.Context, plan api.Plan) []api.TaskResult {
	f.t.Helper()
	observer := &recorder{during: f.during}
	f.during = nil
	if plan.RangesInPods = f.pods != nil && f.snowflake != nil; plan.RangesInPods {
		observer.during = f.startingPods(plan, observer.during)
	}
	require.NoError(f.t, runner.Run(ctx, plan, f.secrets(), observer))
	require.Len(f.t, observer.results, len(plan.Tasks))
	return observer.results
}

func (f *fixture) run(action api.Action, allow ...api.Guard) api.TaskResult {
	f.t.Helper()
	return f.runPlan(f.t.Context(), f.plan(action, allow...))[0]
}

// expect runs an action, and holds its result to a summary.
func (f *fixture) expect(action api.Action, want string, allow ...api.Guard) api.TaskResult {
	f.t.Helper()
	result := f.run(action, allow...)
	require.Equal(f.t, want, summary(result), "%+v", result)
	return result
}

func (f *fixture) sync(want string) api.TaskResult {
	f.t.Helper()
	return f.expect(api.ActionSync, want)
}

// fails syncs, and expects a failure whose message has each of the parts.
func (f *fixture) fails(reason api.Reason, parts ...string) api.TaskResult {
	f.t.Helper()
	result := f.sync("Failed " + string(reason))
	for _, part := range parts {
		require.Contains(f.t, result.Message, part)
	}
	return result
}

// at has work done once, when the next run reaches a step.
func (f *fixture) at(step api.Step, work func()) {
	f.during = func(progress api.Progress) {
		if progress.Step == step && work != nil {
			work()
			work = nil
		}
	}
}

// summary reads "RowHash +1 ~2 -3 key=id candidate=x Event Event", less what is empty.
func summary(result api.TaskResult) string {
	if result.Outcome != api.OutcomeSucceeded {
		return fmt.Sprintf("%s %s", result.Outcome, result.Reason)
	}
	var parts []string
	if result.Mode != "" {
		parts = append(parts, fmt.Sprintf("%s +%d ~%d -%d", result.Mode, result.Rows.Inserted, result.Rows.Updated, result.Rows.Deleted))
	}
	if (result.NextMode == api.ModeFull) == (len(result.Key) > 0) {
		parts = append(parts, "NEXT MODE DISAGREES WITH KEY")
	}
	if len(result.Key) > 0 {
		parts = append(parts, "key="+strings.Join(result.Key, ","))
	}
	if len(result.CandidateKey) > 0 {
		parts = append(parts, "candidate="+strings.Join(result.CandidateKey, ","))
	}
	for _, event := range result.Events {
		parts = append(parts, string(event.Reason))
	}
	return strings.Join(parts, " ")
}

func messages(result api.TaskResult, reason api.Reason) (found []string) {
	for _, event := range result.Events {
		if event.Reason == reason {
			found = append(found, event.Message)
		}
	}
	return found
}

type recorder struct {
	during  func(api.Progress)
	results []api.TaskResult
}

func (r *recorder) Progress(progress api.Progress) {
	if r.during != nil {
		r.during(progress)
	}
}

func (r *recorder) Result(result api.TaskResult) { r.results = append(r.results, result) }

// null stands for NULL in lines.
const null = "∅"

// lines are rows with | between their values.
type lines []string

func (*lines) Columns([]runner.QueryColumn) error { return nil }

func (l *lines) Row(cells []*string) error {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = ptr.Deref(cell, null)
	}
	*l = append(*l, strings.Join(texts, "|"))
	return nil
}

// Set-ups that many tests share.
const (
	smallView = `
		CREATE TABLE t (id int, colour text, size int);
		INSERT INTO t VALUES (1, 'red', 5), (2, 'red', 5), (3, 'blue', 7);
		CREATE VIEW v AS SELECT * FROM t;`
	firstSync      = "Full +3 ~0 -0 key=id KeyDiscovered Promoted"
	noChange       = "RowHash +0 ~0 -0 key=id"
	freelyChanging = "schemaEvolution: {removed: Drop, retyped: Rebuild}"
)

func largeView(rows int) string {
	return fmt.Sprintf(`
		CREATE TABLE t AS SELECT n AS id, repeat(md5(n::text), 4) AS filler, 0 AS version FROM generate_series(1, %d) n;
		CREATE VIEW v AS SELECT * FROM t;`, rows)
}
