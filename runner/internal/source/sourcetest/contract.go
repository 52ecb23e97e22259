// Package sourcetest is the contract that every source passes, on a real server or on a scripted driver.
//
// A server holds the scene, in one schema. The login has SELECT on all of it but stock_rows and secret.
//
//	parts       a table (id, code, bin, slot, note) of Rows. id is its primary key, and (bin, slot) and note are unique.
//	            Only note may be NULL, and code has a collation that ignores case.
//	stock       a view of stock_rows, which has the same rows and no keys
//	moments     a table (id, bin, n, on_day, at_time, at_instant) of a whole number, a date, a timestamp and an instant.
//	            Row 1 is just before the bounds, 2 at them and 3 past them, and 4 has NULLs. 1 and 2 are in bin 1.
//	OddName     a view of one row, with the value 7 in a column of that same name
//	secret      a view
//	broken      a view that cannot be read
//	failing     a view (id, n) that fails when it comes to its last row
//	endless     a view (n) with more rows than anyone could read
//	slow        a view (n) whose first row takes as long
package sourcetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/key"
	"github.com/viewsync/viewsync/runner/internal/partition"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// OddName has every dialect's quotes and placeholders, but for the double quote, which Oracle forbids.
const OddName = "Odd.Name ]`'%s?:1"

// Rows are those of parts and of stock.
var Rows = []string{"1|elm|1|1|" + Null, "2|ELM|1|2|a", "3|elm |2|1|b", "4|élm|2|2|c"}

// The bounds of moments. The time is one that Europe's clocks skip.
var (
	boundNumber = int64(-5)
	boundDay    = time.Date(2025, 3, 30, 0, 0, 0, 0, time.UTC)
	boundTime   = boundDay.Add(150 * time.Minute)
)

// Server is a database that holds the scene.
type Server interface {
	// Connect returns a new Source for the login.
	Connect(t *testing.T) source.Source
	// Schema is the scene's.
	Schema() string
	// Administer runs a statement with every privilege.
	Administer(t *testing.T, statement string)
	// Running counts the login's queries that are at work.
	Running(t *testing.T) int
	// Disconnect ends the login's sessions.
	Disconnect(t *testing.T)
}

// patience is how long a cancelled query may go on. Left alone, it would take far longer.
const patience = 30 * time.Second

// Run holds a server to the contract.
func Run(t *testing.T, server Server) {
	for _, each := range []struct {
		name string
		test func(*Client)
	}{
		{"lists and resolves", listsAndResolves},
		{"finds keys", findsKeys},
		{"counts by bytes", countsByBytes},
		{"reads", reads},
		{"filters", filters},
		{"refuses a bad where", refusesBadWhere},
		{"reads a window", readsWindow},
		{"reads ranges", readsRanges},
		{"finds extremes", findsExtremes},
		{"gives a value", givesValue},
		{"outlives a refused query", outlivesRefusal},
		{"checks and reads one moment", holdsOneMoment},
		{"reads several relations at one moment", sharesOneMoment},
		{"reports a broken view", reportsBrokenView},
		{"says what to grant", saysWhatToGrant},
		{"reports an error after rows", reportsLateError},
		{"stops when told to", stops},
		{"recovers from a lost connection", recovers},
	} {
		t.Run(each.name, func(t *testing.T) { each.test(NewClient(t, server)) })
	}
}

func listsAndResolves(c *Client) {
	_, err := c.Check(c.ctx)
	require.NoError(c.t, err)
	catalog, err := c.List(c.ctx)
	require.NoError(c.t, err)
	kinds := map[string]source.Kind{}
	for _, listed := range catalog {
		if listed.Schema == c.server.Schema() && !listed.Internal {
			kinds[strings.ToLower(listed.Name)] = listed.Kind
		}
	}
	require.Subset(c.t, kinds, map[string]source.Kind{"parts": source.Table, "stock": source.View, strings.ToLower(OddName): source.View})

	relation, err := c.Resolve(c.ctx, names.Relation{Schema: strings.ToUpper(c.server.Schema()), Name: "sTock"})
	require.NoError(c.t, err)
	require.Equal(c.t, c.server.Schema()+".stock", relation.Schema+"."+strings.ToLower(relation.Name))
	_, err = c.Resolve(c.ctx, names.Relation{Schema: c.server.Schema(), Name: "stocks"})
	RequireFault(c.t, err, api.ReasonRelationNotFound, "did you mean")
}

