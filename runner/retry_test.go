package runner_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner"
)

// lateProxy stands before the PostgreSQL server, and hangs up on some connections first, as a mesh proxy does that is still starting.
type lateProxy struct{ toRefuse, seen atomic.Int64 }

func startLateProxy(t *testing.T, secret map[string][]byte) *lateProxy {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	proxy, direct := &lateProxy{}, fmt.Sprintf("127.0.0.1:%d", postgres.Port)
	secret["url"] = []byte(strings.Replace(string(secret["url"]), direct, listener.Addr().String(), 1))
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go proxy.serve(t.Context(), client, direct)
		}
	}()
	return proxy
}

func (p *lateProxy) serve(ctx context.Context, client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	if p.seen.Add(1); p.toRefuse.Add(-1) >= 0 {
		return
	}
	if server, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}

func TestAFirstConnectionIsRetriedAtBothEnds(t *testing.T) {
	t.Parallel()
	f := postgreSQL.newFixture(t, smallView)
	f.entry(inThree)
	from, into := startLateProxy(t, f.secret), startLateProxy(t, f.destinationSecret)
	late := func() context.Context {
		from.toRefuse.Store(1)
		into.toRefuse.Store(1)
		return runner.WithConnectRetry(t.Context(), time.Minute)
	}
	late()
	f.fails(api.ReasonDestinationUnreachable)
	f.fails(api.ReasonSourceUnreachable)

	pods := 0
	f.pods = func(index int, pod rangePod) {
		ctx := t.Context()
		if pods++; index == 0 {
			ctx = late()
		}
		require.NoError(t, pod(ctx, nil))
	}
	require.Equal(t, firstSync, summary(f.runPlan(late(), f.plan(api.ActionSync))[0]))
	require.Equal(t, 3, pods)

	findings, err := runner.Check(late(), f.plan(api.ActionSync), f.secrets())
	require.NoError(t, err)
	for _, finding := range findings {
		require.Equal(t, runner.Passed, finding.Verdict, finding.Message)
	}
	f.pipeline.Spec.Discover = []api.Discover{{Match: "v"}}
	require.Len(t, runner.Discover(late(), f.plan(api.ActionList), f.secrets()).Relations, 1)
	_, err = runner.List(late(), f.pipeline.Spec.Source, f.secret, f.pipeline.Spec.Discover)
	require.NoError(t, err)
	require.NoError(t, runner.Query(late(), f.plan(api.ActionSync), f.secrets(), "SELECT 1", new(lines)))
}

func TestAConnectionIsRetriedOnlyWhereThatCanHelp(t *testing.T) {
	t.Parallel()
	f := duckDB.newFixture(t, smallView)
	f.sync(firstSync)
	from, ctx := startLateProxy(t, f.secret), runner.WithConnectRetry(t.Context(), time.Minute)

	require.Equal(t, api.OutcomeSucceeded, f.runPlan(ctx, f.plan(api.ActionCheckKey))[0].Outcome)
	require.Zero(t, from.seen.Load(), "CheckKey reads no source")

	f.secret["password"] = []byte("wrong")
	require.Equal(t, api.ReasonSourceLoginFailed, f.runPlan(ctx, f.plan(api.ActionSync))[0].Reason)
	require.EqualValues(t, 1, from.seen.Load())
}
