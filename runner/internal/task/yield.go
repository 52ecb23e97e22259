package task

import (
	"context"
	"time"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/event"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// lockWatch stops a group whose snapshot has held up someone else's statement for source.yieldAfter.
// It watches the first connection only, which holds its locks for as long as any range does.
type lockWatch struct {
	env     *Env
	giveWay context.CancelCauseFunc
	// stopPolling is set while a snapshot is watched.
	stopPolling func()
	// warnings say why a snapshot could not be watched.
	warnings event.List
}

// start begins to watch a connection's open snapshot, unless it is watched already.
func (w *lockWatch) start(ctx context.Context, watched source.Source) error {
	if w.env.Plan.Source.YieldAfter == "" || w.stopPolling != nil {
		return nil
	}
	session, err := watched.Session(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // Under Together it outlives the task that started it.
	stopped := make(chan struct{})
	w.stopPolling = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		if err := w.poll(ctx, session); err != nil && ctx.Err() == nil {
			w.warnings = event.List{event.Warning(api.ReasonSourceWarned, "source.yieldAfter had no effect: %v", err)}
		}
	}()
	return nil
}

// poll asks over a connection of its own, which a read that ends before the first tick never opens.
func (w *lockWatch) poll(ctx context.Context, session string) error {
	observer, err := w.env.Connect()
	if err != nil {
		return err
	}
	defer observer.Close()
	yieldAfter := w.env.Plan.Source.YieldAfter
	ticker := time.NewTicker(min(yieldAfter.Value()/4, time.Second))
	defer ticker.Stop()
	for lastFree := time.Now(); time.Since(lastFree) < yieldAfter.Value(); {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		blocks, err := observer.Blocks(ctx, session)
		if err != nil {
			return err
		}
		if !blocks {
			lastFree = time.Now()
		}
	}
	w.giveWay(fault.New(api.ReasonSourceBusy, "the read gave way to a statement at the source, such as a migration, that it had held up for %s. "+
		"This target is unchanged: run again once that work is done, or raise source.yieldAfter", yieldAfter))
	return nil
}

func (w *lockWatch) stop() {
	if w.stopPolling != nil {
		w.stopPolling()
		w.stopPolling = nil
	}
}
