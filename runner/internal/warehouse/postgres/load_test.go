package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/state"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

// randomDecimal favours zeros and nines, which are where digits are carried and stripped.
func randomDecimal(random *rand.Rand, scale int) string {
	alphabet := []string{"0123456789", "09", "0000001", "9", "0"}[random.IntN(5)]
	digits := []byte(strings.Repeat("0", landing.MaxPrecision))
	for i := random.IntN(len(digits)); i < len(digits); i++ {
		digits[i] = alphabet[random.IntN(len(alphabet))]
	}
	point := len(digits) - scale
	return []string{"0", "-0"}[random.IntN(2)] + string(digits[:point]) + "." + string(digits[point:])
}

func TestDecimalsOfEveryScaleLandExactly(t *testing.T) {
	d, random := newDatabase(t), rand.New(rand.NewPCG(1, 2))
	var columns schema.Columns
	var differs, rows []string
	for scale := range landing.MaxPrecision + 1 {
		columns = append(columns, schema.Stored(fmt.Sprint("n", scale), landing.DecimalOf(landing.MaxPrecision, scale)),
			schema.Stored(fmt.Sprint("t", scale), landing.Type{Kind: landing.Text}))
		differs = append(differs, fmt.Sprintf("n%d::text IS DISTINCT FROM t%[1]d::numeric::text", scale))
	}
	for range 500 {
		var values []string
		for scale := range landing.MaxPrecision + 1 {
			number := randomDecimal(random, scale)
			values = append(values, number, number)
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	require.NoError(t, d.load(d.open(), columns, rows...))
	require.Empty(t, d.admin("SELECT o::text FROM shop.orders o WHERE "+strings.Join(differs, " OR ")))
}

func TestValuesLargerThanAMessageLandWhole(t *testing.T) {
	d := newDatabase(t)
	rows := []string{"a", strings.Repeat("é", 300_000), "", strings.Repeat("b", 65_530), "c"}
	require.NoError(t, d.load(d.open(), texts, rows...))
	d.requireAmounts(rows...)
}

func TestAFirstLoadIsLoggedAndFrozen(t *testing.T) {
	d := newDatabase(t)
	earlier := d.session()
	earlier.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1", "2"))
	require.Equal(t, []string{"1", "2"}, earlier.run("SELECT amount FROM shop.orders"), "a snapshot from before the table sees no empty one")
	require.Equal(t, []string{"p"}, d.admin("SELECT relpersistence FROM pg_class WHERE relname = 'orders'"))

	reload, err := d.replacing(w, amounts, "3")
	require.NoError(t, err)
	require.Equal(t, []string{"u"}, d.admin("SELECT relpersistence FROM pg_class WHERE oid = '"+reload.Change.Staged.Candidate.SQL+"'::regclass"))
}

func TestARefusedValueNamesItsColumn(t *testing.T) {
	d := newDatabaseOn(t, shared, "TEMPLATE template0 ENCODING 'LATIN1'")
	columns := schema.Columns{texts[0], schema.Stored("the, column", landing.Type{Kind: landing.JSON})}
	w := d.open()
	requireFault(t, d.load(w, columns, `a|{"cut": `), api.ReasonValueRejected, `column "the, column"`, "json")
	requireFault(t, d.load(w, columns, `€|{}`), api.ReasonValueRejected, `column "amount"`, "LATIN1")
	require.NoError(t, d.load(w, columns, `é|{"b": 1.0,  "b": "\u0000"}`))
	require.Equal(t, []string{`{"b": 1.0,  "b": "\u0000"}`}, d.admin(`SELECT "the, column" FROM shop.orders`))
}

func TestAClaimRemovesAPartThatHasOutlastedItsMailbox(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	target := d.claim(w)
	mailbox, err := target.Order(t.Context(), []byte("{}"))
	require.NoError(t, err)
	courier := sqlcore.NewTarget(d.open(), sqlcore.NewShared(1, nil), "task", home).Courier(mailbox.Ticket())
	require.NoError(t, courier.UploadRows(t.Context(), amounts, d.batches(amounts, "1")))
	require.Len(t, d.stagedTables(), 2)
	require.NoError(t, target.Discard(t.Context()))
	require.Empty(t, d.stagedTables())

	require.NoError(t, courier.UploadRows(t.Context(), amounts, d.batches(amounts, "1")))
	require.Len(t, d.stagedTables(), 1)
	d.claim(w)
	require.Empty(t, d.stagedTables())
}

// crash kills one of the server's processes, after which it recovers as from a loss of power.
func (d *database) crash() {
	d.Helper()
	victim := d.session()
	pid, err := strconv.Atoi(victim.run("SELECT pg_backend_pid()")[0])
	require.NoError(d, err)
	bystander := d.session()
	require.NoError(d, syscall.Kill(pid, syscall.SIGKILL))
	require.Error(d, bystander.conn.Exec(d.Context(), "SELECT pg_sleep(60)").Close())
	require.Eventually(d, func() bool { return d.server.Exec(d.Context(), d.name, "SELECT") == nil }, time.Minute, 20*time.Millisecond)
}

func TestACrashOfTheServerPublishesNoWrongRows(t *testing.T) {
	sandbox, err := testenv.NewSandbox()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sandbox.Close()) })
	server, err := testenv.StartPostgres(context.WithoutCancel(t.Context()), sandbox)
	require.NoError(t, err)
	d := newDatabaseOn(t, server, "")
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1", "2"))

	// With both tables emptied, this merge would leave the right number of rows.
	target, staged := d.claim(w), sqlcore.Staged{Rows: sqlcore.Rows{Columns: amounts, Table: amounts}, Removed: 1}
	staged.Candidate, err = target.Stage(t.Context(), staged.Rows, d.batches(amounts, "3"), 0)
	require.NoError(t, err)
	staged.Removals, err = target.StageRemovals(t.Context(), []rowhash.Hash{hashOf(amounts, "2")})
	require.NoError(t, err)

	mailbox, err := target.Order(t.Context(), []byte("{}"))
	require.NoError(t, err)
	courier := sqlcore.NewTarget(w, sqlcore.NewShared(1, nil), "task", home).Courier(mailbox.Ticket())
	require.NoError(t, courier.UploadRows(t.Context(), amounts, d.batches(amounts, "4")))
	require.NoError(t, courier.Deliver(t.Context(), 0, []byte("{}")))

	d.crash()
	merge := sqlcore.Part{Target: target, Change: sqlcore.Change{State: state.State{Rows: 2}, Staged: staged}}
	requireFault(t, warehousetest.Commit(t.Context(), merge), api.ReasonDestinationFailed, "crash", "shop.orders")
	deliveries, err := mailbox.Deliveries(t.Context())
	require.NoError(t, err)
	_, err = mailbox.Collect(t.Context(), staged.Rows, deliveries)
	requireFault(t, err, api.ReasonDestinationFailed, "crash")
	d.requireAmounts("1", "2")
}

func TestAMergeRemovesFewRowsAndMany(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	rows, hashes := make([]string, maxLocated+4), make([]rowhash.Hash, maxLocated+4)
	for i := range rows {
		rows[i] = strconv.Itoa(i)
		hashes[i] = hashOf(amounts, rows[i])
	}
	require.NoError(t, d.load(w, amounts, rows...))
	for _, removed := range []struct{ from, to int }{{3, len(rows)}, {1, 2}} {
		target := d.claim(w)
		removals, err := target.StageRemovals(t.Context(), hashes[removed.from:removed.to])
		require.NoError(t, err)
		rows = slices.Delete(rows, removed.from, removed.to)
		staged := sqlcore.Staged{Removals: removals, Removed: int64(removed.to - removed.from)}
		require.NoError(t, warehousetest.Commit(t.Context(), sqlcore.Part{Target: target, Change: sqlcore.Change{State: state.State{Rows: int64(len(rows))}, Staged: staged}}))
		d.requireAmounts(rows...)
	}
}
