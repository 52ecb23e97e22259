package postgres

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
	pgsource "github.com/viewsync/viewsync/runner/internal/source/postgres"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
	"github.com/viewsync/viewsync/runner/internal/warehouse/sqlcore"
	"github.com/viewsync/viewsync/runner/internal/warehouse/warehousetest"
)

func requireFault(t testing.TB, err error, reason api.Reason, parts ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, reason, fault.Reason(err), err.Error())
	require.NotContains(t, err.Error(), password)
	for _, part := range parts {
		require.Contains(t, err.Error(), part)
	}
}

func TestOpenNamesTheFault(t *testing.T) {
	d := newDatabase(t)
	closedPort, err := testenv.FreePort(t.Context())
	require.NoError(t, err)
	for _, test := range []struct {
		url    string
		reason api.Reason
		says   string
	}{
		{shared.URLFor(d.name, password+"x", d.name), api.ReasonDestinationLoginFailed, `password in Secret "warehouse"`},
		{shared.URLFor(d.name, password, "absent"), api.ReasonDestinationLoginFailed, `no database "absent"`},
		{fmt.Sprintf("postgres://u:%s@127.0.0.1:%d/d", password, closedPort), api.ReasonDestinationUnreachable, "check the host"},
		{"postgres://u:" + password + "@127.0.0.1:port/d", api.ReasonSecretInvalid, "cannot be read"},
		{"mysql://u:" + password + "@127.0.0.1/d", api.ReasonSecretInvalid, "no connection string of PostgreSQL's"},
		{"", api.ReasonSecretInvalid, "destination.postgres.secretRef.key"},
	} {
		_, err := Open(t.Context(), optionsFor(test.url))
		requireFault(t, err, test.reason, test.says)
	}
}

func TestOldServersAndStandbysAreRefused(t *testing.T) {
	server, err := readSecret(secretRef, optionsFor(shared.URL("postgres")).Secret)
	require.NoError(t, err)
	require.NoError(t, serverFacts{version: 14}.refuse(server))
	requireFault(t, serverFacts{version: 13}.refuse(server), api.ReasonDestinationFailed, "version 13", "14 or later")
	requireFault(t, serverFacts{version: 14, isStandby: true}.refuse(server), api.ReasonDestinationUnreachable, "standby")
}

func TestAddress(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://u:p@DB.example.com/wh?sslmode=require": "db.example.com:5432/wh",
		"host=db.example.com port=5432 dbname=wh user=x":   "db.example.com:5432/wh",
		"jdbc:postgresql://db.example.com:6432/wh":         "db.example.com:6432/wh",
		"mysql://u:p@db.example.com/wh":                    "",
	} {
		require.Equal(t, want, Address(secretRef, optionsFor(url).Secret), url)
	}
}

func TestBothEndsIdentifyADatabaseAlike(t *testing.T) {
	d, other := newDatabase(t), newDatabase(t)
	asSource := func(url string) string {
		from, err := pgsource.New(source.Credentials{URL: url})
		require.NoError(t, err)
		defer from.Close()
		identity, err := from.(source.Identified).Identify(t.Context())
		require.NoError(t, err)
		return identity
	}
	w := d.open()
	identity, err := w.Identify(t.Context())
	require.NoError(t, err)
	require.Equal(t, identity, asSource(strings.Replace(shared.URL(d.name), "127.0.0.1", "localhost", 1)))
	require.NotEqual(t, identity, asSource(other.url()))

	d.admin("REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC")
	_, err = w.Identify(t.Context())
	requireFault(t, err, api.ReasonPermissionDenied)
	d.admin(strings.Join(fault.Grants(err), ";"))
	_, err = w.Identify(t.Context())
	require.NoError(t, err)
}

func TestItConnectsAgainOnlyBetweenTransactions(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	d.endSessions()
	require.NoError(t, d.load(w, amounts, "1"))

	err := w.Transaction(t.Context(), &warehouse.Transaction{}, func() error {
		require.NoError(t, exec(t.Context(), w, "DELETE FROM shop.orders"))
		d.endSessions()
		for range 2 {
			requireFault(t, exec(t.Context(), w, "INSERT INTO shop.orders VALUES (2)"), api.ReasonDestinationUnreachable)
		}
		return nil
	})
	require.Error(t, err)
	require.NoError(t, exec(t.Context(), w, "INSERT INTO shop.orders VALUES (3)"))
	d.requireAmounts("1", "3")
}

