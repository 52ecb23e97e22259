package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewsync/viewsync/hack/standin"
)

const scrapeEvery = 15 * time.Second

type phase struct {
	name string
	work func(context.Context) error
	// idle allows no write but to the lease.
	idle, restart bool
}

// meter watches the manager's process, and its writes as the API server logs them.
type meter struct {
	cluster *standin.Cluster
	manager *standin.Manager
	// writes and cpu are the totals at the end of the last phase.
	writes int
	cpu    time.Duration
	misses []error
}

func (m *meter) startManager(ctx context.Context) (err error) {
	m.cpu = 0
	m.manager, err = m.cluster.StartManager(ctx)
	return err
}

func (m *meter) measure(ctx context.Context, p phase) error {
	start := time.Now()
	if p.restart {
		if err := errors.Join(m.manager.Stop(syscall.SIGTERM), m.startManager(ctx)); err != nil {
			return err
		}
	}
	if err := m.whileScraping(ctx, p.work); err != nil {
		return err
	}
	megabytes, cpu, err := usage(m.manager.PID())
	if err != nil {
		return err
	}
	writes, err := m.cluster.ManagerWrites()
	if err != nil {
		return err
	}
	leases, others := 0, map[string]int{}
	for _, write := range writes[m.writes:] {
		if write.Namespace == standin.ManagerNamespace { // The lease, and the Events that say who holds it.
			leases++
		} else {
			others[write.Resource]++
		}
	}
	fmt.Printf("%-28s %5.0fs %5.1fs %5d MB %7d  %s\n", p.name, time.Since(start).Seconds(), (cpu - m.cpu).Seconds(), megabytes, leases,
		strings.TrimPrefix(fmt.Sprint(others), "map"))
	m.writes, m.cpu = len(writes), cpu
	if megabytes >= maxMegabytes {
		m.misses = append(m.misses, fmt.Errorf("%s: the manager reached %d MB, and has to stay under %d", p.name, megabytes, maxMegabytes))
	}
	if p.idle && len(others) > 0 {
		m.misses = append(m.misses, fmt.Errorf("%s: the manager wrote with nothing to do", p.name))
	}
	return nil
}

// whileScraping reads the metrics as Prometheus would, since that takes memory too.
func (m *meter) whileScraping(ctx context.Context, work func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	working, done := context.WithCancel(ctx)
	group.Go(func() error {
		defer done()
		return work(ctx)
	})
	group.Go(func() (err error) {
		for err == nil && pause(working, scrapeEvery) == nil {
			err = scrape(ctx, m.manager.MetricsURL)
		}
		return err
	})
	return group.Wait()
}

func scrape(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", url, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// usage returns a process's peak resident memory and its CPU time, both since it started.
func usage(pid int) (megabytes int, cpu time.Duration, err error) {
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err := errors.Join(statusErr, statErr); err != nil {
		return 0, 0, err
	}
	var kibibytes int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kibibytes)
	for _, field := range strings.Fields(string(stat))[13:15] { // User and system time, in hundredths of a second.
		ticks, ticksErr := strconv.Atoi(field)
		cpu, err = cpu+time.Duration(ticks)*10*time.Millisecond, errors.Join(err, ticksErr)
	}
	return kibibytes * 1024 / 1e6, cpu, err
}
