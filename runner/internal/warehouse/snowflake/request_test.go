package snowflake

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/test/snowflaketest"
)

const numbersSQL = `"RAW"."WH"."NUMBERS"`

// withNumbers starts an account that has one table, of so many rows.
func withNumbers(t *testing.T, rows int) (*snowflaketest.Server, Options) {
	t.Helper()
	server, options := startStandIn(t)
	require.NoError(t, server.Administer(t.Context(), `CREATE SCHEMA "RAW"."WH"`, "CREATE TABLE "+numbersSQL+" (N NUMBER(9,0))"))
	_, err := server.Peek(t.Context(), "wh", fmt.Sprintf("INSERT INTO numbers FROM range(%d)", rows))
	require.NoError(t, err)
	return server, options
}

// counter is a warehouse.Sink that counts rows, and may be slow over the first.
type counter struct {
	rows  int
	delay time.Duration
}

func (*counter) Columns([]warehouse.ResultColumn) error { return nil }

func (c *counter) Row([]*string) error {
	if c.rows++; c.rows == 1 {
		time.Sleep(c.delay)
	}
	return nil
}

func requireNumbers(t *testing.T, w *warehouse.Warehouse, want int) {
	t.Helper()
	var sink counter
	require.NoError(t, w.Select(t.Context(), "wh", "select n from numbers", &sink))
	require.Equal(t, want, sink.rows)
}

// roundTripper sees each request, and may hold it up, before it is sent.
type roundTripper struct {
	http.RoundTripper
	see func(*http.Request)
}

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	r.see(request)
	return r.RoundTripper.RoundTrip(request)
}

func TestAQueryCannotCarryASecondStatement(t *testing.T) {
	t.Parallel()
	const drop = "DROP TABLE IF EXISTS " + numbersSQL
	server, options := withNumbers(t, 3)
	server.SetParameter("MULTI_STATEMENT_COUNT", "0")
	w := open(t, options)
	for _, first := range []string{"select n from numbers", "SELECT (SELECT 1)", "DESCRIBE TABLE " + numbersSQL} {
		for _, separator := range []string{" ->> ", "->>", "; ", " // a\r->> "} {
			require.ErrorContains(t, w.Select(t.Context(), "wh", first+separator+drop, &counter{}), "has to be one statement")
		}
	}
	view := viewOf("1")
	view.Name, view.Query = w.Dialect.Name(api.Location{Table: api.TableName{Schema: "wh", Table: "m"}}), view.Query+" ->> "+drop
	_, err := w.Define(t.Context(), view)
	require.ErrorContains(t, err, "starts a second statement")
	require.Empty(t, server.TakeStatements())

	require.NoError(t, w.Select(t.Context(), "", "-- a\nSELECT (SELECT '->>; ');", &counter{}))
	require.Equal(t, "(SELECT (SELECT '->>; '))", server.TakeStatements()[0].SQL)
	require.NoError(t, w.Select(t.Context(), "", "DESCRIBE TABLE "+numbersSQL+";", &counter{}))

	// Behind the guard, the pinned count stops a semicolon and the parentheses a chain. Nothing else would.
	b, count := w.Backend.(*backend), "SELECT COUNT(*) FROM "+numbersSQL
	require.ErrorContains(t, b.exec(t.Context(), count+"; "+drop), "statement count")
	require.ErrorContains(t, b.exec(t.Context(), parenthesized(count+" ->> "+drop)), "unexpected '->>'")
	requireNumbers(t, w, 3)
	require.NoError(t, b.exec(t.Context(), count+" ->> "+drop))
	require.True(t, warehouse.HasCause(b.exec(t.Context(), count), warehouse.Missing))
}

