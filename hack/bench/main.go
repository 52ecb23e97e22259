// Command bench times viewsync against the floor: the time that a source takes to hand a view over.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/viewsync/viewsync/internal/testenv"
)

// suite is one case of the benchmark, which gives one table.
type suite struct {
	// rows and rounds are the defaults.
	rows, rounds int
	// unit is what rows counts, if not rows.
	unit string
	// prepare loads the source, and returns one round and the lines of the table.
	prepare func(ctx context.Context, b *bench, rows int) (round []step, lines []line, err error)
}

type step func() error

var suites = map[string]suite{
	"postgres":      {rows: 2_000_000, rounds: 5, prepare: preparePostgres},
	"into-postgres": {rows: 2_000_000, rounds: 5, prepare: prepareIntoPostgres},
	"skipping":      {rows: 2_000_000, rounds: 5, prepare: prepareSkipping},
	"small-views":   {rows: 200, unit: "views", rounds: 3, prepare: prepareSmallViews},
	"mariadb":       {rows: 2_000_000, rounds: 5, prepare: prepareMariaDB},
	"snowflake":     {rows: 2_000_000, rounds: 3, prepare: prepareSnowflake},
	"scale":         {rows: 2_000_000, rounds: 3, prepare: prepareScale},
	"large":         {rows: 300, rounds: 3, prepare: prepareLarge},
	"wide":          {rows: 130_000, rounds: 1, prepare: prepareWide},
}

func main() {
	known := strings.Join(slices.Sorted(maps.Keys(suites)), ", ")
	cases := flag.String("case", "postgres,into-postgres", "some of "+known+", with commas between them")
	rows := flag.Int("rows", 0, "rows in the view, or views in small-views, if not the case's own number")
	rounds := flag.Int("rounds", 0, "times to make each run, if not the case's own number")
	chart := flag.String("chart", "", "the file to draw the first case's times into, as SVG")
	baseline := flag.String("baseline", "", "another build of viewsync, to make the same runs and be compared with")
	standInDir := flag.String("stand-in", "", "for the benchmark's own use: be the Snowflake stand-in, with its files in this folder")
	flag.Parse()
	if *standInDir != "" {
		if err := serveStandIn(context.Background(), *standInDir); err != nil {
			log.Fatal(err)
		}
		return
	}
	names := strings.Split(*cases, ",")
	for _, name := range names {
		if _, ok := suites[name]; !ok {
			log.Fatalf("-case %q is none of %s", name, known)
		}
	}
	for _, name := range names {
		chosen := suites[name]
		chosen.rows, chosen.rounds = cmp.Or(*rows, chosen.rows), cmp.Or(*rounds, chosen.rounds)
		fmt.Printf("## %s\n", name)
		if err := run(context.Background(), chosen, *baseline, *chart); err != nil {
			log.Fatal(err)
		}
		*chart = ""
	}
}

func run(ctx context.Context, chosen suite, baseline, chart string) (err error) {
	sandbox, err := testenv.NewSandbox()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sandbox.Close()) }()
	b := &bench{sandbox: sandbox, times: map[string][]time.Duration{}, peakBytes: map[string]int64{}, sent: map[string]tally{}}
	if baseline != "" {
		b.baseline = &program{isBaseline: true}
		if b.baseline.path, err = exec.LookPath(baseline); err != nil {
			return fmt.Errorf("-baseline has to be the path of a viewsync program: %w", err)
		}
	}
	if b.today.path, err = testenv.Build(ctx, "viewsync"); err != nil {
		return err
	}
	unit := cmp.Or(chosen.unit, "rows")
	log.Printf("loading %d %s", chosen.rows, unit)
	round, lines, err := chosen.prepare(ctx, b, chosen.rows)
	if err != nil {
		return err
	}
	for i := range chosen.rounds {
		b.round = i
		log.Printf("round %d of %d", i+1, chosen.rounds)
		if err := inTurn(round...); err != nil {
			return err
		}
	}

	if err := inTurn(b.atEnd...); err != nil {
		return err
	}

	caption := fmt.Sprintf("%d %s, medians of %d interleaved rounds on %d cores", chosen.rows, unit, chosen.rounds, runtime.NumCPU())
	fmt.Printf("\n%s\n\n%s%s%s\n", caption, b.table(lines), b.refreshTable(), b.baselineTable(lines))
	if chart == "" {
		return nil
	}
	return os.WriteFile(chart, []byte(b.chart(lines, caption)), 0o600)
}

func inTurn(steps ...step) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