func TestAnIgnoredErrorIsNoCommit(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1"))
	require.Error(t, w.Transaction(t.Context(), &warehouse.Transaction{}, func() error {
		require.NoError(t, exec(t.Context(), w, "DELETE FROM shop.orders"))
		require.Error(t, exec(t.Context(), w, "DELETE FROM shop.absent"))
		return nil
	}))
	d.requireAmounts("1")
}

func TestAMissingStateLeavesTheTransactionOpen(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1"))
	require.NoError(t, w.Transaction(t.Context(), &warehouse.Transaction{}, func() error {
		stored, err := sqlcore.NewSession(w, warehouse.Task{}).StateAt(t.Context(), api.Location{WorkSchema: "absent", Table: home.Table})
		require.NoError(t, err)
		require.Nil(t, stored)
		return exec(t.Context(), w, "INSERT INTO shop.orders VALUES (2)")
	}))
	d.requireAmounts("1", "2")
}

func TestAnEndedContextCancelsTheStatement(t *testing.T) {
	d := newDatabase(t)
	w := d.open()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- exec(ctx, w, "SELECT pg_sleep(600)") }()
	d.await("count(*) = 1" + ownSessions + " AND wait_event = 'PgSleep'")
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	d.await("count(*) = 0" + ownSessions)
	require.NoError(t, d.load(w, amounts, "1"))
}

func TestAStalledCommitGivesWayToALaterRun(t *testing.T) {
	d := newDatabase(t)
	later := d.open()
	require.NoError(t, d.load(later, amounts, "1"))
	d.timeouts.idle = 2 * time.Second
	stalled, err := d.replacing(d.open(), amounts, "2")
	require.NoError(t, err)

	hasStalled := false
	stalled.Run = func(ctx context.Context, work func(context.Context) error) error {
		err := work(ctx)
		if !hasStalled {
			hasStalled = true
			require.NoError(t, err)
			require.NoError(t, d.load(later, amounts, "3"))
		}
		return err
	}
	require.Error(t, warehousetest.Commit(t.Context(), stalled))
	d.requireAmounts("3")
}

func TestRacingRunsSetUpOnce(t *testing.T) {
	d := newDatabase(t)
	runs := []*warehouse.Warehouse{d.open(), d.open(), d.open(), d.open(), d.open(), d.open()}
	for round := range 10 {
		work := fmt.Sprint("work_", round)
		var group errgroup.Group
		for i, w := range runs {
			group.Go(func() error {
				at := api.Location{WorkSchema: work, Table: api.TableName{Schema: fmt.Sprint("shop_", round), Table: fmt.Sprint("t", i%3)}}
				if err := w.SetUp(t.Context(), at); err != nil {
					return err
				}
				_, err := w.Define(t.Context(), warehouse.Definition{Name: nameOf(at.Table.Schema, fmt.Sprint("t", i)), Columns: amounts})
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Equal(t, []string{"t0", "t1", "t2"}, d.admin("SELECT target_table FROM "+work+".state ORDER BY 1"))
	}
}

func TestDDLWaitsForAReaderWithATimeout(t *testing.T) {
	d := newDatabase(t)
	d.timeouts.ddlLock = 200 * time.Millisecond
	w := d.open()
	require.NoError(t, d.load(w, amounts, "1"))
	reader := d.session()
	reader.run("BEGIN; TABLE shop.orders")

	require.NoError(t, d.load(w, amounts, "2"))
	requireFault(t, d.load(w, texts, "three"), api.ReasonDestinationBusy, "shop.orders", "200ms")
	d.requireAmounts("2")
	reader.run("COMMIT")
	require.NoError(t, d.load(w, texts, "three"))
	d.requireAmounts("three")
}

func TestALockedLeftoverStopsNoClaim(t *testing.T) {
	d := newDatabase(t)
	d.timeouts.ddlLock = 200 * time.Millisecond
	w := d.open()
	left, err := d.replacing(w, amounts, "1")
	require.NoError(t, err)
	reader := d.session()
	reader.run("BEGIN; TABLE " + left.Change.Staged.Candidate.SQL)

	require.NoError(t, d.load(w, amounts, "2"))
	require.Len(t, d.stagedTables(), 1)
	reader.run("COMMIT")
	d.claim(w)
	require.Empty(t, d.stagedTables())
}
