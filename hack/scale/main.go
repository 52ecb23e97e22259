// Command scale measures the manager with 2,000 ViewTasks, on a real API server and with real runners. It needs Linux.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/viewsync/viewsync/hack/standin"
	"github.com/viewsync/viewsync/internal/testenv"
)

const (
	// maxMegabytes is what the manager has to stay under.
	maxMegabytes = 200
	idleTime     = 30 * time.Second
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	sandbox, err := testenv.NewSandbox()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sandbox.Close()) }()
	w := &workload{}
	if w.postgres, err = testenv.StartPostgres(ctx, sandbox); err != nil {
		return err
	}
	if w.cluster, err = standin.Start(ctx, sandbox); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.cluster.Stop()) }()
	m := &meter{cluster: w.cluster}
	if err := m.startManager(ctx); err != nil {
		return err
	}

	idle := func(ctx context.Context) error { return pause(ctx, idleTime) }
	fmt.Printf("%-28s %6s %6s %8s %7s  %s\n", "phase", "wall", "CPU", "peak RSS", "leases", "other writes")
	for _, each := range []phase{
		{name: "creation and first syncs", work: w.create},
		{name: "a scheduled tick", work: w.tick},
		{name: "one run of 1,000 tasks", work: w.runAll},
		{name: "idle", work: idle, idle: true},
		{name: "restart, then idle", work: idle, idle: true, restart: true},
		{name: "one task too many, refused", work: w.exceed},
	} {
		if err := m.measure(ctx, each); err != nil {
			return fmt.Errorf("%s: %w", each.name, err)
		}
	}
	return errors.Join(append(m.misses, m.manager.Stop(syscall.SIGTERM))...)
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