func findsKeys(c *Client) {
	var keys []string
	declared := c.Snapshot("parts", "").Keys()
	for _, each := range declared.Keys {
		keys = append(keys, strings.ToLower(each.String()))
	}
	require.Equal(c.t, []string{"(id)", "(bin, slot)"}, keys)
	require.False(c.t, declared.OnView)
	require.Empty(c.t, c.Snapshot("stock", "").Keys().Keys)
}

func countsByBytes(c *Client) {
	stock := c.Snapshot("stock", "")
	require.Equal(c.t, key.Counts{Rows: 4, Distinct: 4}, stock.MustCount("code"))
	require.Equal(c.t, key.Counts{Rows: 4, Distinct: 2}, stock.MustCount("bin"))
	require.Equal(c.t, key.Counts{Rows: 4, Distinct: 4}, stock.MustCount("bin", "code"))
	require.EqualValues(c.t, 1, stock.MustCount("note").Nulls)
	require.EqualValues(c.t, 1, stock.MustCount("id", "note").Nulls)
}

func reads(c *Client) {
	stock := c.Snapshot("stock", "")
	require.Equal(c.t, "id code bin slot note", strings.ToLower(strings.Join(stock.All.Names(), " ")))
	require.NoError(c.t, stock.Probe(c.ctx, stock.All))
	require.Equal(c.t, Rows, stock.MustRead())
	require.Equal(c.t, Rows, stock.MustRead(), "a downgrade reads again")
	require.Empty(c.t, stock.Warnings())
	stock.Close()
	stock.Close()

	odd := c.Snapshot(OddName, "")
	require.Equal(c.t, []string{OddName}, odd.All.Names())
	require.Equal(c.t, key.Counts{Rows: 1, Distinct: 1}, odd.MustCount(OddName))
	require.Equal(c.t, []string{"7"}, odd.MustRead())
}

func filters(c *Client) {
	for _, where := range []string{"slot = 1", "WHERE slot = 1;\n", "slot = 1 -- it's the first (of two", "/* ; */ slot = 1"} {
		stock := c.Snapshot("stock", where)
		require.Equal(c.t, key.Counts{Rows: 2, Distinct: 2}, stock.MustCount("bin"), where)
		require.NoError(c.t, stock.Probe(c.ctx, stock.All))
		require.Equal(c.t, []string{Rows[0], Rows[2]}, stock.MustRead(), where)
	}
	none := c.Snapshot("stock", "code = ');--?'")
	require.Equal(c.t, key.Counts{}, none.MustCount("bin", "code"))
	require.Empty(c.t, none.MustRead())
}

func refusesBadWhere(c *Client) {
	for where, says := range map[string]string{
		"nothing = 1":                        "nothing",
		"slot = 1); DELETE FROM parts; --":   "semicolon",
		"slot = 1) DELETE FROM parts --":     "did not open",
		"slot = 1) UNION SELECT (1":          "did not open",
		"slot = 1 /*! AND bin = 1 */":        "comment",
		"code = 'elm":                        "open",
		"slot = 1 /* ) */ AND (bin = 1 -- )": "open",
	} {
		_, err := c.Open(c.ctx, c.relation("stock"), where)
		RequireFault(c.t, err, api.ReasonInvalidSpec, "where", says)
	}
	require.Equal(c.t, Rows, c.Snapshot("parts", "").MustRead())
}

func readsWindow(c *Client) {
	for where, want := range map[string][]string{"": {"2", "3", "4"}, "bin = 1": {"2"}} {
		moments := c.Snapshot("moments", where)
		for i, from := range []int64{boundNumber, boundDay.UnixMicro(), boundTime.UnixMicro(), boundTime.UnixMicro()} {
			window := &axis.Window{Column: moments.All[2+i], From: &from, Nulls: true}
			require.Equal(c.t, want, moments.mustRead(moments.All[:1], window), "%s where %s", window.Column.Name, where)
		}
	}
	moments := c.Snapshot("moments", "")
	for _, column := range moments.All[3:] {
		earliest := &axis.Window{Column: column, From: new(time.Time{}.UnixMicro()), Nulls: true}
		require.Len(c.t, moments.mustRead(moments.All[:1], earliest), 4, "%s from before all that its type may hold", column.Name)
	}
}