func TestALoginThatEndsIsReplacedOutsideATransaction(t *testing.T) {
	t.Parallel()
	server, options := withNumbers(t, 3)
	w := open(t, options)
	for _, end := range []func(){server.EndLogins, server.ExpireLogins} {
		requireNumbers(t, w, 3)
		end()
		requireNumbers(t, w, 3) // The schema is in use again.

		end()
		err := w.Transaction(t.Context(), &warehouse.Transaction{DefaultSchema: "wh"}, func() error {
			requireNumbers(t, w, 3)
			end()
			_, err := w.Run(t.Context(), warehouse.Statement{SQL: "DELETE FROM " + numbersSQL + " T"})
			return err
		})
		require.True(t, isLoginEnded(err), "%v", err)
	}
	requireNumbers(t, w, 3)

	name := w.Dialect.Name(api.Location{Table: api.TableName{Schema: "wh", Table: "other"}})
	server.Once("create staged", snowflaketest.Fault{EndLoginAfter: true})
	_, err := w.Define(t.Context(), warehouse.Definition{Name: name, Lifetime: warehouse.Staged, Columns: w.Dialect.OwnColumns()})
	require.True(t, isLoginEnded(err), "a repeat that finds the first try's table is no fault of the statement: %v", err)

	name = w.Dialect.Name(api.Location{Table: api.TableName{Schema: "wh", Table: "scratch"}})
	_, err = w.Define(t.Context(), warehouse.Definition{Name: name, Lifetime: warehouse.Scratch, Query: "SELECT 1 AS V"})
	require.NoError(t, err)
	server.EndLogins()
	err = w.Select(t.Context(), "", "select v from "+name.SQL, &counter{})
	require.True(t, isLoginEnded(err), "a temporary table ends with its login: %v", err)
}

func TestAQueryFindsNoTablesOfAnotherSchema(t *testing.T) {
	t.Parallel()
	_, options := withNumbers(t, 3)
	w := open(t, options)
	requireMissing := func(table string) {
		t.Helper()
		err := w.Select(t.Context(), "not_yet", "select * from "+table, &counter{})
		require.True(t, warehouse.HasCause(err, warehouse.Missing), "%v", err)
	}
	require.NoError(t, w.SetUp(t.Context(), api.Location{WorkSchema: options.WorkSchema}))
	requireMissing("runs") // CREATE SCHEMA has put the work schema in use.
	requireNumbers(t, w, 3)
	requireMissing("numbers")
	requireNumbers(t, w, 3)
	require.NoError(t, w.Check(t.Context(), "not_yet", false))
	requireNumbers(t, w, 3)
}

func TestAResultComesInSmallChunksOneAtATime(t *testing.T) {
	t.Parallel()
	server, options := withNumbers(t, 10_000)
	server.SetParameter("CLIENT_PREFETCH_THREADS", "10")
	var chunks, underWay, overlaps atomic.Int32
	options.Transport = roundTripper{http.DefaultTransport, func(request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/chunks/") {
			chunks.Add(1)
			overlaps.Add(underWay.Add(1) - 1)
			time.Sleep(20 * time.Millisecond)
			underWay.Add(-1)
		}
	}}
	requireNumbers(t, open(t, options), 10_000)
	require.Equal(t, [2]int32{3, 0}, [2]int32{chunks.Load(), overlaps.Load()})
}

func TestAKeyPairGetsLongerThanTheDriversTenSeconds(t *testing.T) {
	t.Parallel()
	options := standIn(t)
	var deadline time.Time
	options.Transport = roundTripper{http.DefaultTransport, func(request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/login-request") {
			deadline, _ = request.Context().Deadline()
		}
	}}
	before := time.Now()
	open(t, options)
	require.GreaterOrEqual(t, deadline.Sub(before), 45*time.Second)
}

func TestASilentPeerIsGivenUp(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/session/v1/login-request", "/queries/v1/query-request", "/chunks/"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			_, options := withNumbers(t, 4000)
			var silent atomic.Bool
			options.Transport = roundTripper{http.DefaultTransport, func(request *http.Request) {
				if silent.Load() && strings.HasPrefix(request.URL.Path, path) {
					<-request.Context().Done()
				}
			}}
			w := open(t, options)
			b := w.Backend.(*backend)
			b.signOut()
			b.maxSilence = time.Second
			silent.Store(true)
			err := w.Select(t.Context(), "wh", "select n from numbers", &counter{})
			require.Equal(t, api.ReasonDestinationUnreachable, fault.Reason(err), "%v", err)
			require.ErrorContains(t, err, " 1s")

			b.maxSilence = maxSilence
			silent.Store(false)
			requireNumbers(t, w, 4000)
		})
	}
}

func TestALongStatementAndASlowReaderAreNoSilence(t *testing.T) {
	t.Parallel()
	const limit = 3 * time.Second
	server, options := withNumbers(t, 10_000)
	w := open(t, options)
	requireNumbers(t, w, 10_000)
	w.Backend.(*backend).maxSilence = limit
	hold := make(chan struct{})
	time.AfterFunc(limit+limit/10, func() { close(hold) })
	server.ReportEvery(limit / 20)
	server.Once("user's query", snowflaketest.Fault{Hold: hold})
	sink := counter{delay: limit + limit/10}
	require.NoError(t, w.Select(t.Context(), "wh", "select n from numbers", &sink))
	require.Equal(t, 10_000, sink.rows)
}
