package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
)

const (
	// requestDelay stands for the network, and for the least time that Snowflake takes over a statement.
	requestDelay = 250 * time.Millisecond

	quietViews = "Into Snowflake, no change, `skipUnchanged`"
	busyViews  = "Into Snowflake, a row of each changed, `skipUnchanged`"
)

const smallViewsManifest = `
{apiVersion: v1, kind: Secret, metadata: {name: bench}, stringData: {url: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: loader}, data: %s}
---
{apiVersion: viewsync.dev/v1alpha1, kind: Pipeline, metadata: {name: bench}, spec: {source: {secretRef: {name: bench}},
  discover: [{match: "public.small_view_*"}], %s}}
`

// smallViews is one Pipeline over many views of 100 rows.
type smallViews struct {
	*bench
	source  database
	account *standIn
	count   int
}

func prepareSmallViews(ctx context.Context, b *bench, count int) (round []step, lines []line, err error) {
	v := smallViews{bench: b, count: count}
	if v.source, err = startPostgres(ctx, b.sandbox); err != nil {
		return nil, nil, err
	}
	if v.account, err = startStandIn(ctx, b.sandbox, nil); err != nil {
		return nil, nil, err
	}
	b.atEnd = append(b.atEnd, v.account.stop)
	change := func() error { return v.source.write(ctx, "small", testenv.ChangeSmallViews) }
	setUp := []step{v.source.psql(ctx, testenv.SmallViews(count)).Run, v.intoSnowflake(ctx, untimed, 0, 100)}
	round = []step{v.intoSnowflake(ctx, quietViews, requestDelay, 0), change, v.intoSnowflake(ctx, busyViews, requestDelay, 1)}
	lines = []line{{name: quietViews, targets: []target{seconds(20), noWakeUp}}, {name: busyViews, targets: []target{seconds(130)}}}
	for _, concurrency := range []int{1, 3, 8} {
		name := fmt.Sprintf("Into DuckDB, a row of each changed, `concurrency: %d`", concurrency)
		spec := fmt.Sprintf("runner: {concurrency: %d}, destination: {schema: bench, duckdb: {path: %q}}",
			concurrency, filepath.Join(b.sandbox.Dir, fmt.Sprint(concurrency, ".duckdb")))
		setUp, round = append(setUp, v.sync(ctx, untimed, spec, 100)), append(round, v.sync(ctx, name, spec, 1))
		lines = append(lines, line{name: name, floor: "Into DuckDB, a row of each changed, `concurrency: 1`"})
	}
	return round, lines, inTurn(setUp...)
}

func (v smallViews) intoSnowflake(ctx context.Context, name string, delay time.Duration, written int64) step {
	const spec = "defaults: {skipUnchanged: {}}, destination: {schema: bench, snowflake: {secretRef: {name: loader}, database: RAW, warehouse: SMALL}}"
	return func() error {
		if _, err := v.account.reset(delay); err != nil {
			return err
		}
		if err := v.sync(ctx, name, spec, written)(); err != nil {
			return err
		}
		sent, err := v.account.reset(0)
		v.sent[name] = tally{Statements: max(v.sent[name].Statements, sent.Statements), WakeUps: max(v.sent[name].WakeUps, sent.WakeUps)}
		return err
	}
}

// sync has to write so many rows of each view.
func (v smallViews) sync(ctx context.Context, name, spec string, written int64) step {
	return func() error {
		var output bytes.Buffer
		command := exec.CommandContext(ctx, v.today.path, "run", "-f", "-", "-o", "json")
		command.Stdin = strings.NewReader(fmt.Sprintf(smallViewsManifest, v.source.server.URL(v.source.name), v.account.secret, spec))
		command.Stdout, command.Stderr = &output, os.Stderr
		if err := v.measure(name, command); err != nil {
			return fmt.Errorf("%w: %s", err, &output)
		}
		results := json.NewDecoder(&output)
		for range v.count {
			var result api.TaskResult
			if err := results.Decode(&result); err != nil {
				return err
			}
			if result.Rows.Written() != written || result.TargetRows != 100 {
				return fmt.Errorf("%s did something else: %+v", name, result)
			}
		}
		return nil
	}
}