func readsRanges(c *Client) {
	moments := c.Snapshot("moments", "")
	const day = 86_400_000_000
	for i, each := range []struct {
		bounds []int64
		want   [][]string
	}{
		{[]int64{boundNumber, boundNumber + 1}, [][]string{{"1", "4"}, {"2"}, {"3"}}},
		{[]int64{boundDay.UnixMicro(), boundDay.UnixMicro() + day}, [][]string{{"1", "4"}, {"2"}, {"3"}}},
		{[]int64{boundTime.UnixMicro(), boundTime.UnixMicro() + day}, [][]string{{"1", "4"}, {"2", "3"}, nil}},
		{[]int64{boundTime.UnixMicro() - day, boundTime.UnixMicro()}, [][]string{{"4"}, {"1"}, {"2", "3"}}},
	} {
		split := partition.Split{Column: moments.All[2+i], Bounds: each.bounds}
		for n, want := range each.want {
			require.Equal(c.t, want, moments.mustRead(moments.All[:1], split.Range(n)), "range %d of %s", n, split.Column.Name)
		}
	}
}

func findsExtremes(c *Client) {
	extremes := func(moments *Snapshot, window *axis.Window) []string {
		ends := value.NewBatcher(schema.Columns{moments.All[2], moments.All[2]}, moments.Decoder, true, value.Limits{})
		require.NoError(c.t, moments.Extremes(c.ctx, moments.All[2], window, func(row [][]byte) error { return ends.Append(row, rowhash.Hash{}) }))
		batch := ends.Take()
		return []string{text(batch.Column(0), 0), text(batch.Column(1), 0)}
	}
	for where, want := range map[string][]string{"": {"-6", "-4"}, "bin = 1": {"-6", "-5"}, "bin = 9": {Null, Null}} {
		require.Equal(c.t, want, extremes(c.Snapshot("moments", where), nil), where)
	}
	moments := c.Snapshot("moments", "")
	require.Equal(c.t, []string{"-6", "-5"}, extremes(moments, &axis.Window{Column: moments.All[2], Before: new(boundNumber + 1)}))
}

func givesValue(c *Client) {
	stock := c.Snapshot("stock", "")
	for query, want := range map[string]string{
		"SELECT COUNT(*) FROM stock; -- all of (it": "4",
		"SELECT code FROM stock WHERE id = 4":       "élm",
		"SELECT note FROM stock WHERE id = 1":       Null,
		"SELECT note FROM stock WHERE id = 9":       Null,
	} {
		require.Equal(c.t, want, stock.MustValue(query), query)
	}
	stock = c.Snapshot("stock", "slot = 1")
	require.Equal(c.t, "2", stock.MustValue("SELECT COUNT(*) FROM stock"))
	require.Equal(c.t, "2", stock.MustValue("WITH few AS (SELECT * FROM stock) SELECT COUNT(*) FROM few"))
	require.Equal(c.t, "4", stock.MustValue("SELECT COUNT(*) FROM "+c.server.Schema()+".stock"))
	require.Equal(c.t, "4", c.Snapshot(OddName, "").MustValue("SELECT COUNT(*) FROM "+c.server.Schema()+".stock"))
}

func outlivesRefusal(c *Client) {
	stock := c.Snapshot("stock", "")
	require.Equal(c.t, Rows, stock.MustRead())
	defer c.addRow()()
	for query, says := range map[string]string{
		"SELECT nothing FROM stock":   "nothing",
		"SELECT id FROM stock":        "more than",
		"DELETE FROM parts":           "no select",
		"SELECT 1; DELETE FROM parts": "semicolon",
	} {
		RequireRefused(c.t, stock, query, says)
		require.Equal(c.t, "4", stock.MustValue("SELECT COUNT(*) FROM stock"), query)
		require.Equal(c.t, Rows, stock.MustRead(), query)
	}
}

func holdsOneMoment(c *Client) {
	stock := c.Snapshot("stock", "")
	require.EqualValues(c.t, 4, stock.MustCount("id").Rows)
	defer c.addRow()()
	require.Equal(c.t, Rows, stock.MustRead())
	require.Equal(c.t, "4", stock.MustValue("SELECT COUNT(*) FROM stock"))
	require.Equal(c.t, append(slices.Clone(Rows), "5|oak|3|1|d"), c.Snapshot("stock", "").MustRead())
}

