package sqlserver

import (
	"database/sql/driver"
	"slices"
	"strings"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/sqlc-dev/teesql/parser"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

func requireOneStatement(t *testing.T, text string) {
	script, err := parser.Parse(t.Context(), strings.NewReader(text))
	require.NoError(t, err, text)
	require.Len(t, script.Batches[0].Statements, 1, text)
}

func tellsWhoWaits(t *testing.T, server *script) {
	blocks := func() (bool, error) { return sourcetest.NewClient(t, server).Blocks(t.Context(), "53") }
	server.waiting = 2
	blocked, err := blocks()
	require.NoError(t, err)
	require.True(t, blocked)

	for _, tc := range []struct {
		azure  bool
		number int32
		grant  string
	}{
		{false, 300, "EXEC [master].sys.sp_executesql N'GRANT VIEW SERVER STATE TO [sync]'"},
		{true, 262, "GRANT VIEW DATABASE STATE TO [reader]"},
		{true, 300, "/* in database master */ ALTER SERVER ROLE ##MS_ServerStateReader## ADD MEMBER [sync]"},
	} {
		server.about.azure, server.Refusals[waiters] = tc.azure, serverError(mssql.Error{Number: tc.number}, mssql.Error{Number: 297})
		_, err := blocks()
		sourcetest.RequireFault(t, err, api.ReasonPermissionDenied, "who waits")
		require.Equal(t, []string{tc.grant}, fault.Grants(err))
		requireOneStatement(t, tc.grant)
	}
}

func replica(lsn string, primary bool, stopped, stalledMinutes, backlogMinutes int64) []driver.Value {
	return []driver.Value{"AB-12", []byte(lsn), primary, stopped, stalledMinutes, backlogMinutes}
}

func observesSecondary(t *testing.T, server *script) {
	const earlier, later = "41429496729500009", "42000000001600001" // The last block of one file, and the first of the next.
	open := func(row []driver.Value) *sourcetest.Snapshot {
		server.replica, server.about = row, aboutLogin{replicated: true, readOnly: row[2] == false}
		stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
		require.Equal(t, sourcetest.Rows, stock.MustRead())
		return stock
	}
	primary := open(replica(later, true, 1, 0, 0))
	require.False(t, primary.Position().Standby)
	require.Empty(t, primary.Warnings())
	published := primary.Position().To

	behind := open(replica(earlier, false, 0, 5, 5))
	require.True(t, behind.Position().Standby)
	require.True(t, behind.Position().From.Behind(published))
	require.Empty(t, behind.Warnings())
	require.False(t, open(replica(later, false, 0, 0, 0)).Position().From.Behind(published))
	for _, none := range []string{"0", "4294967295429496729500001"} {
		require.False(t, open(replica(none, false, 0, 0, 0)).Position().To.Known(), none)
	}
	for says, row := range map[string][]driver.Value{
		"gets no changes": replica(later, false, 1, 0, 0), "6 minutes": replica(later, false, 0, 6, 0), "90 minutes": replica(later, false, 0, 0, 90),
	} {
		warnings := open(row).Warnings()
		require.Len(t, warnings, 1)
		require.Equal(t, api.ReasonStandbyLagging, warnings[0].Reason)
		require.Contains(t, warnings[0].Message, says)
	}

	c := sourcetest.NewClient(t, server)
	release, err := c.Hold(t.Context(), []names.Relation{{Schema: "scene", Name: "parts"}, {Schema: "scene", Name: "stock"}})
	require.NoError(t, err)
	server.replica = replica("99000000001600001", false, 0, 0, 0)
	require.Equal(t, published, c.Snapshot("stock", "").Position().To, "a shared snapshot stays where it was taken")
	release()
}

func observesAzure(t *testing.T, server *script) {
	server.about, server.replica = aboutLogin{azure: true, readOnly: true}, replica("42000000001600001", false, 0, 0, 0)
	require.True(t, sourcetest.NewClient(t, server).Snapshot("stock", "").Position().Standby)

	probe := (&dialect{about: server.about}).replicaQuery()
	server.Refusals[probe] = serverError(mssql.Error{Number: 262})
	before, c := len(server.Sent()), sourcetest.NewClient(t, server)
	warnings, err := c.Check(t.Context())
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], "GRANT VIEW DATABASE STATE TO [reader]")
	stock := c.Snapshot("stock", "")
	require.False(t, stock.Position().To.Known())
	require.Empty(t, stock.Warnings())
	require.Equal(t, sourcetest.Rows, stock.MustRead())
	require.Len(t, slices.DeleteFunc(server.Sent()[before:], func(sent string) bool { return sent != probe }), 1, "each refusal is audited")
}
