package runner_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
)

func TestMySQLReplicaNeverTakesATargetBack(t *testing.T) {
	t.Parallel()
	for flavor := range mysqlServers {
		t.Run("from "+string(flavor), func(t *testing.T) {
			t.Parallel()
			playReplica(t, flavor)
		})
	}
}

func playReplica(t *testing.T, flavor testenv.Flavor) {
	ctx := t.Context()
	own, err := testenv.NewSandbox()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, own.Close()) })
	primary, err := testenv.StartMySQL(ctx, own, flavor) // Other tests' statements could stop its replica.
	require.NoError(t, err)
	f := duckDB.fixtureOnMySQL(t, primary, "")
	replica, err := f.mysql.StartReplica(ctx, own, f.database)
	require.NoError(t, err)
	onReplica := func(statements string) { require.NoError(t, replica.Exec(ctx, f.database, statements)) }
	catchUp := func() { require.NoError(t, replica.CatchUp(ctx, f.mysql)) }
	readFrom := func(server *testenv.MySQL) { f.secret["url"] = []byte(server.URL(f.database)) }

	f.source(smallView)
	f.sync(firstSync)
	catchUp()
	onReplica("CREATE USER blind IDENTIFIED BY 'x'; GRANT SELECT ON v TO blind; CREATE TABLE local_notes (n int)")
	readFrom(replica)
	f.sync(noChange)
	readFrom(f.mysql)
	f.sync(noChange) // What the replica wrote itself is not missed.

	catchUp()
	onReplica("STOP REPLICA")
	readFrom(replica)
	require.Contains(t, messages(f.sync(noChange+" StandbyLagging"), api.ReasonStandbyLagging)[0], "is stopped")
	require.Contains(t, fmt.Sprint(f.check()), "a replica that is stopped")

	// The snapshot is taken by the read, and so has a change from after the relation was described.
	readFrom(f.mysql)
	f.entry("key: {precheck: false}")
	f.at(api.StepRead, func() { f.source("UPDATE t SET size = 6 WHERE id = 1") })
	f.sync("RowHash +0 ~1 -0 key=id")
	readFrom(replica)
	f.fails(api.ReasonSourceBehind)
	f.requireEqual()

	f.secret["url"] = []byte(replica.URLFor("blind", "x", f.database))
	onReplica("SET GLOBAL read_only = 1")
	f.fails(api.ReasonSourceBehind)
	grant := printedGrant.FindString(fmt.Sprint(f.check()))
	require.Contains(t, grant, "ON *.* TO `blind`")

	// Now nothing tells this login that it is no primary. It has lost more changes than it has written.
	onReplica("SET GLOBAL read_only = 0")
	f.source(strings.Repeat("UPDATE t SET size = size + 1 WHERE id = 1;", 4))
	readFrom(f.mysql)
	f.sync("RowHash +0 ~1 -0 key=id")
	f.secret["url"] = []byte(replica.URLFor("blind", "x", f.database))
	f.sync("RowHash +0 ~1 -0 key=id SourceRewound")
	onReplica(grant)
	require.Contains(t, fmt.Sprint(f.check()), "a replica that is stopped")

	onReplica("START REPLICA")
	catchUp()
	f.sync("RowHash +0 ~1 -0 key=id")

	// A change that is ten minutes old waits for a row.
	holder, err := replica.Open(f.database)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, holder.Close()) })
	scanLines(t, holder, "BEGIN; UPDATE t SET size = 0")
	f.source("SET timestamp = UNIX_TIMESTAMP() - 600; UPDATE t SET size = 9; SET timestamp = DEFAULT")
	var result api.TaskResult
	waiting, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for len(result.Events) == 0 && waiting.Err() == nil {
		result = f.run(api.ActionSync)
	}
	require.Equal(t, noChange+" StandbyLagging", summary(result))
	require.Contains(t, result.Events[0].Message, "lags by over 5 minutes")
}