func sharesOneMoment(c *Client) {
	release, err := c.Hold(c.ctx, []names.Relation{c.relation("parts"), c.relation("stock")})
	require.NoError(c.t, err)
	require.Equal(c.t, Rows, c.Snapshot("parts", "").MustRead())
	defer c.addRow()()
	stock := c.Snapshot("stock", "")
	require.Equal(c.t, Rows, stock.MustRead())
	require.Empty(c.t, stock.Warnings())
	stock.Close()
	release()
	require.Len(c.t, c.Snapshot("stock", "").MustRead(), len(Rows)+1)
}

// firstError goes as far as a run would.
func firstError(c *Client, name string) error {
	relation, err := c.Resolve(c.ctx, names.Relation{Schema: c.server.Schema(), Name: name})
	if err != nil {
		return err
	}
	snapshot, err := c.Open(c.ctx, relation, "")
	if err != nil {
		return err
	}
	defer snapshot.Close()
	_, err = snapshot.Count(c.ctx, landed(snapshot, nil)[:1])
	return err
}

func reportsBrokenView(c *Client) {
	RequireFault(c.t, firstError(c, "broken"), api.ReasonViewBroken, "broken")
	require.NoError(c.t, firstError(c, "stock"))
}

func saysWhatToGrant(c *Client) {
	err := firstError(c, "secret")
	// Some catalogs hide it.
	require.Contains(c.t, []api.Reason{api.ReasonPermissionDenied, api.ReasonRelationNotFound}, fault.Reason(err), err)
	for _, grant := range fault.Grants(err) {
		c.server.Administer(c.t, grant)
	}
	require.NoError(c.t, firstError(c, "secret"))
}

func reportsLateError(c *Client) {
	failing := c.Snapshot("failing", "")
	RequireFault(c.t, failing.Read(c.ctx, failing.All, func([][]byte) error { return nil }), api.ReasonSourceFailed, "failing")
	require.Equal(c.t, Rows, c.Snapshot("stock", "").MustRead())
}

// atRow returns a reader that calls work at a row beyond any buffer.
func atRow(work func() error) func([][]byte) error {
	rows := 0
	return func([][]byte) error {
		rows++
		if rows == 100_000 {
			return work()
		}
		return nil
	}
}

func stops(c *Client) {
	refusal := errors.New("no more")
	for i, each := range []struct {
		view string
		work func(ctx context.Context, cancel func(), view *Snapshot) error
	}{
		{"endless", func(ctx context.Context, _ func(), view *Snapshot) error {
			err := view.Read(ctx, view.All, atRow(func() error { return refusal }))
			require.Equal(c.t, refusal, err)
			return err
		}},
		{"endless", func(ctx context.Context, cancel func(), view *Snapshot) error {
			return view.Read(ctx, view.All, atRow(func() error { cancel(); return nil }))
		}},
		{"slow", func(ctx context.Context, cancel func(), view *Snapshot) error {
			go c.whenRunning(cancel)
			return view.Read(ctx, view.All, func([][]byte) error { return nil })
		}},
		{"slow", func(ctx context.Context, cancel func(), view *Snapshot) error {
			go c.whenRunning(cancel)
			_, err := view.Count(ctx, view.All)
			return err
		}},
	} {
		view := c.Snapshot(each.view, "")
		ctx, cancel := context.WithCancel(c.ctx)
		hung := time.AfterFunc(patience, func() { panic("a query of " + each.view + " did not stop") })
		require.Error(c.t, each.work(ctx, cancel, view))
		view.Close()
		hung.Stop()
		cancel()
		require.Eventually(c.t, func() bool { return c.server.Running(c.t) == 0 }, patience, 20*time.Millisecond, "the server is still at query %d", i)
		require.Equal(c.t, Rows, c.Snapshot("stock", "").MustRead())
	}
}

func (c *Client) whenRunning(work func()) {
	for c.server.Running(c.t) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	work()
}

func recovers(c *Client) {
	endless := c.Snapshot("endless", "")
	err := endless.Read(c.ctx, endless.All, atRow(func() error { c.server.Disconnect(c.t); return nil }))
	RequireFault(c.t, err, api.ReasonSourceUnreachable, "lost the connection")

	stock := c.Snapshot("stock", "")
	require.Equal(c.t, Rows, stock.MustRead())
	stock.Close()
	c.server.Disconnect(c.t) // While it is idle.
	require.Equal(c.t, Rows, c.Snapshot("stock", "").MustRead())
}
